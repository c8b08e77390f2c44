"""Good orders without ties: quick local search, and now and then a run of annealing or of the memetic search."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.insertion import improved, steered_margin
from rankopt.solvers.ordering.loading import loaded
from rankopt.solvers.ordering.penalties import Swaps, mended
from rankopt.solvers.ordering.problem import OrderingProblem, precedences
from rankopt.solvers.ordering.relaxation import Relaxation

#: Annealing under side rows takes these in turn: the first and the last (heat, stiffness), in typical margins.
#: Soft rows suit those that every move changes; stiff ones suit those that few orders meet.
SCHEDULES = np.array([[(0.5, 0.01), (0.03, 0.5)], [(1.0, 0.1), (0.03, 10.0)]])
#: Local search under side rows may take this share of the work.
MENDING_SHARE = 0.1
#: A penalty, in typical margins, that hardly any saving outweighs.
HEAVY = 1e6
#: The memetic search's effort for each unit of the LP's work. It takes about half as long as the LP did.
PAIRS_PER_WORK = 30


class Heuristics:
    """For a problem without side rows."""

    #: The LP's work after which annealing gets its first turn.
    first_annealing = 150_000_000

    def __init__(self, problem: OrderingProblem, budget: TimeBudget) -> None:
        self.problem, self.budget = problem, budget
        self.margin = steered_margin(problem.forced, problem.margin)

    def polished(self, order: Codes) -> Codes:
        """A local optimum near this order."""
        return improved(self.margin, order, self.budget)

    def annealed(self, order: Codes, work: int) -> Iterator[Codes | None]:
        """Orders worth polishing from a run in proportion to ``work`` of the LP's, and None at each other pause."""
        if not (memetic := loaded("memetic", self.budget)):
            return
        search, best = memetic.MemeticSearch(self.margin, self.problem.margin), (np.inf, order)
        for found in search.run(order, search.sweeps_in(PAIRS_PER_WORK * work), seed=work):
            best = found if found is not None and found[0] < best[0] else best
            yield None
        yield best[1]


class SideHeuristics(Heuristics):
    """For a problem with side rows. The LP lends its prices and its helpers' values, and is charged for the work."""

    def __init__(self, problem: OrderingProblem, budget: TimeBudget, lp: Callable[[], Relaxation]) -> None:
        super().__init__(problem, budget)
        self._lp, self._side, self._mending_work = lp, problem.presolved_side, 0
        self.margin = steered_margin(problem.forced, problem.margin, 10 * HEAVY * problem.unit)
        if problem.has_wide_side:  # then the LP's answers seldom round to good orders
            self.first_annealing //= 4

    @cached_property
    def _swaps(self) -> Swaps:
        return Swaps.of(self._side)

    def polished(self, order: Codes) -> Codes:
        lp, touched = self._lp(), self._side.touched
        if self._mending_work <= MENDING_SHARE * lp.work:
            order = self._mended(order)
        if len(touched) < len(order):  # the other items change no row, so they move by the quicker search
            kept = self.problem.forced.copy()
            kept[np.ix_(touched, touched)] = precedences(np.argsort(order)[touched])
            order = improved(steered_margin(kept, self.problem.margin), order, self.budget)
        return order

    def annealed(self, order: Codes, work: int) -> Iterator[Codes | None]:
        if not (annealing := loaded("side_annealing", self.budget)):
            return
        (helpers, prices), size = self._lent(), self.problem.size
        margins = self.problem.margin.ravel() + self._swaps.change[: size**2] @ prices
        margins = np.r_[margins, self._side.top_cost.ravel()]
        margins = margins[np.abs(margins) > 1e-6 * self.problem.unit]
        typical = np.sqrt(np.mean(margins**2)) if len(margins) else self.problem.unit
        for schedule in typical * SCHEDULES:
            yield from annealing.annealed(self.margin, self._swaps, order, helpers, prices, schedule, work // 2, work)

    def _mended(self, order: Codes) -> Codes:
        """Light penalties lead to better orders. If they lose the feasibility that this one has, use heavy ones."""
        lp, (helpers, prices) = self._lp(), self._lent()
        found, work = mended(self.margin, self._swaps, order, helpers, 2 * abs(prices) + lp.unit, self.budget)
        held = self._side.further_values(np.argsort(order))
        if held is not None and self._side.further_values(np.argsort(found)) is None:
            helpers, heavy = held[self._side.top_cost.size :], np.full(len(prices), HEAVY * lp.unit)
            found, more_work = mended(self.margin, self._swaps, order, helpers, heavy, self.budget)
            work += more_work
        lp.work, self._mending_work = lp.work + work, self._mending_work + work
        return found

    def _lent(self) -> tuple[Floats, Floats]:
        """Values for the helpers, and a price for each side row."""
        lp = self._lp()
        helpers = lp.z[: lp.n_helpers]
        return np.where(self._side.helpers.is_integer, helpers.round(), helpers), lp.side_prices[: len(self._side.rows)]
