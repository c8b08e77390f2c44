"""Expectation propagation for games between sides whose performances are Gaussian.

The functions are plain Python, which serves a few games at once; :func:`compiled_play` compiles them for many.
A message is a precision, and that precision times its mean, which is measured from the side's prior mean.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, Mask

TOLERANCE = 1e-10
MAX_SWEEPS = 500
#: From this many deviations on, differences of the normal integral lose digits, and a continued fraction is quick.
_FAR = 5.0
_LOG_ROOT_TAU = math.log(math.tau) / 2
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Schedule(NamedTuple):
    """Game g has the sides ``games[g]:games[g + 1]``, best first. Side k is ``player[sides[k]:sides[k + 1]]``."""

    games: Codes
    sides: Codes
    player: Codes
    rival: Codes  #: per side but a game's first: the place in the game of the side that it lost to or drew with
    drew: Mask  #: per side


def _tail(low: float) -> tuple[float, float]:
    """The mean and the mean square of z − low, given z > low, by Laplace's continued fraction."""
    rest = 0.0
    for depth in range(40, 1, -1):
        rest = depth / (low + rest)
    return 1 / (low + rest), rest / (low + rest)


def truncated(low: float, width: float) -> tuple[float, float, float]:
    """The log-probability, mean and variance of a standard normal z within ``low`` and ``low + width``."""
    sign = 1.0
    if low + width / 2 < 0:
        sign, low = -1.0, -low - width
    high, is_open = low + width, math.isinf(width)
    if not is_open and width * max(high, 1.0) < 1:  # the density is nearly flat, and differences would cancel
        middle, mass, first, second = low + width / 2, 0.0, 0.0, 0.0
        for k in range(len(_NODES)):
            step = _NODES[k] * width / 2
            share = _WEIGHTS[k] * math.exp(-step * (middle + step / 2))
            mass, first, second = mass + share, first + share * step, second + share * step * step
        log_chance = math.log(mass * width / 2) - middle * middle / 2 - _LOG_ROOT_TAU
        return log_chance, sign * (middle + first / mass), second / mass - (first / mass) ** 2
    if low > _FAR:
        first, second = _tail(low)
        log_chance = -low * low / 2 - _LOG_ROOT_TAU - math.log(low + first)
        if not is_open:
            beyond, square = _tail(high)
            share = math.exp(-width * (low + high) / 2) * (low + first) / (high + beyond)
            first = (first - share * (width + beyond)) / (1 - share)
            second = (second - share * (square + width * (2 * beyond + width))) / (1 - share)
            log_chance += math.log1p(-share)
        return log_chance, sign * (low + first), second - first * first
    mass = math.erfc(low / math.sqrt(2)) / 2
    first = math.exp(-low * low / 2 - _LOG_ROOT_TAU)
    second = low * first
    if not is_open:
        density = math.exp(-high * high / 2 - _LOG_ROOT_TAU)
        mass, first, second = mass - math.erfc(high / math.sqrt(2)) / 2, first - density, second - high * density
    return math.log(mass), sign * first / mass, 1 + second / mass - (first / mass) ** 2


def _log_overlap(variance: float, precision: float, precision_mean: float) -> float:
    """The log of the integral of a side's prior times a message."""
    return (
        precision_mean * precision_mean * variance / (1 + variance * precision) - math.log1p(variance * precision)
    ) / 2


def _propagate(n_sides: int, rival: Codes, drew: Mask, margin: float, work: Floats) -> float:
    """Pass messages until they settle. Gives the log-probability of the result, or NaN if they do not.

    The rows of ``work`` hold, by side: its prior mean and variance, and its size; the product of the messages to it;
    the message of its result to it, and that to its rival; and the result's term of the log-probability.
    """
    for sweep in range(MAX_SWEEPS):
        change = 0.0
        for turn in range(1, n_sides):
            k = n_sides - turn if sweep % 2 else turn
            j = rival[k]
            precision_j, precision_mean_j = work[3, j] - work[7, k], work[4, j] - work[8, k]
            precision_k, precision_mean_k = work[3, k] - work[5, k], work[4, k] - work[6, k]
            variance_j, variance_k = 1 / (1 / work[1, j] + precision_j), 1 / (1 / work[1, k] + precision_k)
            shift_j, shift_k = precision_mean_j * variance_j, precision_mean_k * variance_k
            lead, spread = work[0, j] - work[0, k] + shift_j - shift_k, math.sqrt(variance_j + variance_k)
            edge = margin * math.sqrt(work[2, j] + work[2, k])
            if drew[k]:
                log_chance, mean, left = truncated((-edge - lead) / spread, 2 * edge / spread)
            else:
                log_chance, mean, left = truncated((edge - lead) / spread, math.inf)
            scale_j, scale_k = variance_k + left * variance_j, variance_j + left * variance_k
            to_j, to_k = ((1 - left) * shift_j + mean * spread) / scale_j, (1 - left) / scale_k
            precision_mean = ((1 - left) * shift_k - mean * spread) / scale_k
            moved = (abs(to_j - work[8, k]) + abs(precision_mean - work[6, k])) / (
                1 / spread + abs(to_j) + abs(precision_mean)
            )
            change = max(change, moved, abs(to_k - work[5, k]) * variance_k / (1 + to_k * variance_k))
            work[5, k], work[6, k], work[7, k], work[8, k] = to_k, precision_mean, (1 - left) / scale_j, to_j
            work[3, j], work[4, j] = precision_j + work[7, k], precision_mean_j + to_j
            work[3, k], work[4, k], work[9, k] = precision_k + to_k, precision_mean_k + precision_mean, log_chance
        if n_sides == 2:
            return float(work[9, 1])
        if sweep and change < TOLERANCE:
            total = 0.0
            for k in range(1, n_sides):
                j = rival[k]
                total += work[9, k] + _log_overlap(work[1, k], work[3, k] - work[5, k], work[4, k] - work[6, k])
                total += _log_overlap(work[1, j], work[3, j] - work[7, k], work[4, j] - work[8, k])
                total -= _log_overlap(work[1, j], work[3, j], work[4, j])
            return total + _log_overlap(work[1, 0], work[3, 0], work[4, 0])
    return math.nan


def play(
    schedule: Schedule, turns: Codes, mean: Floats, variance: Floats, noise: float, drift: float, margin: float
) -> float:
    """Update ``mean`` and ``variance`` by the games ``turns``. Sums each one's log-probability before it was seen.

    Two sides of n players in all draw when their performances lie within ``margin`` √n. The sum is NaN if the messages
    of some game did not settle.
    """
    games, sides, player, rival, drew = schedule
    total, work = 0.0, np.zeros((10, 2))
    for game in turns:
        first, last = games[game], games[game + 1]
        if last - first > work.shape[1]:
            work = np.zeros((10, last - first))
        for k in range(last - first):
            for row in range(10):
                work[row, k] = 0.0
            for seat in range(sides[first + k], sides[first + k + 1]):
                variance[player[seat]] += drift * drift
                work[0, k] += mean[player[seat]]
                work[1, k] += variance[player[seat]] + noise * noise
                work[2, k] += 1
        total += _propagate(last - first, rival[first:last], drew[first:last], margin, work)
        for k in range(last - first):
            shrink = 1 + work[1, k] * work[3, k]
            for seat in range(sides[first + k], sides[first + k + 1]):
                own = variance[player[seat]]
                mean[player[seat]] += own * work[4, k] / shrink
                variance[player[seat]] = own * (1 + (work[1, k] - own) * work[3, k]) / shrink
    return total


@cache
def compiled_play() -> Callable[[Schedule, Codes, Floats, Floats, float, float, float], float]:
    """:func:`play`, compiled."""
    import numba.extending

    from rankopt.solvers.compiling import compiled

    for called in (_tail, truncated, _log_overlap, _propagate):
        numba.extending.register_jitable(called)
    return compiled(play)
