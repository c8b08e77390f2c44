"""The triangular kernel at a bandwidth of all the pairs or more, where it is linear in Kendall's distance."""

import math

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.models.probabilistic.figures import Figures, Sampling
from rankopt.models.probabilistic.kernels.smoother import GRID, KernelDistribution, Smoother, Votes
from rankopt.models.probabilistic.mode import Mode
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.permutations.completions import draw_completions, log_shares
from rankopt.solvers.permutations.decompositions import compose
from rankopt.solvers.permutations.distances import from_identity
from rankopt.solvers.permutations.listing import inverse
from rankopt.solvers.permutations.tier_sums import agreements, total_leanings

#: Completions of an event are sifted only if its lift is at least the first, and they hold at most so many pairs.
LEAST_SIFTED_LIFT, MOST_SIFTED_PAIRS = 0.1, 1_000_000_000


def _slope(n_items: int, bandwidth: float) -> float:
    """With D pairs, an event's lift is (h − expected distance) / (h − D/2): 1 plus this times its agreement."""
    return 1 / (bandwidth - math.comb(n_items, 2) / 2)


def _log(values: Floats) -> Floats:
    """At the narrowest bandwidth a ballot's reverse has no chance, which rounding must not make negative."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(values, 0))


class TriangularKernelDistribution(KernelDistribution):
    """Every answer is exact, and depends on the ballots only through their mean precedences."""

    def __init__(self, votes: Votes, bandwidth: float, leanings: Floats) -> None:
        super().__init__(votes, bandwidth)
        self._leanings, self._slope = leanings, _slope(len(self.items), bandwidth)

    def log_orders(self, orders: Codes) -> Floats:
        return self._log_chances(inverse(orders))

    def log_partial(self, tiers: Codes) -> Floats:
        return self._log_chances(tiers)

    def positions(self, sampling: Sampling) -> Figures:
        n_items, net = len(self.items), self._leanings.sum(axis=1)
        return Figures((1 + self._slope * np.outer(net, np.linspace(1, -1, n_items))) / n_items)

    def precedences(self, sampling: Sampling) -> Figures:
        net = self._leanings.sum(axis=1)
        lift = 1 + self._slope * (self._leanings + net[:, np.newaxis] - net) / 3
        return Figures(lift / 2 * (1 - np.eye(len(net))))

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        """The lifts of an order and of its reverse sum to 2. So draw evenly, and choose between those two."""
        moves = np.argsort(rng.random((size, len(self.items))), axis=1)
        is_kept = rng.random(size) < (self.bandwidth - from_identity("kendall", moves)) * self._slope / 2
        return compose(self.votes.draw(size, rng), np.where(is_kept[:, np.newaxis], moves, moves[:, ::-1]))

    def draw_given(self, tiers: Codes, size: int, rng: np.random.Generator) -> Codes | None:
        """No order's lift passes 2. So draw completions evenly, and keep each by half its lift."""
        lift = 1 + self._slope * agreements(tiers[np.newaxis], self._leanings)[0][0]
        if lift < LEAST_SIFTED_LIFT or size * len(tiers) ** 2 > MOST_SIFTED_PAIRS:
            return None
        kept = list[Codes]()
        while sum(map(len, kept)) < size:
            orders = draw_completions(np.tile(tiers, (size, 1)), rng)
            places = inverse(orders)
            agreement = sum(
                (own[:, np.newaxis] < places) @ row for own, row in zip(places.T, self._leanings, strict=True)
            )
            kept.append(orders[2 * rng.random(size) < 1 + self._slope * agreement])
        return np.concatenate(kept)[:size]

    def find_mode(self, budget: TimeBudget) -> Mode:
        """It is the Kemeny order of the mean precedences."""
        from rankopt.solvers.ordering.solve import solve_ordering

        cost = np.maximum(-self._leanings, 0) * self.votes.weight.sum()
        with budget.ended_by_ctrl_c():
            outcome = solve_ordering(
                OrderingProblem(cost, np.zeros(cost.shape, dtype=bool)),
                budget,
                on_gap=lambda best, bound: progress.info("The most likely order: best %.6g, bound %.6g", best, bound),
            )
        position = -self._leanings.sum(axis=1) if outcome.position is None else outcome.position
        return Mode(np.argsort(position, kind="stable"), outcome.is_proven)

    def _log_chances(self, tiers: Codes) -> Floats:
        return log_shares(tiers) + _log(1 + self._slope * agreements(tiers, self._leanings)[0])


class ClosedTriangle(Smoother):
    def __init__(self, votes: Votes) -> None:
        super().__init__(votes)
        self._leanings = total_leanings(votes.tiers, votes.weight)
        every, self._own = agreements(votes.tiers, self._leanings)
        self._others = every - votes.weight * self._own

    def grid(self) -> Floats:
        return math.comb(self.n_items, 2) * np.geomspace(1, 1000, GRID)

    def log_lifts(self, bandwidths: Floats) -> tuple[Floats, Floats]:
        slope, weight = np.array([[_slope(self.n_items, each)] for each in bandwidths]), self.votes.weight
        return _log((weight.sum() - weight + slope * self._others) * (len(weight) > 1)), _log(1 + slope * self._own)

    def distribution(self, bandwidth: float) -> KernelDistribution:
        return TriangularKernelDistribution(self.votes, bandwidth, self._leanings / self.votes.weight.sum())
