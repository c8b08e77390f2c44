"""The assignment problem, and its dual, which proves an assignment optimal and tells whether it is the only one."""

from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.child import in_child
from rankopt.solvers.deadline import keep_time
from rankopt.solvers.graphs import components

#: Past so many rows, scipy's solver can take over a second, and nothing interrupts it.
MOST_ROWS_HERE = 1_000


def assigned(cost: Floats, budget: TimeBudget) -> Codes:
    """Each row's column in the cheapest assignment. Raises ``OutOfTimeError`` if a large one outlasts the budget."""
    from scipy.optimize import linear_sum_assignment

    progress.info("Assigning items to positions")
    if len(cost) <= MOST_ROWS_HERE:
        return linear_sum_assignment(cost)[1]
    return in_child(lambda _: linear_sum_assignment(cost)[1], budget, "assignment")


class Certificate(NamedTuple):
    """No assignment costs less than ``bound``. ``movable`` are the rows that some other optimum assigns otherwise."""

    bound: float
    movable: Codes


def certify(cost: Floats, column_of: Codes) -> Certificate:
    """Find potentials u and v with u_i + v_p ≤ cost[i, p] that are tight on this assignment, if it is optimal.

    The v are shortest distances when a step from p to q costs what it takes to move p's row to q. Each u_i is then
    the greatest that is feasible, so the bound holds whether or not the distances have settled.
    """
    size, rounding = len(cost), 1e-14 * cost.max()
    row_of, v, is_stale = np.argsort(column_of), np.zeros(size), np.ones(size, dtype=bool)
    for sweep in range(size + 1):
        if not is_stale.any():
            break
        keep_time("proving the assignment optimal")
        for column in range(size)[:: -1 if sweep % 2 else 1]:
            if is_stale[column]:
                row = cost[row_of[column]]
                reached = row + (v[column] - row[column])
                is_nearer = reached < v - rounding
                v[is_nearer] = reached[is_nearer]
                is_stale |= is_nearer
                is_stale[column] = False
    reduced = cost - v
    u = reduced.min(axis=1)
    rows, columns = np.nonzero(reduced <= u[:, np.newaxis] + 100 * rounding)
    cycle = components(size, rows, row_of[columns], strong=True)
    return Certificate(float(u.sum() + v.sum()), np.flatnonzero(np.bincount(cycle)[cycle] > 1))
