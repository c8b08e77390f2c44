"""Ballots with a column for each choice: "Choice 1", "Choice 2", ... hold the items' names."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.columns import column
from rankopt.instances.readers import names
from rankopt.instances.readers.account import columns_left, rows_left
from rankopt.instances.readers.cells import Notation, texts
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.orders import Orders, read_orders
from rankopt.instances.readers.shapes.surveys import chosen_question
from rankopt.instances.readers.shapes.votes import Read, described, fact_columns


def contests(header: pd.Index) -> dict[str, list[Hashable]]:
    """For each contest with two or more numbered choices, its columns from first choice to last."""
    found: dict[str, list[tuple[int, Hashable]]] = {}
    for name in header:
        if choice := names.choice_number(name):
            found.setdefault(choice[0], []).append((choice[1], name))
    return {
        contest: [name for _, name in sorted(columns, key=lambda each: each[0])]
        for contest, columns in found.items()
        if len(columns) > 1
    }


def ballot_facts(header: pd.Index, asked: Asked) -> dict[str, Hashable]:
    """The columns that tell whose ballot a row is, and what it counts for."""
    facts = fact_columns(header, asked, ("judge", "judge_weight", "count"))
    for role in ("count", "judge"):
        if role not in facts and (
            usual := [each for each in names.with_role(header, role) if each not in facts.values()]
        ):
            facts[role] = usual[0]
    return facts


def begins_with_names(table: pd.DataFrame) -> bool:
    """Whether the first column names each row, and the others hold words that never stand there."""
    if table.shape[1] < 3:
        return False
    labels, code = texts(table.iloc[:, 0])
    rest = pd.Series(table.iloc[:2000, 1:].to_numpy(dtype=object).ravel(), dtype=object)
    is_unique = len(labels) == int(np.count_nonzero(code >= 0)) > 1
    return is_unique and set(labels).isdisjoint(texts(rest)[0]) and not Notation().holds_numbers(rest)


def _may_name_rows(name: Hashable, asked: Asked) -> bool:
    return not asked.has_header or name == "" or names.is_corner(name)


def read_choices(table: pd.DataFrame, asked: Asked) -> Read:
    facts, is_named = ballot_facts(table.columns, asked), False
    if found := contests(table.columns):
        chosen = found[chosen_question(found, asked)]
    else:
        chosen = [name for name in table.columns if name not in facts.values() and not names.is_bookkeeping(name)]
        if len(chosen) > 1 and Notation().holds_numbers(first := column(table, chosen[0])):
            if not Notation().holds_numbers(column(table, chosen[1])):
                name = quoted(first.name)
                raise InputError(
                    f"The column {name} holds numbers. Give --count {name} if they are counts, or --judge {name}."
                )
        elif is_named := "judge" not in facts and _may_name_rows(chosen[0], asked) and begins_with_names(table[chosen]):
            facts["judge"] = chosen.pop(0)
    if not chosen:
        raise InputError("There is no column of choices.")
    cells = pd.Series(np.column_stack([column(table, name).astype(object) for name in chosen]).ravel(), dtype=object)
    is_blank = (texts(cells)[1] < 0).reshape(len(table), -1).all(axis=1)
    details = rows_left(table, np.asarray(is_blank), "with no choice") + columns_left(
        table.columns, [*chosen, *facts.values()]
    )
    shape = ", ".join(
        filter(None, [f"ballots with choices in {quoted(chosen[0])} to {quoted(chosen[-1])}", described(facts)])
    )
    ballot, values = np.arange(len(cells)) // len(chosen), {role: column(table, name) for role, name in facts.items()}
    unlisted = "last" if is_named and not asked.has_header else "ignored"
    return read_orders(Orders(cells, ballot, table.index, values, shape, details, unlisted), asked)  # type: ignore[arg-type]
