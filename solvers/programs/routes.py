"""Handing a program to a named solver through highspy, cvxpy or Pyomo. Nothing that comes back is checked here."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.proof import Run, trimmed
from rankopt.solvers.programs.rewriting import written_out

#: Through highspy, HiGHS only looks for good whole numbers. Our own tree would have to repeat its proof.
HIGHS_NODES = 500


def run_route(program: Program, backend: str, solver: str, budget: TimeBudget, start: Floats | None = None) -> Run:
    """One run, without the lazy rows. A solver that gives no answer has ``failed``, with its error as the reason."""
    plain = written_out(program)
    try:
        if backend == "highspy":
            run = _through_highspy(plain, budget, start if program.absolute is None else None)
        elif backend == "cvxpy":
            run = _through_cvxpy(plain, solver, budget)
        else:
            run = _through_pyomo(plain, solver, budget, start)
    except SolverError as error:
        return Run("failed", reason=str(error))
    if run.values is not None and not np.isfinite(run.values).all():
        return Run("failed", reason=f"The solver {solver} gave values that are not numbers.")
    return trimmed(run, program)


@contextmanager
def share_of(budget: TimeBudget, share: float) -> Iterator[None]:
    """Within this, the budget ends after a share of the time that it has left."""
    limit = budget.time_limit
    if limit is not None and math.isfinite(limit):
        budget.time_limit = min(limit, budget.seconds_used + share * budget.seconds_left)
    try:
        yield
    finally:
        budget.time_limit = limit


def _through_highspy(program: Program, budget: TimeBudget, start: Floats | None) -> Run:
    from rankopt.solvers.programs.in_highs import program_in_highs
    from rankopt.solvers.runners import highs_runner

    highs = program_in_highs(program)
    # The active-set method can cycle, and would then never return without a time limit.
    highs_runner.set_options(highs, qp_iteration_limit=1000 + 50 * (len(program.variables) + len(program.rows)))
    if program.has_integers:
        highs_runner.set_options(highs, mip_max_nodes=HIGHS_NODES)
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(budget.interrupted))
        if start is not None:
            highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
    report = highs_runner.run_highs(highs, budget)
    if report.claim == "infeasible":
        return Run("infeasible")
    solution = highs.getSolution()
    prices = np.array(solution.row_dual) if solution.dual_valid else None
    return Run(report.claim, np.array(solution.col_value), prices, report.iterations or 0)


def _through_cvxpy(program: Program, solver: str, budget: TimeBudget) -> Run:
    from rankopt.solvers.programs.in_cvxpy import Statement
    from rankopt.solvers.runners import cvxpy_runner

    started = perf_counter()
    statement = Statement(program)
    budget.build_seconds += perf_counter() - started
    report = cvxpy_runner.run_cvxpy(statement.problem, solver, budget)
    if report.claim == "infeasible":
        return Run("infeasible")
    return Run(report.claim, statement.values(), statement.prices(), report.iterations or 0)


def _through_pyomo(program: Program, solver: str, budget: TimeBudget, start: Floats | None) -> Run:
    from rankopt.solvers.programs.in_pyomo import program_in_pyomo
    from rankopt.solvers.runners import pyomo_runner

    started = perf_counter()
    model = program_in_pyomo(program)
    # A variable that appears nowhere is not passed to the solver, and keeps the value that it is given here.
    values = np.clip(np.zeros(len(program.variables)), program.variables.lower, program.variables.upper)
    if start is not None:
        values[: len(start)] = start
    for variable, value in zip(model.v.values(), values.tolist(), strict=True):
        variable.set_value(value, skip_validation=True)
    budget.build_seconds += perf_counter() - started
    report = pyomo_runner.run_pyomo(model, solver, budget)
    if report.claim == "infeasible":
        return Run("infeasible")
    values = np.array([variable.value for variable in model.v.values()], dtype=float)
    return Run(report.claim, values, None, report.iterations or 0)
