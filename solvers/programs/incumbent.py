"""The best values known for a program with whole-number variables."""

import math
from dataclasses import replace

import numpy as np

from rankopt.arrays import Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.helpers import ROUNDING
from rankopt.solvers.programs.branching import objective_grid
from rankopt.solvers.programs.program import Program, row_breaches
from rankopt.solvers.programs.proof import allowance, has_run_away
from rankopt.solvers.programs.relaxation import Relaxation
from rankopt.solvers.programs.rewriting import restricted


class Incumbent:
    """Nothing with a bound at or above ``cutoff`` can be better by more than the tolerance."""

    def __init__(self, program: Program, budget: TimeBudget) -> None:
        self.program, self._budget = program, budget
        self._origin, self._step = objective_grid(program)
        #: Whole numbers carry no solver's error, so the rows on them alone must hold but for rounding.
        self._whole_rows = program.rows[abs(program.rows.matrix) @ ~program.variables.is_integer == 0]
        self.values: Floats | None = None
        self.objective = self.cutoff = math.inf

    def offer(self, values: Floats, *, is_exact: bool = False) -> float:
        """Round the whole numbers, choose the other variables to suit them, and keep the result if it is better.

        ``is_exact`` says that the other variables are at their best already. Returns the objective; ∞ if infeasible.
        """
        program, variables = self.program, self.program.variables
        if not np.isfinite(values).all():
            return math.inf
        rounded = np.clip(np.where(variables.is_integer, np.round(values), values), variables.lower, variables.upper)
        rounded += 0.0  # turns −0 into 0
        is_settled = is_exact and np.abs(rounded - values).max() <= 1e-13 and program.is_feasible(rounded)
        if not (is_settled or variables.is_integer.all() or self._budget.spent):
            rounded = self._completed(rounded)
        if not (is_settled or program.is_feasible(rounded)) or has_run_away(program, rounded):
            return math.inf
        if (row_breaches(self._whole_rows, rounded) > ROUNDING).any():
            return math.inf
        objective = program.value(rounded)
        if objective < self.objective:
            margin = allowance(program, rounded)
            self.values, self.objective = rounded, objective
            self.cutoff = objective - max(margin, self._step * (1 - 1e-6) - margin)
        return objective

    def suffices(self, bound: float) -> bool:
        """Whether a search may end at this bound: it proves the values, or is within the user's gap of them."""
        if bound >= self.cutoff:
            return True
        gap = self._budget.gap * abs(self.objective) if self.values is not None else 0.0
        return gap > 0 and self.objective - self.rounded_up(bound) <= gap

    def rounded_up(self, bound: float) -> float:
        """The least objective that whole numbers can give at or above the bound."""
        if bound >= self.cutoff:
            return self.objective
        if not self._step or not math.isfinite(bound):
            return bound
        steps = (bound - self._origin) / self._step
        return max(bound, self._origin + self._step * math.ceil(steps - 1e-6 - 1e-9 * abs(steps)))

    def _completed(self, values: Floats) -> Floats:
        """With the whole numbers as constants, no big M hides a breach, and the rest can be polished."""
        variables = self.program.variables
        lower, upper = (np.where(variables.is_integer, values, side) for side in (variables.lower, variables.upper))
        restriction = restricted(replace(self.program.within(lower, upper), lazy_rows=None))
        rest = restriction.program
        outcome = Relaxation(rest, self._budget, values[restriction.kept]).solve(
            rest.variables.lower, rest.variables.upper
        )
        if outcome.values is None or not outcome.is_feasible:
            return values
        return restriction.expanded(outcome.values)
