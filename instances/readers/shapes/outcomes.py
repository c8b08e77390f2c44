"""How a table says who won."""

import re

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import refuse
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import NO_VOTE, texts

FIRST_POINTS_FIRST = "the first's points come first"

_DRAW = re.compile(r"(tied?|drawn?|equal|both|neither)\b.*|d|t|x|=|0[.,]5|½|(½|1/2|0[.,]5) ?- ?(½|1/2|0[.,]5)")
_POINTS = re.compile(r"(\d{1,6}) ?[-–:] ?(\d{1,6})")
#: Numbers for outcomes. Each set is a code of its own, and 0 alone beside 1 is not enough to tell which.
_CODES = [{"1": 1, "0": 0, "-1": -1}, {"1": 1, "2": -1, "0": 0}]


def margins_of(cells: pd.Series, one: pd.Series, other: pd.Series, first_wins: str | None) -> tuple[Floats, bool, str]:
    """Each row's margin, NaN where there is no result; whether they are points; and the reading, in words."""
    distinct, code = texts(cells)
    plain = [re.sub(r"^\+|\.0+$", "", " ".join(text.casefold().replace("−", "-").split())) for text in distinct]
    is_draw = np.array([*(bool(_DRAW.fullmatch(text)) for text in plain), False])
    is_blank = np.array([*(text in NO_VOTE - {"none"} for text in plain), True])
    decided = [text for text, skip in zip(plain, is_draw | is_blank, strict=False) if not skip]

    def by(meaning: dict[str, int]) -> Floats:
        return np.where(is_draw, 0.0, [*(meaning.get(text, np.nan) for text in plain), np.nan]).take(code)

    if first_wins is not None:
        first = re.sub(r"^\+|\.0+$", "", str(first_wins).strip().casefold())
        if len(others := sorted(set(decided) - {first})) > 1:
            raise InputError(
                f"Beside {quoted(first_wins)} and draws, column {quoted(cells.name)} holds {listed(others)}."
            )
        return by({first: 1} | dict.fromkeys(others, -1)), False, f"{quoted(first_wins)} is a win for the first"

    sides = _side_words(str(one.name), str(other.name), decided)
    by_name = _by_name(distinct, code, one, other, np.where(is_draw, 0.0, np.nan)[code])
    names_winners = bool(decided) and not (np.isnan(by_name) & ~is_blank[code]).any()
    if set(decided) <= set(sides) and (not names_winners or np.array_equal(by(sides), by_name, equal_nan=True)):
        return by(sides), False, "it names the side that won"
    if names_winners and set(decided) <= set(sides):
        raise InputError(
            f"Column {quoted(cells.name)} could name items or sides. If sides, give the first's with --first-wins."
        )
    if names_winners:
        return by_name, False, "it names the winner"
    if decided and all(points := [_POINTS.fullmatch(text) for text in decided]):
        margin = {found[0]: int(found[1]) - int(found[2]) for found in points if found}
        return by(margin), not set(decided) <= {"1-0", "0-1"}, FIRST_POINTS_FIRST
    if set(decided) <= {"1", "0"} and {"0.5", "0,5", "½"} & set(plain):
        return by({"1": 1, "0": -1}), False, "1 is a win for the first, 0 a loss"
    if set(decided) <= {"1", "0", "true", "false"}:
        raise InputError(
            f"Column {quoted(cells.name)} holds {listed(distinct)}. "
            f"Say which means that {quoted(one.name)} won, as in --first-wins {distinct[0]}."
        )
    for meaning in _CODES:
        if set(decided) <= set(meaning):
            return by(meaning), False, "1 is a win for the first"
    is_unknown = ~is_blank[code] & np.isnan(by_name) & np.isnan(by(sides))
    refuse(cells, is_unknown, "names neither of its row's items, nor a side, nor a draw. See --first-wins")
    raise InputError(f"Column {quoted(cells.name)} names the winner in some rows and the side in others.")


def _side_words(one: str, other: str, decided: list[str]) -> dict[str, int]:
    """What a cell may call each side: the column's name, its own word or initial, or a word for winning."""
    own = [[word for word in names.words(a) if word not in names.words(b)] for a, b in ((one, other), (other, one))]
    called = [
        {name.casefold(), " ".join(names.words(name)), *each, *(word[0] for word in each if word.isalpha())}
        for name, each in zip((one, other), own, strict=True)
    ]
    sides = dict.fromkeys(called[0] - called[1], 1) | dict.fromkeys(called[1] - called[0], -1)
    sides |= {f"{word} {ending}": sign for word, sign in sides.items() for ending in ("win", "wins")}
    results = {"w": 1, "win": 1, "won": 1, "l": -1, "loss": -1, "lost": -1, "first": 1, "second": -1}
    return results if not set(decided) <= set(sides) and set(decided) <= set(results) else sides


def _by_name(distinct: list[str], code: np.ndarray, one: pd.Series, other: pd.Series, otherwise: Floats) -> Floats:
    for side, sign in ((one, 1.0), (other, -1.0)):
        labels, place = texts(side)
        as_side = np.append(pd.Index(labels).get_indexer_for(pd.Index(distinct))[: len(distinct)], -1)[code]
        otherwise = np.where((as_side == place) & (place >= 0), sign, otherwise)
    return otherwise
