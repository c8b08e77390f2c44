"""Cells that are codes, not votes: a 99 or a 0 for "no answer", and DNF for a runner who did not finish."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.errors import counted
from rankopt.instances import Ballots, Ratings
from rankopt.instances.readers.cells import NON_FINISHERS, NON_STARTERS, Notation, texts
from rankopt.instances.readers.options import Asked

USUAL_CODES = {0, -1, -9, -99, -999, -9999, 77, 88, 97, 98, 99, 888, 998, 999, 9999, 99999}


def for_places(notation: Notation) -> Notation:
    return replace(notation, missing=(*notation.missing, *NON_FINISHERS, *NON_STARTERS))


def did_not_finish(cells: pd.Series, notation: Notation) -> Mask:
    """Such a place is infinite until :func:`placed_last` has had it."""
    if cells.dtype.kind != "O":
        return np.zeros(len(cells), dtype=bool)
    distinct, code = texts(cells)
    words = set(NON_FINISHERS) - set(notation.missing)
    return np.array([*(text.casefold() in words for text in distinct), False]).take(code)


def placed_last(places: pd.Series, judge: pd.Series, asked: Asked) -> pd.Series:
    if not (is_unplaced := np.isinf(places)).any():
        return places
    asked.remark(f"{counted(int(is_unplaced.sum()), 'non-finisher')} tied last")
    worst = places.mask(is_unplaced).groupby(judge.to_numpy()).transform("max").fillna(0)
    return places.mask(is_unplaced, worst + 1)


def code_notes(data: Ballots | Ratings) -> list[str]:
    """A note on an extreme value that is more likely a code for no vote."""
    values = data.position if isinstance(data, Ballots) else data.score
    is_turned = isinstance(data, Ratings) and data.lower_is_better
    low, high = (values.min(), values.max()) if isinstance(data, Ballots) else data.scale
    if isinstance(data, Ratings) and is_turned:
        values = low + high - values
    for code in (each for each in (high, low) if each in USUAL_CODES):
        sample = values[:: len(values) // 200_000 + 1]
        if len(rest := sample[sample != code]) < 3 or len(rest) == len(sample):
            continue
        gap = max(code - rest.max(), rest.min() - code)
        is_far = gap > max(np.ptp(rest) * (1 if code else 2), 2) or (code < 0 and gap >= 2 and rest.min() > 0)
        if is_far and (np.ptp(rest) or code):
            said = f"{code:g} lies far from the other numbers, which run from {rest.min():g} to {rest.max():g}"
        elif code == 0 and _is_unranked(data, values):
            said = "0 stands among numbers that otherwise run 1, 2, 3, ... as ranks do"
        else:
            continue
        return [f"Warning: {said}, and it counts as a vote. If it means that there is none, give --missing {code:g}."]
    return []


def _is_unranked(data: Ballots | Ratings, values: Floats) -> bool:
    """Places that count from 0, and points that end at 0, have as many zeros on each ballot."""
    votes = slice(data.starts[min(len(data.judges), 2_000)])
    judge, values = data.judge[votes], values[votes]
    zeros = np.bincount(judge, values == 0)[np.unique(judge)]
    if isinstance(data, Ballots):
        return bool((zeros != 1).any())
    given = pd.Series(values[values != 0])
    is_ranking = (given.groupby(judge[values != 0]).rank() == given).all()
    return bool(is_ranking and len(zeros) > 2 and np.ptp(zeros) > 0 and values.max() > 1)
