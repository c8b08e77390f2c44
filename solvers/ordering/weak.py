"""Branch and cut for orders with ties.

There is a variable y_ij, "i comes strictly before j", for each ordered pair. They describe a weak order when
y_ij + y_ji ≤ 1 and y_ik ≤ y_ij + y_jk. Both kinds of row are added only as they are needed.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.cycles import VIOLATION
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.relaxation import Relaxation, WeakRelaxation
from rankopt.solvers.ordering.strict import StrictSearch
from rankopt.solvers.ordering.tree import TreeSearch


class WeakSearch(TreeSearch):
    """See :class:`TreeSearch`."""

    def __init__(
        self, problem: OrderingProblem, budget: TimeBudget, ceiling: float | None = None, start: Codes | None = None
    ) -> None:
        super().__init__(problem, budget, ceiling)
        size, self._rng = problem.size, np.random.default_rng(0)
        self.lp = WeakRelaxation(self.lined, budget)
        self._offer_improved(np.zeros(size, dtype=np.int64))
        if not (problem.forced & problem.forced.T).any():
            strict = StrictSearch(replace(problem, allows_ties=False), budget, start=start)
            if strict.best is not None:
                self._offer_improved(strict.best)

    def _round(self) -> None:
        self._offer_improved(self._pinned()[0])

    def _pinned(self) -> tuple[Codes, Codes]:
        position = (self.lp.before > 0.5).sum(axis=0)
        order = np.argsort(position, kind="stable")
        neighbours = self.lp.columns(np.r_[order[:-1], order[1:]], np.r_[order[1:], order[:-1]])
        return position[: self.problem.size], neighbours

    def _add_cuts(self) -> Generator[None, None, bool]:
        lp, rows = self.lp, len(self.lp.right_side)
        yield from self._add_product_cuts()
        add_weak_rows(lp, self._rng)
        yield
        return len(lp.right_side) > rows

    def _offer_improved(self, position: Codes) -> None:
        """Move one thing at a time into another tier, or between two, while that lowers the cost."""
        problem, moved = self.problem, self.problem.admits(position)
        while moved and not self.budget.spent:
            moved = False
            for thing in range(problem.size):
                # Tiers take the odd slots, which leaves the even ones for a tier of the thing's own.
                slot = 2 * np.unique(position, return_inverse=True)[1] + 1
                slots = slot.max() + 2
                above, below = (
                    np.bincount(slot, costs, slots) for costs in (problem.pair_cost[:, thing], problem.pair_cost[thing])
                )
                cost = above.cumsum() - above + below.sum() - below.cumsum()
                cost[: slot.max(initial=0, where=problem.forced[:, thing])] = np.inf
                cost[slot.min(initial=slots, where=problem.forced[thing]) + 1 :] = np.inf
                if cost.min() < cost[slot[thing]] - problem.tolerance:
                    slot[thing] = cost.argmin()
                    if not problem.has_side or self._is_better(slot, position):
                        position, moved = slot, True
        self.offer(position)

    def _is_better(self, moved: Codes, position: Codes) -> bool:
        problem = self.problem
        return problem.admits(moved) and problem.cost(moved) < problem.cost(position) - problem.tolerance


def add_weak_rows(lp: Relaxation, rng: np.random.Generator) -> None:
    """Add rows of both kinds that the LP's answer misses by more than its error."""
    y, size, least = lp.before, lp.problem.size, VIOLATION + 1.01 * lp.error
    i, j = np.nonzero(np.triu(y + y.T > 1 + least))
    if len(i):
        both_ways = np.column_stack([lp.columns(i, j), lp.columns(j, i)]).ravel()
        lp.add_rows(np.arange(2 * len(i)) // 2, both_ways, -np.ones(2 * len(i)), -np.ones(len(i)))
    # For each i before k, the j that most fails to stand after i or before k. Noise spreads the choice.
    noise, triples = 1e-5 * rng.random((size, size), dtype=np.float32), []
    for first in range(size):
        later = np.flatnonzero(y[first] > least)
        through = y[first] + y.T[later] + noise[later]
        middle = through.argmin(axis=1)
        missed = y[first, later] - through[np.arange(len(later)), middle] > least
        triples.append(np.column_stack([first * size + middle, middle * size + later, first * size + later])[missed])
    if len(found := lp.n_helpers + np.concatenate(triples)):
        lp.add_rows(np.arange(found.size) // 3, found.ravel(), np.tile([1.0, 1, -1], len(found)), np.zeros(len(found)))
