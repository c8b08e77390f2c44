"""Linear rows and helper variables, translated to Pyomo."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rankopt.models.rules.score_rows import ScoreRows
from rankopt.solvers.linear import Rows, Variables


def rows_in_pyomo(rows: Rows, variables: Sequence[Any]) -> Any:
    """An indexed constraint with the rows on these variables, one for each column."""
    import pyomo.environ as pyo

    matrix = rows.matrix

    def row(_: Any, number: int) -> Any:
        own = slice(*matrix.indptr[number : number + 2])
        low, high = float(rows.low[number]), float(rows.high[number])
        if np.isinf([low, high]).all():
            return pyo.Constraint.Skip
        terms = zip(matrix.data[own].tolist(), matrix.indices[own].tolist(), strict=True)
        # Pyomo takes no row without a variable, and such a row may be what makes a model infeasible.
        total = (
            pyo.quicksum(entry * variables[column] for entry, column in terms)
            if own.stop > own.start
            else 0.0 * variables[0]
        )
        return total == low if low == high else (low if low > -np.inf else None, total, high if high < np.inf else None)

    return pyo.Constraint(range(len(rows)), rule=row)


def helpers_in_pyomo(helpers: Variables) -> Any:
    """An indexed variable with an entry for each helper."""
    import pyomo.environ as pyo

    return pyo.Var(
        range(len(helpers)),
        domain=lambda _, k: pyo.Integers if helpers.is_integer[k] else pyo.Reals,
        bounds=lambda _, k: (float(helpers.lower[k]), float(helpers.upper[k])),
    )


def add_score_rows_in_pyomo(model: Any, rows: ScoreRows) -> None:
    """Give a model with the variable ``score`` the constraints ``lock``, ``rule`` and ``anchor``."""
    model.helper = helpers_in_pyomo(rows.helpers)
    x = [*model.score.values(), *model.helper.values()]
    model.lock, model.rule, model.anchor = (rows_in_pyomo(each, x) for each in (rows.locks, rows.rules, rows.anchor))
