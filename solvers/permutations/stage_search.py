"""Searches for the centre whose totals cost least under a law. Those that prove start from a known centre."""

import heapq
from collections.abc import Iterator
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.permutations.cost_to_go import heuristic
from rankopt.solvers.permutations.listing import all_orders
from rankopt.solvers.permutations.stage_laws import CayleyLaw, KendallLaw, Law
from rankopt.solvers.permutations.stage_totals import CycleTotals, ItemTotals, StepTotals, Totals
from rankopt.solvers.permutations.subset_sums import subsets_before

MAX_EXHAUSTIVE, MAX_A_STAR = 10, 100
#: Costs tie when they differ by less than this for each ballot.
TIE = 1e-10
#: So many tied centres are kept.
MAX_TIES = 100
#: A* gives up when it holds this many sets, and looks for ties in this many more once it has its proof.
MAX_SETS, TIE_SETS = 1_000_000, 2_000
#: Branch and bound works on arrays of about this many cells.
BATCH_CELLS = 2_000_000


class Centres(NamedTuple):
    """The best centres found, one a row, all at one cost."""

    orders: Codes
    cost: float
    bound: float = 0.0  #: no centre costs less
    is_proven: bool = False
    are_all: bool = False  #: no other centre ties with these


def cost_of(totals: Totals, law: Law, centre: Codes) -> float:
    return float(law.cost(totals.at(centre)).sum())


def local_search(totals: Totals, law: Law, start: Codes, budget: TimeBudget, restarts: int = 0) -> Centres:
    """Descend by the best move at each place in turn; then again, from the best centre with a stretch shuffled."""
    best, rng, size = _Best(totals, law, start), np.random.default_rng(0), totals.n_items
    centre = start
    for attempt in range(restarts + 1):
        here, place, idle = totals.at(centre), 0, 0
        cost = law.floor(here).sum()
        while idle < size and not budget.spent:
            progress.info("Local search: descent %d of %d, log-likelihood %.2f", attempt + 1, restarts + 1, -cost)
            moves = totals.moves(centre, place)
            after = totals.after(moves, centre, place, here)
            costs = law.floor(after).sum(axis=1)
            pick, idle = costs.argmin(), idle + 1
            if costs[pick] < cost - best.slack:
                centre, here, cost, idle = moves[pick], after[pick], costs[pick], 0
                budget.iterations += 1
            elif len(level := np.flatnonzero(costs <= min(cost, best.cost) + best.slack)):
                best.offer(moves[level], law.cost(after[level]).sum(axis=1))
            place = (place + 1) % size
        best.offer(centre[np.newaxis], np.array([cost_of(totals, law, centre)]))
        if budget.spent:
            break
        centre, first = best.orders[0].copy(), rng.integers(max(size - 7, 1))
        rng.shuffle(centre[first : first + 8])
    return best.result(is_proven=False)


def exhaustive(totals: StepTotals, law: Law, start: Codes, budget: TimeBudget) -> Centres:
    """Every centre. For each set that may fill the top half, the totals are sums of a top's and a bottom's."""
    best, steps, size = _Best(totals, law, start), totals.steps(), totals.n_items
    half = size // 2
    for done, top in enumerate(combinations(range(size), half)):
        if budget.spent:
            return best.result(is_proven=False)
        progress.info("Trying every centre: %d%%", 100 * done // comb(size, half))
        tops, bottoms = np.array(top)[all_orders(half)], np.setdiff1d(np.arange(size), top)[all_orders(size - half)]
        upper = steps[subsets_before(tops), tops].sum(axis=1)
        lower = steps[subsets_before(bottoms) + sum(1 << item for item in top), bottoms].sum(axis=1)
        floors = np.array([law.floor(part + lower).sum(axis=1) for part in upper])
        first, second = np.nonzero(floors <= best.cost + best.slack)
        best.offer(np.hstack([tops[first], bottoms[second]]), law.cost(upper[first] + lower[second]).sum(axis=1))
        budget.iterations += floors.size
    return best.result(is_proven=True)


def branch_and_bound(totals: CycleTotals, law: CayleyLaw, start: Codes, budget: TimeBudget) -> Centres:
    """Fill the centre from the top, and drop a beginning that already costs more than the best centre.

    X_j needs only the centre's first j + 1 items: it is 0 where the ballot has the last of them at place j, once each
    of the earlier ones has been swapped into its own place.
    """
    best, size, whole = _Best(totals, law, start), totals.n_items, totals.weight.sum()

    def extend(orders: Codes, costs: Floats, places: Codes, stage: int) -> bool:
        """``places`` is by centre, by item from ``stage`` on, by ballot. False if the time ran out."""
        left = size - stage
        missed = whole - np.einsum("cib,b->ci", places == stage, totals.weight)
        costs = costs[:, np.newaxis] + law.cost(missed, slice(stage, stage + 1))
        parents, picks = np.nonzero(costs <= best.cost + best.slack)
        costs, budget.iterations = costs[parents, picks], budget.iterations + costs.size
        turns = np.array([np.roll(np.arange(left), -pick) for pick in range(left)])[picks]
        orders = np.hstack([orders[parents, :stage], orders[parents[:, np.newaxis], stage + turns]])
        if left == 2:
            best.offer(orders, costs)
            return True
        batch = max(BATCH_CELLS // places[0].size, 1)
        for first in range(0, len(orders), batch):
            if budget.spent:
                return False
            progress.info("Branch and bound: %d beginnings tried", budget.iterations)
            rows = slice(first, first + batch)
            turned = places[parents[rows, np.newaxis], turns[rows]]
            swapped = turned[:, 1:] + (turned[:, 1:] == stage) * (turned[:, :1] - stage)
            if not extend(orders[rows], costs[rows], swapped, stage + 1):
                return False
        return True

    places = np.ascontiguousarray(totals.places.T, dtype=np.int8)[np.newaxis]
    return best.result(is_proven=extend(np.arange(size)[np.newaxis], np.zeros(1), places, 0))


def a_star(totals: ItemTotals, law: KendallLaw, start: Codes, budget: TimeBudget) -> Centres:
    """A* over the beginnings of the centre, after Mandhani and Meila (2009).

    A stage's cost depends only on its item and on the set left, so beginnings that leave the same set are one node.
    """
    best, size = _Best(totals, law, start), totals.n_items
    everything, ceiling = (1 << size) - 1, best.cost + best.slack
    estimate = heuristic(totals, law, budget)
    spent, ahead = {everything: 0.0}, {everything: estimate(everything, np.arange(size))}
    came_by: dict[int, list[int]] = {}
    queue = [(0, size, 0.0, everything)]
    bound, limit = 0.0, MAX_SETS
    while queue and not budget.spent and len(ahead) < limit:
        _, left, so_far, node = heapq.heappop(queue)
        if so_far > spent[node] or so_far + ahead[node] > ceiling:
            continue
        bound, budget.iterations = max(bound, so_far + ahead[node]), budget.iterations + 1
        progress.info("A* search: the log-likelihood is from %.2f to %.2f", -ceiling, -bound)
        if not node:
            ceiling, limit = so_far + best.slack, min(limit, len(ahead) + TIE_SETS)
            continue
        items, stage = np.array([item for item in range(size) if node >> item & 1]), size - left
        costs = np.full(left, so_far)
        if left > 1:
            costs += law.cost(totals.beaten[np.ix_(items, items)].sum(axis=1), slice(stage, stage + 1))
        for item, cost in zip(items.tolist(), costs.tolist(), strict=True):
            child = node ^ (1 << item)
            if child not in ahead:
                ahead[child] = estimate(child, items[items != item])
            known = spent.get(child, np.inf)
            if cost + ahead[child] > ceiling or cost > known + best.slack:
                continue
            if cost < known - best.slack:
                spent[child], came_by[child] = cost, [item]
                # Among equal estimates the deepest goes first, so that a plateau is crossed and not flooded.
                heapq.heappush(queue, (int((cost + ahead[child]) / best.slack), left - 1, cost, child))
            elif item not in came_by[child]:
                came_by[child].append(item)

    def beginnings(node: int) -> Iterator[list[int]]:
        if node == everything:
            yield []
        for item in came_by.get(node, ()):
            yield from ([*earlier, item] for earlier in beginnings(node | 1 << item))

    if found := list(islice(beginnings(0), MAX_TIES + 1)):
        best.offer(np.array(found), np.full(len(found), spent[0]))
    if not queue or bound >= best.cost - best.slack:
        result = best.result(is_proven=True)
        return result._replace(are_all=result.are_all and not queue)
    return best.result(is_proven=False)._replace(bound=bound)


class _Best:
    """The cheapest centres so far. One more than ``MAX_TIES`` is held, to tell that there are more."""

    def __init__(self, totals: Totals, law: Law, start: Codes) -> None:
        self.orders, self.cost = start[np.newaxis], cost_of(totals, law, start)
        self.slack = TIE * float(law.weight[0])

    def offer(self, orders: Codes, costs: Floats) -> None:
        if costs.min(initial=np.inf) < self.cost - self.slack:
            self.orders, self.cost = self.orders[:0], float(costs.min())
        if len(self.orders) <= MAX_TIES and len(tied := orders[costs <= self.cost + self.slack][: MAX_TIES + 1]):
            self.orders = np.unique(np.vstack([self.orders, tied]), axis=0)[: MAX_TIES + 1]

    def result(self, *, is_proven: bool) -> Centres:
        are_all = is_proven and len(self.orders) <= MAX_TIES
        return Centres(self.orders[:MAX_TIES], self.cost, self.cost if is_proven else 0.0, is_proven, are_all)
