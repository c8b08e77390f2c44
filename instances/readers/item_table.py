"""Any column of a table of items, for the rules that take costs and groups from it."""

import re
import unicodedata
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.columns import column, place, refuse
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, lookalike_notes, owners, texts, trimmed
from rankopt.instances.readers.options import Asked, Decimal
from rankopt.instances.readers.side_tables import labelled_rows, loaded_table, one_each
from rankopt.instances.readers.sources import naming

#: An amount of money in whole thousands and units, as in 70,000 or 1.250.000.
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})*|0")
#: A number that reads the same when it is written again, unlike the codes 007 and 1.10.
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,13})(\.\d{0,13}[1-9])?"


class ItemTable:
    """``item`` is the name of the votes' column of items, which this table may share. It has these ``columns``."""

    def __init__(
        self, source: Any, columns: list[str], *, item: Hashable | None, encoding: str | None, decimal: Decimal | None
    ) -> None:
        self._source, self._decimal, self._amounts = source, decimal, set[Hashable]()
        with naming(source):
            self.cells = loaded_table(source, "item", Asked({"encoding": encoding}), columns)
            self._rows, self._label = labelled_rows(self.cells, "item", item)

    def amounts(self, name: str, flag: str) -> tuple[pd.Series, dict[Hashable, str]]:
        """A column by item, with NaN where it has no number; and by item, what is wrong with any filled such cell."""
        with naming(self._source):
            written = self._cells(name, flag)
            self._amounts.add(written.name)
            cells, notation = self._without_currency(written), Notation(self._decimal, are_counts=True)
            values, is_wrong = notation.parsed(cells)
            faults = {
                self._label.iloc[row]: f"{self._source}: {place(cells.index, row)}: {quoted(written.iloc[row])} in "
                f"column {quoted(written.name)} {notation.complaint(str(cells.iloc[row]).strip())}."
                for row in np.flatnonzero(is_wrong).tolist()
            }
            return one_each(pd.Series(values, cells.index, name=cells.name).mask(is_wrong), self._label), faults

    def carried(self) -> pd.DataFrame:
        """All the other columns, by item. Those that gave a rule its amounts, or hold plain numbers, are numbers."""
        is_first, found = ~self._label.duplicated(), {}
        for name, cells in self._rows.drop(columns=self._label.name).items():
            text = trimmed(cells).astype(object).map(str, na_action="ignore")
            if name in self._amounts:
                values, is_wrong = Notation(self._decimal, are_counts=True).parsed(self._without_currency(cells))
            else:
                is_wrong = (text.notna() & ~text.astype(str).str.fullmatch(_PLAIN_NUMBER)).to_numpy(dtype=bool)
                values = pd.to_numeric(text.mask(is_wrong)).to_numpy(dtype=float)
            found[name] = (
                text if is_wrong.any() or text.isna().all() else pd.Series(values, cells.index).convert_dtypes()
            )
        return pd.DataFrame(found, self._rows.index)[is_first].set_axis(self._label[is_first].astype(object))

    def _without_currency(self, cells: pd.Series) -> pd.Series:
        """One currency's sign is passed over. No such amount has three decimals, so 70,000 is then a whole number."""
        signs = {sign for text in texts(cells)[0] for sign in text if unicodedata.category(sign) == "Sc"}
        if len(signs) != 1:
            return cells
        bare = cells.astype("str").str.replace(signs.pop(), "").str.strip()
        if self._decimal is None and all(_GROUPED.fullmatch(text) for text in bare.dropna() if text[:1].isdigit()):
            return bare.str.replace("[.,]", "", regex=True)
        return bare

    def groups(self, name: str, flag: str) -> pd.Series:
        """A column of labels by item, with NaN for an empty cell, a dash or "n/a"."""
        with naming(self._source):
            cells = owners(self._cells(name, flag))
            refuse(cells, cells.astype(str).str.contains("|", regex=False).to_numpy(bool), "names several groups")
            groups = one_each(cells, self._label)
            if groups.isna().all():
                raise InputError(f"The column {quoted(name)} is empty.")
            if alike := lookalike_notes(pd.Index(groups.dropna().unique()), "group"):
                raise InputError(f"In the column {quoted(name)}: {alike[0]}")
            return groups

    def _cells(self, name: str, flag: str) -> pd.Series:
        return column(self._rows, names.named(self._rows.columns, name, flag))
