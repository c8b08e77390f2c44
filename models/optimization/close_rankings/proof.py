"""From a solver's answer to the optimum of Close Rankings, with a bound on the error of its scores."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import InputError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.quadratic.active_set import Solution, minimise_subject_to, snapped
from rankopt.solvers.quadratic.descent import conjugate_gradients
from rankopt.solvers.quadratic.error_bound import error_bound, hitting_times
from rankopt.solvers.quadratic.function import Quadratic
from rankopt.solvers.quadratic.huber import LEAST_DAMPING, MOST_STEPS, HuberSum, farthest_descent, minimise_huber
from rankopt.solvers.quadratic.network import Network

#: The proven error, as a share of the scale or of the largest score, up to which scores are optimal.
ACCURACY = 1e-7
#: Where elimination is quick, it follows unless the error is proven to be below this, and so cannot split a tie.
AIM = 1e-9
#: Conjugate gradients that take this many steps have met a long thin graph, on which elimination is quick.
MANY_STEPS = 1_000


class Checked(NamedTuple):
    """Feasible scores, with the prices of the locks and bounds and the proven error, if they have those."""

    x: Floats
    value: float
    prices: Floats | None = None
    error: float = np.inf
    is_eliminated: bool = False


@dataclass(frozen=True)
class Prover:
    objective: Quadratic | HuberSum
    constraints: Differences
    #: The squared objective term by term; for Huber's loss, only the deviation term. It may refuse, as too large.
    terms: Callable[[], Iterator[Network]]
    has_few_terms: bool

    def polished(self, x: Floats, budget: TimeBudget) -> Checked:
        """The optimum, found from another solver's answer."""
        return self.finished(self._by_gradients(snapped(self.constraints, x, 1e-7 * self.unit), 1, budget), budget)

    def finished(self, solution: Solution, budget: TimeBudget) -> Checked:
        """Bound the error by products alone. If that is not enough, iterate further, and then eliminate."""
        checked = self._bounded(solution, budget, MANY_STEPS)
        if ACCURACY < checked.error < np.inf and not self.has_few_terms:
            checked = self._bounded(self._by_gradients(solution.x, 1e-3, budget), budget, MANY_STEPS)
        if self._is_exact(checked) if self.has_few_terms else checked.error <= ACCURACY:
            return checked
        with suppress(InputError):
            if (exact := self.eliminated(checked.x, budget)).error <= max(checked.error, AIM):
                checked = exact
        if checked.error == np.inf and solution.prices is not None and not self.has_few_terms:
            return self._bounded(self._by_gradients(solution.x, 1e-3, budget), budget, None)
        return checked

    def eliminated(self, start: Floats, budget: TimeBudget) -> Checked:
        """The optimum by elimination; or, if that is out of reach, the start made feasible.

        Under Huber's loss, that gives a step of Newton's method, which goes on until the scores stay put.
        """
        from rankopt.solvers.quadratic.dual_active_set import minimise_network
        from rankopt.solvers.quadratic.elimination import OutOfReachError

        x, f = self.constraints.repaired(start), self.objective
        with suppress(OutOfReachError):
            network = Network.merged(len(x), self._terms_within(budget))
            for _ in range(MOST_STEPS):
                near = Network.merged(len(x), [network, f.network(x)]) if isinstance(f, HuberSum) else network
                solution, error = minimise_network(near, self.constraints, x, self.unit, budget)
                if not isinstance(f, HuberSum) or self.distance(solution.x, x) <= AIM / 10:
                    step, x = 0.0, solution.x
                    break
                step, x = self.distance(solution.x, x), farthest_descent(f, self.constraints, x, solution.x - x)
            return Checked(x, self.value(x, by_terms=True), solution.prices, step + error / self._reach(x), True)
        return self.unproven(x)

    def unproven(self, x: Floats) -> Checked:
        return Checked(x, self.value(x))

    def value(self, x: Floats, *, by_terms: bool = False) -> float:
        """Multiplied out, an objective far below its terms would be lost in their rounding. Few are added up singly."""
        f = self.objective
        if isinstance(f, HuberSum):
            return f.value(x)
        value = f.value(x - (x.mean() if (f.flat_group >= 0).all() else 0))
        if by_terms or (self.has_few_terms and value < 1e-5 * f.term_sizes.sum() * (f.unit + np.ptp(x)) ** 2):
            return sum(part.value(x) for part in self.terms())
        return value

    def distance(self, optimum: Floats, x: Floats) -> float:
        """How far off x is, in units, but for the shifts of groups that cost nothing."""
        moved, group = optimum - x, self._plain.flat_group + 1
        free_shift = np.bincount(group, moved) / np.maximum(np.bincount(group), 1)
        free_shift[0] = 0
        return max(float(np.abs(moved - free_shift[group]).max()), self.constraints.violation(x)) / self.unit

    @property
    def unit(self) -> float:
        return self._plain.unit

    @cached_property
    def _plain(self) -> Quadratic:
        return self.objective.rest if isinstance(self.objective, HuberSum) else self.objective

    def _is_exact(self, checked: Checked) -> bool:
        """Whether the error can neither split a tie nor, on heavy terms, show in the objective."""
        weight = self.objective.near(checked.x).term_sizes.sum()
        return checked.error <= AIM and weight * (checked.error * self._reach(checked.x)) ** 2 <= AIM * checked.value

    def _reach(self, x: Floats) -> float:
        return max(self.unit, float(np.abs(x).max()))

    def _terms_within(self, budget: TimeBudget) -> Iterator[Network]:
        from rankopt.solvers.quadratic.elimination import OutOfReachError

        for part in self.terms():
            if not budget.seconds_left:
                raise OutOfReachError
            yield part

    def _bounded(self, solution: Solution, budget: TimeBudget, most_steps: int | None) -> Checked:
        x, prices = solution.x, solution.prices
        if prices is None:
            return self.unproven(x)
        objective, value = self.objective, self.value(x)
        f = objective.near(x, LEAST_DAMPING) if isinstance(objective, HuberSum) else objective
        error = error_bound(f, self.constraints, x, prices, lambda: hitting_times(f, budget, most_steps))
        return Checked(x, value, prices, error / self._reach(x))

    def _by_gradients(self, start: Floats, tightening: float, budget: TimeBudget) -> Solution:
        def minimised(f: Quadratic, x: Floats) -> Solution:
            finer = replace(f, unit=tightening * f.unit)
            return minimise_subject_to(finer, self.constraints, x, conjugate_gradients, budget)

        if isinstance(self.objective, HuberSum):
            return minimise_huber(self.objective, self.constraints, start, minimised, budget)
        return minimised(self.objective, start)
