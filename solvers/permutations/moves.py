"""The steps of local searches and Markov chains on orders, and a search by those steps."""

import math
from collections.abc import Callable

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget


def insertions(size: int, source: Codes | int, target: Codes) -> Codes:
    """A row for each target: where each place's item comes from when the one at ``source`` moves there."""
    place, source, target = np.arange(size), np.reshape(source, (-1, 1)), target[:, np.newaxis]
    among_others = place - (place > target)
    return np.where(place == target, source, among_others + (among_others >= source))


def swaps(size: int, source: int, target: Codes) -> Codes:
    """A row for each target: where each place's item comes from when those at ``source`` and there change places."""
    place, target = np.arange(size), target[:, np.newaxis]
    return np.where(place == target, source, np.where(place == source, target, place))


def local_search(
    order: Codes, objective: Callable[[Codes], Floats], budget: TimeBudget, *, reach: int, most_cells: float = math.inf
) -> Codes:
    """Move one item at a time to its best place, until a whole round gains nothing.

    Args:
        order: Where to start.
        objective: Of each row of a table of orders. Higher is better.
        budget: Only its time counts.
        reach: An item moves at most this many places at once.
        most_cells: The search also ends after it has tried orders with this many cells in all.
    """
    size, place, unmoved, cells = len(order), 0, 0, 0
    while unmoved < size and cells < most_cells and budget.seconds_left:
        progress.info("Searching for the most likely order: place %d of %d", place + 1, size)
        first = max(place - reach, 0)
        moved = order[insertions(size, place, np.arange(first, min(place + reach + 1, size)))]
        value = objective(moved)
        gains = value.max() > value[place - first] + 1e-10
        order, unmoved = (moved[value.argmax()], 0) if gains else (order, unmoved + 1)
        place, cells = (place + 1) % size, cells + moved.size
    return order
