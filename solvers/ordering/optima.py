"""All the optima of an ordering problem, and how far each thing moves among them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes
from rankopt.errors import SolverError
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering.insertion import slot_costs
from rankopt.solvers.ordering.problem import OrderingProblem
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


def _within(problem: OrderingProblem, thing: int, low: int, high: int) -> OrderingProblem:
    """The problem with one more row: from ``low`` to ``high`` things come before this one."""
    size = problem.size
    side, ahead = problem.side or SideRows.none(size), np.arange(size) * size + thing
    row = Rows.of(csr_array((np.ones(size), ahead, [0, size]), (1, size**2)), low, high)
    return replace(problem, side=replace(side, rows=Rows.stacked([side.rows, row], side.rows.matrix.shape[1])))


def _optima(problem: OrderingProblem, optimum: Codes, cost: float, budget: TimeBudget) -> Iterator[Codes]:
    """Every optimum, some more than once. Free moves find many quickly; the search finds the rest, or proves none."""
    yield optimum
    waiting = deque([] if problem.allows_ties else [np.argsort(optimum)])
    seen = {order.tobytes() for order in waiting}
    while waiting and not budget.spent:
        order = waiting.popleft()
        for here, there in np.argwhere(np.abs(slot_costs(problem.margin, order)) <= problem.tolerance):
            moved = np.insert(np.delete(order, here), there, order[here])
            if budget.spent or moved.tobytes() in seen:
                continue
            seen.add(moved.tobytes())
            if problem.admits(position := np.argsort(moved)) and problem.cost(position) <= cost + problem.tolerance:
                waiting.append(moved)
                yield position
    yield from _searched(problem, cost, budget)


def _searched(problem: OrderingProblem, ceiling: float, budget: TimeBudget) -> Iterator[Codes]:
    search = new_search(problem, budget, ceiling)
    for _ in search.steps():
        while search.found:
            yield search.found.pop()
        if budget.spent:
            return
    if search.unresolved <= ceiling:
        raise SolverError("The optima cannot be listed: the LP solver failed on the constraints. Try scaling them.")
