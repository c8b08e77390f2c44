"""The Close Rankings objective as a sum over partitions of judges.

Every term belongs to one judge, so H = Σ H_p, b = Σ b_p and c = Σ c_p, where partition p's share is the objective of
its own judges. b, c and H's diagonal are summed once. Each H_p stays with Dask, and Hx is summed anew for each x.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.instances.partitions import Sized, not_on_partitions
from rankopt.models.optimization.close_rankings import objective
from rankopt.models.votes.partitioned import PartitionedTally
from rankopt.models.votes.say import EqualSay, say_of_judges
from rankopt.models.votes.tally import Tally
from rankopt.progress import progress
from rankopt.solvers.graphs import components
from rankopt.solvers.quadratic.function import Quadratic


def by_partitions(
    tally: PartitionedTally, equal_say: EqualSay | None, direction: float, deviation: float
) -> tuple[Quadratic, Codes]:
    """The whole objective, and the groups of items that the judges' comparisons connect."""
    progress.info("Summing the judges' pairs in each partition")
    share_of = partial(_share, len(tally.ratings.items), equal_say, direction, deviation)
    shares, control = tally.parts.map(share_of).persisted(), share_of(tally.control)
    terms = shares.map(partial(_terms)).merged() + _terms(control)
    is_fixed = np.bincount(terms.group, terms.is_fixed)[terms.group] > 0
    low, high = tally.scale
    objective = Quadratic(
        times=lambda x: shares.map(partial(_times, x)).merged() + _times(x, control),
        matrix=refuse_matrix,
        diagonal=terms.diagonal,
        linear=terms.linear,
        constant=terms.constant,
        flat_group=np.where(is_fixed, -1, terms.group),
        unit=high - low or 1.0,
        cancelling=terms.cancelling,
    )
    return objective, terms.group


def refuse_matrix() -> NoReturn:
    raise not_on_partitions(
        "This route", "it writes out the Laplacian, of which partitions give only products, as the default route needs"
    )


@dataclass(frozen=True)
class _Terms:
    """All of a share that is known by item."""

    diagonal: Floats
    linear: Floats
    constant: float
    group: Codes
    is_fixed: Mask  #: the deviation term ties this item to the scale
    cancelling: Floats | float = 0.0

    def __add__(self, other: "_Terms") -> "_Terms":
        # Each group of one side is a node, and each item joins its two groups.
        size = len(self.group)
        joined = components(2 * size, self.group, size + other.group)[self.group]
        return _Terms(
            self.diagonal + other.diagonal,
            self.linear + other.linear,
            self.constant + other.constant,
            np.unique(joined, return_inverse=True)[1],
            self.is_fixed | other.is_fixed,
            self.cancelling + other.cancelling,
        )


_Share = Sized[tuple[Callable[[Floats], Floats], _Terms]]


def _share(size: int, equal_say: EqualSay | None, direction: float, deviation: float, tally: Tally | None) -> _Share:
    if tally is None:
        return Sized(
            (np.zeros_like, _Terms(np.zeros(size), np.zeros(size), 0, np.arange(size), np.zeros(size, bool))), 0
        )
    separation = objective.by_judges(tally, say_of_judges(tally, equal_say), direction)
    f = objective.with_deviation(separation, tally, deviation) if deviation else separation
    # The product alone is kept: it holds the judge-by-item matrix, but not the scores.
    times, weight = separation.times, deviation * tally.item_weight
    terms = _Terms(f.diagonal, f.linear, f.constant, separation.flat_group, f.flat_group < 0, f.cancelling)
    held = 12 * tally.relevances.entries.nnz + 20 * len(tally.judge_weight) + 40 * size
    return Sized((lambda x: times(x) + weight * x, terms), held)


def _terms(share: _Share) -> _Terms:
    return share.value[1]


def _times(x: Floats, share: _Share) -> Floats:
    return share.value[0](x)
