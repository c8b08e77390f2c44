"""Sums over the completions of rows of tiers, in closed form, for any number of things.

A *lift* is the chance of an event, divided by its chance when all orders are as likely.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.special import exprel

from rankopt.arrays import Codes, Floats, Sparse, totals
from rankopt.solvers.deadline import keep_time
from rankopt.solvers.permutations.completions import tier_sizes
from rankopt.solvers.permutations.distances import precedence_chances

#: Tables are built in batches of about this many cells.
BATCH_CELLS = 2_000_000


def batches(count: int, cells_each: int) -> Iterator[slice]:
    step = max(BATCH_CELLS // cells_each, 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def discords(one: Codes, other: Codes) -> Floats:
    """For each row of one and each of the other: the pairs that they put in opposite orders. All things are listed."""
    size, found = one.shape[1], np.zeros((len(one), len(other)), dtype=np.float32)  # exact up to 5,000 things
    for things in batches(size, size * max(found.shape)):
        before = (one[:, things, np.newaxis] < one[:, np.newaxis]).reshape(len(one), -1)
        after = (other[:, things, np.newaxis] > other[:, np.newaxis]).reshape(len(other), -1)
        found += before.astype(np.float32) @ after.astype(np.float32).T
    return found.astype(float)


def log_mean_weights(size: int, theta: float) -> Floats:
    """g(k) for k from 0 to ``size``: the log of the mean of exp(−θ × inversions) over the orders of k things."""
    return np.cumsum(np.r_[0.0, np.log(exprel(-theta * np.arange(1, size + 1)) / exprel(-theta))])


class MallowsLifts:
    """The lift of each event under the Mallows kernel of each ballot (Lebanon and Mao 2008). All things are listed.

    Its log is −θ × discords + Σ g(tier of the event) + Σ g(tier of the ballot) − Σ g(overlap of two tiers) − g(n).
    """

    def __init__(self, events: Codes, ballots: Codes) -> None:
        self._discords, self._sizes = discords(events, ballots), (tier_sizes(events), tier_sizes(ballots))
        (event_ties, event), (ballot_ties, ballot) = _ties(events, self._sizes[0]), _ties(ballots, self._sizes[1])
        overlaps = (event_ties @ ballot_ties.T).tocoo()
        pair, kept = event[overlaps.row] * len(ballots) + ballot[overlaps.col], overlaps.data > 1  # g(1) is 0
        entries = np.ones(np.count_nonzero(kept)), (pair[kept], overlaps.data[kept])
        self._overlaps = csr_array(entries, shape=(self._discords.size, events.shape[1] + 1))

    def logs(self, theta: float) -> Floats:
        g = log_mean_weights(self._sizes[0].shape[1], theta)
        logs = self._discords * -theta
        logs += g[self._sizes[0]].sum(axis=1, keepdims=True)
        logs += g[self._sizes[1]].sum(axis=1) - g[-1]
        if self._overlaps.nnz:
            logs -= (self._overlaps @ g).reshape(logs.shape)
        return logs


def _ties(tiers: Codes, sizes: Codes) -> tuple[Sparse, Codes]:
    """The members of each tier of two or more things, and the row that has it."""
    row, thing = np.nonzero(np.take_along_axis(sizes, tiers, axis=1) > 1)
    keys, tie = np.unique(row * tiers.shape[1] + tiers[row, thing], return_inverse=True)
    members = csr_array((np.ones(len(tie), dtype=np.int32), (tie, thing)), shape=(len(keys), tiers.shape[1]))
    return members, keys // tiers.shape[1]


def mallows_precedences(tiers: Codes, shares: Floats, theta: float) -> Floats:
    """The chance that i is before j under a mixture of Mallows kernels. All things are listed."""
    size = tiers.shape[1]
    # Two things that stand k apart in the centre keep their order with a chance that depends on k alone.
    gap = np.arange(size + 1)
    is_flat = theta * size < 1e-3  # then the formula would cancel, and its series is as good
    keeps = theta * (2 * gap[:-1] + 1) / 12 if is_flat else np.diff(1 / exprel(-theta * gap)) / theta - 0.5
    apart = gap[np.newaxis, :-1] - gap[:-1, np.newaxis]
    sums = np.pad((np.sign(apart) * keeps[np.abs(apart)]).cumsum(axis=0).cumsum(axis=1), (1, 0))
    table = np.zeros((size, size))
    for row, sizes, share in zip(tiers, tier_sizes(tiers), shares, strict=True):
        edges = np.r_[0, np.cumsum(sizes[sizes > 0])]
        by_tier = np.diff(np.diff(sums[np.ix_(edges, edges)], axis=0)) / np.outer(np.diff(edges), np.diff(edges))
        table += share * by_tier[np.ix_(row, row)]
    return np.clip(table + 0.5, 0, 1) * (1 - np.eye(size))


def total_leanings(tiers: Codes, weight: Floats) -> Floats:
    """The weighted sum of the rows' *leanings*: the chance that a completion has i before j, less ½."""
    size = tiers.shape[1]
    table, total_over_unlisted = np.zeros((size, size)), np.zeros(size)
    for rows, things, over_unlisted, rest in _leanings(tiers):
        total_over_unlisted += totals(things.ravel(), (weight[rows, np.newaxis] * over_unlisted).ravel(), size)
        cells = things[:, :, np.newaxis] * size + things[:, np.newaxis]
        table += totals(cells.ravel(), (weight[rows, np.newaxis, np.newaxis] * rest).ravel(), size**2).reshape(size, -1)
    return table + total_over_unlisted[:, np.newaxis] - total_over_unlisted


def agreements(tiers: Codes, leanings: Floats) -> tuple[Floats, Floats]:
    """Per row: the sum over all i and j of its leanings times those given, and times its own.

    The expected Kendall distance between two rows is half the number of pairs, less their agreement.
    """
    size, net = tiers.shape[1], leanings.sum(axis=1)
    given, own = np.zeros(len(tiers)), np.zeros(len(tiers))
    for rows, things, over_unlisted, rest in _leanings(tiers):
        among = leanings[things[:, :, np.newaxis], things[:, np.newaxis]]
        given[rows] = (rest * among).sum(axis=(1, 2)) + 2 * (over_unlisted * net[things]).sum(axis=1)
        own[rows] = np.square(rest + over_unlisted[:, :, np.newaxis] - over_unlisted[:, np.newaxis]).sum(axis=(1, 2))
        own[rows] += 2 * (size - things.shape[1]) * np.square(over_unlisted).sum(axis=1)
    return given, own


def _leanings(tiers: Codes) -> Iterator[tuple[Codes, Codes, Floats, Floats]]:
    """Batches of rows, their listed things, and their leanings in two terms.

    The leaning of i over j is over_unlisted[i] − over_unlisted[j] + rest[i, j].
    Both terms are 0 for unlisted things, so a row costs the square of its own length.
    """
    lengths = (tiers >= 0).sum(axis=1)
    for length in np.unique(lengths[lengths > 0]).tolist():
        alike = np.flatnonzero(lengths == length)
        for batch in batches(len(alike), length**2):
            if batch.start:
                keep_time("summing the ballots' pairs")
            rows = alike[batch]
            things = np.nonzero(tiers[rows] >= 0)[1].reshape(-1, length)
            with_one_unlisted = np.c_[np.take_along_axis(tiers[rows], things, axis=1), np.full(len(rows), -1)]
            leanings = precedence_chances(with_one_unlisted) - 0.5
            over_unlisted = leanings[:, :-1, -1]
            yield (
                rows,
                things,
                over_unlisted,
                leanings[:, :-1, :-1] - over_unlisted[:, :, np.newaxis] + over_unlisted[:, np.newaxis],
            )
