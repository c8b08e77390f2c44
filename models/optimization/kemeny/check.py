"""The check of a solver's answer to the textbook Kemeny model, against the default search."""

from collections.abc import Callable
from dataclasses import replace

from rankopt.arrays import Codes
from rankopt.solvers.ordering.problem import OrderingProblem, Outcome
from rankopt.solvers.runners.report import Report, wrongly_infeasible


def checked_outcome(
    problem: OrderingProblem,
    solver: str,
    position: Codes | None,
    report: Report,
    own: Outcome,
    reported: Callable[[float], float],
) -> tuple[Outcome, list[str]]:
    """A solver's order, with the bound that our ``own`` search confirms or, failing that, does not refute.

    The notes tell of a better order. ``reported`` turns a cost into the objective that the user sees.
    """
    if position is None:
        if own.position is not None:
            raise wrongly_infeasible(solver)
        return replace(own, is_proven=True), []
    cost, notes = problem.cost(position), []
    best_known = cost if own.position is None else min(cost, problem.cost(own.position))
    slack = max(problem.tolerance, 1e-9 * abs(cost))
    if report.claim == "optimal" and best_known < cost - slack:
        notes.append(f"{solver} called its order optimal, but one reaches {reported(best_known):.10g}.")
    elif best_known < cost - slack:
        notes.append(f"The default route, run as a check, reached {reported(best_known):.10g}.")
    is_credible = report.bound is not None and report.bound <= best_known + slack
    bound = max(own.bound, report.bound or 0.0) if is_credible else own.bound
    return Outcome(position, bound, bound >= cost - slack, report.iterations or 0), notes
