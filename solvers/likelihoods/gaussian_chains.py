r"""The chance that independent Gaussians of unequal variances fall in a given order, by a recursion on a grid.

From the last to the first, :math:`f_k(x) = \varphi_k(x) \int_{y < x - \varepsilon} f_{k+1}(y)\,dy`, or over
:math:`|y - x| \le \varepsilon` for a draw. The work is in logarithms, so small chances keep their digits.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import TooLargeError
from rankopt.solvers.deadline import working

TOLERANCE = 1e-8
MAX_POINTS = 1 << 17
_CELLS_AT_ONCE = 1 << 19


@dataclass(frozen=True, eq=False)
class GaussianChains:
    """Each item beats the next by more than ``margin``, or draws within it. With ``rest_below``, the last beats all
    the items that are not listed."""

    mean: Floats
    deviation: Floats
    margin: float = 0.0
    rest_below: bool = False

    def log_chances(self, orders: Codes, drew: Mask) -> tuple[Floats, Floats]:
        """By row, the log-probability and an estimate of its error. ``drew[:, k]`` joins places k and k + 1."""
        # Sorted from the last item, neighbours share their tails, and so most of the work.
        rows, which = np.unique(np.c_[orders[:, ::-1], drew[:, ::-1]], axis=0, return_inverse=True)
        value, error, length = np.zeros(len(rows)), np.zeros(len(rows)), orders.shape[1]
        for start in range(0, len(rows), 512):
            working("Integrating the chances of orders: %d of %d", start, len(rows))
            part = slice(start, start + 512)
            value[part], error[part] = self._extrapolated(rows[part, :length], rows[part, length:] > 0)
        return value[which.ravel()], error[which.ravel()]

    def _extrapolated(self, upward: Codes, drew: Mask) -> tuple[Floats, Floats]:
        """Romberg's method: halve the step, and cancel the even powers of it in the error."""
        used = slice(None) if self.rest_below else np.unique(upward)
        reach = 9 * self.deviation[used] + self.margin * upward.shape[1]
        low, high = (self.mean[used] - reach).min(), (self.mean[used] + reach).max()
        steps = math.ceil(3 * (high - low) / self.deviation[used].min())
        if 8 * steps > MAX_POINTS:
            raise TooLargeError("These skills lie too many deviations apart to integrate the chance of an order.")
        value, error, rows = np.zeros(len(upward)), np.full(len(upward), np.inf), np.arange(len(upward))
        before: list[Floats] = []
        while len(rows) and steps <= MAX_POINTS:
            grid = np.linspace(low, high, steps + 1)
            parts = np.array_split(rows, min(len(rows), 1 + len(rows) * steps // _CELLS_AT_ONCE))
            now = [np.concatenate([self._on_grid(upward[part], drew[part], grid) for part in parts])]
            for power, coarse in enumerate(before[:3], start=1):
                now.append(now[-1] + (now[-1] - coarse) / (4**power - 1))
            if len(before) >= 3:
                error[rows] = np.abs(now[-1] - value[rows])
            value[rows], is_open = now[-1], error[rows] > TOLERANCE * np.maximum(1, -now[-1])
            rows, before, steps = rows[is_open], [each[is_open] for each in now], 2 * steps
        return value, error

    def _on_grid(self, upward: Codes, drew: Mask, grid: Floats) -> Floats:
        step, tail = (grid[-1] - grid[0]) / (len(grid) - 1), np.zeros(len(upward), dtype=np.intp)
        log_density: Floats = np.zeros((1, len(grid)))
        if self.rest_below:
            tail, log_density = np.arange(len(upward)), np.zeros((len(upward), len(grid)))
            for item, (mean, deviation) in enumerate(zip(self.mean, self.deviation, strict=True)):
                log_density[(upward != item).all(axis=1)] += log_ndtr((grid - self.margin - mean) / deviation)
        for place, items in enumerate(upward.T):
            is_draw = drew[:, place - 1] if place else np.zeros(len(items), dtype=bool)
            _, first, longer = np.unique((tail * len(self.mean) + items) * 2 + is_draw, True, True)
            if not place:
                below = log_density[tail[first]]
            else:
                below = _shifted(_log_integral(log_density, step), -self.margin / step)[tail[first]]
                if (draws := is_draw[first]).any():
                    below[draws] = _log_band(log_density[tail[first][draws]], step, self.margin / step)
            mean, deviation = self.mean[items[first], np.newaxis], self.deviation[items[first], np.newaxis]
            below -= ((grid - mean) / deviation) ** 2 / 2 + np.log(deviation * math.sqrt(math.tau))
            log_density, tail = np.asarray(below, dtype=float), longer
        return np.asarray(logsumexp(log_density, axis=1)[tail] + math.log(step))


def _log_integral(logs: Floats, step: float) -> Floats:
    """The integral up to each point, by trapezoids."""
    top = logs.max(axis=1, keepdims=True)
    if (top - logs[:, :1]).max() < 600:  # nothing underflows, so the quick way will do
        values = np.exp(logs - top)
        return np.asarray(np.log((np.cumsum(values, axis=1) - values / 2) * step) + top)
    sums = np.logaddexp.accumulate(logs, axis=1)
    return np.asarray(sums + np.log1p(-np.exp(logs - sums) / 2) + math.log(step))


def _log_band(logs: Floats, step: float, steps: float) -> Floats:
    """The integral within so many steps of each point, taken from the nearer end so that little cancels."""
    below, above = _log_integral(logs, step), _log_integral(logs[:, ::-1], step)[:, ::-1]
    more = np.where(below < above, _shifted(below, steps), _shifted(above, -steps))
    less = np.where(below < above, _shifted(below, -steps), _shifted(above, steps))
    return np.asarray(more + np.log(-np.expm1(np.minimum(less - more, -1e-300))))


def _shifted(values: Floats, steps: float) -> Floats:
    """The values so many steps to the right, by Lagrange's polynomial through six points."""
    if not steps:
        return values
    whole, nodes, points = math.floor(steps), range(-2, 4), np.arange(values.shape[1])
    weights = [
        math.prod((steps - whole - other) / (node - other) for other in nodes if other != node) for node in nodes
    ]
    terms = (weight * values.take(points + whole + k, axis=1, mode="clip") for k, weight in enumerate(weights, -2))
    return np.asarray(sum(terms))
