"""An ordering problem in the scale of what is left to decide.

A search's tolerance follows the total margin. If heavy judges agree and light ones do not, that hides the light ones.
But given an order, no better one goes against a margin that is greater than that order's whole regret.
"""

from dataclasses import replace

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers.ordering.problem import OrderingProblem, precedences


def magnified(problem: OrderingProblem, position: Codes) -> OrderingProblem | None:
    """The problem less its ``pair_floor``, with margins cut to twice a solution's regret; None if that is no gain."""
    cost = problem.pair_cost
    if problem.has_side_cost or (np.array_equal(cost, cost.round()) and problem.at_stake < 1e9):  # that is exact
        return None
    allowed = np.where(problem.forced.T, np.inf, cost)
    best = np.minimum(allowed, allowed.T)
    best = np.minimum(best, 0) if problem.allows_ties else best
    if_before, if_tied = cost - best, -best / 2 if problem.allows_ties else 0 * best
    if_before[if_before <= 1e-14 * np.abs(cost)] = 0
    regret = if_before[precedences(position)].sum() + if_tied[position[:, np.newaxis] == position].sum()
    regret = max(regret, if_before[if_before > 0].min(initial=np.inf))  # with none, the margins must still count
    if_before, if_tied = np.minimum(if_before, 2 * regret), np.minimum(if_tied, regret)
    near = replace(problem, pair_cost=if_before - 2 * if_tied, constant=float(if_tied.sum()))
    return near if near.at_stake < problem.at_stake / 2 else None


def finest(problem: OrderingProblem, optimum: Codes) -> OrderingProblem:
    """The problem in which to ask what else is as good as an optimum."""
    return magnified(problem, optimum) or problem
