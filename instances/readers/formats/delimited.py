"""CSV, TSV and their kin."""

import csv
import io
import itertools
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.readers.tables import FIRST_ROWS, MAX_CELLS, below_header, header_row, refuse_if_large

SEPARATORS = ",;\t|"
#: From this many characters, Arrow's parser repays its import.
LARGE = 1 << 20


def table_of(text: str) -> pd.DataFrame:
    """The cells below the header, as typed."""
    if not text or text.isspace():
        raise InputError("The file is empty.")
    separator, rows = max(((mark, _first_rows(text, mark)) for mark in SEPARATORS), key=lambda way: _fit(way[1]))
    if (above := header_row(rows)) is None:
        raise InputError("There is no header of columns parted by commas, semicolons or tabs.")
    header = rows[above]
    for number, row in enumerate(rows[above:], start=above + 1):
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(_too_many_cells(number, len(row), len(header)))
    width = max(map(len, rows[above:]))  # rows may end in separators that the header lacks
    _refuse_if_large(text, width, 10 * MAX_CELLS)
    body = _regular(text, separator, width) if len(text) >= LARGE and not above and width <= 200 else None
    if body is None:
        _refuse_if_large(text, width, MAX_CELLS)
        body = _irregular(text, separator, above, width).iloc[1:]
    return below_header(body, header + [""] * (width - len(header)), above)


def _refuse_if_large(text: str, width: int, most_cells: int) -> None:
    could_be_large = len(text) * width > most_cells  # counting the lines takes a while
    refuse_if_large(max(text.count("\n"), text.count("\r")) if could_be_large else 1, width, most_cells)


def _regular(text: str, separator: str, width: int) -> pd.DataFrame | None:
    """Arrow is several times quicker and stores each distinct cell once, but takes only rows of equal length."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    has_quotes = '"' in text
    if has_quotes and (text.count('"') % 2 or separator + ' "' in text):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = arrow.read_csv(
            pa.py_buffer(text.encode()),
            arrow.ReadOptions(column_names=names, block_size=1 << 22),
            arrow.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
            arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow works without the GIL
        return pd.DataFrame(dict(enumerate(pool.map(_categorical, table.slice(1).columns))), copy=False)


def _categorical(cells: Any) -> "pd.Categorical[Any]":
    """Arrow's strings, with each distinct one held once. Small whole numbers need a table for that, not a hash."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if len(cells) and re.fullmatch("[0-9]+", cells[0].as_py()):
        with suppress(pa.ArrowInvalid):
            ids = pc.cast(cells, pa.uint32()).to_numpy()
            if ids.max() < 4 * len(ids):
                times = np.bincount(ids)
                distinct = np.flatnonzero(times)
                labels = pd.Index(distinct).astype(str)
                # Any other spelling, such as 007, is longer than the plain one.
                if times[distinct] @ labels.str.len().to_numpy() == pc.sum(pc.binary_length(cells)).as_py():
                    code = (np.cumsum(times > 0) - 1).astype(np.min_scalar_type(-len(distinct)))
                    return pd.Categorical.from_codes(code.take(ids), labels, validate=False)
    return pd.Categorical(pc.dictionary_encode(cells).combine_chunks().to_pandas())


def _irregular(text: str, separator: str, above: int, width: int) -> pd.DataFrame:
    try:
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(width),
            skiprows=above,
            dtype=object,  # not "category": pandas would make the number 7 of a category "007"
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            raise InputError(_too_many_cells(int(found[2]), int(found[3]), int(found[1]))) from None
        if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            raise InputError(f"row {int(found[1]) + 1}: a quotation mark is never closed.") from None
        raise InputError(f"This is not a CSV table: {quoted(str(error).strip())}.") from None


def _first_rows(text: str, separator: str) -> list[list[str]]:
    lines = io.StringIO(text[: 1 << 22], newline="")
    try:
        return list(itertools.islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), FIRST_ROWS))
    except csv.Error:  # a cell of over 128 KB: this is not the separator
        return []


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _too_many_cells(row: int, cells: int, expected: int) -> str:
    remedy = "A cell that holds the separator needs quotation marks."
    return f"row {row}: there are {cells} cells, and the header has {expected}. {remedy}"
