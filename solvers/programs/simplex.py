"""Linear programs in HiGHS's simplex method, kept warm while bounds change and rows are added."""

from collections.abc import Iterator
from typing import Any

import highspy
import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from rankopt.arrays import Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.proof import Run
from rankopt.solvers.runners.highs_runner import load, new_highs

#: The tolerances are the tightest that HiGHS takes. Presolve would lose the basis and the Farkas ray.
_OPTIONS = {
    "presolve": "off",
    "solver": "simplex",
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
_STATUS = highspy.HighsModelStatus


def _new_simplex(budget: TimeBudget) -> Any:
    highs = new_highs(**_OPTIONS)
    # HiGHS's own time limit adds up over solves. A callback also lets Python see Ctrl-C.
    highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(budget.seconds_left == 0))
    return highs


class PrimalLP:
    """A linear program without absolute terms, as it stands."""

    def __init__(self, program: Program, budget: TimeBudget) -> None:
        self._highs, rows = _new_simplex(budget), program.rows
        self._lower, self._upper = program.variables.lower, program.variables.upper
        load(self._highs, program.cost, (self._lower, self._upper), rows.matrix, (rows.low, rows.high))

    def add_rows(self, rows: Rows) -> None:
        matrix = rows.matrix
        self._highs.addRows(len(rows), rows.low, rows.high, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)

    def attempts(self, lower: Floats, upper: Floats) -> Iterator[Run]:
        """A run from the last basis and, if that will not do, one from scratch."""
        changed = np.flatnonzero((lower != self._lower) | (upper != self._upper))
        self._highs.changeColsBounds(len(changed), changed, lower[changed], upper[changed])
        self._lower, self._upper = lower.copy(), upper.copy()
        yield self._run()
        self._highs.clearSolver()
        yield self._run()

    def _run(self) -> Run:
        highs = self._highs
        highs.run()
        status, iterations = highs.getModelStatus(), max(highs.getInfoValue("simplex_iteration_count")[1], 0)
        if status == _STATUS.kInfeasible:
            _, has_ray, ray = highs.getDualRay()
            return Run("infeasible", None, np.array(ray) if has_ray else None, iterations)
        solution = highs.getSolution()
        if status not in (_STATUS.kOptimal, _STATUS.kInterrupt) or not (solution.value_valid and solution.dual_valid):
            return Run("failed", reason=highs.modelStatusToString(status).lower())
        values, prices = np.array(solution.col_value), np.array(solution.row_dual)
        return Run("optimal" if status == _STATUS.kOptimal else "stopped", values, prices, iterations)


class DualLP:
    """A linear program with absolute terms, through its dual, which has only one row a variable.

        maximise targetᵀf + Σ price × side   subject to   Dᵀf + Aᵀy + bounds' prices = cost,   |f| ≤ weight

    Each side of a row or a bound has a column, held at 0 while that side is infinite. The row duals, negated, are v.
    """

    def __init__(self, program: Program, budget: TimeBudget) -> None:
        self._program, self._budget = program, budget
        assert program.absolute is not None
        # The dual simplex method starts where all row duals are 0, so v is measured from the guess.
        guess = np.zeros(0) if program.absolute.guess is None else program.absolute.guess(budget)
        self._origin = np.pad(guess, (0, len(program.variables) - len(guess)))
        self._load()

    def add_rows(self, rows: Rows) -> None:
        self._program = self._program.with_rows(rows)
        self._load()

    def _load(self) -> None:
        program, terms, size = self._program, self._program.absolute, len(self._program.variables)
        assert terms is not None
        sided = vstack([program.rows.matrix, eye_array(size, format="csr")])
        balance = csr_array(vstack([terms.matrix(size), sided, -sided]).T)
        closed = np.zeros(2 * sided.shape[0])
        bounds = np.r_[-terms.weight, closed], np.r_[terms.weight, closed]
        self._highs, self._terms = _new_simplex(self._budget), len(terms)
        load(self._highs, np.r_[-terms.residual(self._origin), closed], bounds, balance, (program.cost, program.cost))

    def attempts(self, lower: Floats, upper: Floats) -> Iterator[Run]:
        """A run from the last basis and, if that will not do, one from scratch."""
        rows = self._program.rows
        at_origin = np.r_[rows.matrix @ self._origin, self._origin]
        gain = np.r_[rows.low, lower, -rows.high, -upper] - np.r_[at_origin, -at_origin]
        columns, is_open = self._terms + np.arange(len(gain)), np.isfinite(gain)
        self._highs.changeColsCost(len(gain), columns, np.where(is_open, -gain, 0.0))
        self._highs.changeColsBounds(len(gain), columns, np.zeros(len(gain)), np.where(is_open, np.inf, 0.0))
        yield self._run()
        self._highs.clearSolver()
        yield self._run()

    def _run(self) -> Run:
        highs = self._highs
        highs.run()
        status, iterations = highs.getModelStatus(), max(highs.getInfoValue("simplex_iteration_count")[1], 0)
        if status in (_STATUS.kUnbounded, _STATUS.kUnboundedOrInfeasible):
            return Run("infeasible", iterations=iterations)
        solution = highs.getSolution()
        if status not in (_STATUS.kOptimal, _STATUS.kInterrupt) or not (solution.value_valid and solution.dual_valid):
            return Run("failed", reason=f"the dual is {highs.modelStatusToString(status).lower()}")
        flow, on_sides = np.split(np.array(solution.col_value), [self._terms])
        on_low, on_high = np.split(on_sides, 2)
        prices = np.r_[(on_low - on_high)[: len(self._program.rows)], flow]
        return Run(
            "optimal" if status == _STATUS.kOptimal else "stopped",
            self._origin - np.array(solution.row_dual),
            prices,
            iterations,
        )
