"""Running a Pyomo model through Pyomo's current solver interface, in which HiGHS takes QPs too."""

import math
from typing import Any

import pyomo.environ  # noqa: F401  Registers the solvers.
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition

from rankopt.solvers.budget import Budget
from rankopt.solvers.catalog import HIGHS_OPTIONS, ProblemClass
from rankopt.solvers.report import Report, no_answer

#: Our name for a solver, and Pyomo's.
_INTERFACES = {"highs": "highs", "scip": "scip_direct", "gurobi": "gurobi_persistent", "ipopt": "ipopt"}


def able_solvers(problem_class: ProblemClass) -> tuple[str, ...]:
    """The installed solvers for a class of problem, the default first."""
    names = [name for name in _INTERFACES if not (name == "ipopt" and problem_class == "MILP")]
    return tuple(name for name in names if SolverFactory(_INTERFACES[name]).available())


def run_pyomo(model: Any, solver: str, budget: Budget) -> Report:
    """Solve, leaving the answer in the model's variables."""
    results = SolverFactory(_INTERFACES[solver]).solve(
        model,
        time_limit=budget.seconds_left if math.isfinite(budget.seconds_left) else None,
        solver_options={"highs": HIGHS_OPTIONS, "gurobi": {"MIPGap": 0}}.get(solver, {}),
        # Otherwise a run that ends at its limit raises, or loads values that are not there.
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
    )
    if results.termination_condition == TerminationCondition.provenInfeasible:
        return Report("infeasible")
    if results.solution_status not in (SolutionStatus.optimal, SolutionStatus.feasible):
        raise no_answer(solver, "out of time" if budget.spent else results.termination_condition.name)
    results.solution_loader.load_vars()
    claim = results.solution_status == SolutionStatus.optimal
    return Report("optimal" if claim else "stopped", results.objective_bound, seconds=results.timing_info.wall_time)
