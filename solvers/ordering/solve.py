"""The default route: split an ordering problem into independent parts, and search them in turn."""

from collections import deque
from collections.abc import Callable

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.problem import OrderingProblem, Outcome
from rankopt.solvers.ordering.strict import StrictSearch, mean_margin
from rankopt.solvers.ordering.tree import TreeSearch
from rankopt.solvers.ordering.weak import WeakSearch


def new_search(
    problem: OrderingProblem, budget: TimeBudget, ceiling: float | None = None, start: Codes | None = None
) -> TreeSearch:
    return (WeakSearch if problem.allows_ties else StrictSearch)(problem, budget, ceiling, start)


def independent_parts(problem: OrderingProblem) -> list[Codes]:
    """The strongly connected components of the preferred arcs, first to last. Some optimum keeps them so."""
    if problem.counts:
        return [np.arange(problem.size)]
    arcs = problem.preferred
    if problem.allows_ties:  # a pair that would sooner be tied holds its things together
        sooner_tied = (
            np.where(arcs, problem.price, np.where(arcs.T, problem.price.T, np.minimum(problem.price, problem.price.T)))
            > 0
        )
        arcs = arcs | sooner_tied
    tails, heads = np.nonzero(arcs)
    part = graphs.components(problem.size, tails, heads, strong=True)
    n_parts = int(part.max()) + 1
    follows = np.zeros((n_parts, n_parts), dtype=bool)
    follows[part[tails], part[heads]] = True
    np.fill_diagonal(follows, False)
    # Of the parts that may come next, take the one with the best mean margin; then the one with the first thing.
    merit = np.bincount(part, mean_margin(problem)) / np.bincount(part)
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
    on_gap: Callable[[float, float], None] | None = None,
) -> Outcome:
    """The best solution within the budget, and a bound. Only the point at which it stops depends on the clock.

    ``start`` is an order that meets the counts. ``on_gap`` hears the best cost and the bound several times a second.
    """
    parts = independent_parts(problem)
    if len(parts) == 1:
        searches = {0: new_search(problem, budget, start=start)}
    else:
        searches = {k: new_search(problem.part(part), budget) for k, part in enumerate(parts) if len(part) > 1}
    between = problem.floor - sum(search.problem.floor for search in searches.values())

    running, reported = deque(search.steps() for search in searches.values()), 0.0
    while running and not budget.spent:
        if next(running[0], "done") == "done":
            running.popleft()
        running.rotate(-1)
        if on_gap is not None and budget.seconds_used > reported + 0.1:
            reported = budget.seconds_used
            on_gap(between + sum(s.cost for s in searches.values()), between + sum(s.bound for s in searches.values()))

    bound, nodes = between + sum(s.bound for s in searches.values()), sum(s.nodes for s in searches.values())
    is_proven = all(search.bound >= search.cost - search.problem.tolerance for search in searches.values())
    part_number, place = np.zeros(problem.size, dtype=np.int64), np.zeros(problem.size, dtype=np.int64)
    for number, members in enumerate(parts):
        part_number[members] = number
        if number in searches:
            if (best := searches[number].best) is None:
                return Outcome(None, bound, is_proven, nodes)
            place[members] = best
    position = np.unique(part_number * (place.max() + 1) + place, return_inverse=True)[1]
    return Outcome(position, bound, is_proven, nodes)
