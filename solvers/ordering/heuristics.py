"""Good orders without ties: quick local search, and now and then a run of simulated annealing."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from functools import cached_property
from importlib import import_module
from types import ModuleType

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import on_a_thread
from rankopt.solvers.ordering.insertion import improved, steered_margin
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
        """Orders worth polishing from a run about as long as ``work`` of the LP's, and None at each other pause."""
        margins = self.problem.margin[self.problem.margin > 0]
        if len(margins) and (annealing := _loaded("annealing", self.budget)):
            heats = 1.2 * float(np.sqrt(np.mean(margins**2))), 0.1 * float(np.quantile(margins, 0.25))
            for order in annealing.annealed(self.margin, order, heats, 2 * work, work):  # noqa: B007, B020
                yield None
            yield order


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
        if not (annealing := _loaded("side_annealing", self.budget)):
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


def _loaded(name: str, budget: TimeBudget) -> ModuleType | None:
    """A compiled module, or None if the budget ends first or it cannot be loaded. The search is exact without it.

    The first run ever compiles for some seconds. On another thread, that holds up no time limit or Ctrl-C.
    """

    def load() -> ModuleType:
        module = import_module(f"rankopt.solvers.ordering.{name}")
        module.warm_up()
        return module

    loading = on_a_thread(load)
    while not wait([loading], timeout=0.05).done:
        if budget.spent:
            return None
    if (error := loading.exception()) is not None:
        progress.info("Searching without annealing, which could not be loaded: %s", error)
        return None
    return loading.result()
