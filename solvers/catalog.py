"""Which installed solvers can take which class of problem."""

from functools import cache
from typing import Literal, TypeAlias

ProblemClass: TypeAlias = Literal["LP", "QP", "MILP"]


@cache
def installed_solvers(backend: str, problem_class: ProblemClass) -> tuple[str, ...]:
    """The solvers that cvxpy or Pyomo can use here, in lower case, the default first."""
    if backend == "cvxpy":
        from rankopt.solvers.cvxpy_runner import able_solvers
    else:
        from rankopt.solvers.pyomo_runner import able_solvers
    return able_solvers(problem_class)
