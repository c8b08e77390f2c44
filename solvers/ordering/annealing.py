"""Simulated annealing over insertions, compiled: it needs millions of small steps, which numpy cannot batch."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled

#: Steps between looks at the clock, counted in things passed: about a fifth of a second.
SLICE = 30_000_000


@compiled
def _reinsert(margin: Floats, order: Codes, picks: Codes, heats: Floats, luck: Floats, odds: Floats) -> None:
    """Take out the thing at each picked position, and draw its new one with odds exp(−cost / heat)."""
    last = len(order) - 1
    for step in range(len(picks)):
        thing, heat = order[picks[step]], heats[step]
        for place in range(picks[step], last):
            order[place] = order[place + 1]
        row, cost, least = margin[thing], 0.0, 0.0
        odds[0] = 0.0
        for place in range(last):
            cost += row[order[place]]
            odds[place + 1] = cost
            if cost < least:
                least = cost
        total, previous, chance = 0.0, np.inf, 0.0
        for place in range(last + 1):
            if odds[place] != previous:
                previous = odds[place]
                chance = np.exp((least - previous) / heat) if previous - least < 12 * heat else 0.0
            total += chance
            odds[place] = total
        place, drawn = last, luck[step] * total
        while place > 0 and odds[place - 1] > drawn:
            order[place] = order[place - 1]
            place -= 1
        order[place] = thing


def annealed(margin: Floats, order: Codes, heats: tuple[float, float], work: int, seed: int) -> Iterator[Codes]:
    """Cool from one heat to the other in about ``work`` things passed, yielding the order after each slice."""
    rng, size = np.random.default_rng(seed), len(order)
    order, margin = order.astype(np.int64), np.ascontiguousarray(margin)
    steps = min(work, SLICE) // size + 1
    marks = np.geomspace(*heats, max(work // SLICE, 1) + 1)
    for hot, cold in pairwise(marks):
        picks, cooling = rng.integers(size, size=steps), np.geomspace(hot, cold, steps)
        _reinsert(margin, order, picks, cooling, rng.random(steps), np.empty(size))
        yield order.copy()


def warm_up() -> None:
    """Compile, or load what was compiled before."""
    next(annealed(np.zeros((2, 2)), np.arange(2), (1.0, 1.0), work=1, seed=0))
