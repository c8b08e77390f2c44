"""Tables beside the votes: one of judges with their weights, one of items with their owners and categories."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from rankopt.errors import InputError, counted, listed
from rankopt.instances.columns import column, refuse, weights
from rankopt.instances.labels import positions
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, filled, label_lists, trimmed
from rankopt.instances.readers.formats import objects
from rankopt.instances.readers.options import Asked, flag
from rankopt.instances.readers.sources import File, is_file, naming

#: For each table, its facts and the usual names of their columns.
FACTS: dict[str, dict[str, tuple[str, ...]]] = {
    "judge": {"judge_weight": ("judge weight", "weight", "weights")},
    "item": {
        "owner": ("owner", "author"),
        "categories": ("category", "categories", "genre", "genres", "tags", "topic"),
    },
}


def is_in_side_table(fact: str, asked: Asked) -> bool:
    return any(fact in facts and f"{noun}_table" in asked for noun, facts in FACTS.items())


def facts_from_side_tables(
    asked: Asked, judges: pd.Series | None, items: pd.Series | None
) -> tuple[dict[str, Any], list[str]]:
    """Each fact as a series by label, for the judges and items that the votes have; and notes."""
    facts: dict[str, Any] = {}
    notes = []
    for noun, present in (("judge", judges), ("item", items)):
        if present is None or (source := asked.take(f"{noun}_table")) is None:
            continue
        with naming(source):
            table = File(source).table(Asked({})) if is_file(source) else objects.table_of(source, Asked({}))
            if not isinstance(table, pd.DataFrame) or table.empty:
                raise InputError(f"The table of {noun}s has no rows.")
            label = trimmed(column(table, _label_column(table.columns, noun, asked.peek(noun))))
            table, label = table[label.notna()], label.dropna()
            is_known = positions(pd.Index(present.dropna().unique().tolist()), label) >= 0
            if not is_known.any():
                raise InputError(f"None of these {noun}s is in the votes: {listed(label, 3)}.")
            found = _fact_columns(table.columns, noun, asked)
            for fact, name in found.items():
                facts[fact] = _values(fact, column(table, name)[is_known], label[is_known])
        others = f"; {counted(label[~is_known].nunique(), noun)} there with no vote here" if not is_known.all() else ""
        notes.append(f"From the table of {noun}s: {listed(found.values())}{others}.")
    return facts, notes


def _label_column(header: pd.Index, noun: str, named_in_votes: Hashable | None) -> Hashable:
    if named_in_votes is not None and named_in_votes in header:
        return named_in_votes
    usual = names.with_role(header, noun)
    return usual[0] if usual else header[0]


def _fact_columns(header: pd.Index, noun: str, asked: Asked) -> dict[str, Hashable]:
    found = {}
    for fact, usual in FACTS[noun].items():
        if fact in asked:
            found[fact] = names.named(header, asked.take(fact), fact)
        elif fitting := [name for name in header if " ".join(names.words(name)) in usual]:
            found[fact] = fitting[0]
    if not found:
        flags = " or ".join(map(flag, FACTS[noun]))
        raise InputError(f"Name the column to take with {flags}. The columns are {listed(header, 20)}.")
    return found


def _values(fact: str, cells: pd.Series, label: pd.Series) -> pd.Series:
    keys = label.astype(object)
    if fact == "categories":  # an item may have a row for each
        return label_lists(cells).set_axis(keys).explode().dropna().groupby(level=0, sort=False).agg(list)
    values = trimmed(cells).astype(object) if fact == "owner" else filled(Notation().numbers(cells))
    if fact == "judge_weight":
        weights(values)
    is_new = ~pd.DataFrame({"label": keys, "value": values}).duplicated()
    refuse(label[is_new], keys[is_new].duplicated().to_numpy(), "has another row, with a different value")
    return values[is_new].set_axis(keys[is_new])
