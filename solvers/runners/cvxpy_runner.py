"""Running a cvxpy problem, with the options that each solver needs."""

import math
import warnings
from typing import Any

import cvxpy as cp
from cvxpy.reductions.solvers import defines

from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.options import HIGHS_OPTIONS, SCIP_QP_OPTIONS, ProblemClass
from rankopt.solvers.runners.report import Report, no_answer

#: Default accuracies are too coarse to tell which constraints are tight.
_OPTIONS: dict[str, dict[str, Any]] = {
    "clarabel": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12},
    "highs": HIGHS_OPTIONS,
    "osqp": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 200_000},
    "scs": {"eps_abs": 1e-9, "eps_rel": 1e-9},
}
_TIME_OPTION = {
    "clarabel": "time_limit",
    "glop": "time_limit_sec",
    "gurobi": "TimeLimit",
    "highs": "time_limit",
    "osqp": "time_limit",
    "pdlp": "time_limit_sec",
    "scip": "limits/time",
    "scipy": "time_limit",
    "scs": "time_limit_secs",
}


def able_solvers(problem_class: ProblemClass) -> tuple[str, ...]:
    """The installed solvers for a class of problem, the default first."""
    conic = defines.SOLVER_MAP_CONIC
    able = {
        "LP": [*conic, *defines.QP_SOLVERS],
        "QP": [*(name for name in conic if cp.SOC in conic[name].SUPPORTED_CONSTRAINTS), *defines.QP_SOLVERS],
        "MILP": defines.MI_SOLVERS,
        "EXP": [name for name in conic if cp.ExpCone in conic[name].SUPPORTED_CONSTRAINTS],
    }[problem_class]
    default = "clarabel" if problem_class in ("QP", "EXP") else "highs"
    names = {name.lower() for name in defines.INSTALLED_SOLVERS if name in able}
    return tuple(sorted(names, key=lambda name: (name != default, name)))


def run_cvxpy(problem: Any, solver: str, budget: TimeBudget) -> Report:
    """Solve, leaving the answer in the problem's variables."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the model checks every answer
            problem.solve(solver=solver.upper(), **_options(solver, budget, is_linear=problem.objective.expr.is_pwl()))
    except cp.SolverError:
        raise no_answer(solver, "out of time" if budget.spent else "it failed") from None
    budget.build_seconds += problem.compilation_time or 0.0
    if problem.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
        return Report("infeasible")
    stats = problem.solver_stats
    # With no point at its time limit, HiGHS leaves zeros that cvxpy passes on as an answer.
    if problem.status not in cp.settings.SOLUTION_PRESENT or (
        solver == "highs" and stats.extra_stats.primal_solution_status != 2
    ):
        raise no_answer(solver, "out of time" if budget.spent else problem.status)
    bound = None
    if solver == "highs" and problem.is_mixed_integer():  # HiGHS never saw the objective's constant
        bound = problem.value - stats.extra_stats.objective_function_value + stats.extra_stats.mip_dual_bound
    return Report("optimal" if problem.status == cp.OPTIMAL else "stopped", bound, stats.num_iters)


def _options(solver: str, budget: TimeBudget, *, is_linear: bool) -> dict[str, Any]:
    options = dict(SCIP_QP_OPTIONS if solver == "scip" and not is_linear else _OPTIONS.get(solver, {}))
    if math.isfinite(budget.seconds_left) and solver in _TIME_OPTION:
        options[_TIME_OPTION[solver]] = max(budget.seconds_left, 1e-3)  # to some solvers 0 means no limit
    if solver == "scipy":
        return {"scipy_options": {"method": "highs", "mip_rel_gap": 0.0, **options}}
    return {"scip_params": options} if solver == "scip" else options
