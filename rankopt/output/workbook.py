"""Results as an Excel workbook, in which a label is always a text cell."""

import io
import math
from collections.abc import Mapping

import pandas as pd
import xlsxwriter

from rankopt.errors import TooLargeError
from rankopt.output.text import holds_labels

MAX_ROWS, MAX_CHARACTERS = 1_048_575, 32_767


def xlsx_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """One sheet a table."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for title, frame in sheets.items():
            if len(frame) > MAX_ROWS:
                raise TooLargeError(f"A sheet holds at most {MAX_ROWS:,} rows. Write CSV or JSON instead.")
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for place, (name, cells) in enumerate(frame.items()):
                sheet.write_string(0, place, str(name), bold)
                is_text = holds_labels(cells)
                for row, cell in enumerate(cells.tolist(), start=1):
                    if is_text and len(str(cell)) > MAX_CHARACTERS:
                        raise TooLargeError(
                            f"A cell holds at most {MAX_CHARACTERS:,} characters. Write CSV or JSON instead."
                        )
                    if is_text:
                        sheet.write_string(row, place, str(cell))
                    elif pd.notna(cell) and math.isfinite(cell):
                        sheet.write_number(row, place, cell)
            sheet.autofit(600)
    return content.getvalue()
