"""The rules whose costs and groups are columns of ``--item-table``."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.cli.reading_flags import ReadingFlags
from rankopt.errors import InfeasibleError, InputError, counted, listed, quoted
from rankopt.instances.labels import locate, positions
from rankopt.instances.readers.item_table import ItemTable
from rankopt.models.rules.budget import Budget
from rankopt.models.rules.parity import Parity
from rankopt.models.rules.proportional import Proportional
from rankopt.models.rules.quota import Quota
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
    if not (typed := [f"--{flag}" for flag in TABLE_FLAGS if flag in options]):
        return options, reading
    if "budget" in options and top is None and reading.item_table is not None:
        raise InputError("--budget limits what the top K cost together. Give K with --top.")
    table = _table(reading, typed, _columns(options))
    return _others(options) | {"constraints": _rules(table, options, top)}, _for_votes(reading, table)


class SelectionRules:
    """The same for ``select``, whose quotas are by column too, and whose result carries the table's columns."""

    def __init__(
        self, options: dict[str, Any], reading: ReadingFlags, least: list[tuple[str, int]], most: list[tuple[str, int]]
    ) -> None:
        typed = [f"--{flag}" for flag in TABLE_FLAGS if flag in options]
        typed += ["--quota-min"] * bool(least) + ["--quota-max"] * bool(most)
        self.other_options, self.has_budget = _others(options), "budget" in options
        self.table: ItemTable | None = None
        self.reading, self._rules, self._quotas = reading, list[Rule](), list[tuple[str, pd.Series, Any, str, int]]()
        if not typed and reading.item_table is None:
            return
        self.table = table = _table(
            reading, typed, [*_columns(options), *(n.partition("=")[0] for n, _ in least + most)]
        )
        self.reading, self._rules = _for_votes(reading, table), _rules(table, options, None)
        for side, quotas in (("at_least", least), ("at_most", most)):
            for named, count in quotas:
                column, _, value = (named, "", "") if named in table.cells.columns else named.partition("=")
                groups = table.groups(column, "quota-min" if side == "at_least" else "quota-max")
                values = pd.Index(groups.dropna().unique())
                only = values[locate(values, [value.strip()], noun="group", named_by="A quota")[0]] if value else None
                self._quotas.append((column, groups, only, side, count))

    def among(self, items: pd.Index) -> list[Rule]:
        """The rules for one panel. A quota on each group is on those that it has."""
        rules = [rule for rule in self._rules if not isinstance(rule, Proportional) or len(rule.named(items))]
        for column, groups, only, side, count in self._quotas:
            _refuse_missing(tuple(groups.index), items)
            own = groups.iloc[positions(groups.index, items)].set_axis(items)
            for value in sorted(own.dropna().unique(), key=str) if only is None else [only]:
                name = f"{side.replace('_', ' ')} {count:,} with {quoted(value)} in {quoted(column)}"
                if len(members := items[(own == value).to_numpy(dtype=bool, na_value=False)]):
                    rules.append(Quota(members, None, name=name, **{side: count}))
                elif side == "at_least" and count:
                    raise InfeasibleError(f"This rule cannot hold, since there is no such item: {name}.")
        return rules


def _columns(options: dict[str, Any]) -> list[str]:
    pairs = (*options.get("budget", ()), *options.get("parity", ()))
    return [*(column for column, _ in pairs), *options.get("proportional", ())]


def _others(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in TABLE_FLAGS}


def _table(reading: ReadingFlags, typed: list[str], columns: list[str]) -> ItemTable:
    if reading.item_table is None:
        raise InputError(f"{typed[0]} takes a column of a file with a row for each item. Name that with --item-table.")
    return ItemTable(reading.item_table, columns, item=reading.item, encoding=reading.encoding, decimal=reading.decimal)


def _for_votes(reading: ReadingFlags, table: ItemTable) -> ReadingFlags:
    """A column that merely has a usual name, such as "category", must not change how the votes are read."""
    cells: Any = None if reading.owner is None and reading.categories is None else table.cells
    return replace(reading, item_table=cells)


def _rules(table: ItemTable, options: dict[str, Any], top: int | None) -> list[Rule]:
    """With no ``top``, they are for a selection."""
    budgets, proportionals, parities = (options.get(flag, ()) for flag in TABLE_FLAGS)
    rules: list[Rule] = []
    for column, amount in budgets:
        name = f"{quoted(column)} {'in all' if top is None else f'of the top {top}'} at most {amount:,.12g}"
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
    return rules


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
