"""Whether any order keeps the rules, whatever the costs are: an order to start from, or a proof that there is none."""

import heapq
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes
from rankopt.errors import InfeasibleError
from rankopt.models.optimization.kemeny.added_rows import AddedRows
from rankopt.models.optimization.kemeny.lowering import ordering_problem
from rankopt.models.rules.conflict import conflict_error, smallest_conflict
from rankopt.models.rules.proportional import Proportional
from rankopt.models.rules.rule import RuleRows
from rankopt.models.rules.rule_set import RuleSet
from rankopt.models.rules.stacking import stacked
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering.problem import OrderingProblem

#: A proportional rule has a line at nearly every place. Past this many items, that makes the small program large.
MOST_FOR_MANY_LINES = 250


def starting_order(
    problem: OrderingProblem, rules: RuleSet, added: Sequence[RuleRows], budget: TimeBudget
) -> Codes | None:
    """An order that keeps most rules, if not all; or None if it is seen that no order without ties can."""
    order = problem.sorted_by(problem.mean_margin)
    order = problem.sorted_by(-1.0 * np.argsort(_by_deadlines(rules, order)))
    wish = np.argsort(order)
    if problem.admits(wish):
        return order
    segment = _segments(rules, added, wish, budget)
    return None if segment is None else np.lexsort((wish, segment))


def conflict(rules: RuleSet, added: Sequence[AddedRows], budget: TimeBudget) -> InfeasibleError:
    """Name rules and constraints of the user's that cannot all hold."""
    names = [rules.names(), *(each.addition.names for each in added)]
    starts = np.cumsum([0, *map(len, names)])

    def is_impossible(kept: Codes) -> bool:
        own, *others = (kept[(kept >= start) & (kept < stop)] - start for start, stop in pairwise(starts))
        rows = [each.constraints(rules, numbers) for each, numbers in zip(added, others, strict=True)]
        return _is_impossible(rules[own], rows, budget)

    every_name = [name for each in names for name in each]
    if any(each.addition.has_definitions for each in added):  # those repeat the other rows, so none can be dropped
        return conflict_error(every_name, rules.scope.size)
    needed = smallest_conflict(len(every_name), is_impossible, budget)
    return conflict_error([every_name[number] for number in needed], rules.scope.size)


def _is_impossible(rules: RuleSet, added: Sequence[RuleRows], budget: TimeBudget) -> bool:
    """Whether it is proven that no order keeps the rules and the added rows."""
    from rankopt.solvers.ordering.solve import solve_ordering

    problem = ordering_problem(rules, added, np.zeros((rules.scope.size,) * 2))
    start = starting_order(problem, rules, added, budget)
    if start is not None and problem.admits(np.argsort(start)):
        return False
    if locks_defy_ranks(rules) or (start is None and not problem.allows_ties):
        return True
    outcome = solve_ordering(problem, budget, start)
    return outcome.position is None and outcome.is_proven


def locks_defy_ranks(rules: RuleSet) -> bool:
    """Whether the locks push some item past the worst rank that it may have, even if ties are allowed."""
    best, worst = _rank_ranges(stacked(rules.rows, rules.scope.size), rules.scope.size)
    return bool((rules.rank_gaps.mirrored().repaired(1.0 * best) > worst).any())


def _by_deadlines(rules: RuleSet, order: Codes) -> Codes:
    """Lawler's rule: fill the places from the last, each with the worst item whose deadline allows it."""
    size, position = len(order), np.argsort(order)
    deadline = np.full(size, size)
    for rule in rules.rules:
        if isinstance(rule, Proportional):
            members, due = np.sort(position[rule.named(rules.scope.items)]), rule.deadlines(rules.scope)
            np.minimum.at(deadline, members[: len(due)], due[: len(members)])
    waiting, backward = np.argsort(deadline, kind="stable").tolist(), []
    allowed: list[int] = []
    for place in range(size, 0, -1):
        while waiting and (deadline[waiting[-1]] >= place or not allowed):
            heapq.heappush(allowed, -waiting.pop())
        backward.append(-heapq.heappop(allowed))
    return order[backward[::-1]]


def _segments(rules: RuleSet, added: Sequence[RuleRows], wish: Codes, budget: TimeBudget) -> Codes | None:
    """Each item's segment of the order, under the locks and those rows that speak only of tops or of one rank."""
    from rankopt.solvers.ordering.segments import segments_meeting

    size = rules.scope.size
    parts = [
        rows
        for rule, rows in zip(rules.rules, rules.rows, strict=True)
        if size <= MOST_FOR_MANY_LINES or not isinstance(rule, Proportional)
    ]
    rows = stacked([*parts, *added], size)
    best, worst = _rank_ranges(rows, size)
    if (best > worst).any():
        return None
    held = np.flatnonzero((best > 1) | (worst < size))
    entries = np.r_[np.ones(len(held)), -1.0 * (best[held] > 1)]
    columns = np.r_[worst[held] - 1, np.maximum(best[held] - 2, 0)] * size + np.tile(held, 2)
    windows = [Rows.of(csr_array((entries, (np.tile(np.arange(len(held)), 2), columns)), (len(held), size**2)), 1)]
    if rows.in_top is not None:
        windows.append(Rows(rows.in_top, rows.low, rows.high)[rows.speak_only_of("in_top")])
    if not len(in_top := Rows.stacked(windows, size**2)):
        return np.zeros(size, dtype=np.int64)
    # This step is short, and without it a search that is out of time might have no order to give.
    unhurried = TimeBudget(max(budget.seconds_left, 1.0))
    return segments_meeting(in_top, (rules.rank_gaps.above, rules.rank_gaps.below), wish, unhurried)


def _rank_ranges(rows: RuleRows, size: int) -> tuple[Codes, Codes]:
    """Each item's best and worst rank, by the rows that hold its rank alone."""
    best, worst = np.ones(size), np.full(size, float(size))
    if rows.rank is not None:
        is_single = (np.diff(rows.rank.indptr) == 1) & (rows.rank.sum(axis=1) == 1) & rows.speak_only_of("rank")
        item = rows.rank[is_single].indices
        np.maximum.at(best, item, np.ceil(rows.low[is_single]).clip(max=size + 1))
        np.minimum.at(worst, item, np.floor(rows.high[is_single]).clip(min=0))
    return best.astype(np.int64), worst.astype(np.int64)
