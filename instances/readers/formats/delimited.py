"""CSV, TSV and their kin."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.readers.headers import FIRST_ROWS, header_of
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.tables import MAX_CELLS, below_header, refuse_if_large

SEPARATORS = ",;\t|"
#: From this many characters, Arrow's parser repays its import.
LARGE = 1 << 20

_DOUBLE_COLONS = re.compile(r"[^\r\n,;\t|:]+(::[^\r\n,;\t|:]+){2,}[\r\n]")
_MOVIELENS = re.compile(r"\w+::\w+::[\d.]+(::\d+)?[\r\n]")
_LOLIB = re.compile(r"(?:.{0,200}\n)?\s*\d+\s*\n\s*\d+ +\d")


def table_of(text: str, asked: Asked | None = None) -> pd.DataFrame:
    """The cells below the header, as typed."""
    asked = asked or Asked({})
    if not text or text.isspace():
        raise InputError("The file is empty.")
    text = _with_plain_separators(text, asked)
    top = io.StringIO(text[: 1 << 22], newline="")
    separator, rows = max(((mark, _first_rows(top, mark)) for mark in SEPARATORS), key=lambda way: _fit(way[1]))
    if (header := header_of(rows, asked)) is None:
        remedy = (
            "For a LOLIB matrix, give --layout lolib" if _LOLIB.match(text) else "If there is none, give --no-header"
        )
        raise InputError(f"There is no header of columns parted by commas, semicolons or tabs. {remedy}.")
    width = max(map(len, [*rows[header.end :], header.names or []]))  # rows may end in separators that the header lacks
    for number, row in enumerate(rows[header.end :] if header.names else (), start=header.end + 1):
        if header.names and any(cell.strip() for cell in row[len(header.names) :]):
            raise InputError(_too_many_cells(number, len(row), len(header.names)))
    _refuse_if_large(text, width, 10 * MAX_CELLS)
    body = None
    if len(text) >= LARGE and header.end < 2 and width <= 200:
        from rankopt.instances.readers.formats import large_csv

        body = large_csv.body_of(text, separator, width, header.end)
    if body is None:
        width = width if header.names else max(map(len, _rows(io.StringIO(text, newline=""), separator)), default=1)
        _refuse_if_large(text, width, MAX_CELLS)
        above = max(header.end - 1, 0)  # pandas wants a row to read, even where there are no votes
        body = _irregular(text, separator, above, width).iloc[header.end - above :]
    return below_header(body, header, asked)


def _with_plain_separators(text: str, asked: Asked) -> str:
    """MovieLens parts a user, a film and a rating by "::". Without a header, spaces may part the cells too."""
    if _MOVIELENS.match(text):
        asked.restate("no_header", True)
        asked.restate("layout", asked.peek("layout") or "long")
        return text.replace("::", "\t")
    if _DOUBLE_COLONS.match(text):
        return text.replace("::", "\t")
    if "no_header" in asked and not re.search(r"[,;\t|>]", text[: 1 << 16]):
        return re.sub(r" +", "\t", re.sub(r"(?m)^ +", "", text))
    return text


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


def _rows(lines: io.StringIO, separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):  # a cell of over 128 KB, which pandas takes
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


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
    remedy = "A cell that holds the separator needs quotation marks. If there is no header, give --no-header."
    return f"row {row}: there are {cells} cells, and the header has {expected}. {remedy}"
