"""The steps of the memetic search, compiled.

A population is an array of orders, one to a row, with an array of their costs. The first half of the rows are the
parents, and the second half is room for their children.
"""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled
from rankopt.solvers.ordering.sweeps import Whole, anneal, gumbel_noise


@compiled
def cool(blocks: Whole, order: Whole, heats: Floats, descends: bool, seed: int) -> int:
    """A stretch of annealing. If it ``descends`` afterwards, the result is the order's cost."""
    np.random.seed(seed)
    return anneal(blocks, order, heats, gumbel_noise(len(order)), descends)[0]


@compiled
def breed(blocks: Whole, orders: Whole, costs: Codes, heats: Floats, apart: float, sweeps: int, seed: int) -> int:
    """Generations, until so many sweeps are made; returns how many were. The best order ends in the first row."""
    np.random.seed(seed)
    parents, made = len(orders) // 2, 0
    while made < sweeps:
        gumbel = gumbel_noise(orders.shape[1])
        for child in range(parents, len(orders)):
            _cross(orders[_tournament(costs)], orders[_tournament(costs)], orders[child])
            costs[child], more = anneal(blocks, orders[child], heats, gumbel, True)
            made += more
        _survive(orders, costs, apart)
    return made


@compiled
def _tournament(costs: Codes) -> int:
    """The better of two random parents."""
    one, other = np.random.randint(len(costs) // 2), np.random.randint(len(costs) // 2)
    return one if costs[one] <= costs[other] else other


@compiled
def _cross(one: Whole, other: Whole, child: Whole) -> None:
    """Order-based crossover: as the one parent, but with a random half of the things in the other's order."""
    is_taken, source = np.empty(len(one), dtype=np.bool_), 0
    for thing in range(len(one)):
        is_taken[thing] = np.random.random() < 0.5
    for place in range(len(one)):
        child[place] = one[place]
        if is_taken[one[place]]:
            while not is_taken[other[source]]:
                source += 1
            child[place] = other[source]
            source += 1


@compiled
def _survive(orders: Whole, costs: Codes, apart: float) -> None:
    """The next parents: each time the best order that is so far ``apart`` from those chosen, else the farthest."""
    (count, size), old_costs = orders.shape, costs.copy()
    positions, nearest = np.empty_like(orders), np.full(count, np.inf)
    for row in range(count):
        for place in range(size):
            positions[row, orders[row, place]] = place
    for parent in range(count // 2):
        chosen = int(np.argmax(nearest))
        for row in range(count):
            if nearest[row] > apart and old_costs[row] < old_costs[chosen]:
                chosen = row
        nearest[chosen], costs[parent] = -1, old_costs[chosen]
        for thing in range(size):
            orders[parent, positions[chosen, thing]] = thing
        for row in range(count):
            if nearest[row] > 0:
                nearest[row] = min(nearest[row], _footrule(positions[row], positions[chosen]))


@compiled
def _footrule(one: Whole, other: Whole) -> int:
    distance = 0
    for thing in range(len(one)):
        distance += abs(one[thing] - other[thing])
    return distance
