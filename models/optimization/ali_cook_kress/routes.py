"""The routes to Ali-Cook-Kress's optimum. Each gives feasible values and, if it can, a circulation as proof."""

from functools import cached_property

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import InputError, SolverError
from rankopt.models.optimization.close_rankings.routes import POLISH_REACH
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deviations.min_cut import MAX_TOTAL_WEIGHT, descend_by_cuts, weight_step
from rankopt.solvers.deviations.problem import Circulation, Deviations

#: A long path of items takes a cut for each grid step of its length. Past this many, ``auto`` turns to the dual LP.
MANY_CUTS = 300
#: So many cuts are worth making for a guess.
FEW_CUTS = 20
NO_GRID = "the judges' differences, the locks' gaps and the bounds are not all multiples of one step"


class Routes:
    def __init__(self, terms: Deviations, start: Floats, *, is_warm: bool = False) -> None:
        """A warm start is the user's, and near enough to the optimum for the dual LP to begin there too."""
        self.terms, self.start, self._is_warm = terms, start, is_warm

    @property
    def fastest(self) -> tuple[str, str]:
        return ("native", "min-cut") if self.terms.step and self._weight_step else ("highspy", "highs")

    def solve(self, backend: str, is_auto: bool, budget: TimeBudget) -> tuple[Floats, Circulation | None, str, str]:
        """Through "native" or "highspy". The backend and the solver that found the answer come with it."""
        if backend == "native":
            budget.max_iterations = MANY_CUTS if is_auto else None
            x, dual = self._by_cuts(budget)
            budget.max_iterations = None
            if dual is None and self._is_warm:  # the cuts begin on a coarser grid than the start's
                x = min(x, self.terms.constraints.repaired(self.start), key=self.terms.value)
            if dual is not None or budget.spent:
                return x, dual, "native", "min-cut"
        if not budget.seconds_left:
            return self.terms.constraints.repaired(self.start), None, "highspy", "highs"
        from rankopt.solvers.deviations.dual_lp import solve_dual

        progress.info("Solving with highs")
        try:
            return *solve_dual(self.terms, budget, self.start if self._is_warm else None), "highspy", "highs"
        except SolverError:
            if backend == "native":
                return x, None, "native", "min-cut"
            if not budget.spent:
                raise
            return self.terms.constraints.repaired(self.start), None, "highspy", "highs"

    def polished(self, x: Floats, budget: TimeBudget) -> tuple[Floats, Circulation | None, float | None]:
        """A solver's answer to the textbook LP, and how far off it is, in units, if that could be found.

        It is moved onto the exact optima only if it lies next to them.
        """
        feasible = self.terms.constraints.repaired(x)
        try:
            optimum, dual, _, _ = self.solve(self.fastest[0], True, budget)
        except SolverError:
            return feasible, None, None
        if dual is None or not self.terms.is_proven(optimum, dual):
            return feasible, None, None
        distance = float(np.abs(self.terms.optima(dual).repaired(x) - x).max()) / self.terms.unit
        return (optimum, dual, distance) if distance <= POLISH_REACH else (feasible, None, distance)

    def guess(self, budget: TimeBudget) -> Floats:
        """The optimum if cuts find it quickly, or else values on the way to it."""
        if self.fastest[0] != "native":
            return self.start
        few = TimeBudget(None if budget.time_limit is None else budget.seconds_left / 2, FEW_CUTS)
        few.on_step = lambda _: setattr(few, "interrupted", budget.interrupted)  # Ctrl-C is noted on the other
        return self._by_cuts(few)[0]

    def _by_cuts(self, budget: TimeBudget) -> tuple[Floats, Circulation | None]:
        if self.terms.step is None:
            raise InputError(f"min-cut needs a grid, and {NO_GRID}. Use --backend highspy.")
        if self._weight_step is None:
            raise InputError(
                "min-cut needs weights that are multiples of one unit, and in all at most "
                f"{MAX_TOTAL_WEIGHT:,} of it. Use --backend highspy."
            )
        return descend_by_cuts(self.terms, self.terms.step, self._weight_step, self.start, budget)

    @cached_property
    def _weight_step(self) -> float | None:
        return weight_step(self.terms)
