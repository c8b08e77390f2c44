"""Many small Mallows fits under Kendall's distance, side by side.

``tiers[q, b]`` is ballot b of fit q, with −1 for an item that it leaves out, and ``weight[q, b]`` is its weight.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask, totals
from rankopt.models.probabilistic.centred.mallows_likelihood import MAX_ITEMS_IF_PARTIAL
from rankopt.solvers.ordering.batches import best_rankings
from rankopt.solvers.permutations.listing import all_orders, inverse
from rankopt.solvers.permutations.partition_functions import Kendall
from rankopt.threads import on_threads, slices

#: Above any θ that a prior of 1e-4 or more allows.
HIGHEST_THETA = 40.0
#: For each cycle of majorities that is too long to solve over its subsets.
SECONDS_FOR_A_CYCLE = 10.0
#: The most log-likelihood, for each ballot, that is lost by keeping θ to its grid.
GRID_LOSS = 0.01
BALLOTS_AT_A_TIME = 500


class LocalMallows(NamedTuple):
    centre: Codes  #: by fit and item: the place, from 0
    theta: Floats
    is_proven: Mask


def local_mallows(tiers: Codes, weight: Floats, prior: float, favourite: Codes) -> LocalMallows:
    """By maximum likelihood; but where ballots leave out some of more than 6 items, from the pairs that they order.

    The prior is so many more ballots, cast at random. Among equal centres, one near ``favourite`` is taken.
    """
    count, size = len(tiers), len(favourite)
    found = LocalMallows(np.zeros((count, size), dtype=np.intp), np.zeros(count), np.ones(count, dtype=bool))
    by_listing = (tiers < 0).any(axis=(1, 2)) & (size <= MAX_ITEMS_IF_PARTIAL)
    if len(rows := np.flatnonzero(~by_listing)):
        margin = np.einsum("qb,qbij->qij", weight[rows], is_above(tiers[rows]))
        centre, found.is_proven[rows] = best_rankings(margin - margin.swapaxes(1, 2), favourite, SECONDS_FOR_A_CYCLE)
        found.centre[rows], found.theta[rows] = centre, _theta_by_pairs(tiers[rows], weight[rows], prior, centre)
    if len(rows := np.flatnonzero(by_listing)):
        listing = _listing(size)
        parts = [rows[part] for part in slices(len(rows), max(BALLOTS_AT_A_TIME // tiers.shape[1], 1))]
        fits = on_threads(lambda part: listing.best(tiers[part], weight[part], prior, favourite), parts)
        for part, fit in zip(parts, fits, strict=True):
            found.centre[part], found.theta[part] = fit
    return found


def is_above(tiers: Codes) -> Mask:
    """Whether a ballot puts item i above item j."""
    return (tiers[..., np.newaxis] < tiers[..., np.newaxis, :]) & (tiers[..., np.newaxis] >= 0)


def _theta_by_pairs(tiers: Codes, weight: Floats, prior: float, centre: Codes) -> Floats:
    """The θ that expects as many inversions among the listed items as there are, counting those that ties hide.

    If no item is left out, this is the likelihood equation.
    """
    (count, size), fit = centre.shape, np.arange(len(centre))[:, np.newaxis, np.newaxis]
    tiers = np.take_along_axis(tiers, inverse(centre)[:, np.newaxis], axis=2)
    inverted = prior * size * (size - 1) / 4 + (weight * np.tril(is_above(tiers)).sum(axis=(2, 3))).sum(axis=1)
    is_listed, gaps = tiers >= 0, np.arange(1, size)
    pairs = [(weight * (is_listed[..., gap:] & is_listed[..., :-gap]).sum(axis=2)).sum(axis=1) for gap in gaps]
    pairs_by_gap = np.transpose(pairs) + prior * (size - gaps)
    # An item that ties with v earlier ones adds a geometric number of inversions, from 0 to v.
    earlier = np.tril(tiers[..., np.newaxis] == tiers[..., np.newaxis, :], -1).sum(axis=3)
    tied = totals((fit * size + earlier).ravel(), (weight[..., np.newaxis] * is_listed).ravel(), count * size)

    def excess(theta: Floats) -> Floats:
        chance = np.exp(-np.outer(theta, v := np.arange(size)))
        mean = (chance * v).cumsum(axis=1) / chance.cumsum(axis=1)
        # In a run of g + 1 items, the first and the last are swapped with the chance mean[g] − mean[g − 1].
        expected = (pairs_by_gap * np.diff(mean)).sum(axis=1)
        return np.asarray(expected - (tied.reshape(count, size) * mean).sum(axis=1) - inverted)

    return _root(excess, np.zeros(count), np.full(count, HIGHEST_THETA))


class _Listing:
    """Every ballot that there can be on a few items, with its completions counted by distance from the identity.

    From another centre, a ballot is as likely as the one that has its items renamed by their places in that centre.
    """

    def __init__(self, size: int) -> None:
        self.rankings, self.even = all_orders(size).astype(np.intp), size * (size - 1) / 4
        digits = np.indices((size + 1,) * size).reshape(size, -1).T
        is_ballot = (np.diff(np.sort(digits), prepend=0) <= 1).all(axis=1)
        self.number, self.digit_values = np.cumsum(is_ballot) - 1, (size + 1) ** (size - 1 - self.rankings.T)
        self.precedes, ballots = is_above(self.rankings), is_above(digits[is_ballot] - 1)
        clashes = np.tensordot(ballots.astype(np.float32), self.precedes.astype(np.float32), ((1, 2), (2, 1)))
        self.distances = np.arange(size * (size - 1) // 2 + 1)
        # Row 0 is the empty ballot, which every ranking completes: its sum is Z.
        self.counts = (clashes == 0) @ np.eye(len(self.distances))[np.tril(self.precedes).sum(axis=(1, 2))]
        grid = [0.0]
        while grid[-1] < HIGHEST_THETA:  # the curvature is at most the variance of the distance, which falls with θ
            grid.append(
                min(grid[-1] + (8 * GRID_LOSS / Kendall(size).moments(grid[-1]).variance) ** 0.5, HIGHEST_THETA)
            )
        self.grid = np.array(grid)
        self.log_sums = np.log(self.counts @ np.exp(-np.outer(self.distances, self.grid)))

    def best(self, tiers: Codes, weight: Floats, prior: float, favourite: Codes) -> tuple[Codes, Floats]:
        """Try every centre on the grid of θ, and find θ exactly for those that could still be the best."""
        ballot = self.number[(tiers + 1) @ self.digit_values].swapaxes(1, 2)
        ballot = np.pad(ballot, ((0, 0), (0, 0), (0, 1)))
        weight = np.column_stack([weight, -weight.sum(axis=1) - prior])
        cells = np.broadcast_to(weight[:, np.newaxis], ballot.shape).ravel()
        starts = np.arange(0, ballot.size + 1, ballot.shape[2])
        table = csr_array((cells, ballot.ravel(), starts), shape=(len(starts) - 1, len(self.counts)))
        on_grid = (table @ self.log_sums - prior * self.even * self.grid).reshape(*ballot.shape[:2], -1)
        best_on_grid = on_grid.max(axis=2)
        fit, centre = np.nonzero(best_on_grid >= best_on_grid.max(axis=1, keepdims=True) + GRID_LOSS * weight[:, -1:])
        counts, own, step = self.counts[ballot[fit, centre]], weight[fit], on_grid[fit, centre].argmax(axis=1)

        def sums(theta: Floats, power: int) -> Floats:
            terms = np.exp(-np.outer(theta, self.distances)) * self.distances**power
            return np.asarray(np.einsum("cbd,cd->cb", counts, terms))

        def slope(theta: Floats) -> Floats:
            return np.asarray(-(own * sums(theta, 1) / sums(theta, 0)).sum(axis=1) - prior * self.even)

        theta = _root(slope, self.grid.take(step - 1, mode="clip"), self.grid.take(step + 1, mode="clip"))
        value = (own * np.log(sums(theta, 0))).sum(axis=1) - prior * self.even * theta
        value += 1e-9 * (self.precedes[centre] & is_above(favourite)).sum(axis=(1, 2))
        best = np.lexsort((-value.round(11), fit))[np.searchsorted(fit, np.arange(len(tiers)))]
        return self.rankings[centre[best]], theta[best]


_listing = cache(_Listing)


def _root(falling: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """By bisection, for all at once. It is ``low`` where the function is never above 0."""
    for _ in range(42):
        is_positive = falling(middle := (low + high) / 2) > 0
        low, high = np.where(is_positive, middle, low), np.where(is_positive, high, middle)
    return low
