r"""The textbook integer program for Kemeny's rule, in cvxpy and in Pyomo.

The binary y_ij says that i comes strictly before j, at the price p_ij.

.. math:: \min \sum_{i \ne j} p_{ij} y_{ij} \quad \text{s.t. } y_{ij} + y_{ji} = 1, \; y_{ij} + y_{jk} + y_{ki} \le 2

With ties, neither need come first: :math:`y_{ij} + y_{ji} \le 1` and :math:`y_{ik} \le y_{ij} + y_{jk}`.
"""

from collections.abc import Hashable
from itertools import combinations, permutations
from typing import Any

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers.ordering.problem import OrderingProblem


def in_cvxpy(problem: OrderingProblem, n_items: int) -> tuple[Any, Any]:
    """The problem, and the items' scores."""
    import cvxpy as cp

    before = cp.Variable(problem.price.shape, boolean=True, name="before")
    either_way, distinct = before + before.T, 1 - np.eye(problem.size)
    i, j, k = _triples(problem).T
    constraints = [either_way <= distinct if problem.allows_ties else either_way == distinct]
    if len(i) and problem.allows_ties:
        constraints.append(before[i, k] <= before[i, j] + before[j, k])
    elif len(i):
        constraints.append(before[i, j] + before[j, k] + before[k, i] <= 2)
    if problem.forced.any():
        constraints.append(before.T[problem.forced] == 0)
    for count in problem.counts:
        earlier, later, sign = count.terms
        number = sign @ before[earlier, later] if len(sign) else cp.Constant(0)
        constraints += [number >= count.low, number <= count.high]
    objective = cp.Minimize(cp.sum(cp.multiply(problem.price, before)) + problem.constant)
    return cp.Problem(objective, constraints), n_items - 1 - cp.sum(before[:n_items, :n_items], axis=0)


def in_pyomo(problem: OrderingProblem, items: list[Hashable]) -> Any:
    """The model. ``before`` is indexed by pairs of labels, ``score`` by label."""
    import pyomo.environ as pyo

    model = pyo.ConcreteModel("Kemeny")
    model.item = pyo.Set(initialize=items)
    model.cut_line = pyo.Set(initialize=[f"<cut line {number + 1}>" for number in range(problem.size - len(items))])
    model.thing = pyo.Set(initialize=[*model.item, *model.cut_line])
    model.before = pyo.Var(model.thing, model.thing, domain=pyo.Binary)
    y = np.array(list(model.before.values()), dtype=object).reshape(problem.price.shape)

    model.disagreement = pyo.Objective(expr=pyo.quicksum((problem.price * y).flat) + problem.constant)
    model.not_itself = pyo.Constraint(range(problem.size), rule=lambda _, i: y[i, i] == 0)
    model.one_way = pyo.Constraint(
        list(combinations(range(problem.size), 2)),
        rule=lambda _, i, j: y[i, j] + y[j, i] <= 1 if problem.allows_ties else y[i, j] + y[j, i] == 1,
    )
    model.transitive = pyo.ConstraintList()
    for i, j, k in _triples(problem).tolist():
        model.transitive.add(y[i, k] <= y[i, j] + y[j, k] if problem.allows_ties else y[i, j] + y[j, k] + y[k, i] <= 2)
    model.lock = pyo.ConstraintList()
    for above, below in np.argwhere(problem.forced):
        model.lock.add(y[below, above] == 0)
    model.side = pyo.ConstraintList()
    for count in problem.counts:
        earlier, later, sign = count.terms
        model.side.add((count.low, pyo.quicksum(sign * y[earlier, later]) + y[0, 0], count.high))
    model.score = pyo.Expression(model.item, rule=lambda m, b: len(items) - 1 - sum(m.before[a, b] for a in items))
    return model


def _triples(problem: OrderingProblem) -> Codes:
    """The triples that need a row. Without ties, the three turns of one cycle say the same."""
    triples = np.array(list(permutations(range(problem.size), 3)), dtype=np.int64).reshape(-1, 3)
    return triples if problem.allows_ties else triples.compress(triples.argmin(axis=1) == 0, axis=0)
