r"""The footrule as a textbook states it: the formula, and the model in cvxpy and in Pyomo.

y_ip says that item i stands at position p, at the cost C_ip: the judges' total distance from that.

.. math:: \min \sum_{i,p} C_{ip} y_{ip} \quad \text{s.t. } \sum_p y_{ip} = 1, \; \sum_i y_{ip} = 1, \; y \ge 0

Its vertices are orders. With any further row they need not be, and y must be binary.
"""

from collections.abc import Hashable
from typing import Any

from rankopt.arrays import Floats
from rankopt.models.forms.mathematics import Mathematics, Size
from rankopt.models.rules.in_cvxpy import helpers_in_cvxpy, rows_in_cvxpy
from rankopt.models.rules.in_pyomo import helpers_in_pyomo, rows_in_pyomo
from rankopt.solvers.linear import Rows, Variables


def in_cvxpy(cost: Floats, rules: Rows, helpers: Variables, *, integer: bool) -> tuple[Any, Any]:
    """The problem, and y."""
    import cvxpy as cp

    stands_at = cp.Variable(cost.shape, name="stands_at", boolean=integer)
    objective = cp.Minimize(cp.sum(cp.multiply(cost, stands_at)))
    one_position_each, one_item_each = cp.sum(stands_at, axis=1) == 1, cp.sum(stands_at, axis=0) == 1
    kept = rows_in_cvxpy(rules, stands_at, *helpers_in_cvxpy(helpers))
    # As a row, since cvxpy's interface to PDLP fails on a variable that is declared nonneg.
    floor = [] if integer else [stands_at >= 0]
    return cp.Problem(objective, [one_position_each, one_item_each, *kept, *floor]), stands_at


def in_pyomo(
    cost: Floats, items: list[Hashable], placed: list[Hashable], rules: Rows, helpers: Variables, *, integer: bool
) -> Any:
    """The model. The items that are not ``placed`` come last."""
    import pyomo.environ as pyo

    model = pyo.ConcreteModel("Footrule")
    model.item, model.placed = pyo.Set(initialize=items), pyo.Set(initialize=placed)
    model.position = pyo.RangeSet(len(placed))
    y = model.stands_at = pyo.Var(model.placed, model.position, domain=pyo.Binary if integer else pyo.UnitInterval)
    model.distance = pyo.Objective(expr=pyo.quicksum(c * cell for c, cell in zip(cost.flat, y.values(), strict=True)))
    model.one_position = pyo.Constraint(model.placed, rule=lambda m, i: sum(y[i, p] for p in m.position) == 1)
    model.one_item = pyo.Constraint(model.position, rule=lambda m, p: sum(y[i, p] for i in m.placed) == 1)
    model.helper = helpers_in_pyomo(helpers)
    model.rule = rows_in_pyomo(rules, [*y.values(), *model.helper.values()])
    model.score = pyo.Expression(
        model.item, rule=lambda m, i: sum((len(items) - p) * y[i, p] for p in m.position) if i in m.placed else 0
    )
    return model


def mathematics(size: Size, *, integer: bool) -> Mathematics:
    domain = r"y_{ip} \in \{0, 1\}" if integer else r"y_{ip} \ge 0"
    rows = [r"\textstyle\sum_p y_{ip} = 1", r"\textstyle\sum_i y_{ip} = 1", domain]
    symbols = {"y_{ip}": "is 1 if item $i$ stands at position $p$", "C_{ip}": "is the judges' total distance from that"}
    return Mathematics("Footrule", r"\sum_{i,p} C_{ip} y_{ip}", rows, symbols, size)
