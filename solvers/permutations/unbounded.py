"""Mallows permutations without end, by their skips: stage j passes over s_j of the items left, and takes the next."""

import math

import numpy as np

from rankopt.arrays import Codes, Floats


def draw_skips(theta: Floats, size: int, rng: np.random.Generator) -> Codes:
    """A column for each θ, with P(s) = (1 − e^−θ) e^−θs."""
    return (rng.standard_exponential((size, len(theta))) / theta).astype(np.int64)


def places_from(skips: Codes) -> Codes:
    """Where in the centre, from 0, the item of each stage stands."""
    places = skips.T.copy()
    for stage in range(len(places) - 2, -1, -1):
        places[stage + 1 :] += places[stage + 1 :] >= places[stage]
    return places.T


def skips_from(places: Codes) -> Codes:
    """The inverse of :func:`places_from`."""
    skips = places.astype(np.int64)
    for stage in range(places.shape[1] - 1):
        skips[:, stage + 1 :] -= places[:, stage + 1 :] > places[:, stage, np.newaxis]
    return skips


def log_stop(theta: Floats) -> Floats:
    """log(1 − e^−θ)."""
    return np.asarray(np.log(-np.expm1(-theta)))


def two_sided_window(theta: float, length: int, size: int, rng: np.random.Generator) -> Codes:
    """σ(0), …, σ(length − 1) of a Mallows permutation of all the integers, in each row.

    The values at the positions from 0 on are k − λ_k, for k = 0, 1, … and a partition λ. The inversions across the cut
    number |λ|, so λ has the weight e^−θ|λ|, and given λ those values come in a one-sided Mallows order.
    """
    k = places_from(draw_skips(np.full(length, theta), size, rng))
    parts = _partitions(theta, size, rng)
    return k - np.take_along_axis(parts, np.minimum(k, parts.shape[1] - 1), axis=1)


def _partitions(theta: float, size: int, rng: np.random.Generator) -> Codes:
    """Rows of parts that fall to 0. With q = e^−θ, the j-th drop is geometric with ratio q^j, for j = 1, 2, …

    The first drops are drawn one by one. Each later one is a Poisson number, of mean −log(1 − q^j), of logarithmic
    jumps. Those means have a finite sum, so all the jumps are drawn by thinning, and nothing is cut off.
    """
    first = math.ceil(1 / theta)
    ratio = math.exp(-theta * (first + 1))
    row = np.repeat(np.arange(size), rng.poisson(ratio / (1 - ratio) / -math.expm1(-theta), size))
    j = first + 1 + draw_skips(np.array([theta]), len(row), rng)[:, 0]
    power = np.exp(-theta * j)
    is_kept = rng.random(len(row)) * power / (1 - ratio) < -np.log1p(-power)
    drops = np.zeros((size, j.max(initial=first) + 1), dtype=np.int64)
    drops[:, :first] = draw_skips(theta * np.arange(1.0, first + 1), size, rng)
    np.add.at(drops, (row[is_kept], j[is_kept] - 1), rng.logseries(power[is_kept]))
    return np.cumsum(drops[:, ::-1], axis=1)[:, ::-1]
