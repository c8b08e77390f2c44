"""Quadratic and conic programs in Clarabel, called directly: a tree solves too many to compile each in cvxpy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import clarabel  # type: ignore[import-untyped]  # cvxpy requires it
import numpy as np
from scipy.sparse import block_diag, csc_array, csr_array, diags_array, eye_array, triu, vstack

from rankopt.arrays import Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.programs.polishing import polished_in_time
from rankopt.solvers.programs.program import Program, sizes_of
from rankopt.solvers.programs.proof import Run, trimmed
from rankopt.solvers.programs.rewriting import restricted, written_out
from rankopt.solvers.programs.routes import if_in_time

#: One set for each attempt. Shorter steps and less regularization get further where there is almost no interior.
_SETTINGS: tuple[dict[str, Any], ...] = (
    {},
    {},
    {"max_step_fraction": 0.9, "static_regularization_constant": 1e-11, "equilibrate_enable": False},
    {"max_step_fraction": 0.8, "static_regularization_constant": 1e-10},
)


class InteriorPoint:
    """``near`` are values of the right sizes, if any are known. They give the units in which Clarabel works."""

    def __init__(self, program: Program, budget: TimeBudget, near: Floats | None = None) -> None:
        self._program, self._budget, self._near = program, budget, near

    def add_rows(self, rows: Rows) -> None:
        self._program = self._program.with_rows(rows)

    def attempts(self, lower: Floats, upper: Floats) -> Iterator[Run]:
        """Runs for as long as they are asked for, each in the units of the answer before."""
        program = self._program.within(lower, upper)
        for settings in _SETTINGS:
            run = self._run(program, settings)
            if run.values is not None:
                self._near = run.values
            if self._budget.seconds_left > 0 and (exact := polished_in_time(program, run, self._budget)) is not None:
                yield exact
            yield run

    def _run(self, program: Program, settings: dict[str, Any]) -> Run:
        """Fixed variables are substituted first, since they leave no interior."""
        plain = written_out(program)
        restriction, sizes = restricted(plain), None
        if self._near is not None and program.cones:
            sizes = sizes_of(np.r_[self._near, np.zeros(len(plain.variables) - len(self._near))])[restriction.kept]
        rest = replace(restriction.program, lazy_rows=None)
        run = if_in_time(partial(_clarabel, rest, sizes, settings), rest, self._budget) or Run("stopped")
        if run.prices is None:
            return run
        on_kept, on_cones = np.split(run.prices, [len(restriction.program.rows)])
        on_rows = np.zeros(len(plain.rows))
        on_rows[restriction.kept_rows] = on_kept
        values = None if run.values is None else restriction.expanded(run.values)
        return trimmed(replace(run, values=values, prices=np.r_[on_rows, on_cones]), program)


def _clarabel(program: Program, sizes: Floats | None, settings: dict[str, Any], budget: TimeBudget) -> Run:
    """Clarabel minimises ½ uᵀPu + qᵀu with b − Au in a product of cones. Here v = sizes × u."""
    size, variables = len(program.variables), program.variables
    if size == 0:
        entries = len(program.rows) + sum(len(cone.offset) for cone in program.cones)
        return Run("optimal", np.zeros(0), np.zeros(entries)) if program.is_feasible(np.zeros(0)) else Run("infeasible")
    rows = Rows.stacked([program.rows, Rows(eye_array(size, format="csr"), variables.lower, variables.upper)], size)
    is_equation = rows.low == rows.high
    equal = np.flatnonzero(is_equation)
    above, below = (np.flatnonzero(np.isfinite(side) & ~is_equation) for side in (rows.low, rows.high))
    picked, sign = np.r_[equal, above, below], np.r_[np.ones(len(equal) + len(above)), -np.ones(len(below))]
    matrix = vstack([diags_array(sign) @ rows.matrix[picked], *(cone.matrix for cone in program.cones)], format="csr")
    offset = np.concatenate([-rows.low[equal], -rows.low[above], rows.high[below], *(c.offset for c in program.cones)])
    cones = [clarabel.ZeroConeT(len(equal)), clarabel.NonnegativeConeT(len(above) + len(below))]
    for cone in program.cones:
        is_exponential = cone.kind == "exponential"
        cones += [clarabel.ExponentialConeT() if is_exponential else clarabel.SecondOrderConeT(cone.size)] * cone.count

    hessian = csr_array((size, size)) if program.quadratic is None else 2 * program.quadratic
    if sizes is None:
        sizes, unit, balancing = np.ones(size), 1.0, eye_array(len(offset), format="csr")
    else:
        unit = float(max((np.abs(program.cost) * sizes).max(), (hessian.diagonal() * sizes**2).max())) or 1.0
        magnitude = abs(rows.matrix[picked]) @ sizes
        of_rows = diags_array(1 / np.where(magnitude > 0, magnitude, 1.0))
        balancing = csr_array(block_diag([of_rows, *(cone.balancing(sizes) for cone in program.cones)]))
    stretch = diags_array(sizes)
    solver = clarabel.DefaultSolver(
        csc_array(triu(stretch @ hessian @ stretch / unit)),
        program.cost * sizes / unit,
        csc_array(-(balancing @ matrix @ stretch)),
        balancing @ offset,
        cones,
        _options(settings),
    )
    solver.set_termination_callback(lambda _: budget.seconds_left == 0)
    solution = solver.solve()

    status, duals = str(solution.status), unit * (balancing.T @ np.array(solution.z))
    on_rows = np.bincount(picked, sign * duals[: len(picked)], len(rows))[: len(program.rows)]
    values, prices = sizes * np.array(solution.x), np.r_[on_rows, duals[len(picked) :]]
    if "PrimalInfeasible" in status:
        return Run("infeasible", None, prices, solution.iterations)
    if "DualInfeasible" in status or not np.abs(np.r_[values, prices]).max() < 1e100:
        return Run("failed", reason=status)
    return Run("optimal" if status == "Solved" else "stopped", values, prices, solution.iterations)


def _options(settings: dict[str, Any]) -> Any:
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-12
    options.tol_infeas_abs = options.tol_infeas_rel = 1e-11
    for name, value in settings.items():
        setattr(options, name, value)
    return options
