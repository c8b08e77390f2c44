"""Ordered lists of items: a whole list in one cell, or one list down each column."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.columns import column
from rankopt.instances.readers import names
from rankopt.instances.readers.account import columns_left, marks_left, rows_left
from rankopt.instances.readers.cells import Notation, texts
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.choices import ballot_facts
from rankopt.instances.readers.shapes.order_cells import ARROW, choices_in, refuse_mixed_spellings, separator_of
from rankopt.instances.readers.shapes.orders import Orders, read_orders
from rankopt.instances.readers.shapes.surveys import chosen_question
from rankopt.instances.readers.shapes.votes import Read, described

SAMPLE = 500


def order_columns(table: pd.DataFrame, asked: Asked) -> dict[str, Hashable]:
    """The columns whose cells are orders, by their names as text.

    Ticked boxes are saved alike, but always in the form's own order. So some two cells must order two items
    differently, unless the header, the separator or the user says that these are orders.
    """
    found = {}
    for name, cells in table.iloc[:SAMPLE, :SAMPLE].items():
        mark = separator_of(cells) if cells.dtype.kind == "O" and not names.has_word(name, "date", "time") else None
        if mark is None or (mark and Notation().holds_numbers(cells)):
            continue
        orders = [order for cell in cells if (order := choices_in(cell, mark))]
        items = [item for order in orders for item in order]
        is_said = mark == ARROW or names.speaks_of_order(name) or str(asked.peek("question")) == str(name)
        recur = len(items) - len(set(items))
        shares_items = 4 * recur >= len(items) or (is_said and (len(orders) < 3 or recur > 0))
        pairs = {(a, b) for order in orders for k, a in enumerate(order[:20]) for b in order[k + 1 : 20]}
        if pairs and shares_items and (is_said or any((b, a) in pairs for a, b in pairs if a != b)):
            found[str(name)] = name
    return found


def read_cells(table: pd.DataFrame, asked: Asked) -> Read:
    """A row is a ballot, and one of its cells is the order."""
    if not (found := order_columns(table, asked)):
        raise InputError("No column holds orders such as A > B > C, or A; B; C.")
    name = found[chosen_question(found, asked)]
    facts = ballot_facts(table.columns.drop([name]), asked)
    if not asked.has_header and "count" not in facts and "judge" not in facts:
        for other in (each for each in table.columns if Notation().holds_numbers(column(table, each))):
            raise InputError(
                f"Column {other} holds numbers. Give --count {other} if they are counts, or --judge {other}."
            )
    mark = separator_of(column(table, name)) or ""
    orders = [choices_in(cell, mark) for cell in table[name]]
    if mark:
        refuse_mixed_spellings(table[name], orders)
    cells, lengths = (
        pd.Series([item for order in orders for item in order], dtype=object),
        np.array(list(map(len, orders))),
    )
    details = rows_left(table, lengths == 0, "with no order") + columns_left(table.columns, [name, *facts.values()])
    shape = ", ".join(
        filter(None, [f"ballots with an order, best first, in each cell of {quoted(name)}", described(facts)])
    )
    ballot, values = (
        np.repeat(np.arange(len(table)), lengths),
        {role: column(table, each) for role, each in facts.items()},
    )
    return read_orders(Orders(cells, ballot, table.index, values, shape, details, "last"), asked)


def are_in_columns(table: pd.DataFrame) -> bool:
    """Whether each column is a list: it shares words with the others, and has none twice, though some row does."""
    lists = table.iloc[:SAMPLE, _list_places(table.iloc[:SAMPLE, :SAMPLE])]
    if lists.shape[1] < 2 or any(Notation().holds_numbers(cells) for _, cells in lists.items()):
        return False
    distinct, code = texts(_without_padding(lists))
    code = code.reshape(lists.shape[1], -1)

    def repeats(lines: np.ndarray) -> int:
        ordered = np.sort(lines, axis=1)
        return int(((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).sum())

    are_judges = all(
        names.mentions(name, "judge") or names.has_word(name, "list", "ranking", "study") for name in lists
    )
    are_results = 2 * sum(not re.search(r"[^\W\d_]", text) for text in distinct) > len(distinct)  # such as 3-1
    is_shared = np.intersect1d(code[0][code[0] >= 0], code[1:]).size > 0  # or else the first column names the rows
    is_listed = 50 * repeats(code) <= np.count_nonzero(code >= 0)
    return bool(is_listed and is_shared and not are_results and (are_judges or repeats(code.T) > 0))


def read_columns(table: pd.DataFrame, asked: Asked) -> Read:
    """A column is a judge, and lists the items from the top down."""
    lists = table.iloc[:, _list_places(table)]
    if lists.columns.has_duplicates or "" in lists.columns:
        raise InputError("Each list needs a name of its own in the header. If there is none, give --no-header.")
    if not lists.shape[1]:
        raise InputError("There is no column of items.")
    cells = _without_padding(lists)
    judges = pd.Index(lists.columns, name="column")
    is_empty = (texts(cells)[1] < 0).reshape(len(judges), -1).all(axis=1)
    padding = int(lists.isin(["NA"]).to_numpy().sum() - cells.isin(["NA"]).sum())
    details = columns_left(table.columns, judges[~np.asarray(is_empty)]) + marks_left(pd.Series(["NA"] * padding))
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


def _without_padding(lists: pd.DataFrame) -> pd.Series:
    """The cells, column by column. R fills a short column up with NA."""
    cells = lists.to_numpy(dtype=object)
    is_padding = np.logical_and.accumulate(lists.isin(["NA", ""]).to_numpy()[::-1], axis=0)[::-1]
    return pd.Series(cells.ravel(order="F"), dtype=object).mask(is_padding.ravel(order="F"), None)
