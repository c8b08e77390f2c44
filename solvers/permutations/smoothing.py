"""A function on ``all_orders``, split into layers such that smoothing it by a kernel only weighs the layers anew."""

import math
from functools import cache

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.permutations.fourier import inverse_transform, partitions, transform
from rankopt.solvers.permutations.listing import all_orders, index_of


def kendall_shells(values: Floats, size: int) -> Floats:
    """At [d, order]: the sum of the values of the orders at Kendall distance d from it.

    Every permutation is made in just one way by moving each thing in turn some places forward, and its distance is
    the number of those steps. So n²/2 passes do the work of n! sums, and nothing is subtracted.
    """
    shells = values[np.newaxis]
    for last in range(size - 1):
        grown, moved = np.vstack([shells, np.zeros((last + 1, len(values)))]), shells
        for steps in range(1, last + 2):
            moved = moved.take(_swapped(size, last + 1 - steps), axis=1)
            grown[steps : steps + len(shells)] += moved
        shells = grown
    return shells


@cache
def shell_sizes(size: int) -> Floats:
    """How many orders lie at each Kendall distance from any one."""
    sizes: Floats = np.ones(1)
    for length in range(2, size + 1):
        sizes = np.convolve(sizes, np.ones(length))
    return sizes


@cache
def _swapped(size: int, place: int) -> Codes:
    """Each order's neighbour, by a swap of this place and the next."""
    places = np.arange(size)
    places[[place, place + 1]] = place + 1, place
    return index_of(all_orders(size)[:, places])


def decay_rates(size: int) -> Floats:
    """By partition: the eigenvalue of the transposition graph's Laplacian, divided by the number of transpositions."""
    contents = [
        sum(column - row for row, length in enumerate(each) for column in range(length)) for each in partitions(size)
    ]
    return np.asarray(1 - np.array(contents) / math.comb(size, 2))


def frequency_parts(values: Floats, size: int) -> Floats:
    """By partition: the part of the function at that frequency. The parts sum to the function."""
    found = transform(values)
    return np.array([inverse_transform({each: found[each]}, size) for each in partitions(size)])


def frequency_energies(values: Floats, size: int) -> Floats:
    """By partition: the sum of the squares of that part, by Plancherel's formula."""
    found = transform(values)
    return np.array([len(found[each]) * np.square(found[each]).sum() / len(values) for each in partitions(size)])
