"""Insertions without a table of all pairs. Where few pairs met, a move costs only a thing's degree."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.compiling import compiled
from rankopt.solvers.ordering.sparse.problem import SparseProblem

#: The first heat and the last, in root mean square margins.
HOT, COLD = 0.4, 0.08
#: A descent makes at most so many sweeps, and the moves that cost nothing so many.
MOST_SWEEPS, SETTLING_SWEEPS = 30, 8
#: Along the order, a thing looks so many places each way. So many things move between two looks at the clock.
REACH, SLICE = 5_000, 2_000


class Moves:
    def __init__(self, problem: SparseProblem) -> None:
        both_ways = csr_array(problem.lead - problem.lead.T)
        self._problem = problem
        self._leads = both_ways.indptr.astype(np.int64), both_ways.indices.astype(np.int32), both_ways.data
        self._least_gain = max(problem.rounding, 1e-12 * np.abs(both_ways.data).max(initial=0))

    def among_neighbours(self, position: Codes, heat: float, seed: int) -> tuple[Codes, int]:
        """One sweep, for a problem without merits. Returns the new positions, and how many moves gained something."""
        key = position.astype(float)
        noise = heat * np.random.default_rng(seed).gumbel(size=2**16) if heat else np.zeros(2**16)
        gains = _sweep_by_keys(*self._leads, key, noise, self._least_gain, seed)
        return np.argsort(np.argsort(key, kind="stable")), gains

    def descended(self, position: Codes, budget: TimeBudget) -> Codes:
        for sweep in range(MOST_SWEEPS):
            if budget.spent:
                break
            position, gains = self.among_neighbours(position, 0.0, sweep)
            if not gains:
                break
        return position

    def annealed(self, position: Codes, share_over: Callable[[], float]) -> Codes:
        """Cool as the share of the run that is over rises to 1. The last twentieth is a descent."""
        typical, seed = np.sqrt(np.mean(self._leads[2] ** 2)), MOST_SWEEPS
        while (over := share_over()) < 1:
            heat = typical * HOT * (COLD / HOT) ** over if over < 0.95 else 0.0
            position, seed = self.among_neighbours(position, heat, seed)[0], seed + 1
        return position

    def toward(self, position: Codes, wanted: Codes) -> Codes:
        """Move things toward the wanted positions, past none that they have an arc with. So no cost changes."""
        for _ in range(SETTLING_SWEEPS):
            key = position.astype(float)
            _settle(*self._leads, key, wanted, self._problem.rounding)
            position = np.argsort(np.argsort(key, kind="stable"))
        return position

    def along_the_order(self, position: Codes, budget: TimeBudget) -> Codes:
        """Descend by trying every place within reach, which merits need, and which is quicker where most pairs met."""
        order, position = np.argsort(position), position.copy()
        for sweep in range(MOST_SWEEPS):
            progress.info("Improving the order: pass %d", sweep + 1)
            gains = 0
            for things in np.array_split(order.copy(), len(order) // SLICE + 1):
                if budget.spent:
                    return position
                gains += _insert(*self._leads, self._problem.merit, order, position, things, self._least_gain)
            if not gains:
                break
        return position


@compiled
def _sweep_by_keys(
    starts: Codes, other: Codes, lead: Floats, key: Floats, noise: Floats, least_gain: float, seed: int
) -> int:
    """The things stand in the order of their keys. Each takes a new key, in the best gap between its neighbours'."""
    np.random.seed(seed)
    keys, leads, gains = np.zeros(len(key) + 2), np.zeros(len(key) + 2), 0
    for thing in range(len(key)):
        degree = starts[thing + 1] - starts[thing]
        if not degree:
            continue
        for k in range(degree):
            keys[k + 1], leads[k + 1] = key[other[starts[thing] + k]], lead[starts[thing] + k]
        _sort_together(keys, leads, degree)
        keys[0], keys[degree + 1] = min(keys[1], 0.0) - 1, max(keys[degree], len(key)) + 1
        cost, now, least, best, best_cost, luck = 0.0, 0.0, np.inf, 0, 0.0, np.random.randint(len(noise))
        for gap in range(degree + 1):
            cost += leads[gap]  # to stand after a neighbour costs the lead over it
            now = cost if keys[gap] < key[thing] else now
            noisy = cost - noise[(luck + gap) & (len(noise) - 1)]
            if noisy < least and keys[gap] < keys[gap + 1]:
                least, best, best_cost = noisy, gap, cost
        is_gain = best_cost < now - least_gain
        if is_gain or noise[0]:
            key[thing] = keys[best] + (0.05 + 0.9 * np.random.random()) * (keys[best + 1] - keys[best])
            gains += is_gain
    return gains


@compiled
def _settle(starts: Codes, other: Codes, lead: Floats, key: Floats, wanted: Codes, rounding: float) -> None:
    for thing in range(len(key)):
        low, high = -1.0, float(len(key))
        for k in range(starts[thing], starts[thing + 1]):
            if abs(lead[k]) > rounding and key[other[k]] < key[thing]:
                low = max(low, key[other[k]])
            elif abs(lead[k]) > rounding:
                high = min(high, key[other[k]])
        if high - low > 1e-3:  # else the keys would soon be too near to tell apart
            room = min((high - low) / 4, 0.25)
            key[thing] = min(max(wanted[thing], low + room), high - room)


@compiled
def _sort_together(keys: Floats, values: Floats, count: int) -> None:
    """Shell's sort of entries 1 to ``count``. For the usual few it is an insertion sort, and allocates nothing."""
    stride = 1
    while 8 * stride < count:
        stride = 3 * stride + 1
    while stride:
        for k in range(1 + stride, count + 1):
            key, value, place = keys[k], values[k], k
            while place > stride and keys[place - stride] > key:
                keys[place], values[place] = keys[place - stride], values[place - stride]
                place -= stride
            keys[place], values[place] = key, value
        stride //= 3


@compiled
def _insert(
    starts: Codes, other: Codes, lead: Floats, merit: Floats, order: Codes, position: Codes, things: Codes, least: float
) -> int:
    """Move each of these things to its best place within reach, if that gains more than ``least``."""
    leads, gains = np.zeros(len(order)), 0
    for thing in things:
        here = best = position[thing]
        for k in range(starts[thing], starts[thing + 1]):
            leads[other[k]] = lead[k]
        most = least
        for way, end in ((-1, max(here - REACH, 0)), (1, min(here + REACH, len(order) - 1))):
            gain = 0.0
            for place in range(here + way, end + way, way):
                gain -= way * (merit[thing] - merit[order[place]] + leads[order[place]])
                if gain > most:
                    most, best = gain, place
        for k in range(starts[thing], starts[thing + 1]):
            leads[other[k]] = 0
        way = 1 if best > here else -1
        for place in range(here, best, way):
            order[place] = order[place + way]
            position[order[place]] = place
        order[best], position[thing] = thing, best
        gains += best != here
    return gains
