"""Rules as rows over precedences: the ordering problem that every route of Kemeny's rule shares."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, hstack, kron
from scipy.sparse.csgraph import shortest_path

from rankopt.arrays import Codes, Floats, Mask
from rankopt.models.rules.lock import lock_rows
from rankopt.models.rules.proportional import Proportional
from rankopt.models.rules.rule import RuleRows, Scope
from rankopt.models.rules.rule_set import RuleSet
from rankopt.models.rules.stacking import stacked
from rankopt.solvers import graphs
from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.side import SideRows


def ordering_problem(
    rules: RuleSet,
    added: Sequence[RuleRows],
    pair_cost: Floats,
    constant: float = 0.0,
    objective: RuleRows | None = None,
) -> OrderingProblem:
    """The problem under the rules and a user's ``added`` rows.

    Two kinds get special treatment: a lock forces a pair, and a proportional rule needs no lines. Given an
    ``objective``, that replaces the costs. It is one row, less its low side, and its helpers are the last ones added.
    """
    if not (len(rules) or added) and objective is None:
        return OrderingProblem(
            pair_cost, np.zeros(pair_cost.shape, dtype=bool), None, constant, rules.scope.allows_ties
        )
    scope, gaps = rules.scope, rules.rank_gaps
    parts = [
        _by_deadlines(rule, scope) if isinstance(rule, Proportional) and not scope.allows_ties else rows
        for rule, rows in zip(rules.rules, rules.rows, strict=True)
    ]
    parts += [lock_rows(gaps.rows(gaps.gap > (0 if scope.allows_ties else 1))), *added]
    rows = stacked(parts, scope.size)
    if objective is None:
        side = side_rows(rows, scope) if len(rows) or len(rows.helpers) or rows.in_top is not None else None
        return OrderingProblem(pair_cost, _forced(rules), side, constant, scope.allows_ties)

    side, pairs = side_rows(_with_objective(rows, objective, scope.size), scope), scope.size**2
    cost = side.rows.matrix[[-1]].toarray()[0]
    constant, side = -float(side.rows.low[-1]), replace(side, rows=side.rows[:-1], cost=cost[pairs:])
    return OrderingProblem(cost[:pairs].reshape(scope.size, -1), _forced(rules), side, constant, scope.allows_ties)


def side_rows(rows: RuleRows, scope: Scope) -> SideRows:
    """Stacked rows, with each quantity written in precedences: rank_i = 1 + Σ_j y_ji, and so on."""
    size, each = scope.size, np.ones((1, scope.size))
    nothing = csr_array((len(rows), size))
    score, rank, net_wins = (nothing if part is None else part for part in (rows.score, rows.rank, rows.net_wins))
    ahead = rank - score - net_wins  # the weight of each item that comes before this one
    before = csr_array(kron(each, ahead, format="csr") + kron(net_wins, each, format="csr"))
    entries = (before if rows.before is None else before + rows.before).tocoo()
    real = (entries.col % (size + 1) != 0) & (entries.data != 0)  # nothing comes before itself
    before = csr_array((entries.data[real], (entries.row[real], entries.col[real])), shape=entries.shape)
    constant = rank.sum(axis=1) + (scope.total - 1) * score.sum(axis=1)

    entries = (csr_array((len(rows), size**2)) if rows.in_top is None else rows.in_top).tocoo()
    line, item = np.divmod(entries.col, size)
    real = line < size - 1  # every item is in the top n
    constant = constant + np.bincount(entries.row[~real], entries.data[~real], len(rows))
    lines, number = np.unique(line[real], return_inverse=True)
    in_top = csr_array(
        (entries.data[real], (entries.row[real], number * size + item[real])), (len(rows), len(lines) * size)
    )

    assert rows.helper is not None
    matrix = csr_array(hstack([before, in_top, rows.helper], format="csr"))
    cost = np.zeros(matrix.shape[1] - size**2)
    moved = Rows(matrix, rows.low - constant, rows.high - constant).without_residue(np.abs(constant))
    return SideRows(size, moved, tuple((lines + 1).tolist()), rows.helpers, cost)


def with_the_rest_last(problem: OrderingProblem, codes: Codes, total: int) -> OrderingProblem:
    """The same problem among all ``total`` items, of which its own have these codes. The others are held last."""
    if len(codes) == total:
        return problem
    position = last_places(codes, total, problem.allows_ties)
    forced = (position[:, np.newaxis] <= position) & ~np.eye(total, dtype=bool)
    pair_cost, among = np.zeros((total, total)), np.ix_(codes, codes)
    pair_cost[among], forced[among] = problem.pair_cost, problem.forced
    if (side := problem.side) is not None:
        blocks = np.r_[codes, total + np.arange(len(side.tops))]
        column = (blocks[:, np.newaxis] * total + codes).ravel()
        width = total * (total + len(side.tops)) + len(side.helpers)
        column, matrix = np.r_[column, np.arange(width - len(side.helpers), width)], side.rows.matrix
        cost = np.zeros(width - total**2)
        cost[column[side.size**2 :] - total**2] = side.cost
        matrix = csr_array((matrix.data, column[matrix.indices], matrix.indptr), shape=(len(side.rows), width))
        side = replace(side, size=total, rows=replace(side.rows, matrix=matrix), cost=cost)
    return replace(problem, pair_cost=pair_cost, forced=forced, side=side)


def last_places(codes: Codes, total: int, allows_ties: bool) -> Codes:
    """How many items come before each of those that take no part; 0 for the items with these codes, which do."""
    position, rest = np.zeros(total, dtype=np.int64), np.setdiff1d(np.arange(total), codes)
    position[rest] = len(codes) + (0 if allows_ties else np.arange(len(rest)))
    return position


def _with_objective(rows: RuleRows, objective: RuleRows, size: int) -> RuleRows:
    """The rows and then the objective, whose helpers are the last of theirs."""
    assert rows.helper is not None
    assert objective.helper is not None
    own_helpers = hstack([csr_array((1, len(rows.helpers) - len(objective.helpers))), objective.helper], format="csr")
    both = stacked([rows, replace(objective, helper=None, helpers=rows.helpers[:0])], size)
    assert both.helper is not None
    last = csr_array(([1.0], ([len(rows)], [0])), shape=(len(both), 1))
    return replace(both, helper=csr_array(both.helper + last @ own_helpers))


def _forced(rules: RuleSet) -> Mask:
    size, locks = rules.scope.size, rules.rank_gaps
    forced = np.zeros((size, size), dtype=bool)
    if len(locked := np.unique(locks.above)):
        reach = shortest_path(graphs.adjacency(size, locks.above, locks.below), unweighted=True, indices=locked)
        forced[locked] = np.isfinite(reach)
        np.fill_diagonal(forced, False)
    return forced


def _by_deadlines(rule: Proportional, scope: Scope) -> RuleRows:
    """A member with a members before it has at most the (a + 1)-th deadline for its rank.

    The deadlines are a concave function, rounded down. So the edges of their upper hull say exactly that, and no
    linear rows on one member's precedences say more.
    """
    members, due, size = rule.named(scope.items), rule.deadlines(scope), scope.size
    count = len(members)
    if not len(due):
        return stacked([], size)
    if len(due) > count:
        return RuleRows(low=np.ones(1), high=np.full(1, np.inf))
    latest = size - count + 1 + np.arange(count)  # the later members need room too
    latest[: len(due)] = np.minimum(latest[: len(due)], due)
    edges = [(a, b - a, latest[b] - latest[a]) for a, b in pairwise(_upper_hull(latest))] or [(0, 1, 0)]
    is_member = csr_array((np.ones(count), (np.arange(count), members)), shape=(count, size))
    members_before = csr_array(kron(is_member.sum(axis=0)[np.newaxis], is_member, format="csr"))
    parts = [
        RuleRows(
            rank=run * is_member,
            before=-rise * members_before,
            low=np.full(count, -np.inf),
            high=np.full(count, float(run * latest[a] - rise * a)),
        )
        for a, run, rise in edges
        if rise != run or latest[a] - a < size - count + 1  # else every order keeps it
    ]
    return stacked(parts, size)


def _upper_hull(height: Codes) -> list[int]:
    """The corners of the least concave function above the points (0, height[0]), (1, height[1]), ..."""
    corners: list[int] = []
    for c in range(len(height)):
        while len(corners) > 1:
            a, b = corners[-2:]
            if (height[b] - height[a]) * (c - b) > (height[c] - height[b]) * (b - a):
                break
            corners.pop()
        corners.append(c)
    return corners
