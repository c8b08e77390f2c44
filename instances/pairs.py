"""The pairs of votes that one judge cast, for the models that need them one by one."""

import itertools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from rankopt.arrays import Codes

PAIRS_AT_A_TIME = 1 << 20
#: The most pairs that are ever held or weighed one by one.
MAX_PAIRS = 50_000_000


class ByJudge(Protocol):
    """Votes in order of judge and item, as ratings and ballots hold them."""

    @property
    def starts(self) -> Codes: ...


def count_pairs(votes_per_judge: Codes) -> int:
    """How many pairs judges with these numbers of votes make."""
    votes = votes_per_judge.astype(np.int64)
    return int((votes * (votes - 1) // 2).sum())


def vote_pairs(votes: ByJudge) -> Iterator[tuple[Codes, Codes]]:
    """The positions of the two votes of every pair, a batch at a time. The first has the lower item code."""
    return pairs_within(votes.starts)


def pairs_within(starts: Codes) -> Iterator[tuple[Codes, Codes]]:
    """Every pair of positions within each run ``starts[u]:starts[u + 1]``, a batch at a time."""
    later = np.repeat(starts[1:], np.diff(starts)) - np.arange(starts[-1]) - 1
    before = np.r_[0, np.cumsum(later)]
    cuts = np.unique(np.searchsorted(before, np.r_[np.arange(0, before[-1], PAIRS_AT_A_TIME), before[-1]]))
    for start, stop in itertools.pairwise(cuts):
        first = np.repeat(np.arange(start, stop), later[start:stop])
        yield first, first + 1 + np.arange(before[start], before[stop]) - before[first]
