"""Z(θ) = Σ exp(−θ d) over all permutations of n things, d being the distance from the identity; and sampling."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, softmax

from rankopt.arrays import Codes, Floats
from rankopt.solvers.permutations.decompositions import from_v, from_x


class Moments(NamedTuple):
    """log Z, and the mean and variance of d, which are its first two derivatives but for the sign."""

    log_z: float
    mean: float
    variance: float
    error: float = 0.0  #: the standard error of log Z, where it is estimated
    mean_error: float = 0.0


class PartitionFunction(ABC):
    """Z(θ) for one distance on so many things, with the moments and samples of the distribution that it normalises."""

    #: Whether the moments are exact, and the samples independent.
    is_exact = True

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def moments(self, theta: float) -> Moments:
        """For θ ≥ 0."""

    @abstractmethod
    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Codes:
        """Permutations, one a row."""


class Kendall(PartitionFunction):
    """The V_j are independent, each a geometric variable that is cut off at n − j."""

    def moments_by_size(self, theta: float) -> Floats:
        """Rows of log Z, mean and variance, for 0 to n things."""
        v, table = np.arange(self.size, dtype=float), np.zeros((3, self.size + 1))
        total, first, second = (np.exp(-theta * v) * v ** np.arange(3)[:, np.newaxis]).cumsum(axis=1)
        table[:, 1:] = np.log(total), first / total, second / total - (first / total) ** 2
        return table.cumsum(axis=1)

    def moments(self, theta: float) -> Moments:
        return Moments(*self.moments_by_size(theta)[:, -1].tolist())

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Codes:
        choices, chance = np.arange(self.size, 0, -1), rng.random((count, self.size))
        v = -np.log1p(chance * np.expm1(-theta * choices)) / theta if theta > 1e-100 else chance * choices
        return from_v(np.minimum(v.astype(np.int64), choices - 1))

    def kept_in_order(self, theta: float) -> Floats:
        """The chance that two things 0 to n − 1 places apart keep their order (Mallows 1957)."""
        gap = np.arange(1.0, self.size + 1)
        if theta * self.size < 1e-4:  # where the closed form would lose its digits
            return np.pad(0.5 + theta * (2 * gap[:-1] + 1) / 12, (1, 0))
        return np.pad(np.diff(gap / -np.expm1(-theta * gap)), (1, 0))


class Cayley(PartitionFunction):
    """The X_j are independent, with odds (n − j) exp(−θ) of being 1."""

    def moments(self, theta: float) -> Moments:
        chance = expit(log_odds := np.log(np.arange(1, self.size)) - theta)
        return Moments(
            float(np.logaddexp(0, log_odds).sum()), float(chance.sum()), float((chance * (1 - chance)).sum())
        )

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Codes:
        chance = np.append(expit(np.log(np.arange(self.size - 1, 0, -1)) - theta), 0)
        return from_x((rng.random((count, self.size)) < chance).astype(np.int64), rng)


class Counted(PartitionFunction):
    """The permutations fall into classes, whose sizes and distances are known."""

    @property
    @abstractmethod
    def classes(self) -> tuple[Floats, Floats]:
        """Each class's distance, and the log of its size."""

    @abstractmethod
    def members(self, which: Codes, rng: np.random.Generator) -> Codes:
        """One member of each of these classes, drawn evenly."""

    def moments(self, theta: float) -> Moments:
        distance, log_count = self.classes
        log_z = float(np.logaddexp.reduce(weight := log_count - theta * distance))
        chance = np.exp(weight - log_z)
        mean = float((chance * distance).sum())
        return Moments(log_z, mean, float((chance * (distance - mean) ** 2).sum()))

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Codes:
        distance, log_count = self.classes
        return self.members(rng.choice(len(distance), count, p=softmax(log_count - theta * distance)), rng)


class Hamming(Counted):
    """Choose the d things that move, and then a derangement of them."""

    @cached_property
    def classes(self) -> tuple[Floats, Floats]:
        moved = np.arange(self.size + 1.0)
        deranged_share = np.cumsum((-1) ** moved * np.exp(-gammaln(moved + 1)))
        with np.errstate(divide="ignore"):  # one thing cannot move alone
            return moved, math.lgamma(self.size + 1) - gammaln(self.size - moved + 1) + np.log(deranged_share)

    def members(self, which: Codes, rng: np.random.Generator) -> Codes:
        place = np.arange(self.size)
        stays, shuffled, left = (
            place >= which[:, np.newaxis],
            np.empty((len(which), self.size), int),
            np.arange(len(which)),
        )
        while len(left):  # a third or more of all shuffles are derangements
            shuffled[left] = np.argsort(np.where(stays[left], place + 1, rng.random((len(left), self.size))), axis=1)
            left = left[((shuffled[left] == place) & ~stays[left]).any(axis=1)]
        names = rng.permuted(np.broadcast_to(place, shuffled.shape), axis=1)
        np.put_along_axis(shuffled, names, np.take_along_axis(names, shuffled, axis=1), axis=1)
        return shuffled


class Footrule(PartitionFunction):
    """Bring in thing t and place t together. If k things, and so k places, still wait after it, the step adds 2k to d.

    k rises in one way, stays in 2k + 1 ways, and falls in k² ways. So a sum over the paths of k is exact at any size.
    """

    def moments(self, theta: float) -> Moments:
        waiting, ways = np.arange(self.size // 2 + 1), self._ways(theta)
        log_z, mean, square = np.where(waiting == 0, 0.0, -1e300), np.zeros(len(waiting)), np.zeros(len(waiting))
        for _ in range(self.size):
            terms, ahead = ways + _neighbours(log_z, -1e300), 2 * (waiting + np.array([[-1], [0], [1]]))
            log_z = np.logaddexp.reduce(terms)
            share, later = np.exp(terms - log_z) * (log_z > -1e299), _neighbours(mean, 0)
            square = (share * (_neighbours(square, 0) + 2 * ahead * later + ahead**2)).sum(axis=0)
            mean = (share * (later + ahead)).sum(axis=0)
        return Moments(float(log_z[0]), float(mean[0]), float(square[0] - mean[0] ** 2))

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Codes:
        ways, row = self._ways(theta), np.arange(count)
        remaining: list[Floats] = [np.where(np.arange(ways.shape[1]) == 0, 0.0, -1e300)]  # to end in so many steps
        for _ in range(self.size - 1):
            remaining.append(np.logaddexp.reduce(ways + _neighbours(remaining[-1], -1e300)))
        image, waiting = np.empty((count, self.size), dtype=int), np.zeros(count, dtype=int)
        things, places = np.zeros((2, count, self.size // 2 + 2), dtype=int)

        def taken(pool: Codes, rows: Codes, index: Codes, last: Codes) -> Codes:
            found = pool[rows, index]
            pool[rows, index] = pool[rows, last]
            return np.asarray(found)

        for t in range(self.size):
            chance = np.cumsum(softmax(ways + _neighbours(remaining[self.size - 1 - t], -1e300), axis=0), axis=0)
            change = (rng.random(count) > chance[:2, waiting]).sum(axis=0) - 1
            things[row, waiting] = places[row, waiting] = t
            # Where k stays, thing t takes any waiting place, its own among them; or an earlier thing takes place t.
            rows, k = row[change == 0], waiting[change == 0]
            way = rng.integers(2 * k + 1)
            thing, place = np.where(way <= k, k, way - k - 1), np.minimum(way, k)
            image[rows, taken(things, rows, thing, k)] = taken(places, rows, place, k)
            rows, k = row[change < 0], waiting[change < 0]
            image[rows, t] = taken(places, rows, rng.integers(k), k - 1)
            image[rows, taken(things, rows, rng.integers(k), k - 1)] = t
            waiting += change
        return image

    def _ways(self, theta: float) -> Floats:
        """The log-weights of a fall, a stay and a rise from each k."""
        k = np.arange(self.size // 2 + 1.0)
        return np.asarray(
            np.log([np.maximum(k, 1) ** 2, 2 * k + 1, k**0]) - 2 * theta * (k + np.array([[-1], [0], [1]]))
        )


class Spearman(Counted):
    """For a few things: count each subset's ways to fill the first places with each sum of squared shifts."""

    def __init__(self, size: int, power: float) -> None:
        super().__init__(size)
        self.power = power

    @cached_property
    def classes(self) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore"):
            return np.arange(self._ways.shape[1]) ** float(self.power), np.log(self._ways[-1])

    def members(self, which: Codes, rng: np.random.Generator) -> Codes:
        image, thing = np.empty((len(which), self.size), dtype=int), np.arange(self.size)
        subset, left, row = np.full((len(which), 1), len(self._ways) - 1), which[:, np.newaxis], np.arange(len(which))
        for place in range(self.size - 1, -1, -1):
            before, rest = subset ^ (1 << thing), left - (thing - place) ** 2
            ways = np.cumsum(self._ways[before, np.maximum(rest, 0)] * ((before < subset) & (rest >= 0)), axis=1)
            chosen = (rng.random((len(which), 1)) * ways[:, -1:] >= ways).sum(axis=1)
            image[row, chosen], subset, left = place, before[row, chosen, np.newaxis], rest[row, chosen, np.newaxis]
        return image

    @cached_property
    def _ways(self) -> Floats:
        subsets, width = np.arange(1 << self.size), (self.size**3 - self.size) // 3 + 1
        ways = np.zeros((len(subsets), width))
        ways[0, 0] = 1
        for place in range(self.size):
            layer = subsets[np.bitwise_count(subsets) == place]
            for thing in range(self.size):
                before, cost = layer[layer >> thing & 1 == 0], (thing - place) ** 2
                ways[before | 1 << thing, cost:] += ways[before, : width - cost]
        return ways


class Ulam(Counted):
    """By Robinson and Schensted, f² permutations have the shape λ, which has f tableaux, and for them d = n − λ₁."""

    @cached_property
    def classes(self) -> tuple[Floats, Floats]:
        rows = self._shapes + np.arange(self.size)[::-1]
        log_of = np.log(np.maximum(np.arange(2 * self.size + 1), 1))
        gaps = sum(log_of[rows[:, [k]] - rows[:, k + 1 :]].sum(axis=1) for k in range(self.size))
        log_tableaux = math.lgamma(self.size + 1) + gaps - gammaln(rows + 1).sum(axis=1)
        return 1.0 * self.size - self._shapes[:, 0], 2 * log_tableaux

    def members(self, which: Codes, rng: np.random.Generator) -> Codes:
        from rankopt.solvers.permutations.chains import of_shapes

        return of_shapes(self._shapes[which], rng)

    @cached_property
    def _shapes(self) -> Codes:
        shapes, left, last = np.zeros((1, 0), dtype=np.int64), np.array([self.size]), np.array([self.size])
        for _ in range(self.size):
            choices = np.maximum(np.minimum(left, last), 1)
            parent = np.repeat(np.arange(len(shapes)), choices)
            last = np.minimum(np.arange(len(parent)) - (np.cumsum(choices) - choices)[parent] + 1, left[parent])
            shapes, left = np.column_stack([shapes[parent], last]), left[parent] - last
        return shapes


def _neighbours(values: Floats, beyond: float) -> Floats:
    """At k − 1, k and k + 1."""
    padded = np.concatenate([[beyond], values, [beyond]])
    return np.array([padded[:-2], values, padded[2:]])
