"""Each vote's criteria as the judge gave them, kept beside the one score that they make."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.instances import Ratings
from rankopt.instances.columns import seconds
from rankopt.instances.labels import encode, positions


def by_vote(
    given: pd.DataFrame,
    frame: pd.DataFrame,
    roles: Mapping[str, Hashable],
    ratings: Ratings,
    repeats: str,
    grades: Sequence[object],
) -> pd.DataFrame:
    """``given`` has a row for each of the ``frame`` that made these ratings. Repeats are settled as the scores were."""
    judge, item = _codes(frame[roles["judge"]], ratings.judges), _codes(frame[roles["item"]], ratings.items)
    vote = np.unique(judge * len(ratings.items) + item, return_inverse=True)[1]
    numbers = given.reset_index(drop=True)
    shown = _as_grades(numbers, grades) if grades else numbers
    if repeats != "average" or len(vote) == len(ratings):
        order = np.lexsort((seconds(frame[roles["time"]]), vote) if "time" in roles else (vote,))
        kept: pd.DataFrame = shown.iloc[order[np.bincount(vote).cumsum() - 1]]
    elif grades:  # they have no mean, so each is shown
        kept = shown.groupby(vote).agg(_joined)
    else:
        weight = frame[roles["vote_weight"]].to_numpy(dtype=float) if "vote_weight" in roles else np.ones(len(vote))
        weight = np.where(np.bincount(vote, weight)[vote] > 0, weight, 1.0)
        total, mass = (each.mul(weight, axis=0).groupby(vote).sum() for each in (numbers, numbers.notna()))
        kept = total / mass
    return kept.set_axis(
        pd.MultiIndex.from_arrays([ratings.judges[ratings.judge], ratings.items[ratings.item]], names=["judge", "item"])
    )


def _codes(cells: pd.Series, labels: pd.Index) -> Codes:
    found = encode(cells)
    return positions(labels, found.labels).astype(np.int64)[found.codes()]


def _joined(grades: pd.Series) -> str | float:
    return ", ".join(grades.dropna()) or np.nan


def _as_grades(points: pd.DataFrame, grades: Sequence[object]) -> pd.DataFrame:
    """The worst grade has one point."""
    names = np.array([np.nan, *(str(grade).strip() for grade in reversed(grades))], dtype=object)
    return pd.DataFrame(names[points.fillna(0).to_numpy(dtype=int)], columns=points.columns, dtype=object)
