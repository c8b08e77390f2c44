"""Linear rows and helper variables, translated to cvxpy."""

from typing import Any

import numpy as np

from rankopt.models.rules.score_rows import ScoreRows
from rankopt.solvers.linear import Rows, Variables


def rows_in_cvxpy(rows: Rows, *variables: Any) -> list[Any]:
    """The constraints that the rows put on these expressions, whose entries are the columns, row by row."""
    import cvxpy as cp

    if not len(rows):
        return []
    column = cp.hstack([cp.vec(each, order="C") for each in variables])
    is_equation = rows.low == rows.high
    equal, above, below = (rows[has] for has in (is_equation, *(np.isfinite([rows.low, rows.high]) & ~is_equation)))
    constraints = []
    if len(equal):
        constraints.append(equal.matrix @ column == equal.low)
    if len(above):
        constraints.append(above.matrix @ column >= above.low)
    if len(below):
        constraints.append(below.matrix @ column <= below.high)
    return constraints


def helpers_in_cvxpy(helpers: Variables) -> list[Any]:
    """One variable for each helper."""
    import cvxpy as cp

    each = zip(helpers.lower, helpers.upper, helpers.is_integer.tolist(), strict=True)
    return [
        cp.Variable(name=f"helper{number}", bounds=[lower, upper], integer=is_integer)
        for number, (lower, upper, is_integer) in enumerate(each)
    ]


def score_rows_in_cvxpy(score: Any, rows: ScoreRows) -> list[Any]:
    """The locks, the other rules, and last of all the anchor."""
    rules = rows_in_cvxpy(rows.rules, score, *helpers_in_cvxpy(rows.helpers))
    return [*rows_in_cvxpy(rows.locks, score), *rules, *rows_in_cvxpy(rows.anchor, score)]
