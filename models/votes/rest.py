"""The rest of a ballot: the items that it leaves out, where those come last. They tie, so one score stands for all."""

from dataclasses import replace
from typing import TypeGuard

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.instances import Ballots, Instance, Ratings, kinds


def has_large_rest(data: Instance) -> TypeGuard[Ballots]:
    """Whether unlisted items come last, and are better not filled in. Nearly full ballots are quicker filled."""
    if not isinstance(data, Ballots) or data.unlisted != "last":
        return False
    cells = len(data) * len(data.items)
    return len(data.item) < cells and cells > min(2 * len(data.item), kinds.MAX_FILLED_CELLS)


def with_rest_as_one(ballots: Ballots) -> Ratings:
    """The scores of the completed ballots, with one further item, the last, in place of each ballot's rest."""
    n_items = len(ballots.items)
    is_short = np.diff(ballots.starts) < n_items
    ends = ballots.starts[1:][is_short]
    extended = replace(
        ballots,
        items=pd.RangeIndex(n_items + 1),
        starts=ballots.starts + np.r_[0, is_short.cumsum()],
        item=np.insert(ballots.item, ends, n_items),
        position=np.insert(ballots.position, ends, ballots._rest_position()[is_short]),
        unlisted="ignored",
    )
    return replace(extended.to_ratings(), notes=ballots.notes)


def split_rest(ratings: Ratings, ballots: Ballots) -> tuple[Ratings, Floats]:
    """Part such ratings into those of the listed items, and each ballot's score for its rest (0 if it has none)."""
    is_rest, rest_score = ratings.item == len(ballots.items), np.zeros(len(ballots))
    rest_score[ratings.judge[is_rest]] = ratings.score[is_rest]
    score = ratings.score[~is_rest]
    return replace(ratings, items=ballots.items, starts=ballots.starts, item=ballots.item, score=score), rest_score
