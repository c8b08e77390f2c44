"""Equal say: how much a judge's pairs count, given how many they have."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import InputError
from rankopt.instances import Comparisons
from rankopt.models.options import one_of
from rankopt.models.votes.tally import Tally

EqualSay: TypeAlias = Literal["vote", "judge"]


def say_of_judges(tally: Tally, equal_say: EqualSay | None) -> Floats:
    """The factor s_u on each judge's pairs. With k votes a judge has k(k − 1)/2 pairs, which equal say divides out."""
    one_of(equal_say, "equal_say", get_args(EqualSay))
    if isinstance(tally.data, Comparisons) and equal_say is not None:
        return _say_of_records(tally, tally.data, equal_say)
    ratings, votes = tally.ratings, tally.default_count.copy()
    real = np.diff(ratings.starts)
    if tally.relevance is not None and not tally.relevance.all():
        real = np.bincount(ratings.judge, tally.relevance > 0)
    votes[: len(real)] += real
    divisor = {None: np.ones(len(votes)), "vote": votes, "judge": votes * (votes - 1) / 2}[equal_say]
    return np.where(votes > 1, tally.judge_weight / divisor.clip(min=1), 0.0)


def _say_of_records(tally: Tally, data: Comparisons, equal_say: EqualSay) -> Floats:
    """Among comparisons, each record acts as a judge of its own, so a real judge's records share one say."""
    if equal_say == "vote" or data.judge is None:
        raise InputError('Comparisons take only the equal say "judge", and need the judges\' column for it (--judge).')
    total = np.bincount(data.judge, data.count)[data.judge]
    every_pair = len(data.items) * (len(data.items) - 1) / 2
    pairs = np.append(total, np.full(tally.control_judges, every_pair))
    return tally.judge_weight / np.where(pairs > 0, pairs, 1)
