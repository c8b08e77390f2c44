"""A table of questions: in each row a judge, and an item whose score is asked for."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sized

import numpy as np
import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import column
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import filled, trimmed
from rankopt.instances.readers.formats import objects
from rankopt.instances.readers.options import Asked, flag
from rankopt.instances.readers.sources import File, Source, is_file, naming


def read_questions(
    source: Source, *, judge: Hashable | None = None, item: Hashable | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """The columns ``judge`` and ``item``, in the order given. Other columns and empty rows are left out.

    Args:
        source: A file, a frame, a dict of columns, or a list of (judge, item).
        judge, item: The columns to take if the table has them; otherwise it must have columns of the usual names.
        encoding: For a file of text.
    """
    with naming(source):
        table = _table(source, Asked({"judge": judge, "item": item, "encoding": encoding}))
        if table.shape == (0, 0):
            return pd.DataFrame({"judge": [], "item": []}, dtype=object)
        chosen = {
            "judge": _label_column(table.columns, "judge", judge),
            "item": _label_column(table.columns, "item", item),
        }
        if chosen["judge"] == chosen["item"]:
            raise InputError(f"The column {quoted(chosen['item'])} cannot hold both the judges and the items.")
        labels = {role: trimmed(column(table, name)) for role, name in chosen.items()}
        is_asked = (labels["judge"].notna() | labels["item"].notna()).to_numpy()
        return pd.DataFrame({role: _plain(filled(cells[is_asked])) for role, cells in labels.items()}, copy=False)


def _table(source: Source, asked: Asked) -> pd.DataFrame:
    if isinstance(source, Iterator | pd.MultiIndex) and not is_file(source):
        source = list(source)
    is_bare = isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 2)
    if is_bare and not any(isinstance(row, Mapping) for row in source):
        for number, row in enumerate(source, start=1):
            if isinstance(row, str) or not (isinstance(row, Sized) and isinstance(row, Iterable)) or len(row) != 2:
                raise InputError(f"row {number}: {quoted(row)} is not a pair of a judge and an item.")
        rows = [tuple(row) for row in source]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), ["judge", "item"], dtype=object)
    table = File(source).table(asked) if is_file(source) else objects.table_of(source, asked)
    if not isinstance(table, pd.DataFrame):
        raise InputError("The pairs must be a table with a column of judges and a column of items.")
    return table


def _label_column(header: pd.Index, role: str, named: Hashable | None) -> Hashable:
    if named is not None and str(named).strip().casefold() in [str(name).casefold() for name in header]:
        return names.named(header, named, role)
    if usual := names.with_role(header, role):
        return names.only_one(usual, role)
    wanted = f"{quoted(role)} or as {flag(role)} says" if named is None else f"{quoted(named)} or {quoted(role)}"
    raise InputError(f"The pairs need a column of {role}s, named {wanted}. The columns are {listed(header, 20)}.")


def _plain(cells: pd.Series) -> pd.Series:
    """Labels in their own type. Whole numbers that an empty row made into floats are whole again."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(cells.cat.categories.dtype)
    is_whole = cells.dtype.kind == "f" and (cells.abs() < 2**53).all() and (cells % 1 == 0).all()
    return cells.astype(np.int64) if is_whole else cells
