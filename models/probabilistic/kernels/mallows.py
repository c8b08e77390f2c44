"""The Mallows kernel in closed form, for ballots that give every item a tier: full, tied and top-k ones."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import softmax

from rankopt.arrays import Codes, Floats
from rankopt.errors import TooLargeError
from rankopt.models.probabilistic.figures import Figures, Sampling
from rankopt.models.probabilistic.kernels.listed import mallows_grid
from rankopt.models.probabilistic.kernels.smoother import KernelDistribution, Smoother, Votes
from rankopt.models.probabilistic.mode import Mode
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, keep_time, working
from rankopt.solvers.permutations.completions import draw_completions, log_shares, tier_sizes
from rankopt.solvers.permutations.decompositions import compose, from_v
from rankopt.solvers.permutations.listing import inverse
from rankopt.solvers.permutations.tier_sums import MallowsLifts, batches, mallows_precedences

#: Every ballot meets every other. These limit the distinct ballots, and their number times the items.
MAX_BALLOTS, MAX_CELLS = 20_000, 1_000_000
#: The search for the most likely order starts from so many ballots.
STARTS = 5


def _lifts(events: Codes, votes: Votes) -> Iterator[tuple[slice, MallowsLifts]]:
    most_ties = max(int((tier_sizes(events) > 1).sum(axis=1).max(initial=0)), 1)
    their_ties = int((tier_sizes(votes.tiers) > 1).sum())
    for rows in batches(len(events), len(votes.tiers) + most_ties * their_ties):
        if rows.start:
            working("Summing the kernels: ballot %d of %d", rows.start, len(events))
        yield rows, MallowsLifts(events[rows], votes.tiers)


def _log_sums(logs: Floats, weight: Floats) -> Floats:
    """Of each row, by weight. It overwrites ``logs``, which makes it several times as fast as scipy's logsumexp."""
    largest = np.nan_to_num(logs.max(axis=1), neginf=0.0)
    logs -= largest[:, np.newaxis]
    with np.errstate(divide="ignore"):
        return np.asarray(largest + np.log(np.exp(logs, out=logs) @ weight))


class MallowsKernelDistribution(KernelDistribution):
    """Full, tied and top-k events, pairwise marginals and samples are exact."""

    def log_orders(self, orders: Codes) -> Floats:
        return self._log_chances(inverse(orders))

    def log_partial(self, tiers: Codes) -> Floats:
        value, listed = super().log_partial(tiers), (tiers >= 0).sum(axis=1)
        is_complete = listed == len(self.items)
        value[is_complete] = self._log_chances(tiers[is_complete])
        if (is_pair := (listed == 2) & ~is_complete).any():
            above, below = (np.argmax(tiers[is_pair] == tier, axis=1) for tier in (0, 1))
            # Rounding in the table cannot tell a tiny chance from 0, and no event is impossible.
            value[is_pair] = np.log(np.maximum(self._precedences[above, below], 1e-16))
        return value

    def precedences(self, sampling: Sampling) -> Figures:
        return Figures(self._precedences.copy())

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        return self._scattered(self.votes.draw(size, rng), rng)

    def draw_given(self, tiers: Codes, size: int, rng: np.random.Generator) -> Codes | None:
        """Take a ballot by its share in the event. Each tier is then a Mallows model about that ballot's order."""
        if tiers.min() < 0:
            return None
        logs = MallowsLifts(tiers[np.newaxis], self.votes.tiers).logs(1 / self.bandwidth)[0]
        ballots = rng.choice(len(logs), size, p=softmax(logs + np.log(self.votes.shares)))
        centres = draw_completions(self.votes.tiers[ballots], rng)
        centres = compose(centres, np.argsort(tiers[centres], axis=1, kind="stable"))
        parts = np.split(centres, np.cumsum(np.bincount(tiers))[:-1], axis=1)
        return np.hstack([self._scattered(part, rng) for part in parts])

    def find_mode(self, budget: TimeBudget) -> Mode:
        """Mean shift: weigh the ballots by their kernels at the order, move it towards them, and repeat."""
        tiers = self.votes.tiers
        borda = np.argsort(-_net_wins(tiers, self.votes.shares).sum(axis=1), kind="stable")
        starts = np.vstack([borda, borda[np.argsort(tiers[:, borda], axis=1, kind="stable")]])
        try:
            orders = starts[np.argsort(-self.log_orders(starts), kind="stable")[:STARTS]]
        except OutOfTimeError:
            return Mode(borda, is_exact=False)
        for number, order in enumerate(orders):
            progress.info("Climbing to the most likely order: start %d of %d", number + 1, len(orders))
            while not budget.spent:
                logs = MallowsLifts(inverse(order[np.newaxis]), tiers).logs(1 / self.bandwidth)[0]
                if not _reinsert(order, _net_wins(tiers, self.votes.shares * np.exp(logs - logs.max()))):
                    break
        return Mode(orders[np.argmax(self.log_orders(orders))], is_exact=False)

    @cached_property
    def _precedences(self) -> Floats:
        return mallows_precedences(self.votes.tiers, self.votes.shares, 1 / self.bandwidth)

    def _scattered(self, centres: Codes, rng: np.random.Generator) -> Codes:
        """About each centre, the V are independent and geometric, cut off at the number of later places."""
        choices = np.arange(centres.shape[1], 0, -1)
        v = -self.bandwidth * np.log1p(rng.random(centres.shape) * np.expm1(-choices / self.bandwidth))
        return compose(centres, from_v(np.minimum(v.astype(np.int64), choices - 1)))

    def _log_chances(self, tiers: Codes) -> Floats:
        logs = log_shares(tiers)
        for rows, lifts in _lifts(tiers, self.votes):
            logs[rows] += _log_sums(lifts.logs(1 / self.bandwidth), self.votes.shares)
        return np.minimum(logs, 0.0)


def _net_wins(tiers: Codes, weight: Floats) -> Floats:
    """The share of the weight that puts i before j, less the share that puts it after."""
    signs = (np.sign(tiers - column[:, np.newaxis]) for column in tiers.T)
    return np.asarray(np.array([weight @ sign for sign in signs]) / weight.sum())


def _reinsert(order: Codes, net_wins: Floats) -> bool:
    """Move each item in turn to its best place, within ``order`` itself. Says whether any moved."""
    has_moved = False
    for item in order.tolist():
        rest, place = order[order != item], int(np.argmax(order == item))
        cost = np.r_[0.0, np.cumsum(net_wins[item, rest])]
        if cost.min() < cost[place] - 1e-9:
            order[:], has_moved = np.insert(rest, np.argmin(cost), item), True
    return has_moved


class ClosedMallows(Smoother):
    def __init__(self, votes: Votes) -> None:
        super().__init__(votes)
        if len(votes.tiers) > MAX_BALLOTS or votes.tiers.size > MAX_CELLS:
            raise TooLargeError(
                f"mallows-kernel sets every ballot beside every other, and so takes at most "
                f"{min(MAX_BALLOTS, MAX_CELLS // self.n_items):,} distinct ballots of {self.n_items:,} items, not "
                f"{len(votes.tiers):,}. Use triangular-kernel or plackett-luce."
            )

    def grid(self) -> Floats:
        return mallows_grid(self.n_items)

    def log_lifts(self, bandwidths: Floats) -> tuple[Floats, Floats]:
        others, own = np.zeros((2, len(bandwidths), len(self.votes.tiers)))
        for rows, lifts in _lifts(self.votes.tiers, self.votes):
            for number, bandwidth in enumerate(bandwidths):
                keep_time("summing the kernels")
                logs = lifts.logs(1 / bandwidth)
                own[number, rows] = logs[:, rows].diagonal()
                np.fill_diagonal(logs[:, rows], -np.inf)
                others[number, rows] = _log_sums(logs, self.votes.weight)
        return others, own

    def distribution(self, bandwidth: float) -> KernelDistribution:
        return MallowsKernelDistribution(self.votes, bandwidth)
