"""The table in a sheet: its rows below the header, under the header's names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rankopt.errors import TooLargeError, counted
from rankopt.instances.readers.headers import Header
from rankopt.instances.readers.options import Asked

MAX_COLUMNS = 100_000
#: For a table that is held cell by cell. A regular CSV file or a Parquet file may have ten times as many.
MAX_CELLS = 100_000_000


def refuse_if_large(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS or rows * columns > most_cells:
        raise TooLargeError(
            f"The table has {rows:,} rows of {columns:,} columns; "
            f"the limits are {MAX_COLUMNS:,} columns and {most_cells:,} cells."
        )


def below_header(
    body: pd.DataFrame, header: Header, asked: Asked, numbers: Sequence[int] | None = None
) -> pd.DataFrame:
    """Name the columns, and number the rows as a spreadsheet does. Empty columns go, as do repeats of the header.

    ``numbers`` are those of the body's rows, if they do not simply follow the header.
    """
    width = body.shape[1]
    given = [str(k + 1) for k in range(width)] if header.names is None else [*header.names, *[""] * width][:width]
    names = pd.Index([str(name).strip() for name in given], dtype=object)
    rows = pd.RangeIndex(header.end + 1, header.end + 1 + len(body)) if numbers is None else pd.Index(numbers)
    body = body.set_axis(names, axis=1).set_axis(rows)
    unnamed = range(width) if header.names is None else np.flatnonzero(names == "").tolist()
    if empty := [k for k in unnamed if not any(cell.strip() for cell in body.iloc[:, k].unique())]:
        body = body.iloc[:, np.setdiff1d(np.arange(width), empty)]
    # Files that were pasted together repeat the header. A grid's own numbers may equal a header of numbers.
    if len(body.columns) and not str(body.columns[-1]).isdecimal():
        suspects = body[(body.iloc[:, -1] == body.columns[-1]).to_numpy()]
        if len(repeats := suspects.index[(suspects.to_numpy() == body.columns.to_numpy()).all(axis=1)]):
            asked.remark(f"passing over {counted(len(repeats), 'repeat')} of the header")
            body = body.drop(index=repeats)
    return body
