"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rankopt.errors import InputError, TooLargeError, listed, quoted
from rankopt.instances.readers.cells import Notation
from rankopt.instances.readers.tables import FIRST_ROWS, header_row, refuse_if_large, table_of_rows

MAX_UNPACKED_BYTES = 1_000_000_000


def table_of(content: bytes, sheet: str | int | None) -> pd.DataFrame:
    """The table on a sheet, given by name or by number from 1. Without one, only one sheet may hold votes."""
    sheets = sheets_of(content, sheet)
    if len(sheets) > 1:
        tables = {
            name: table_of_rows(rows) for name, rows in sheets.items() if header_row(rows[:FIRST_ROWS]) is not None
        }
        tables = {name: table for name, table in tables.items() if not _is_remarks(table)} or tables
        if len(tables) > 1:
            raise InputError(f"Each of the sheets {listed(tables, 20)} holds a table. Choose one with --sheet.")
        sheets = {name: sheets[name] for name in tables}
    table = table_of_rows(next(iter(sheets.values()), []))
    table.attrs["sheet"] = next(iter(sheets))
    return table


def sheet_with(content: bytes, columns: Iterable[str]) -> str | None:
    """The first visible sheet whose table has all these columns, if there is one."""
    wanted = {name.strip().casefold() for name in columns}
    for name, rows in sheets_of(content, None).items():
        if (header := header_row(rows[:FIRST_ROWS])) is not None and wanted <= {
            c.strip().casefold() for c in rows[header]
        }:
            return name
    return None


def sheets_of(content: bytes, sheet: str | int | None) -> dict[str, list[list[str]]]:
    """The chosen sheet, or all that are visible, with every cell as text."""
    try:
        _refuse_if_large(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        every = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in every if sheet is not None or each.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            by_name = [name for name in names if name.strip().casefold() == str(sheet).strip().casefold()]
            chosen = by_name or [name for number, name in enumerate(names, start=1) if str(number) == str(sheet)]
            if not chosen:
                raise InputError(f"There is no sheet {quoted(sheet)}. The sheets are {listed(names, 20)}.")
            names = chosen[:1]
        return {name: _rows(book.get_sheet_by_name(name)) for name in names}
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError) as error:
        raise InputError(f"This is not a workbook that can be read: {quoted(error)}.") from None


def _rows(sheet: CalamineSheet) -> list[list[str]]:
    """A cell that is merged down a column speaks for each of its rows."""
    rows = [list(map(_text, row)) for row in sheet.to_python(False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _refuse_if_large(content: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far out can take all memory."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise TooLargeError(f"The workbook unpacks to {size:,} bytes, past the limit of {MAX_UNPACKED_BYTES:,}.")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/sheet"):
                # Only cells with content count: formatting often runs to the sheet's end.
                cells = re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', archive.read(name))
                letters = max({column for column, _ in cells}, key=lambda each: (len(each), each), default=b"")
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
                refuse_if_large(int(cells[-1][1]) if cells else 0, columns)


def _text(cell: object) -> str:
    """A workbook keeps 7 as 7.0, and a label must not gain the ".0"."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _is_remarks(table: pd.DataFrame) -> bool:
    """Whether a sheet is a few lines of words, as a cover sheet is."""
    return (
        table.shape[1] == 2
        and len(table) < 20
        and not {"winner", "loser"} <= set(table.columns.str.casefold())
        and (not np.isfinite(Notation().parsed(table.iloc[:, 1])[0]).all() or table.empty)
    )
