r"""The calibrated model as a textbook states it: the formula, and the model in cvxpy and in Pyomo.

Judge u gives item i the score w_ui = μ + x_i + b_u + noise, where b_u is their leniency. An item's quality x_i is its
own part e_i and its share in p_u, what the pile of each of its n_i judges has in common. Its score is μ + x_i.
The models measure μ and the votes from the votes' plain mean, since solvers multiply the squares out.

.. math:: \min \sum r_{ui} (w_{ui} - \mu - x_i - b_u)^2 + \alpha \sum b_u^2 + \beta \sum e_i^2 + \gamma \sum p_u^2
          \quad \text{s.t. } x_i = e_i + \sum_{u \text{ saw } i} p_u / \sqrt{n_i}
"""

from collections.abc import Hashable
from typing import Any

from rankopt.models.forms.mathematics import LOCK, Mathematics, Size, bound_rows
from rankopt.models.rules.in_cvxpy import score_rows_in_cvxpy
from rankopt.models.rules.in_pyomo import add_score_rows_in_pyomo
from rankopt.models.rules.score_rows import ScoreRows
from rankopt.solvers.effects.crossed import Penalties, Table


def in_cvxpy(votes: Table, penalties: Penalties, rows: ScoreRows) -> tuple[Any, Any, Any]:
    """The problem, its scores, and the constraints that say what they are made of."""
    import cvxpy as cp

    (judges, items), (alpha, beta, gamma), cast = votes.weight.shape, penalties, votes.weight.tocoo()
    score, own = cp.Variable(items, name="score", bounds=list(rows.bounds)), cp.Variable(items, name="own")
    leniency, pile, mean = (
        cp.Variable(judges, name="leniency"),
        cp.Variable(judges, name="pile"),
        cp.Variable(name="mean"),
    )
    lead, centre = cp.Variable(items, name="lead"), float(votes.value.mean())
    misfit = cast.data @ cp.square(votes.value - centre - lead[cast.col] - leniency[cast.row])
    penalty = alpha * cp.sum_squares(leniency) + beta * cp.sum_squares(own) + gamma * cp.sum_squares(pile)
    quality = [lead == mean + own + votes.sharing() @ pile, score == centre + lead]
    return cp.Problem(cp.Minimize(misfit + penalty), [*quality, *score_rows_in_cvxpy(score, rows)]), score, quality


def in_pyomo(items: list[Hashable], votes: Table, penalties: Penalties, rows: ScoreRows) -> Any:
    """The model. ``leniency`` and ``pile`` are indexed by the judges' numbers."""
    import pyomo.environ as pyo

    model = pyo.ConcreteModel("Calibrated")
    model.item, model.judge = pyo.Set(initialize=items), pyo.RangeSet(0, votes.weight.shape[0] - 1)
    model.score, model.own = pyo.Var(model.item, bounds=rows.bounds), pyo.Var(model.item)
    model.leniency, model.pile, model.mean = pyo.Var(model.judge), pyo.Var(model.judge), pyo.Var()
    model.lead, centre = pyo.Var(model.item), float(votes.value.mean())
    y, e, b, p = (list(each.values()) for each in (model.lead, model.own, model.leniency, model.pile))

    cast, shares = votes.weight.tocoo(), votes.sharing().tolil()
    each = zip(cast.row.tolist(), cast.col.tolist(), cast.data.tolist(), (votes.value - centre).tolist(), strict=True)
    misfit = pyo.quicksum(r * (w - y[i] - b[u]) ** 2 for u, i, r, w in each)
    penalty = pyo.quicksum(k * x**2 for k, effect in zip(penalties, (b, e, p), strict=True) for x in effect)
    model.distance = pyo.Objective(expr=misfit + penalty)
    model.quality = pyo.ConstraintList()
    for i, (judges, share) in enumerate(zip(shares.rows, shares.data, strict=True)):
        model.quality.add(
            y[i] == model.mean + e[i] + pyo.quicksum(k * p[u] for u, k in zip(judges, share, strict=True))
        )
        model.quality.add(model.score[items[i]] == centre + y[i])
    add_score_rows_in_pyomo(model, rows)
    return model


def mathematics(size: Size, penalties: Penalties, has_locks: bool, bounds: tuple[float, float]) -> Mathematics:
    objective = (
        r"\sum_{u,i} r_{ui} (w_{ui} - x_i - b_u)^2 + \alpha \sum_u b_u^2 + \beta \sum_i e_i^2 + \gamma \sum_u p_u^2"
    )
    rows = [r"x_i = \mu + e_i + \textstyle\sum_{u \text{ saw } i} p_u / \sqrt{n_i}", *([LOCK] if has_locks else [])]
    symbols = {
        "x_i": r"is the score of item $i$, $e_i$ its own part, $n_i$ the number of its judges, and $\mu$ the mean",
        "w_{ui}": "is judge $u$'s score for $i$, and $r_{ui}$ that vote's weight",
        "b_u": "is the judge's leniency, and $p_u$ the quality that their pile has in common",
    }
    given = dict(zip((r"\alpha", r"\beta", r"\gamma"), penalties, strict=True))
    return Mathematics("Calibrated", objective, rows + bound_rows(bounds), symbols, size, given)
