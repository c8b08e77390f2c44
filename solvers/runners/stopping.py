"""Where a solver runs, so that it ends at its time limit and at Ctrl-C, and keeps off our stdout.

No solver looks at the clock at every step, and few let Python see Ctrl-C. A child process can always be ended, but
takes a second or two to start. So a small model is first given a moment here, which is all that most of them need.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import TypeAlias, TypeVar

from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.child import in_child, is_watched
from rankopt.solvers.runners.forking import end_highs_threads
from rankopt.solvers.runners.report import Report

Values = TypeVar("Values")
Work: TypeAlias = Callable[[TimeBudget], tuple[Values, Report]]

#: In seconds: the longest that a solver runs in this process, and so the longest that Ctrl-C may have to wait.
MOMENT = 1.5
#: By backend, the size up to which a model is stated and set up well within that. See :func:`size_of`.
SMALL = {"highspy": 100_000, "cvxpy": 30_000, "pyomo": 8_000}
#: The solvers that print nothing unasked, and keep their time limit on small models.
WELL_BEHAVED = ("clarabel", "highs", "osqp", "scip", "scipy", "scs")
_PACKAGES = {"highspy": "highspy", "cvxpy": "cvxpy", "pyomo": "pyomo.environ"}


def size_of(variables: int, rows: int, coupled: int = 0) -> int:
    """A measure of the work before a solver first looks at its clock. ``coupled`` variables may fill a dense factor."""
    return variables + rows + coupled**2 // 8


def runs_here_first(backend: str, solver: str, size: int, budget: TimeBudget) -> bool:
    """Any option of the user's might make a solver print."""
    most = SMALL["pyomo" if solver == "scip" else backend]  # cvxpy hands SCIP one row at a time, as Pyomo would
    return size <= most and solver in WELL_BEHAVED and not (budget.log or budget.solver_options)


def within_limits(
    work: Work[Values], backend: str, solver: str, size: int, budget: TimeBudget
) -> tuple[Values, Report]:
    """What ``work`` gives, which states a model and solves it. It may be run twice, and in another process."""
    if is_watched():
        return work(budget)
    first = None
    if runs_here_first(backend, solver, size, budget):
        import_module(_PACKAGES[backend])  # which must not use up the moment
        if budget.seconds_left <= MOMENT:
            return work(budget)
        moment = replace(budget, time_limit=budget.seconds_used + MOMENT)
        try:
            first = work(moment)
            if first[1].claim != "stopped" or not _ran_out(moment):
                return first
        except SolverError:
            if not _ran_out(moment):
                raise
        finally:
            budget.build_seconds = moment.build_seconds

    def afresh(own: TimeBudget) -> tuple[Values, Report]:
        end_highs_threads()  # its first run fixes their number, which the user's options may set
        return work(own)

    try:
        second = in_child(afresh, budget, solver)
    except SolverError:
        if first is None or not _ran_out(budget):
            raise
        return first
    return first if first is not None and _cost(first[1]) < _cost(second[1]) else second


def _ran_out(budget: TimeBudget) -> bool:
    """A solver's limit is a little short of ours, by what its interface needs."""
    return budget.seconds_left < MOMENT / 2


def _cost(report: Report) -> float:
    """Lower is better. Among runs that were stopped, only those on integer programs tell their objective."""
    if report.claim != "stopped":
        return -math.inf
    return math.inf if report.objective is None else report.objective
