"""Any column of a table of items, for the rules that take costs and groups from it."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.columns import column
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, lookalike_notes, trimmed
from rankopt.instances.readers.options import Asked, Decimal
from rankopt.instances.readers.side_tables import labelled_rows, loaded_table, one_each
from rankopt.instances.readers.sources import naming


class ItemTable:
    """``item`` is the name of the votes' column of items, which this table may share."""

    def __init__(self, source: Any, *, item: Hashable | None, encoding: str | None, decimal: Decimal | None) -> None:
        self._source, self._decimal = source, decimal
        with naming(source):
            self.cells = loaded_table(source, "item", Asked({"encoding": encoding}))
            self._rows, self._label = labelled_rows(self.cells, "item", item)

    def numbers(self, name: str, flag: str) -> pd.Series:
        """A column by item, with NaN for an empty cell. ``flag`` is the one that names it."""
        with naming(self._source):
            return one_each(Notation(self._decimal).numbers(self._cells(name, flag)), self._label)

    def groups(self, name: str, flag: str) -> pd.Series:
        """A column of labels by item, with NaN for an empty cell."""
        with naming(self._source):
            groups = one_each(trimmed(self._cells(name, flag)).astype(object), self._label)
            if groups.isna().all():
                raise InputError(f"The column {quoted(name)} is empty.")
            if alike := lookalike_notes(pd.Index(groups.dropna().unique()), "group"):
                raise InputError(f"In the column {quoted(name)}: {alike[0]}")
            return groups

    def _cells(self, name: str, flag: str) -> pd.Series:
        return column(self._rows, names.named(self._rows.columns, name, flag))
