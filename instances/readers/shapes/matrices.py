"""Square matrices whose rows and columns are the same items: ratios, or numbers of wins."""

import numpy as np
import pandas as pd

from rankopt.errors import InputError, counted
from rankopt.instances import Comparisons
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, trimmed
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.grids import grid_numbers
from rankopt.instances.readers.shapes.votes import Read


def square_of(table: pd.DataFrame) -> pd.DataFrame | None:
    """The cells beside the first column, if its labels are those of the header."""
    if len(table) > 2 * table.shape[1] + 20:
        return None
    labels = trimmed(table.iloc[:, 0]).astype(object)
    labels = labels[labels.notna() & ~labels.map(names.is_summary).astype(bool)]
    places = [k for k in range(1, table.shape[1]) if not names.is_summary(table.columns[k])]
    if (
        len(labels) < 2
        or sorted(map(str, labels)) != sorted(map(str, table.columns[places]))
        or table.index.has_duplicates
    ):
        return None
    square = table.loc[labels.index].iloc[:, places]
    square.attrs["items"] = labels.tolist()
    return square


def holds_ratios(square: pd.DataFrame) -> bool:
    """Whether there are fractions, or the diagonal is all 1 and mirror cells multiply to 1."""
    if any(isinstance(cell, str) and cell.strip()[:1].isdigit() and "/" in cell for cell in square.to_numpy().ravel()):
        return True
    values = Notation(fractions=True).parsed(pd.Series(square.to_numpy().ravel()))[0].reshape(square.shape)
    header = [str(name) for name in square.columns]
    values = values.take([header.index(str(label)) for label in square.attrs["items"]], axis=1)
    return bool(
        (values.diagonal() == 1).all()
        and not (np.abs(values.clip(-1e9, 1e9) * values.T.clip(-1e9, 1e9) - 1) > 0.2).any()
    )


def read_matrix(table: pd.DataFrame, layout: str, asked: Asked) -> Read:
    if (square := square_of(table)) is None:
        raise InputError("A matrix names the same items in its first column and in its header.")
    values = grid_numbers(
        square, Notation(asked.take("decimal"), fractions=layout == "ratios", are_counts=layout == "wins")
    )
    matrix = pd.DataFrame(values, square.attrs["items"], square.columns)
    pairs = Comparisons.from_ratios(matrix) if layout == "ratios" else Comparisons.from_matrix(matrix)
    meaning = "how many times better each row is than" if layout == "ratios" else "how often each row beat"
    return Read(pairs, f"a matrix of {meaning} each column", [counted(len(pairs.items), "item")])
