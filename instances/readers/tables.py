"""From a file to a table of text cells. Nothing here knows what a judge or a score is."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer
import pandas as pd

from rankopt.errors import InputError, quoted

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ",;\t|"
#: The separator and the header are looked for in this many rows.
FIRST_ROWS = 50


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Begin the message of any input error with the file's name."""
    try:
        yield
    except InputError as error:
        joint = ", " if re.match(r"(rows?|line) \d", str(error)) else ": "
        raise type(error)(f"{path}{joint}{error}") from None


def text_of(path: Path, encoding: str | None = None) -> str:
    """A file's text."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    try:
        text = raw.decode(encoding) if encoding else charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS).best()
    except LookupError:
        raise InputError(f"There is no encoding {quoted(encoding)}.") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in str(text):
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"This is not text in {tried}. Save it as CSV, or name its encoding with --encoding.")
    return str(text).removeprefix("\ufeff")


def table_of(text: str) -> pd.DataFrame:
    """The cells below the header, as typed. The index numbers the rows as a spreadsheet does."""
    if not text or text.isspace():
        raise InputError("The file is empty.")
    separator, rows = max(((mark, _first_rows(text, mark)) for mark in SEPARATORS), key=lambda way: _fit(way[1]))
    # Rows above the header are empty, or hold a title in one cell.
    above = next((number for number, row in enumerate(rows) if _is_table_row(row)), None)
    if above is None:
        raise InputError("There is no header of columns parted by commas, semicolons or tabs.")
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            skiprows=above,
            dtype=object,  # not "category": pandas would make the number 7 of a category "007"
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(_explained(str(error))) from None
    cells.columns = pd.Index([name.strip() for name in cells.iloc[0]])
    cells.index += above + 1
    return cells.iloc[1:]


def _first_rows(text: str, separator: str) -> list[list[str]]:
    lines = io.StringIO(text[: 1 << 20], newline="")
    try:
        return list(itertools.islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), FIRST_ROWS))
    except csv.Error:  # a cell of over 128 KB: this is not the separator
        return []


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _is_table_row(row: list[str]) -> bool:
    filled = sum(bool(cell.strip()) for cell in row)
    return filled > 1 or (len(row) == 2 and bool(row[1].strip()))


def _explained(complaint: str) -> str:
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", complaint):
        return (
            f"row {found[2]}: there are {found[3]} cells, and the header has {found[1]}. "
            "A cell that holds the separator needs quotation marks."
        )
    if found := re.search(r"EOF inside string starting at row (\d+)", complaint):
        return f"row {int(found[1]) + 1}: a quotation mark is never closed."
    return f"This is not a CSV table: {quoted(complaint.strip())}."
