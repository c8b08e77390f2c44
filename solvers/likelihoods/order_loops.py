"""Compiled passes of the trapezoid rule over the steps of :mod:`rankopt.solvers.likelihoods.order_integral`.

Tables have a row for each item and a column for each point of the grid. A ballot lists rows, worst first.
"""

from functools import partial

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled

_compiled = partial(compiled, regroups_sums=True)
#: Smaller numbers count as 0, since processors are very slow near the end of the range.
_TINY = 1e-280


@_compiled
def _integrate(values: Floats) -> None:
    """In place, from the first point to each."""
    total = 0.0
    for j in range(len(values)):
        here = values[j] if abs(values[j]) > _TINY else 0.0
        values[j] = total + here / 2
        total += here


@_compiled
def _forward(below: Floats, item: Codes, n_last: int, steps: Codes, mass: Floats, cdf: Floats) -> float:
    """Fill ``below[state]``: the chance that the state's items keep the ballot's order and lie below each point."""
    size = below.shape[1]
    below.fill(0.0)
    below[0].fill(1.0)
    for slot in range(n_last):
        for j in range(size):
            below[0, j] *= cdf[item[slot], j]
    for k in range(len(steps)):
        source, target, own = below[steps[k, 0]], below[steps[k, 1]], mass[item[steps[k, 2]]]
        for j in range(size):
            target[j] += own[j] * source[j]
        if k + 1 == len(steps) or steps[k + 1, 1] != steps[k, 1]:
            _integrate(target)
    return float(below[-1, -1])


@_compiled
def chances(ballots: Codes, n_last: int, steps: Codes, mass: Floats, cdf: Floats) -> Floats:
    """Each ballot's chance."""
    found, below = np.empty(len(ballots)), np.empty((steps[-1, 1] + 1, mass.shape[1]))
    for row in range(len(ballots)):
        found[row] = _forward(below, ballots[row], n_last, steps, mass, cdf)
    return found


@_compiled
def _backward(above: Floats, item: Codes, steps: Codes, mass: Floats) -> None:
    """Fill ``above[state]``: the chance that the other items keep the order above each point; at 0, its fall."""
    above.fill(0.0)
    above[-1].fill(1.0)
    for k in range(len(steps) - 1, -1, -1):
        source, target, own = above[steps[k, 0]], above[steps[k, 1]], mass[item[steps[k, 2]]]
        if k + 1 < len(steps) and steps[k + 1, 1] != steps[k, 1]:
            total = 0.0
            for j in range(len(target) - 1, -1, -1):
                here = target[j] if target[j] > _TINY else 0.0
                target[j] = total + here / 2
                total += here
        for j in range(len(target)):
            source[j] += own[j] * target[j]


@_compiled
def _summed(a: Floats, b: Floats, c: Floats, d: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j] * c[j] * d[j]
    return total


@_compiled
def _carried(source: Floats, target: Floats, mass: Floats, noise: Floats, above: Floats) -> float:
    """Take one step, and give the derivative in that step's mean."""
    for j in range(len(source)):
        target[j] += source[j] * mass[j]
    return float(_summed(source, mass, noise, above))


@_compiled
def derivatives(
    ballots: Codes, n_last: int, steps: Codes, mass: Floats, cdf: Floats, noise: Floats, drop: Floats, out: Floats
) -> None:
    """For Gaussian noise, add to ``out[ballot]`` the chance, its derivatives in the means, and its second derivatives.

    They are columns (0, 0), (0, 1:) and (1:, 1:), of which the last is filled in so that adding its transpose
    completes it, and only if ``out`` has room. ``noise`` and ``drop`` are the derivatives of log mass and log cdf.
    """
    size, n_states = mass.shape[1], steps[-1, 1] + 1
    below, above, moved = np.empty((n_states, size)), np.empty((n_states, size)), np.empty((n_states, size))
    for row in range(len(ballots)):
        item, found = ballots[row], out[row]
        found[0, 0] = _forward(below, item, n_last, steps, mass, cdf)
        _backward(above, item, steps, mass)
        for k in range(len(steps)):
            source, target, slot = steps[k, 0], steps[k, 1], steps[k, 2]
            first, second, own = 0.0, 0.0, item[slot]
            for j in range(size):
                share = below[source, j] * mass[own, j] * above[target, j]
                first += share * noise[own, j]
                second += share * (noise[own, j] ** 2 - 1)
            found[0, 1 + slot] += first
            if len(found) > 1:
                found[1 + slot, 1 + slot] += second / 2
        for slot in range(n_last):
            for other in range(slot + 1 if len(found) > 1 else 0, -1, -1):
                if other == 0:
                    for j in range(size):
                        found[0, 1 + slot] += below[0, j] * above[0, j] * drop[item[slot], j]
                    continue
                factor = noise[item[slot]] if other - 1 == slot else drop[item[other - 1]]
                total = _summed(below[0], above[0], drop[item[slot]], factor)
                found[1 + slot, other] += total / 2 if other - 1 == slot else total
        for slot in range(len(found) - 1):  # carry the derivative in one mean forward, past every later item
            begin = 0
            while slot >= n_last and steps[begin, 2] != slot:
                begin += 1
            reached = steps[begin, 1] if slot >= n_last else 0
            moved[reached:].fill(0.0)
            if slot < n_last:
                for j in range(size):
                    moved[0, j] = below[0, j] * drop[item[slot], j]
            for k in range(begin, len(steps)):
                source, target, later = steps[k, 0], steps[k, 1], steps[k, 2]
                own, total = item[later], 0.0
                if later == slot:
                    for j in range(size):
                        moved[target, j] += below[source, j] * mass[own, j] * noise[own, j]
                elif source >= reached:
                    total = _carried(moved[source], moved[target], mass[own], noise[own], above[target])
                    found[1 + slot, 1 + later] += total
                if k + 1 < len(steps) and steps[k + 1, 1] != target:
                    _integrate(moved[target])
