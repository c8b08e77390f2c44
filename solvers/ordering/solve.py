"""The default route: split an ordering problem into independent parts, and search them in turn."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import unless_spent
from rankopt.solvers.ordering.problem import OrderingProblem, Outcome
from rankopt.solvers.ordering.regrets import magnified
from rankopt.solvers.ordering.reserve import Reserve, head_start
from rankopt.solvers.ordering.side import SideRows
from rankopt.solvers.ordering.strict import StrictSearch
from rankopt.solvers.ordering.tree import TreeSearch
from rankopt.solvers.ordering.weak import WeakSearch

#: Hears the best cost and the bound. A true answer says that they are near enough to stop.
OnGap: TypeAlias = Callable[[float, float], bool | None]
#: Past so many things, setting up the searches can take seconds.
MOST_STARTED_AT_ONCE = 1_500


def new_search(
    problem: OrderingProblem, budget: TimeBudget, ceiling: float | None = None, start: Codes | None = None
) -> TreeSearch:
    return (WeakSearch if problem.allows_ties else StrictSearch)(problem, budget, ceiling, start)


def independent_parts(problem: OrderingProblem) -> list[Codes]:
    """The strongly connected components of the preferred arcs, first to last. Some optimum keeps them so.

    The things in side rows are held in one part. Sorting an order by parts then changes no row.
    """
    arcs, cost = problem.preferred, problem.pair_cost
    touched = np.zeros(0, dtype=np.int64) if problem.side is None else problem.side.touched
    if len(touched) == problem.size:
        return [touched]
    if problem.allows_ties:  # a pair that would sooner be tied holds its things together
        arcs = arcs | (np.where(arcs, cost, np.where(arcs.T, cost.T, np.minimum(cost, cost.T))) > 0)
    tails, heads = np.nonzero(arcs)
    if len(touched):
        tails, heads = np.r_[tails, touched], np.r_[heads, np.roll(touched, 1)]
    part = graphs.components(problem.size, tails, heads, strong=True)
    n_parts = int(part.max()) + 1
    follows = np.zeros((n_parts, n_parts), dtype=bool)
    follows[part[tails], part[heads]] = True
    np.fill_diagonal(follows, False)
    # Of the parts that may come next, take the one with the best mean margin; then the one with the first thing.
    merit = np.bincount(part, problem.mean_margin) / np.bincount(part)
    members = np.split(np.argsort(part, kind="stable"), np.cumsum(np.bincount(part))[:-1])
    by_first_member = np.argsort([each[0] for each in members])
    waiting, parts = follows.sum(axis=0), []
    for _ in range(n_parts):
        chosen = by_first_member[np.argmax(np.where(waiting == 0, merit, -np.inf)[by_first_member])]
        waiting -= follows[chosen]
        waiting[chosen] = -1
        parts.append(members[chosen])
    return parts


def solve_ordering(
    problem: OrderingProblem,
    budget: TimeBudget,
    start: Codes | None = None,
    on_gap: OnGap | None = None,
) -> Outcome:
    """The best solution within the budget, and a bound. Only the point at which it stops depends on the clock.

    ``start`` is an order that meets all or most of the side rows. ``on_gap`` is called many times a second.
    """
    outcome = _by_parts(problem, budget, start, on_gap)
    if not outcome.is_proven or outcome.position is None or (near := magnified(problem, outcome.position)) is None:
        return outcome
    if near.cost(outcome.position) == 0:  # each pair goes its own best way
        return outcome
    again = solve_ordering(near, budget, np.argsort(outcome.position, kind="stable"))
    is_better = again.position is not None and near.cost(again.position) < near.cost(outcome.position)
    bound = max(problem.pair_floor + again.bound, outcome.bound - problem.tolerance)
    return Outcome(
        again.position if is_better else outcome.position, bound, again.is_proven, outcome.nodes + again.nodes
    )


def _by_parts(problem: OrderingProblem, budget: TimeBudget, start: Codes | None, on_gap: OnGap | None) -> Outcome:
    if problem.side is not None and problem.side.is_unbounded:
        return _without_bound(problem, problem.side, budget, start)

    def started() -> tuple[list[Codes], dict[int, TreeSearch]]:
        parts = independent_parts(problem)
        return parts, _searches(problem, parts, budget, start)

    if problem.size <= MOST_STARTED_AT_ONCE:
        parts, searches = started()
    elif (found := unless_spent(started, budget)) is not None:
        parts, searches = found
    else:
        return _first_guess(problem)
    between = problem.pair_floor - sum(search.problem.pair_floor for search in searches.values())

    _take_turns(list(searches.values()), between, budget, on_gap)
    bound, nodes = between + sum(s.bound for s in searches.values()), sum(s.nodes for s in searches.values())
    is_proven = all(search.bound >= search.cost - search.problem.tolerance for search in searches.values())
    part_number, place = np.zeros(problem.size, dtype=np.int64), np.zeros(problem.size, dtype=np.int64)
    for number, members in enumerate(parts):
        part_number[members] = number
        if number in searches:
            if (best := searches[number].best) is None:
                return Outcome(None, bound, bound == np.inf, nodes)
            place[members] = best
    position = np.unique(part_number * (place.max() + 1) + place, return_inverse=True)[1]
    return Outcome(position, bound, is_proven, nodes)


def _take_turns(searches: list[TreeSearch], between: float, budget: TimeBudget, on_gap: OnGap | None) -> None:
    """Run the searches until they end. If that takes a while, the largest that is still open gets a reserve."""
    running, reported = deque((search, search.steps()) for search in searches), 0.0
    helped, reserve, due = None, None, budget.seconds_used + head_start()
    try:
        while running and not budget.spent:
            if next(running[0][1], "done") == "done":
                finished, _ = running.popleft()
                if finished is helped and reserve is not None:
                    reserve.end()
                    reserve = None
            running.rotate(-1)
            if reserve is None and budget.seconds_used > due and budget.time_limit is not None:
                helped = max((s for s, _ in running if _can_be_helped(s)), key=lambda s: s.problem.size, default=None)
                if helped is not None and helped.best is not None:
                    reserve = Reserve(helped.problem, helped.best, budget)
            if on_gap is not None and (budget.gap or budget.seconds_used > reported + 0.1):
                reported = budget.seconds_used
                if on_gap(between + sum(s.cost for s in searches), between + sum(s.bound for s in searches)):
                    return  # such a solve has finished, so it must not hang on the reserve's luck
    finally:
        found = [] if reserve is None else reserve.end()
    if helped is not None:
        for position in found:
            helped.offer(position)


def _can_be_helped(search: TreeSearch) -> bool:
    return search.best is not None and not (search.problem.allows_ties or search.problem.has_wide_side)


def _first_guess(problem: OrderingProblem) -> Outcome:
    """For when the time ends before the searches have begun."""
    position = np.argsort(problem.sorted_by(problem.pair_cost.sum(axis=0) - problem.pair_cost.sum(axis=1)))
    return Outcome(position if problem.admits(position) else None, problem.floor, False)


def _searches(
    problem: OrderingProblem, parts: list[Codes], budget: TimeBudget, start: Codes | None
) -> dict[int, TreeSearch]:
    """By the part's number, a search for each part that leaves a choice or holds the side rows."""
    if len(parts) == 1:
        return {0: new_search(problem, budget, start=start)}
    searches = {}
    # Rows on helpers alone may go with any part.
    holder = problem.side.touched.max(initial=0) if problem.side is not None and problem.has_side else -1
    for number, members in enumerate(parts):
        if holder in members or len(members) > 1:
            own_start = None if start is None else np.argsort(np.argsort(start)[members])
            searches[number] = new_search(problem.part(members, with_side=holder in members), budget, start=own_start)
    return searches


def _without_bound(problem: OrderingProblem, side: SideRows, budget: TimeBudget, start: Codes | None) -> Outcome:
    """The outcome if no feasible order is found. Asking for the cost of one raises the error that it has no bound."""
    costless = replace(problem, pair_cost=0 * problem.pair_cost, side=replace(side, cost=0 * side.cost))
    outcome = solve_ordering(costless, budget, start)
    if outcome.position is not None:
        problem.cost(outcome.position)
    return replace(outcome, bound=np.inf if outcome.is_proven else -np.inf)
