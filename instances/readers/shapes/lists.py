"""Ordered lists of items: a whole list in one cell, or one list down each column."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.columns import column
from rankopt.instances.readers import names
from rankopt.instances.readers.account import columns_left, rows_left
from rankopt.instances.readers.cells import Notation, texts
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.choices import ballot_facts
from rankopt.instances.readers.shapes.orders import Orders, read_orders
from rankopt.instances.readers.shapes.surveys import chosen_question
from rankopt.instances.readers.shapes.votes import Read, described

#: What parts the items within a cell. A name may hold a later one of these, but hardly an earlier one.
SEPARATORS = (">", ";", "\n", "|", ",")
SAMPLE = 500


def order_columns(table: pd.DataFrame, asked: Asked) -> dict[str, tuple[Hashable, str]]:
    """The columns whose cells are orders, each with its separator.

    Ticked boxes are saved alike, but always in the form's own order. So some two cells must order two items
    differently, unless the header, the separator or the user says that these are orders.
    """
    found = {}
    for name, cells in table.iloc[:SAMPLE, :SAMPLE].items():
        distinct, code = texts(cells) if cells.dtype.kind == "O" else ([], np.zeros(0, dtype=int))
        mark = next((each for each in SEPARATORS if any(each in text for text in distinct)), None)
        if mark is None or Notation().holds_numbers(cells):
            continue
        lists = [_items_in(distinct[k], mark) for k in code[code >= 0]]
        items = [item for each in lists for item in each]
        is_said = mark == ">" or names.speaks_of_order(name) or str(asked.peek("question")) == str(name)
        shares_items = len(set(items)) <= 0.75 * len(items) or (
            is_said and (len(lists) < 3 or len(set(items)) < len(items))
        )
        pairs = {(a, b) for each in lists for k, a in enumerate(each[:20]) for b in each[k + 1 : 20]}
        if pairs and shares_items and (is_said or any((b, a) in pairs for a, b in pairs if a != b)):
            found[str(name)] = name, mark
    return found


def read_cells(table: pd.DataFrame, asked: Asked) -> Read:
    """A row is a ballot, and one of its cells is the order."""
    if not (found := order_columns(table, asked)):
        raise InputError("No column holds orders such as A > B > C, or A; B; C.")
    name, mark = found[chosen_question(found, asked)]
    facts = ballot_facts(table.columns.drop(name), asked)
    if not asked.has_header and "count" not in facts and "judge" not in facts:
        for other in (each for each in table.columns if Notation().holds_numbers(column(table, each))):
            raise InputError(
                f"Column {other} holds numbers. Give --count {other} if they are counts, or --judge {other}."
            )
    distinct, code = texts(column(table, name))
    lists = [*(_items_in(text, mark) for text in distinct), []]
    cells = pd.Series([item for k in code for item in lists[k]], dtype=object)
    lengths = np.array([len(each) for each in lists])[code]
    details = rows_left(table, lengths == 0, "with no order") + columns_left(table.columns, [name, *facts.values()])
    shape = ", ".join(
        filter(None, [f"ballots with an order, best first, in each cell of {quoted(name)}", described(facts)])
    )
    values = {role: column(table, each) for role, each in facts.items()}
    return read_orders(
        Orders(cells, np.repeat(np.arange(len(table)), lengths), table.index, values, shape, details, "last"), asked
    )


def are_in_columns(table: pd.DataFrame) -> bool:
    """Whether each column is a list: no word comes twice in a column, though some does in a row."""
    lists = table.iloc[:SAMPLE, _list_places(table.iloc[:SAMPLE, :SAMPLE])]
    if lists.shape[1] < 2 or any(Notation().holds_numbers(cells) for _, cells in lists.items()):
        return False
    code = texts(pd.Series(lists.to_numpy(dtype=object).ravel(), dtype=object))[1].reshape(lists.shape)

    def repeats(lines: np.ndarray) -> int:
        ordered = np.sort(lines, axis=1)
        return int(((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).sum())

    filled = np.count_nonzero(code >= 0)
    are_judges = all(
        names.mentions(name, "judge") or names.has_word(name, "list", "ranking", "study") for name in lists
    )
    is_shared = code.max(initial=0) + 1 < filled
    return 50 * repeats(code.T) <= filled and is_shared and (are_judges or repeats(code) > 0)


def read_columns(table: pd.DataFrame, asked: Asked) -> Read:
    """A column is a judge, and lists the items from the top down."""
    lists = table.iloc[:, _list_places(table)]
    if lists.columns.has_duplicates or "" in lists.columns:
        raise InputError("Each list needs a name of its own in the header. If there is none, give --no-header.")
    if not lists.shape[1]:
        raise InputError("There is no column of items.")
    cells = pd.Series(lists.to_numpy(dtype=object).ravel(order="F"), dtype=object)
    judges = pd.Index(lists.columns, name="column")
    is_empty = (texts(cells)[1] < 0).reshape(len(judges), -1).all(axis=1)
    details = columns_left(table.columns, judges[~is_empty])
    ballot, facts = np.arange(len(cells)) // len(lists), {"judge": pd.Series(judges, judges)}
    return read_orders(
        Orders(cells, ballot, judges, facts, "lists, best first, one to a column", details, "last"), asked
    )


def _list_places(table: pd.DataFrame) -> list[int]:
    """All but a first column that only numbers the rows."""
    first = Notation().parsed(table.iloc[:, 0])[0]
    first, name = first[~np.isnan(first)], table.columns[0]
    counts_up = len(first) > 0 and first[0] in (0, 1) and bool((np.diff(first) == 1).all())
    is_named_so = name == "" or names.usual_role(name) == "rank" or names.is_bookkeeping(name)
    is_apart = is_named_so or (table.shape[1] > 1 and not Notation().holds_numbers(table.iloc[:, 1]))
    return list(range(counts_up and is_apart, table.shape[1]))


def _items_in(text: str, mark: str) -> list[str]:
    """A list may be written as Python prints one."""
    is_printed = mark == "," and re.fullmatch(r"\[.*\]", text, re.DOTALL)
    parts = (part.strip() for part in (text[1:-1] if is_printed else text).split(mark))
    return [part.strip("'\"") if is_printed else part for part in parts if part]
