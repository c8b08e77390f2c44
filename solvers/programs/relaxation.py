"""A program without its whole numbers, solved within changing bounds, with every outcome checked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import InputError
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.proof import Bound, Lagrangian, Run, allowance, has_run_away
from rankopt.solvers.programs.rewriting import elastic, recession


class UnboundedError(InputError):
    """A direction was found, and checked, along which the objective falls for ever."""

    def __init__(self, *_: object) -> None:
        super().__init__("The objective can improve without end. Add a constraint or a bound that limits it.")


class Method(Protocol):
    def add_rows(self, rows: Rows) -> None: ...

    def attempts(self, lower: Floats, upper: Floats) -> Iterator[Run]: ...


@dataclass(frozen=True)
class Outcome:
    """``bound`` is true: +∞ if there are no feasible values, and −∞ if nothing is known."""

    bound: float = -math.inf
    values: Floats | None = None
    is_feasible: bool = False
    is_optimal: bool = False
    proof: Bound | None = None


class Relaxation:
    """``program`` grows by the lazy rows that are found. They hold within any bounds, so they stay."""

    def __init__(self, program: Program, budget: TimeBudget, near: Floats | None = None) -> None:
        self.program, self.budget, self.iterations = program, budget, 0
        self._method = _method(program, budget, near)
        self._prepare()

    def add_rows(self, rows: Rows) -> None:
        self._method.add_rows(rows)
        self.program = self.program.with_rows(rows)
        self._prepare()

    def _prepare(self) -> None:
        self._written = replace(self.program.relaxed(), lazy_rows=None)
        self._lagrangian = Lagrangian(self._written)

    def solve(self, lower: Floats, upper: Floats, cutoff: float = math.inf) -> Outcome:
        """Solve, add the lazy rows that the answer breaks, and solve again. A bound past the cutoff is enough."""
        if (lower > upper).any():
            return Outcome(math.inf)
        bound = -math.inf
        while True:
            outcome = self._best_attempt(lower, upper, cutoff)
            bound = max(bound, outcome.bound)
            if outcome.values is None or self.program.lazy_rows is None:
                return replace(outcome, bound=bound)
            broken = self.program.broken_lazy_rows(outcome.values)
            if not len(broken):
                return replace(outcome, bound=bound)
            if bound >= cutoff or self.budget.spent or not outcome.is_feasible:
                return replace(outcome, bound=bound, is_feasible=False, is_optimal=False)
            self.add_rows(broken)
            progress.info("Solving: %d rows so far", len(self.program.rows))

    def solve_whole(self) -> Outcome:
        """Solve within the program's own bounds. Raises UnboundedError if that is why there is no bound."""
        outcome = self.solve(self.program.variables.lower, self.program.variables.upper)
        if outcome.bound == -math.inf and not self.budget.spent and _has_endless_descent(self._written, self.budget):
            raise UnboundedError
        return outcome

    def _best_attempt(self, lower: Floats, upper: Floats, cutoff: float) -> Outcome:
        """The best values and the best bound of the method's attempts, which go on until the two meet."""
        program, best = self._written, Outcome()
        for run in self._method.attempts(lower, upper):
            self.iterations += run.iterations
            if run.claim == "infeasible" and self._is_infeasible(run.prices, lower, upper):
                return Outcome(math.inf)
            if run.values is not None and run.prices is not None and not has_run_away(program, run.values):
                proof = self._lagrangian.bound(run.values, run.prices, lower, upper)
                if proof.value > best.bound:
                    best = replace(best, bound=proof.value, proof=proof)
                if best.bound >= cutoff:
                    return best
                values = np.clip(run.values, lower, upper) + 0.0
                best = self._with_better(best, values, program.is_feasible(values))
            if self.budget.spent or (best.values is not None and best.is_optimal and self._meets(best.values, best)):
                break
        return best

    def _meets(self, values: Floats, best: Outcome) -> bool:
        """Where there is almost no interior, a breach within the tolerance can put the objective below the bound."""
        return abs(self._written.value(values) - best.bound) <= allowance(self._written, values)

    def _with_better(self, best: Outcome, values: Floats, is_feasible: bool) -> Outcome:
        program = self._written
        if best.values is not None and best.is_feasible:
            old_gap, new_gap = (abs(program.value(each) - best.bound) for each in (best.values, values))
            # The earlier values may be the polished ones, so they win a near tie.
            if not is_feasible or old_gap - new_gap <= allowance(program, values) / 2:
                values, is_feasible = best.values, True
        is_optimal = is_feasible and program.value(values) - best.bound <= allowance(program, values)
        return Outcome(best.bound, values, is_feasible, is_optimal, best.proof)

    def _is_infeasible(self, ray: Floats | None, lower: Floats, upper: Floats) -> bool:
        """By the solver's ray or, failing that, by the prices of the least total breach."""
        if ray is not None and self._lagrangian.shows_infeasible(ray, lower, upper):
            return True
        constraints = self._written.within(lower, upper).without_objective()
        phase_one, lagrangian = elastic(constraints), Lagrangian(constraints)
        if not len(phase_one.variables):
            return False
        for run in _method(phase_one, self.budget).attempts(phase_one.variables.lower, phase_one.variables.upper):
            if run.prices is not None and lagrangian.shows_infeasible(run.prices, lower, upper):
                return True
            if self.budget.spent:
                break
        return False


def _method(program: Program, budget: TimeBudget, near: Floats | None = None) -> Method:
    if program.is_linear and len(program.variables):
        from rankopt.solvers.programs.simplex import DualLP, PrimalLP

        return PrimalLP(program, budget) if program.absolute is None else DualLP(program, budget)
    from rankopt.solvers.programs.interior import InteriorPoint

    return InteriorPoint(program, budget, near)


def _has_endless_descent(program: Program, budget: TimeBudget) -> bool:
    directions = recession(program)
    outcome = Relaxation(directions, budget).solve(directions.variables.lower, directions.variables.upper)
    if outcome.values is None or not outcome.is_feasible or np.abs(outcome.values).max(initial=0) < 0.5:
        return False  # a direction that pays is followed to the edge of the box
    return directions.value(outcome.values) < -1e-6 * float(np.abs(program.cost) @ np.abs(outcome.values))
