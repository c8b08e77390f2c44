"""All the optima of an ordering problem, and how far each thing moves among them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Mask
from rankopt.errors import SolverError
from rankopt.progress import progress
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering.insertion import slot_costs
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.regrets import finest
from rankopt.solvers.ordering.side import SideRows, number_ahead
from rankopt.solvers.ordering.solve import new_search


@dataclass(frozen=True)
class Optima:
    """Each solution is given as the number of things that come before each."""

    solutions: Codes  #: one row each
    is_complete: bool
    is_unique: bool | None  #: None if time ran out before it was settled
    earliest: Codes
    latest: Codes
    #: Whether ``earliest`` and ``latest`` hold for every optimum, and not only for those that were found.
    is_range_proven: bool


def list_optima(problem: OrderingProblem, optimum: Codes, limit: int, budget: TimeBudget) -> Optima:
    """Up to ``limit`` optima, beginning with a proven one."""
    problem = finest(problem, optimum)
    cost, size, found = problem.cost(optimum), problem.size, {}
    for position in _optima(problem, optimum, cost, budget):
        ahead = number_ahead(position)
        found[ahead.tobytes()] = ahead
        progress.info("Listing optima: %d found", len(found))
        if len(found) > limit:
            break
    solutions = np.array(list(found.values()))
    is_complete = len(found) <= limit and not budget.spent
    earliest, latest = solutions.min(axis=0), solutions.max(axis=0)
    for thing in range(0 if is_complete else size):
        progress.info("Finding each item's range among the optima: %d of %d", thing, size)
        for is_early in (True, False):
            while not budget.spent:
                low, high = (0, earliest[thing] - 1) if is_early else (latest[thing] + 1, size - 1)
                if (
                    low > high
                    or (other := next(_searched(_within(problem, thing, low, high), cost, budget), None)) is None
                ):
                    break
                ahead = number_ahead(other)
                earliest, latest = np.minimum(earliest, ahead), np.maximum(latest, ahead)
    is_unique = False if len(found) > 1 else is_complete or None
    return Optima(solutions[:limit], is_complete, is_unique, earliest, latest, is_complete or not budget.spent)


def with_another_top(problem: OrderingProblem, optimum: Codes, in_top: Mask, budget: TimeBudget) -> Codes | None:
    """An optimum in which these things no longer come before all others; None if there is none, or time ran out."""
    order, top = np.argsort(optimum, kind="stable"), int(in_top.sum())
    if not problem.has_side and not problem.allows_ties:
        # Every optimum keeps the order of the parts between which each pair has a margin the same way.
        may_lead = (problem.margin >= -problem.tolerance) & ~problem.forced.T | problem.forced
        part = graphs.components(problem.size, *np.nonzero(may_lead), strong=True)
        if part[order[top - 1]] != part[order[top]]:
            return None
        if len(members := np.flatnonzero(part == part[order[top]])) < problem.size:
            places, other = optimum[members], optimum.copy()
            own = with_another_top(problem.part(members), places - places.min(), in_top[members], budget)
            other[members] = places if own is None else own + places.min()
            return None if own is None else other
    cost = problem.cost(optimum)
    for position in () if problem.allows_ties else _moved_freely(problem, order, cost, budget, set(), top):
        return position
    across = np.flatnonzero(np.outer(in_top, ~in_top))
    return next(_searched(_with_count(problem, across, -np.inf, len(across) - 1), cost, budget), None)


def _within(problem: OrderingProblem, thing: int, low: int, high: int) -> OrderingProblem:
    """The problem with one more row: from ``low`` to ``high`` things come before this one."""
    return _with_count(problem, np.arange(problem.size) * problem.size + thing, low, high)


def _with_count(problem: OrderingProblem, columns: Codes, low: float, high: float) -> OrderingProblem:
    """The problem with one more row: from ``low`` to ``high`` of these precedences hold."""
    side = problem.side or SideRows.none(problem.size)
    row = Rows.of(csr_array((np.ones(len(columns)), columns, [0, len(columns)]), (1, problem.size**2)), low, high)
    return replace(problem, side=replace(side, rows=Rows.stacked([side.rows, row], side.rows.matrix.shape[1])))


def _optima(problem: OrderingProblem, optimum: Codes, cost: float, budget: TimeBudget) -> Iterator[Codes]:
    """Every optimum, some more than once. Free moves find many quickly; the search finds the rest, or proves none."""
    yield optimum
    waiting = deque([] if problem.allows_ties else [np.argsort(optimum)])
    seen = {order.tobytes() for order in waiting}
    while waiting and not budget.spent:
        for position in _moved_freely(problem, waiting.popleft(), cost, budget, seen):
            waiting.append(np.argsort(position))
            yield position
    yield from _searched(problem, cost, budget)


def _moved_freely(
    problem: OrderingProblem, order: Codes, cost: float, budget: TimeBudget, seen: set[bytes], across: int | None = None
) -> Iterator[Codes]:
    """The optima not yet ``seen`` that one insertion reaches; with ``across``, one past the line below so many."""
    for here, there in np.argwhere(np.abs(slot_costs(problem.margin, order)) <= problem.tolerance):
        if budget.spent:
            return
        moved = np.insert(np.delete(order, here), there, order[here])
        if moved.tobytes() in seen or (across is not None and (here < across) == (there < across)):
            continue
        seen.add(moved.tobytes())
        if problem.admits(position := np.argsort(moved)) and problem.cost(position) <= cost + problem.tolerance:
            yield position


def _searched(problem: OrderingProblem, ceiling: float, budget: TimeBudget) -> Iterator[Codes]:
    search = new_search(problem, budget, ceiling)
    for _ in search.steps():
        while search.found:
            yield search.found.pop()
        if budget.spent:
            return
    if search.unresolved <= ceiling:
        raise SolverError("The optima cannot be listed: the LP solver failed on the constraints. Try scaling them.")
