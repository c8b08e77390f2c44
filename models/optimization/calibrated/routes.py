"""The default route of the calibrated model: conjugate gradients, within an active-set method where there are rules."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankopt.arrays import Floats
from rankopt.models.optimization.close_rankings.proof import ACCURACY, Checked
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.effects.crossed import Penalties, Table
from rankopt.solvers.quadratic.active_set import minimise_subject_to, snapped
from rankopt.solvers.quadratic.descent import conjugate_gradients, minimise
from rankopt.solvers.quadratic.function import Quadratic


@dataclass(frozen=True)
class Routes:
    """``rows`` are the locks and then the bounds, on the scores."""

    votes: Table
    penalties: Penalties
    rows: Differences

    def optimum(self, start: Floats, budget: TimeBudget) -> Checked:
        """From scores that need not be feasible. If the error's bound is too large at first, it iterates further."""
        size, f, rows = len(start), self._quadratic, self._on_all
        v = np.r_[start, np.zeros(self.votes.size - size - 1), start.mean()]
        v = snapped(rows, v, 1e-7 * f.unit) if len(rows) else v
        for tightening in (1, 1e-3):
            solution = minimise_subject_to(replace(f, unit=tightening * f.unit), rows, v, conjugate_gradients, budget)
            v, error = solution.x, np.inf
            if solution.prices is None:
                break
            error = self.votes.error_bound(v, self.penalties, rows, solution.prices) / max(f.unit, np.abs(v).max())
            if error <= ACCURACY:
                break
        return Checked(v[:size], self.votes.objective(v, self.penalties), solution.prices, error)

    def unproven(self, scores: Floats) -> Checked:
        return Checked(x := self.rows.repaired(scores), self.value(x))

    def value(self, scores: Floats) -> float:
        """The objective at these scores, with all else at its best."""
        return self.votes.objective(completed(self.votes, self.penalties, scores), self.penalties)

    @cached_property
    def _quadratic(self) -> Quadratic:
        return self.votes.quadratic(self.penalties)

    @cached_property
    def _on_all(self) -> Differences:
        """The same rows among all the variables, after which comes the ground."""
        rows, size = self.rows, self.votes.size
        above, below = (np.where(end == rows.size, size, end) for end in (rows.above, rows.below))
        return Differences(size, above, below, rows.gap)


def completed(votes: Table, penalties: Penalties, scores: Floats) -> Floats:
    """All the variables: the scores that are not NaN as they are, and the rest at their best."""
    f, v = votes.quadratic(penalties), np.pad(scores, (0, votes.size - len(scores)), constant_values=np.nan)
    is_free, held = np.isnan(v), np.nan_to_num(v)
    rest = replace(f, times=lambda move: is_free * f.times(move), linear=is_free * f.residual(held))
    return held + minimise(rest, np.zeros(len(v)), conjugate_gradients, TimeBudget())[0]
