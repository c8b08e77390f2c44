"""Which installed solvers can take which class of problem."""

from functools import cache

from rankopt.solvers.runners.options import ProblemClass

__all__ = ["EXTRAS", "ProblemClass", "extra_that_would_help", "installed_solvers", "missing_solvers"]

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
        from rankopt.solvers.runners.pyomo_solvers import able_solvers
    return able_solvers(problem_class)


def extra_that_would_help(solver: str, problem_class: object) -> str | None:
    """The extra that brings this solver, unless it is installed or could not take the problem anyway."""
    return missing_solvers().get(solver) if problem_class in _TAKES.get(solver, ()) else None


def missing_solvers() -> dict[str, str]:
    """The solvers that an extra would bring and that are not installed, each with its extra."""
    return {solver: extra for solver, extra in EXTRAS.items() if solver not in installed_solvers("cvxpy", "LP")}
