"""Small random ordering problems with side rows, and their costs by brute force."""

from functools import cache
from itertools import permutations, product

import numpy as np
from scipy.sparse import csr_array

from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.side import SideRows

#: The random integer helpers are held within this range by rows or by bounds, so that brute force can list them.
WHOLE_VALUES = range(-1, 3)


@cache
def all_orders(size, ties):
    """For each order, the number of items ahead of each item."""
    if not ties:
        return np.array(list(permutations(range(size))))
    levels = np.array(list(product(range(size), repeat=size)))
    return np.unique((levels[:, :, None] > levels[:, None, :]).sum(axis=2), axis=0)


def columns_of(ahead, tops):
    before = (ahead[:, :, None] < ahead[:, None, :]).reshape(len(ahead), -1)
    return np.hstack([before, *(ahead < top for top in tops)]).astype(float)


def random_row(rng, size, tops):
    """Entries on the order: a few pairs, a rank, a star, a top, or everything."""
    pairs, in_top, kind = np.zeros((size, size)), np.zeros((len(tops), size)), rng.integers(5)
    if kind == 0:
        pairs[tuple(rng.integers(size, size=(2, 3)))] = rng.choice([-1, 1, 1], 3)
    elif kind == 1:
        pairs[:, rng.integers(size)] = 1
    elif kind == 2:
        pairs[:, rng.integers(size)] = rng.integers(-3, 4, size)
    elif kind == 3 and tops:
        in_top[rng.integers(len(tops))] = rng.integers(0, 9, size)
    else:
        pairs, in_top = rng.integers(-2, 3, pairs.shape), rng.integers(-2, 3, in_top.shape)
    return np.r_[pairs.ravel(), in_top.ravel()] * rng.choice([1, 1, 0.1, 300])


def random_problem(seed, size, ties):
    """Up to two integer helpers and one continuous helper, which is last. Most rows hold for one hidden solution."""
    rng = np.random.default_rng(seed)
    tops = tuple(np.unique(rng.integers(1, size, rng.choice([0, 0, 1, 2]))).tolist())
    whole, continuous = [(0, 0), (0, 0), (0, 1), (1, 0), (2, 0), (1, 1)][rng.integers(6)]
    count, hidden = whole + continuous, rng.permutation(size)
    on_order = np.array([random_row(rng, size, tops) for _ in range(rng.integers(1, 4))])
    scale = np.abs(on_order).max(axis=1, keepdims=True)
    matrix = np.hstack([on_order, scale * rng.integers(-2, 3, (len(on_order), count))])
    value = matrix @ np.r_[columns_of(hidden[None], tops)[0], rng.integers(0, 2, count)]
    value = np.round(value + scale[:, 0] * rng.choice([0, 0, 0, 0, 0.5, 3], len(value)), 9)
    below, above = np.array([(0, np.inf), (np.inf, 0), (0, 0), (1, 0.5)])[rng.integers(4, size=len(value))].T
    rows = Rows(csr_array(matrix), value - below * scale[:, 0].clip(min=0.1), value + above * scale[:, 0].clip(min=0.1))
    helpers = Variables.of(count, WHOLE_VALUES[0], WHOLE_VALUES[-1], is_integer=np.arange(count) < whole)
    if rng.random() < 0.5:
        limits = Rows.of(csr_array(np.eye(matrix.shape[1])[on_order.shape[1] :]), helpers.lower, helpers.upper)
        rows = Rows.stacked([rows, limits], matrix.shape[1])
        helpers = Variables.of(count, is_integer=helpers.is_integer)
    cost = rng.integers(-4, 5, len(tops) * size + count) * rng.choice([0, 1, 1, 0.37])
    pair_cost = [rng.integers(0, 6, (size, size)), rng.normal(size=(size, size)), np.zeros((size, size))][
        rng.choice(3, p=[0.6, 0.25, 0.15])
    ]
    forced = np.zeros((size, size), dtype=bool)
    forced[hidden.argmin(), hidden.argmax()] = rng.random() < 0.3
    return OrderingProblem(1.0 * pair_cost, forced, SideRows(size, rows, tops, helpers, 1.0 * cost), 1.5, ties)


def costs_by_brute_force(problem):
    """The cost of each of all the orders; infinite if it is not feasible."""
    side, ahead = problem.side, all_orders(problem.size, problem.allows_ties)
    columns, matrix = columns_of(ahead, side.tops), side.rows.matrix.toarray()
    cost, whole = np.r_[problem.pair_cost.ravel(), side.cost], side.helpers.is_integer.sum()
    best = np.full(len(ahead), np.inf)
    for values in product(WHOLE_VALUES, repeat=whole):
        known = np.hstack([columns, np.tile(values, (len(ahead), 1))])
        activity = known @ matrix[:, : known.shape[1]].T
        entry, last_cost = (matrix[:, -1], cost[-1]) if len(side.helpers) > whole else (0 * matrix[:, -1], 0)
        low, high = side.rows.low - activity, side.rows.high - activity
        holds = ((low <= 1e-9) & (high >= -1e-9))[:, entry == 0].all(axis=1)
        ends = np.sort([each[:, entry != 0] / entry[entry != 0] for each in (low, high)], axis=0)
        lower, upper = ends[0].max(axis=1, initial=WHOLE_VALUES[0]), ends[1].min(axis=1, initial=WHOLE_VALUES[-1])
        total = known @ cost[: known.shape[1]] + np.minimum(last_cost * lower, last_cost * upper)
        best = np.where(holds & (lower <= upper + 1e-9), np.minimum(best, total), best)
    for top in side.tops:
        best[(ahead < top).sum(axis=1) != top] = np.inf
    best[columns[:, : problem.size**2] @ problem.forced.T.ravel() > 0] = np.inf
    return problem.constant + best
