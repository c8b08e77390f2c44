"""The chance that independent values of unit variance fall in a given order, by a recursion in one dimension.

G_k(x) = ∫ f_k G_{k−1} up to x is the chance that the k lowest items keep their order and lie below x. The lowest tier
starts it as a product of distribution functions. A tie higher up has one G for each subset of its items.

The trapezoid rule only adds positive terms, so even a tiny chance keeps its digits. Its error is a series in the square
of the spacing, which Richardson's extrapolation over several grids removes, and measures.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from rankopt.arrays import Codes, Floats
from rankopt.solvers.deadline import keep_time, working
from rankopt.threads import slices

GUMBEL_SCALE = math.sqrt(6) / math.pi
#: The largest tie, other than the last, whose orders are added exactly.
MOST_TIED = 6
#: Longer lists are integrated in logarithms from the start, and have no derivatives.
MOST_PLAIN = 300
GRIDS, HESSIAN_GRIDS = 6, 3
#: What leaving out the coarsest grid may change in a log-probability. The error is some hundred times less.
TOLERANCE = 1e-9
_MOST_CELLS = 2_000_000
_MOST_HALVINGS = 8
_WORK_AT_ONCE = 30_000_000


class Noise(NamedTuple):
    """A distribution of mean 0 and variance 1, with no mass to speak of outside ``reach``."""

    log_density: Callable[[Floats], Floats]
    log_cdf: Callable[[Floats], Floats]
    reach: tuple[int, int]


def _gumbel_log_cdf(x: Floats) -> Floats:
    return np.asarray(-np.exp(-x / GUMBEL_SCALE - np.euler_gamma))


GAUSSIAN = Noise(lambda x: -(x**2 + math.log(2 * math.pi)) / 2, log_ndtr, (-8, 8))
GUMBEL = Noise(
    lambda x: _gumbel_log_cdf(x) - x / GUMBEL_SCALE - np.euler_gamma - math.log(GUMBEL_SCALE), _gumbel_log_cdf, (-4, 27)
)


class Shape(NamedTuple):
    """The sizes of a ballot's tiers, worst first. There are two or more."""

    sizes: tuple[int, ...]

    @property
    def is_exact(self) -> bool:
        return max(self.sizes[1:]) <= MOST_TIED

    @property
    def steps(self) -> Codes:
        """Rows (state, next state, place of the item that is added), in the order of the next state."""
        return _steps(self.sizes)

    @property
    def spacing(self) -> float:
        """Of the coarsest grid. Neighbours in a long list lie close together."""
        return min(0.4, 1.6 / (sum(self.sizes[1:]) + math.log(self.sizes[0])))

    @property
    def log_boost(self) -> float:
        """A factor for each step that brings the chance to 1 when the means are equal, against underflow."""
        orders = math.lgamma(sum(self.sizes) + 1) - sum(math.lgamma(size + 1) for size in self.sizes)
        return orders / sum(self.sizes[1:])

    @property
    def work(self) -> float:
        """About how many operations one ballot's second derivatives take."""
        n_steps = sum(size * 2 ** (size - 1) for size in self.sizes[1:])
        return ((n_steps + self.sizes[0]) * (sum(self.sizes) + 16)) * 100 / self.spacing


class Derivatives(NamedTuple):
    """By ballot: the log-probability, and its gradient and Hessian in the means of the ballot's items."""

    value: Floats
    gradient: Floats
    hessian: Floats


def log_chances(
    mean: Floats, ballots: Codes, shape: Shape, noise: Noise, *, rough: bool = False
) -> tuple[Floats, Floats]:
    """Each ballot's log-probability, and its error where that passes the tolerance. Ballots list items worst first."""
    from rankopt.solvers.likelihoods.order_loops import chances

    n_last, n_steps = shape.sizes[0], sum(shape.sizes[1:])

    def on_grid(rows: Codes, own: Floats, grid: Floats, _: int) -> Floats:
        value = np.full(len(rows), np.nan)
        if n_steps <= MOST_PLAIN:
            mass, cdf = _tables(grid - own[:, np.newaxis], shape, noise)
            for part in _parts(len(rows), (len(shape.steps) + n_last) * len(grid)):
                value[part] = _unboosted(chances(rows[part], n_last, shape.steps, mass, cdf), shape)
        for row in np.flatnonzero(np.isnan(value)):
            keep_time("integrating")
            value[row] = _in_logs(own[rows[row]], grid, shape, noise)
        return value[:, np.newaxis]

    found, error = _extrapolated(mean, ballots, shape, noise, on_grid, 1, *((3, 1e-2) if rough else (GRIDS, TOLERANCE)))
    return np.minimum(found[:, 0], 0), np.where(error > TOLERANCE, error, 0.0)


def gaussian_derivatives(mean: Floats, ballots: Codes, shape: Shape) -> Derivatives:
    """By a forward and a backward pass. The value is NaN for a ballot that is too unlikely to be held outside logs."""
    from rankopt.solvers.likelihoods.order_loops import derivatives

    length = ballots.shape[1]

    def on_grid(rows: Codes, own: Floats, grid: Floats, level: int) -> Floats:
        noise = grid - own[:, np.newaxis]
        drop = -np.exp(GAUSSIAN.log_density(noise) - log_ndtr(noise))
        raw = np.zeros((len(rows), 1 + length * (level < HESSIAN_GRIDS), 1 + length))
        tables = _tables(noise, shape, GAUSSIAN)
        for part in _parts(len(rows), len(shape.steps) * length * len(grid)):
            derivatives(rows[part], shape.sizes[0], shape.steps, *tables, noise, drop, raw[part])
        value = _unboosted(raw[:, 0, 0], shape)
        raw /= np.where(np.isnan(value), np.nan, raw[:, 0, 0])[:, np.newaxis, np.newaxis]
        slope, half, hessian = raw[:, 0, 1:], raw[:, 1:, 1:], np.zeros((len(rows), length, length))
        if half.size:  # it needs fewer digits, so it is extrapolated from the coarser grids alone
            hessian = half + half.swapaxes(1, 2) - slope[:, :, np.newaxis] * slope[:, np.newaxis]
            hessian *= _richardson(1, HESSIAN_GRIDS)[level] / _richardson(1, GRIDS)[level]
        return np.column_stack([value, slope, hessian.reshape(len(rows), -1)])

    found, _ = _extrapolated(mean, ballots, shape, GAUSSIAN, on_grid, 1 + length + length**2, GRIDS, TOLERANCE)
    return Derivatives(found[:, 0], found[:, 1 : 1 + length], found[:, 1 + length :].reshape(-1, length, length))


def place_chances(mean: Floats, noise: Noise) -> Floats:
    """Item by place: at each value of an item, the number of others above it is a sum of independent coins."""
    spacing = min(0.1, 0.4 / math.sqrt(len(mean)))
    noises = np.arange(mean.min() + noise.reach[0], mean.max() + noise.reach[1], spacing) - mean[:, np.newaxis]
    mass, cdf, table = spacing * np.exp(noise.log_density(noises)), np.exp(noise.log_cdf(noises)), []
    for item, own in enumerate(mass):
        working("Integrating the chances of each rank: item %d of %d", item, len(mean))
        matters = own > 1e-30
        count = np.zeros((len(mean), matters.sum()))
        count[0] = own[matters]
        for seen, below in enumerate(np.delete(cdf, item, axis=0)[:, matters], start=1):
            passed = count[:seen] * (1 - below)
            count[:seen] *= below
            count[1 : seen + 1] += passed
        table.append(count.sum(axis=1))
    return np.array(table)


def _extrapolated(
    mean: Floats,
    ballots: Codes,
    shape: Shape,
    noise: Noise,
    on_grid: Callable[[Codes, Floats, Floats, int], Floats],
    width: int,
    grids: int,
    tolerance: float,
) -> tuple[Floats, Floats]:
    """The limit of ``on_grid`` at spacing 0. The grids are made finer until its first column has settled."""
    found, error = np.zeros((len(ballots), width)), np.zeros(len(ballots))
    weights, check = _richardson(1, grids), np.r_[0, _richardson(2, grids)]
    left, spacing = np.arange(len(ballots)), shape.spacing
    for _ in range(_MOST_HALVINGS):
        found[left], error[left] = 0, 0
        for rows in _batches(left, len(mean), ballots.shape[1], float(np.ptp(mean) + 32) * grids / spacing):
            items, local = np.unique(ballots[rows], return_inverse=True)
            own, local = mean[items], local.reshape(len(rows), -1)
            low, high = math.floor(own.min()) + noise.reach[0], math.ceil(own.max()) + noise.reach[1]
            for level in range(grids):
                step = spacing / (level + 1)
                here = on_grid(local, own, low + step * np.arange(math.ceil((high - low) / step) + 1), level)
                found[rows] += weights[level] * here
                error[rows] += (weights[level] - check[level]) * here[:, 0]
        left, spacing = left[np.abs(error[left]) > tolerance + 1e-13 * np.abs(found[left, 0])], spacing / 2
        if not len(left):
            return found, np.abs(error) * (tolerance > TOLERANCE)
    return found, np.abs(error)


def _batches(rows: Codes, n_items: int, length: int, points: float) -> Iterator[Codes]:
    """As many ballots at a time as keep the tables of their items small."""
    size = 20_000 if n_items * points <= _MOST_CELLS else max(1, int(_MOST_CELLS / points / length))
    for first in range(0, len(rows), size):
        if first:
            working("Integrating: ballot %d of %d", first, len(rows))
        yield rows[first : first + size]


def _parts(n_ballots: int, work_each: int) -> Iterator[slice]:
    """A compiled loop hears neither a time limit nor Ctrl-C, so each call of one gets a moment's work."""
    for part in slices(n_ballots, 1 + _WORK_AT_ONCE // work_each):
        keep_time("integrating")
        yield part


@lru_cache
def _richardson(first: int, last: int) -> Floats:
    """The weights that take values at spacings 1/first, ..., 1/last to spacing 0."""
    counts = range(first, last + 1)
    return np.array([math.prod(m**2 / (m**2 - k**2) for k in counts if k != m) for m in counts])


@lru_cache(maxsize=4096)
def _steps(sizes: tuple[int, ...]) -> Codes:
    steps, state, place = [], 0, sizes[0]
    for size in sizes[1:]:  # within a tier, a state is the bits of the items that are placed
        for bits in range(1, 2**size):
            steps += [(state + bits - (1 << k), state + bits, place + k) for k in range(size) if bits >> k & 1]
        state, place = state + 2**size - 1, place + size
    return np.array(steps, dtype=np.int64)


def _spacing_of(grid: Floats) -> float:
    return float(grid[-1] - grid[0]) / (len(grid) - 1)


def _tables(noises: Floats, shape: Shape, noise: Noise) -> tuple[Floats, Floats]:
    return np.exp(noise.log_density(noises) + shape.log_boost) * _spacing_of(noises[0]), np.exp(noise.log_cdf(noises))


def _unboosted(chance: Floats, shape: Shape) -> Floats:
    """The log-probability, or NaN where underflow or overflow may have cost digits."""
    is_safe = (chance > 1e-180) & (chance < np.inf)
    return np.asarray(np.log(np.where(is_safe, chance, np.nan)) - shape.log_boost * sum(shape.sizes[1:]))


def _in_logs(mean: Floats, grid: Floats, shape: Shape, noise: Noise) -> float:
    """The same rule for one ballot, slowly, with no limit on the range."""
    below = {0: sum((noise.log_cdf(grid - own) for own in mean[: shape.sizes[0]]), np.zeros(len(grid)))}
    steps = shape.steps
    for into in np.split(steps, np.flatnonzero(np.diff(steps[:, 1])) + 1):
        terms = [below[source] + noise.log_density(grid - mean[place]) for source, _, place in into]
        total = np.logaddexp.accumulate(np.logaddexp.reduce(terms, axis=0))
        below[into[0, 1]] = np.logaddexp(total, np.r_[-np.inf, total[:-1]]) + math.log(_spacing_of(grid) / 2)
        below.pop(into[0, 1] - 2**MOST_TIED, None)
    return float(below[steps[-1, 1]][-1])
