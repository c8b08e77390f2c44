"""CSV, TSV and their kin."""

import csv
import io
import itertools
import re
from collections import Counter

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
    top = io.StringIO(text[: 1 << 22], newline="")
    separator, rows = max(((mark, _first_rows(top, mark)) for mark in SEPARATORS), key=lambda way: _fit(way[1]))
    if (above := header_row(rows)) is None:
        raise InputError("There is no header of columns parted by commas, semicolons or tabs.")
    header = rows[above]
    for number, row in enumerate(rows[above:], start=above + 1):
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(_too_many_cells(number, len(row), len(header)))
    width = max(map(len, rows[above:]))  # rows may end in separators that the header lacks
    _refuse_if_large(text, width, 10 * MAX_CELLS)
    body = None
    if len(text) >= LARGE and not above and width <= 200:
        from rankopt.instances.readers.formats import large_csv

        body = large_csv.body_of(text, separator, width)
    if body is None:
        _refuse_if_large(text, width, MAX_CELLS)
        body = _irregular(text, separator, above, width).iloc[1:]
    return below_header(body, header + [""] * (width - len(header)), above)


def _refuse_if_large(text: str, width: int, most_cells: int) -> None:
    could_be_large = len(text) * width > most_cells  # counting the lines takes a while
    refuse_if_large(max(text.count("\n"), text.count("\r")) if could_be_large else 1, width, most_cells)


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


def _first_rows(lines: io.StringIO, separator: str) -> list[list[str]]:
    lines.seek(0)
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
