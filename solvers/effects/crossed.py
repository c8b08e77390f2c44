"""Least squares for a table with an effect for each row and each column, all drawn toward 0.

    Σ r_ui (w_ui − y_i − b_u)² + α Σ b_u² + β Σ e_i² + γ Σ p_u²,   where  y = μ + e + Kp.

K_iu is 1/√(the rows that have column i) if row u has it. The variables are y, p, b and μ, in that order.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Floats, Sparse
from rankopt.solvers.differences import Differences
from rankopt.solvers.filled_matrix import FilledMatrix
from rankopt.solvers.quadratic.active_set import PROOF
from rankopt.solvers.quadratic.error_bound import ROUNDING
from rankopt.solvers.quadratic.function import Quadratic, dot


class Penalties(NamedTuple):
    """Each is the variance of the noise over that of an effect."""

    alpha: float
    beta: float
    gamma: float


class Effects(NamedTuple):
    """In the order of :class:`Penalties`."""

    of_rows: Floats  #: b
    of_columns: Floats  #: e
    shared: Floats  #: p


@dataclass(frozen=True)
class Table:
    """``weight`` has the r, and ``value`` the w along its entries. ``unit`` is the size of a typical difference."""

    weight: Sparse
    value: Floats
    unit: float
    compiled: bool = False

    @property
    def size(self) -> int:
        return sum(self.weight.shape) + self.weight.shape[0] + 1

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.weight.data))

    def rows(self, which: np.ndarray) -> "Table":
        """The table of some rows, given by a mask."""
        return Table(self.weight[which], self.value[np.repeat(which, np.diff(self.weight.indptr))], self.unit)

    def split(self, v: Floats) -> tuple[Floats, Floats, Floats, float]:
        """y, p, b and μ."""
        rows, columns = self.weight.shape
        return v[:columns], v[columns : columns + rows], v[columns + rows : -1], float(v[-1])

    def effects(self, v: Floats) -> Effects:
        y, p, b, mean = self.split(v)
        return Effects(b, y - mean - self._shares * self._pattern.transposed_times(p), p)

    def pull(self, on: Effects) -> Floats:
        """The transpose of :meth:`effects`."""
        b, e, p = on
        return np.concatenate([e, p - self._pattern.times(self._shares * e), b, [-e.sum()]])

    def totals_of(self, entries: Floats) -> Floats:
        """For each variable, the sum of the entries whose fit it is part of."""
        (rows, columns), matrix = self.weight.shape, self._with(entries)
        return np.concatenate(
            [matrix.transposed_times(np.ones(rows)), np.zeros(rows), matrix.times(np.ones(columns)), [0]]
        )

    def sharing(self) -> Sparse:
        """K, written out."""
        return csr_array(self._pattern.entries.multiply(self._shares).T)

    def misfit(self, v: Floats) -> float:
        """The first of the objective's sums."""
        y, _, b, _ = self.split(v)
        miss = self.value - y[self.weight.indices] - np.repeat(b, np.diff(self.weight.indptr))
        return float(dot(self.weight.data * miss, miss))

    def objective(self, v: Floats, penalties: Penalties) -> float:
        return self.misfit(v) + sum(
            k * float(dot(each, each)) for k, each in zip(penalties, self.effects(v), strict=True)
        )

    def quadratic(self, penalties: Penalties) -> Quadratic:
        """The objective, but for its constant."""
        (alpha, beta, gamma), (by_row, by_column), weights = penalties, self._totals, self._weights

        def times(v: Floats) -> Floats:
            (y, p, b, _), own = self.split(v), self.effects(v).of_columns
            fit = [by_column * y + weights.transposed_times(b), 0 * p, by_row * b + weights.times(y), np.zeros(1)]
            return np.asarray(np.concatenate(fit) + self.pull(Effects(alpha * b, beta * own, gamma * p)))

        def matrix() -> Sparse:
            return csr_array(np.array([times(each) for each in np.eye(self.size)]))

        of_shared = gamma + beta * self._pattern.times(self._shares**2)
        diagonal = np.concatenate([by_column + beta, of_shared, by_row + alpha, [beta * len(by_column)]])
        return Quadratic(times, matrix, diagonal, self._linear, 0.0, np.full(self.size, -1), self.unit)

    def error_bound(self, v: Floats, penalties: Penalties, rows: Differences, prices: Floats) -> float:
        """The most by which any y can miss the minimum's, under rows on the y with these prices.

        The penalties alone curve the objective in every direction but that of μ, which the data fixes beside the
        effects' weighted mean. So a small gradient bounds the step to the minimum, and with it each y.
        """
        f, slack, (by_row, by_column) = self.quadratic(penalties), rows.slack(v), self._totals
        reach = max(self.unit, float(np.abs(v).max()))
        prices = np.where(slack <= PROOF * reach, prices.clip(min=0), 0) / 2
        gradient = np.abs(f.linear - f.times(v) + rows.matrix.T @ prices) + ROUNDING * f.diagonal * reach

        def size_of(on_y: Floats, on_p: Floats | float, on_b: Floats) -> float:
            """The most that this functional makes of effects whose penalties sum to 1."""
            on = Effects(on_b, on_y, on_p + self._pattern.times(self._shares * on_y))
            return float(np.sqrt(sum(dot(each, each) / k for k, each in zip(penalties, on, strict=True))))

        total, (on_y, on_p, on_b, on_mean) = by_row.sum(), self.split(gradient)
        of_mean = total**-0.5 + size_of(by_column / total, 0, by_row / total)
        step = size_of(on_y, on_p, on_b) + (on_mean + on_y.sum()) * of_mean
        error = step * (np.sqrt(1 / penalties.beta + 1 / penalties.gamma) + of_mean)
        return float(error + np.abs(slack[(prices > 0) | (slack < 0)]).sum())

    @cached_property
    def _weights(self) -> FilledMatrix:
        return FilledMatrix(self.weight, np.zeros(self.weight.shape[0]), self.compiled)

    @cached_property
    def _pattern(self) -> FilledMatrix:
        data = self.weight.data
        return self._weights if data.min() == data.max() == 1 else self._with(1.0 * (data > 0))

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self._pattern.transposed_times(np.ones(self.weight.shape[0])).clip(min=1) ** -0.5)

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        rows, columns = self.weight.shape
        return self._weights.times(np.ones(columns)), self._weights.transposed_times(np.ones(rows))

    @cached_property
    def _linear(self) -> Floats:
        return self.totals_of(self.weight.data * self.value)

    def _with(self, entries: Floats) -> FilledMatrix:
        matrix = csr_array((entries, self.weight.indices, self.weight.indptr), self.weight.shape)
        return FilledMatrix(matrix, np.zeros(self.weight.shape[0]), self.compiled)
