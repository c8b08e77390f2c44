"""Random votes in each layout, with decoy columns, markers and lost headers: the same votes, or an input error."""

import csv
import io
import os
import random
from collections import Counter

import pytest
import xlsxwriter

import rankopt
from rankopt.errors import InputError

CASES = 200 if os.environ.get("RANKOPT_EVERY") else 20
ITEMS = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak, red", "Yew", "Zoë"]
#: Columns that real exports carry beside the votes.
DECOYS = {
    "Timestamp": lambda rng, row: f"2024-01-{row % 28 + 1:02} 10:00",
    "Comments": lambda rng, row: rng.choice(["", "fine", "too long, too slow"]),
    "ID": lambda rng, row: str(1001 + row),
    "Region": lambda rng, row: rng.choice(["north", "south"]),
    "Email": lambda rng, row: f"voter{row}@example.org",
}
PAIR_DECOYS = {
    "draw_size": lambda rng, row: "32",
    "round": lambda rng, row: str(row % 3),
    "attendance": lambda rng, row: str(rng.randint(100, 900)),
}


def some_ratings(rng):
    items, judges = rng.sample(ITEMS, rng.randint(3, 6)), [f"j{k}" for k in range(rng.randint(2, 7))]
    scores = rng.choice([range(1, 6), range(101), [k / 4 for k in range(40)]])
    votes = {
        (u, i): rng.choice(scores) for u in judges for i in items if i == items[0] or u == "j0" or rng.random() < 0.8
    }
    return judges, items, votes


def some_orders(rng):
    items = rng.sample(ITEMS, rng.randint(3, 6))
    return items, [rng.sample(items, rng.randint(1, len(items))) for _ in range(rng.randint(2, 8))] + [items]


def some_games(rng):
    items = rng.sample(ITEMS, rng.randint(3, 6))
    return [(*rng.sample(items, 2), rng.choice([1, -1, 0])) for _ in range(rng.randint(3, 12))] + [(*items[:2], -1)]


def no_vote(rng):
    """How a gap is written, and the options that it needs."""
    return rng.choice(
        [("", {}), ("n/a", {}), ("-", {}), ("-99", {"missing": [-99]}), ("absent", {"missing": "absent"})]
    )


def long_table(rng):
    (judges, items, votes), (gap, options) = some_ratings(rng), no_vote(rng)
    rows = [[u, i, votes.get((u, i), gap)] for u in judges for i in items]
    rng.shuffle(rows)
    return ["judge", "item", "score"], rows, options, {"layout": "long"}, Counter(votes.items())


def grid(rng):
    (judges, items, votes), (gap, options) = some_ratings(rng), no_vote(rng)
    if rng.random() < 0.5:
        header, rows = ["judge", *items], [[u, *(votes.get((u, i), gap) for i in items)] for u in judges]
        return header, rows, options, {"layout": "judges-in-rows"}, Counter(votes.items())
    header, rows = ["item", *judges], [[i, *(votes.get((u, i), gap) for u in judges)] for i in items]
    return header, rows, options, {"layout": "judges-in-columns"}, Counter(votes.items())


def with_marks(rng, order):
    return [cell for item in order for cell in [rng.choice(["undervote", "overvote"])] * (rng.random() < 0.15) + [item]]


def choices(rng):
    _, orders = some_orders(rng)
    rows = [with_marks(rng, order) for order in orders]
    header = [f"Choice {k + 1}" for k in range(max(map(len, rows)))]
    return (
        header,
        [row + [""] * (len(header) - len(row)) for row in rows],
        {},
        {"layout": "choices"},
        Counter(map(tuple, orders)),
    )


def long_ballots(rng):
    _, orders = some_orders(rng)
    rows = [[f"b{u}", k + 1, item] for u, order in enumerate(orders) for k, item in enumerate(with_marks(rng, order))]
    told = {"judge": "1", "rank": "2", "item": "3"}
    return ["ballot", "rank", "candidate"], rows, {}, told, Counter(map(tuple, orders))


def ranks_grid(rng):
    (items, orders), (gap, options) = some_orders(rng), no_vote(rng)
    rows = [[f"v{u}", *(order.index(i) + 1 if i in order else gap for i in items)] for u, order in enumerate(orders)]
    return ["voter", *items], rows, options | {"cells": "ranks"}, None, Counter(map(tuple, orders))


def orders_in_cells(rng):
    (_, orders), mark = some_orders(rng), rng.choice([";", " > ", "|"])
    rows = [[f"v{u}", mark.join(order)] for u, order in enumerate(orders)]
    return ["voter", "Your ranking"], rows, {}, None, Counter(map(tuple, orders))


def lists_in_columns(rng):
    items, orders = some_orders(rng)
    rows = [[order[k] if k < len(order) else "" for order in orders] for k in range(len(items))]
    return [f"judge {u}" for u in range(len(orders))], rows, {}, {"layout": "lists"}, Counter(map(tuple, orders))


def pairs(rng):
    games = some_games(rng)
    write = rng.choice(
        [
            lambda a, b, won: {1: a, -1: b, 0: "tie"}[won],
            lambda a, b, won: {1: "left", -1: "right", 0: "draw"}[won],
            lambda a, b, won: {1: "1-0", -1: "0-1", 0: "1/2-1/2"}[won],
        ]
    )
    rows = [[a, b, write(a, b, won)] for a, b, won in games]
    rows += [[games[0][0], "BYE", ""], [*games[0][:2], "*"]][: rng.randint(0, 2)]
    options = rng.choice([{}, {"sides": ("left", "right")}])
    return ["left", "right", rng.choice(["result", "label", "verdict"])], rows, options, None, Counter(games)


def votes_of(data):
    if isinstance(data, rankopt.Ballots):
        return Counter(tuple(item for (item,) in order) for order in data.orders())
    rows = data.to_frame().iloc[:, :3].itertuples(index=False, name=None)
    return Counter(rows if isinstance(data, rankopt.Comparisons) else (((u, i), score) for u, i, score in rows))


def saved(rng, rows):
    if rng.random() < 0.15:
        content = io.BytesIO()
        with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        return io.BytesIO(content.getvalue()), {"input_format": "xlsx"}
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(",;\t"), lineterminator=rng.choice(["\n", "\r\n"])).writerows(rows)
    return io.BytesIO(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))), {}


@pytest.mark.parametrize(
    "layout", [long_table, grid, choices, long_ballots, ranks_grid, orders_in_cells, lists_in_columns, pairs]
)
def test_the_same_votes_or_an_error(layout):
    was_read = 0
    for case in range(CASES):
        rng = random.Random(f"{layout.__name__} {case}")
        header, rows, options, told, expected = layout(rng)
        has_header = rng.random() < 0.7
        if has_header and layout is not lists_in_columns:
            decoys = DECOYS | (PAIR_DECOYS if layout is pairs else {})
            for name in rng.sample(list(decoys), rng.randint(0, 3)):
                place = rng.randint(layout in (grid, ranks_grid), len(header))
                header.insert(place, name)
                for number, row in enumerate(rows):
                    row.insert(place, decoys[name](rng, number))
        if has_header:
            rows = [["Results of the vote"], []] * (rng.random() < 0.2) + [header, *rows]
        elif told is not None and layout is not grid and rng.random() < 0.5:
            options |= told | {"no_header": True}
        elif layout is not lists_in_columns:  # the user knows the shape, and forgets that the header is missing
            options |= told or {}
        content, format = saved(rng, rows)
        try:
            data = rankopt.read(content, **options, **format)
        except InputError:
            continue
        was_read += 1
        if has_header or layout is not grid:
            assert votes_of(data) == expected, (case, rows, options, data.notes)
        else:  # the columns have lost their names, but no vote may be lost
            assert sorted(data.score) == sorted(score for _, score in expected), (case, rows, options, data.notes)
    assert was_read > 0.4 * CASES  # so errors alone do not pass
