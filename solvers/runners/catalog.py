"""Which installed solvers can take which class of problem, and the options that they need."""

from functools import cache
from typing import Literal, TypeAlias

ProblemClass: TypeAlias = Literal["LP", "QP", "MILP", "EXP"]  #: EXP has exponential cones

#: For HiGHS through any interface. By default it adds 1e-7 to a QP's Hessian, which on a long path of items moves
#: scores by whole points, and it calls an integer program solved while a gap of 0.01% remains.
HIGHS_OPTIONS: dict[str, float] = {"qp_regularization_value": 1e-12, "mip_rel_gap": 0.0, "mip_abs_gap": 1e-9}

#: SCIP bounds a quadratic by cuts, which close the last of the gap slowly or never. The model's own check does that.
SCIP_QP_OPTIONS: dict[str, float] = {
    "limits/gap": 1e-6,
    "limits/time": 60.0,
    "constraints/nonlinear/tightenlpfeastol": False,
}

#: Solvers that an extra of rankopt installs.
EXTRAS = {"scip": "scip", "piqp": "piqp", "glop": "ortools", "pdlp": "ortools"}
#: The problems that each of them takes.
_TAKES = {"scip": ("LP", "QP", "MILP"), "piqp": ("LP", "QP"), "glop": ("LP",), "pdlp": ("LP",)}


@cache
def installed_solvers(backend: str, problem_class: ProblemClass) -> tuple[str, ...]:
    """The solvers that cvxpy or Pyomo can use here, in lower case, the default first."""
    if backend == "cvxpy":
        from rankopt.solvers.runners.cvxpy_runner import able_solvers
    else:
        from rankopt.solvers.runners.pyomo_runner import able_solvers
    return able_solvers(problem_class)


def extra_that_would_help(solver: str, problem_class: object) -> str | None:
    """The extra that brings this solver, unless it is installed or could not take the problem anyway."""
    return missing_solvers().get(solver) if problem_class in _TAKES.get(solver, ()) else None


def missing_solvers() -> dict[str, str]:
    """The solvers that an extra would bring and that are not installed, each with its extra."""
    return {solver: extra for solver, extra in EXTRAS.items() if solver not in installed_solvers("cvxpy", "LP")}
