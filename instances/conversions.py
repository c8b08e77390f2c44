"""From ratings to the other two kinds. Every other conversion goes through ratings."""

import numpy as np
import pandas as pd

from rankopt.errors import InputError, TooLargeError
from rankopt.instances.ballots import Ballots
from rankopt.instances.comparisons import Comparisons
from rankopt.instances.pairs import MAX_PAIRS, count_pairs, vote_pairs
from rankopt.instances.ratings import Ratings


def ballots_of(ratings: Ratings) -> Ballots:
    """Each judge's items in the order of their scores."""
    if ratings.vote_weight is not None or ratings.time is not None:
        raise InputError(
            "A ballot cannot hold the weights or times of single votes, so these ratings cannot be ballots."
        )
    position = pd.Series(ratings.score).groupby(ratings.judge).rank(method="min", ascending=False).to_numpy()
    count = np.ones(len(ratings.judges)) if ratings.count is None else ratings.count
    return Ballots(
        ratings.judges,
        ratings.items,
        ratings.starts,
        ratings.item,
        position,
        count,
        ratings.judge_weight,
        notes=ratings.notes,
    )


def comparisons_of(ratings: Ratings) -> Comparisons:
    """Each judge's pairs. The margin is the difference of the scores, the count the product of the votes' weights."""
    if ratings.time is not None:
        raise InputError(
            "A comparison cannot hold the times of its votes. Leave the times out to convert these ratings."
        )
    total = count_pairs(np.diff(ratings.starts))
    if total > MAX_PAIRS:
        raise TooLargeError(f"These votes make {total:,} pairs, past the limit of {MAX_PAIRS:,}.")
    if not total:
        raise InputError("No judge has two items to compare.")
    one, other = (np.concatenate(side) for side in zip(*vote_pairs(ratings), strict=True))
    count = np.ones(total) if ratings.count is None else ratings.count[ratings.judge[one]]
    if ratings.vote_weight is not None:
        count = count * ratings.vote_weight[one] * ratings.vote_weight[other]
    return Comparisons(
        ratings.items,
        ratings.item[one],
        ratings.item[other],
        ratings.score[one] - ratings.score[other],
        count,
        "margins",
        ratings.judges,
        ratings.judge[one],
        ratings.judge_weight,
        notes=ratings.notes,
    )
