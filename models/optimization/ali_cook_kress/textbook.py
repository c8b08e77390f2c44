r"""Ali-Cook-Kress as a textbook states it: the formula, and the model in cvxpy and in Pyomo.

Each term t asks for the difference D_t between the scores of two items, with the confidence R_t.

.. math:: \min_x \sum_t R_t \, |D_t - (x_{i_t} - x_{j_t})|

A linear program splits each deviation into the part p over the judge's difference and the part q under it.
"""

from collections.abc import Hashable
from typing import Any

from rankopt.models.forms.losses import as_cover
from rankopt.models.forms.mathematics import DIFFERENCES, LOCK, Mathematics, Size, bound_rows
from rankopt.models.rules.in_cvxpy import score_rows_in_cvxpy
from rankopt.models.rules.in_pyomo import add_score_rows_in_pyomo
from rankopt.models.rules.score_rows import ScoreRows
from rankopt.models.votes.confidence import Pairs


def loss_in_cvxpy(terms: Pairs, score: Any) -> Any:
    import cvxpy as cp

    if not len(terms):
        return cp.Constant(0)
    return terms.confidence @ cp.abs(terms.intensity - (score[terms.first] - score[terms.second]))


def in_cvxpy(size: int, terms: Pairs, rows: ScoreRows) -> tuple[Any, Any]:
    """The problem and its scores."""
    import cvxpy as cp

    score = cp.Variable(size, name="score", bounds=list(rows.bounds))
    return cp.Problem(cp.Minimize(loss_in_cvxpy(terms, score)), score_rows_in_cvxpy(score, rows)), score


def in_pyomo(items: list[Hashable], terms: Pairs, rows: ScoreRows) -> Any:
    import pyomo.environ as pyo

    model = pyo.ConcreteModel("Ali-Cook-Kress")
    model.item, model.term = pyo.Set(initialize=items), pyo.RangeSet(0, len(terms) - 1)
    model.score = pyo.Var(model.item, bounds=rows.bounds)
    model.over, model.under = (as_cover(pyo.Var(model.term, bounds=(0, None))) for _ in range(2))
    x, over, under = (list(each.values()) for each in (model.score, model.over, model.under))
    i, j, d, r = (each.tolist() for each in (terms.first, terms.second, terms.intensity, terms.confidence))
    model.distance = pyo.Objective(expr=pyo.quicksum(r[t] * over[t] + r[t] * under[t] for t in model.term))
    model.deviation = pyo.Constraint(model.term, rule=lambda _, t: x[i[t]] - x[j[t]] - over[t] + under[t] == d[t])
    add_score_rows_in_pyomo(model, rows)
    return model


def mathematics(size: Size, has_locks: bool, bounds: tuple[float, float]) -> Mathematics:
    rows = [r"x_i - x_j - p_{uij} + q_{uij} = D_{uij}", *([LOCK] if has_locks else []), *bound_rows(bounds)]
    symbols = DIFFERENCES | {"p_{uij} + q_{uij}": r"is the deviation $\lvert D_{uij} - x_i + x_j \rvert$"}
    objective = r"\sum_u \sum_{i<j} R_{uij} (p_{uij} + q_{uij})"
    return Mathematics("Ali-Cook-Kress", objective, [*rows, r"p_{uij}, q_{uij} \ge 0"], symbols, size)
