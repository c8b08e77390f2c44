"""Running a Pyomo model through Pyomo's current solver interface, in which HiGHS takes QPs too."""

import math
from typing import Any

from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition
from pyomo.environ import Objective  # importing this registers the solvers, too

from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.options import HIGHS_OPTIONS, SCIP_QP_OPTIONS, ProblemClass
from rankopt.solvers.runners.report import Report, no_answer

#: Our name for a solver, and Pyomo's.
_INTERFACES = {"highs": "highs", "scip": "scip_direct", "gurobi": "gurobi_persistent", "ipopt": "ipopt"}


def able_solvers(problem_class: ProblemClass) -> tuple[str, ...]:
    """The installed solvers for a class of problem, the default first."""
    names = [name for name in _INTERFACES if not (name == "ipopt" and problem_class == "MILP")]
    return tuple(name for name in names if SolverFactory(_INTERFACES[name]).available())


def run_pyomo(model: Any, solver: str, budget: TimeBudget) -> Report:
    """Solve, leaving the answer in the model's variables."""
    time_limit = budget.seconds_left if math.isfinite(budget.seconds_left) else None
    options = {"highs": HIGHS_OPTIONS, "gurobi": {"MIPGap": 0.0}}.get(solver, {})
    if solver == "scip" and next(model.component_data_objects(Objective, active=True)).expr.polynomial_degree() == 2:
        options = SCIP_QP_OPTIONS | ({} if time_limit is None else {"limits/time": time_limit})
    if solver == "scip":  # SCIP holds the GIL, so a long log fills Pyomo's pipe and both wait for ever
        options = options | {"display/verblevel": 0}
    try:
        results = SolverFactory(_INTERFACES[solver]).solve(
            model,
            time_limit=time_limit,
            solver_options=options,
            # Otherwise a run that ends at its limit raises, or loads values that are not there.
            load_solutions=False,
            raise_exception_on_nonoptimal_result=False,
        )
    except Exception as error:  # SCIP reports its failures as bare exceptions
        raise no_answer(solver, error) from error
    if results.termination_condition == TerminationCondition.provenInfeasible:
        return Report("infeasible")
    if results.solution_status not in (SolutionStatus.optimal, SolutionStatus.feasible):
        raise no_answer(solver, "out of time" if budget.spent else results.termination_condition.name)
    results.solution_loader.load_vars()
    claim = results.solution_status == SolutionStatus.optimal
    return Report("optimal" if claim else "stopped", results.objective_bound)
