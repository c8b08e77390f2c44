"""LOLIB matrices: perhaps a title line, then n, then n × n weights. The aim is the largest sum above the diagonal."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from rankopt.errors import InputError, TooLargeError, quoted
from rankopt.instances.columns import numbers
from rankopt.instances.kinds import Comparisons

MAX_ITEMS = 5_000


def comparisons_of(text: str) -> Comparisons:
    """Read a file's text. The items are named 1 to n."""
    lines = [(number, line.split()) for number, line in enumerate(text.splitlines(), start=1) if line.strip()]
    if lines and not re.fullmatch(r"[\d.+\- ]+", " ".join(lines[0][1])):
        del lines[0]
    if not lines or not re.fullmatch("[0-9]+", size_text := lines[0][1].pop(0)):
        raise InputError("A LOLIB file begins with its number of items, after at most one line of title.")
    if len(size_text) > 20 or (size := int(size_text)) > MAX_ITEMS:
        raise TooLargeError(f"The file claims {quoted(size_text)} items, past the limit of {MAX_ITEMS:,}.")
    cells = [cell for _, row in lines for cell in row]
    if len(cells) != size * size:
        raise InputError(f"A matrix of {size:,} items has {size * size:,} numbers, but the file has {len(cells):,}.")
    line = pd.Index(np.repeat([number for number, _ in lines], [len(row) for _, row in lines]), name="line")
    matrix = numbers(pd.Series(cells, line, dtype=object)).reshape(size, size) * (1 - np.eye(size))
    labels = [str(item + 1) for item in range(size)]
    note = f"Read as a LOLIB matrix of {size:,} items; the objective is the weight that the order agrees with."
    if (against := -matrix.clip(max=0)).any():  # the same orders stay best
        matrix = matrix + against + against.T
        note += (
            " Each negative weight counts for the opposite pair, "
            f"so the objective is {against.sum():.15g} more than the sum of the file's own numbers."
        )
    return replace(Comparisons.from_matrix(pd.DataFrame(matrix, labels, labels)), sense="max", notes=(note,))
