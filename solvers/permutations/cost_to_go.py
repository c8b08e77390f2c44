"""Admissible heuristics for A*: the least that a set of items can cost in the last places of the centre."""

from collections.abc import Callable

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.permutations.stage_laws import KendallLaw
from rankopt.solvers.permutations.stage_totals import ItemTotals

#: Up to this many items, the heuristic is a table over all subsets, and all but exact.
MAX_TABLED = 22


def heuristic(totals: ItemTotals, law: KendallLaw, budget: TimeBudget) -> Callable[[int, Codes], float]:
    """The bound, as a function of a set, given both as a bit mask and as its items."""
    if totals.n_items > MAX_TABLED:
        return lambda _, items: least_cost_of(totals, law, items)
    table = least_costs(totals, law, budget)
    return lambda node, _: float(table[node])


def least_costs(totals: ItemTotals, law: KendallLaw, budget: TimeBudget) -> Floats:
    """For every set, by dynamic programming from the smallest up. If the time runs out, the rest are left at 0."""
    size, half = totals.n_items, totals.n_items // 2
    sizes, table = _subset_sums(np.ones(size, dtype=np.float32)), np.zeros(2**size)
    losses = [(_subset_sums(row[:half]), _subset_sums(row[half:])) for row in totals.beaten]
    for left in range(2, size + 1):
        progress.info("Bounding the cost of every set of %d of the %d items", left, size)
        sets, stage = np.flatnonzero(sizes == left), slice(size - left, size - left + 1)
        least = np.full(len(sets), np.inf)
        for item, (low, high) in enumerate(losses):
            if budget.spent:
                return table
            rows = np.flatnonzero(sets & (1 << item))
            rest = sets[rows] ^ (1 << item)
            cost = law.floor(low[rest & (len(low) - 1)] + high[rest >> half], stage)
            least[rows] = np.minimum(least[rows], cost + table[rest])
        table[sets] = least
    return table


def least_cost_of(totals: ItemTotals, law: KendallLaw, items: Codes) -> float:
    """For one set, by an assignment.

    An item with k others below it has a total between the sums of its k least and its k greatest losses. The cost is
    concave, so it is least at one of the two. The cheapest assignment of items to places at those costs is the bound.
    """
    from scipy.optimize import linear_sum_assignment

    if len(items) < 2:
        return 0.0
    losses, stages = np.sort(totals.beaten[items][:, items], axis=1)[:, 1:], slice(totals.n_items - len(items), None)
    costs = np.zeros((len(items), len(items)))
    costs[:, :-1] = law.floor(losses.cumsum(axis=1)[:, ::-1], stages)
    if law.negative:
        costs[:, :-1] = np.minimum(costs[:, :-1], law.floor(losses[:, ::-1].cumsum(axis=1)[:, ::-1], stages))
    return float(costs[linear_sum_assignment(costs)].sum())


def _subset_sums(values: Floats) -> Floats:
    sums: Floats = np.zeros(1, dtype=values.dtype)
    for value in values:
        sums = np.concatenate([sums, sums + value])
    return sums
