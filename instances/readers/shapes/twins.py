"""The columns of a table of pairs that come in twos: the sides, their points, and their numbers of wins."""

from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import column
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation
from rankopt.instances.readers.options import Asked

Twins = tuple[Hashable, Hashable]

_SIDES = "winner:loser winning:losing home:away home:visitor left:right white:black first:second a:b x:y 1:2 i:j ij:ji"
_SAME_SIDE = {"winning": "winner", "losing": "loser", "visitor": "away", "ij": "i", "ji": "j"}
_STEMS = {"points": "score scores goal goals point points pts runs", "wins": "win wins won w"}
#: Points with one of these words are a side's standing before the game.
_STANDINGS = {"rank", "ranking", "rating", "elo", "league", "season", "career", "avg", "average", "pct", "rate"}


class Found(NamedTuple):
    """The two sides, and the twins that could hold their points or wins, each with the first side's column first."""

    sides: Twins
    points: list[Twins]
    wins: list[Twins]
    unmatched: list[Hashable]  #: columns of points or wins that could be either side's


def in_header(header: pd.Index) -> dict[str, list[Twins]]:
    """Pairs of columns whose names differ in one word for a side, as "sides", "points" or "wins"."""
    by_words = {names.words(name): name for name in header}
    found: dict[str, list[Twins]] = {"sides": [], "points": [], "wins": []}
    for first, second in (each.split(":") for each in _SIDES.split()):
        for own, name in by_words.items():
            twin = tuple(second if word == first else word for word in own)
            if first in own and twin in by_words:
                stem = set(own) - {first}
                if stem & _STANDINGS and any(stem & set(usual.split()) for usual in _STEMS.values()):
                    continue
                kind = next((kind for kind, usual in _STEMS.items() if stem & set(usual.split())), "sides")
                found[kind].append((name, by_words[twin]))
    return found


def chosen(table: pd.DataFrame, asked: Asked) -> Found:
    """What the options name, and otherwise what the header suggests."""
    header, found = table.columns, in_header(table.columns)
    if not asked.has_header:
        found["sides"] = [(header[0], header[1])] if len(header) > 1 else []
    for kind in found:
        if kind in asked:
            first, second = (names.named(header, name, kind) for name in asked.take(kind))
            found[kind] = [(first, second)]
    sides = _sides(table, found["sides"])
    unmatched: list[Hashable] = []
    for kind in _STEMS:
        if kind not in asked:
            unmatched += [name for pair in found[kind] if not _could_belong(pair, sides, header) for name in pair]
            found[kind] = [_in_order(pair, sides) for pair in found[kind] if pair[0] not in unmatched]
        elif "sides" not in asked:  # with both given, the order is the user's own
            found[kind] = [_in_order(pair, sides) for pair in found[kind]]
    return Found(sides, found["points"], found["wins"], unmatched)


def names_the_winner(name: Hashable) -> bool:
    return names.has_word(name, "winner", "winning") or names.words(name) in (
        ("w",),
        ("won",),
        ("better",),
        ("victor",),
    )


def are_reversed(pair: Twins, header: pd.Index) -> bool:
    """Whether the table has the second column before the first."""
    return list(header).index(pair[0]) > list(header).index(pair[1])


def _sides(table: pd.DataFrame, found: list[Twins]) -> Twins:
    """Where ids, ages and the like come in twins too, the sides are the twins that hold words."""
    if not found:
        raise InputError(f"Name the two sides' columns with --sides. The columns are {listed(table.columns, 20)}.")
    wordy = [pair for pair in found if not Notation().holds_numbers(column(table, pair[0]))] or found
    labels = [
        pair
        for pair in wordy
        if len(names.words(pair[0])) == 1 or names.has_word(pair[0], "name") or names.mentions(pair[0], "item")
    ] or wordy
    if len(labels) > 1:
        each = "; ".join(f"{quoted(first)} and {quoted(second)}" for first, second in labels[:4])
        raise InputError(f"Several pairs of columns could hold the two sides: {each}. Choose with --sides.")
    return labels[0]


def _in_order(pair: Twins, sides: Twins) -> Twins:
    return (pair[1], pair[0]) if _agreement(pair, sides) < 0 else pair


def _could_belong(pair: Twins, sides: Twins, header: pd.Index) -> bool:
    """Names that differ go together by their places. But the winner's points are not the home side's."""
    if _agreement(pair, sides):
        return True
    if any(map(names_the_winner, (*pair, *sides))):
        return False
    return are_reversed(pair, header) == are_reversed(sides, header)


def _agreement(pair: Twins, sides: Twins) -> int:
    """Above 0 if the words that tell the twins apart are those of the sides, and below 0 if they cross."""
    (one, other), (first, second) = _own_words(pair), _own_words(sides)
    return len(one & first) + len(other & second) - len(one & second) - len(other & first)


def _own_words(pair: Twins) -> tuple[set[str], set[str]]:
    one, other = ({_SAME_SIDE.get(word, word) for word in names.words(name)} for name in pair)
    return one - other, other - one
