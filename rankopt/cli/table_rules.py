"""The rules whose costs and groups are columns of ``--item-table``."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.cli.reading_flags import ReadingFlags
from rankopt.errors import InputError, counted, listed, quoted
from rankopt.instances.labels import positions
from rankopt.instances.readers.item_table import ItemTable
from rankopt.models.rules.budget import Budget
from rankopt.models.rules.parity import Parity
from rankopt.models.rules.proportional import Proportional
from rankopt.models.rules.rule import Rule

TABLE_FLAGS = ("budget", "proportional", "parity")


@dataclass(frozen=True)
class _ProportionalInTable(Proportional):
    """One table may serve several panels or files, each of which has only some of a group's items."""

    in_table: tuple[Hashable, ...] = field(default=(), kw_only=True)

    def named(self, items: pd.Index) -> Codes:
        _refuse_missing(self.in_table, items)
        codes = positions(items, self.items)
        return np.unique(codes[codes >= 0])


@dataclass(frozen=True)
class _BudgetInTable(Budget):
    """A cell that is no number matters only if its item is among the votes."""

    faults: tuple[tuple[Hashable, str], ...] = field(default=(), kw_only=True)

    def named(self, items: pd.Index) -> Codes:
        for item, fault in self.faults:
            if positions(items, [item])[0] >= 0:
                raise InputError(fault)
        return super().named(items)


@dataclass(frozen=True)
class _ParityInTable(Parity):
    def named(self, items: pd.Index) -> Codes:
        _refuse_missing(tuple(self.groups.keys()), items)
        return super().named(items)


def with_table_rules(
    options: dict[str, Any], reading: ReadingFlags, top: int | None
) -> tuple[dict[str, Any], ReadingFlags]:
    """The model's options with these flags turned into ``constraints``, and the flags by which to read the votes."""
    budgets, proportionals, parities = (options.get(flag, ()) for flag in TABLE_FLAGS)
    if not (typed := [f"--{flag}" for flag in TABLE_FLAGS if flag in options]):
        return options, reading
    if reading.item_table is None:
        raise InputError(f"{typed[0]} takes a column of a file with a row for each item. Name that with --item-table.")
    if budgets and top is None:
        raise InputError("--budget limits what the top K cost together. Give K with --top.")
    columns = [*(column for column, _ in (*budgets, *parities)), *proportionals]
    table = ItemTable(
        reading.item_table, columns, item=reading.item, encoding=reading.encoding, decimal=reading.decimal
    )
    rules: list[Rule] = []
    for column, amount in budgets:
        assert top is not None
        name = f"{quoted(column)} of the top {top} at most {amount:,.12g}"
        costs, faults = table.amounts(column, "budget")
        rules.append(_BudgetInTable(costs, top, amount, name=name, faults=tuple(faults.items())))
    for column in proportionals:
        groups = table.groups(column, "proportional")
        if groups.dropna().is_unique and groups.count() > 2:
            raise InputError(f"No two items share a value in the column {quoted(column)}, so it holds no groups.")
        for group, members in groups.groupby(groups):
            name = f"proportional for {quoted(group)} in {quoted(column)}"
            rules.append(_ProportionalInTable(tuple(members.index), name=name, in_table=tuple(groups.index)))
    for column, within in parities:
        name = f"parity within {within:g} in {quoted(column)}"
        rules.append(_ParityInTable(table.groups(column, "parity"), within, name=name))
    others = {name: value for name, value in options.items() if name not in TABLE_FLAGS}
    # A column that merely has a usual name, such as "category", must not change how the votes are read.
    for_votes: Any = None if reading.owner is None and reading.categories is None else table.cells
    return others | {"constraints": rules}, replace(reading, item_table=for_votes)


def top_for_budget(top: int | None, options: dict[str, Any]) -> int | None:
    """For a command in which ``--top`` has no other use."""
    if top is not None and "budget" not in options:
        raise InputError("Here --top has no use without --budget.")
    return top


def _refuse_missing(in_table: tuple[Hashable, ...], items: pd.Index) -> None:
    if len(missing := items[positions(pd.Index(in_table, dtype=object), items) < 0]):
        raise InputError(
            f"The table of items has no row for {counted(len(missing), 'item')}: {listed(missing)}. "
            "For an item in no group, leave its cell empty."
        )
