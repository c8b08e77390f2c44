"""Finding the table in a sheet: its header, below any titles, and its rows, without the empty ones."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np
import pandas as pd

from rankopt.errors import InputError, TooLargeError
from rankopt.instances.readers.names import usual_role

#: The header is looked for in this many rows.
FIRST_ROWS = 50
MAX_COLUMNS = 100_000
#: For a table that is held cell by cell. A regular CSV file or a Parquet file may have ten times as many.
MAX_CELLS = 100_000_000


def refuse_if_large(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS or rows * columns > most_cells:
        raise TooLargeError(
            f"The table has {rows:,} rows of {columns:,} columns; "
            f"the limits are {MAX_COLUMNS:,} columns and {most_cells:,} cells."
        )


def header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row that is as wide as those below it. A title is narrower, or has a row of usual names under it."""
    filled = {k: [place for place, cell in enumerate(row) if cell.strip()] for k, row in enumerate(rows)}
    filled = {k: places for k, places in filled.items() if places}
    for k, places in filled.items():
        below = [other for later, other in filled.items() if later > k and len(other) > 1]
        if len(places) < 2 and not (below and all(other == [places[0] - 1, places[0]] for other in below)):
            continue
        if not any(usual_role(rows[k][place]) for place in places):
            later = (row for row in filled if k < row <= k + 10)
            named = next((row for row in later if len({usual_role(cell) for cell in rows[row]} - {None}) > 1), None)
            if named is not None and not any(cell.strip().isdecimal() for cell in rows[named]):
                return named
        has_usual_names = len({usual_role(cell) for cell in rows[k]} - {None}) > 1
        reach, width = (median_low(map(measure, below or [places])) for measure in (max, len))
        if has_usual_names or (places[-1] >= reach and len(places) >= width - 1):
            return k
    return next((k for k, places in filled.items() if len(places) > 1), None)


def table_of_rows(rows: Sequence[Sequence[str]]) -> pd.DataFrame:
    """The table in a sheet of text cells."""
    if (above := header_row(rows[:FIRST_ROWS])) is None:
        raise InputError("There is no table with a header of two or more columns.")
    refuse_if_large(len(rows), max(map(len, rows)))
    cells = pd.DataFrame(list(rows[above:]), dtype=object).fillna("")
    return below_header(cells.iloc[1:], cells.iloc[0].tolist(), above)


def below_header(body: pd.DataFrame, header: Sequence[str], above: int) -> pd.DataFrame:
    """Name the columns, and number the rows as a spreadsheet does. Empty columns go, as do repeats of the header."""
    names = pd.Index([name.strip() for name in header], dtype=object)
    body = body.set_axis(names, axis=1).set_axis(pd.RangeIndex(above + 2, above + 2 + len(body)))
    if unnamed := [
        k for k in np.flatnonzero(names == "").tolist() if not any(cell.strip() for cell in body.iloc[:, k].unique())
    ]:
        body = body.iloc[:, np.setdiff1d(np.arange(len(names)), unnamed)]
    # Files that were pasted together repeat the header. A grid's own numbers may equal a header of numbers.
    if len(body.columns) and not str(body.columns[-1]).isdecimal():
        suspects = body[(body.iloc[:, -1] == body.columns[-1]).to_numpy()]
        repeats = suspects.index[(suspects.to_numpy() == body.columns.to_numpy()).all(axis=1)]
        body = body.drop(index=repeats) if len(repeats) else body
    return body
