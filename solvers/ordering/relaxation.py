"""The LP relaxations of an ordering problem, with rows and answers in terms of precedences."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.ordering.growing_lp import GrowingLP
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.propagation import tightened_helpers
from rankopt.solvers.ordering.side import SideRows
from rankopt.solvers.runners.highs_runner import set_options

IMMOVABLE = 1e3
#: A side row with at most this many entries is short.
SHORT_ROW = 8


class Relaxation(GrowingLP, ABC):
    """The helpers are the first columns, and the side rows the first rows. ``problem`` has its lines as things."""

    #: The LP's answer as a matrix: how far i comes before j.
    before: Floats

    def __init__(self, problem: OrderingProblem, offset: float, budget: TimeBudget) -> None:
        super().__init__(offset, problem.unit, budget)
        self.problem, self.side = problem, problem.side or SideRows.none(problem.size)
        self.n_helpers, self._cutoff = len(self.side.helpers), np.inf
        if problem.is_searched_finely:
            set_options(self._highs, dual_feasibility_tolerance=1e-10)
        if self.n_helpers:
            self.add_columns(self.side.helper_cost / self.unit, self.side.helpers.lower, self.side.helpers.upper)

    @abstractmethod
    def columns(self, earlier: Codes, later: Codes) -> Codes:
        """The column that decides each precedence."""

    @abstractmethod
    def is_negated(self, earlier: Codes, later: Codes) -> Mask:
        """Whether each precedence is 1 − z, and not z."""

    @property
    def side_prices(self) -> Floats:
        """What a unit more in each side row's value would add to the Lagrangian, in the problem's own costs."""
        prices, rows = np.zeros(len(self.side.rows)), self.side.rows
        has_low, has_high = np.isfinite(rows.low), np.isfinite(rows.high)
        prices[has_low] -= self.price[: has_low.sum()]
        prices[has_high] += self.price[has_low.sum() : self.permanent_rows]
        return prices * self.unit

    @cached_property
    def short_row_columns(self) -> Codes:
        """The columns of the side rows that have few entries. Fixing one of them settles much of its row."""
        lengths = np.diff(self.rows.indptr[: self.permanent_rows + 1])
        return np.unique(self.rows.indices[: lengths.sum()][np.repeat(lengths <= SHORT_ROW, lengths)])

    @property
    def doubt(self) -> Floats:
        """How far each column is from a whole number, if it should be one."""
        doubt = np.abs(self.z - np.round(self.z))
        doubt[: self.n_helpers] *= self.side.helpers.is_integer
        return doubt

    def require(self, rows: Rows) -> None:
        """Add rows over the columns of :class:`SideRows`: first those with a lower side, then those with an upper."""
        size = self.problem.size
        for sign, limit in ((1, rows.low), (-1, -rows.high)):
            if not (is_real := np.isfinite(limit)).any():
                continue
            entries = rows.matrix[is_real].tocoo()
            is_pair, entry = entries.col < size**2, sign * entries.data
            column, is_negated = entries.col - size**2, np.zeros(len(entry), dtype=bool)
            pairs = np.divmod(entries.col[is_pair], size)
            column[is_pair], is_negated[is_pair] = self.columns(*pairs), self.is_negated(*pairs)
            right_side = limit[is_real] - np.bincount(entries.row, entry * is_negated, is_real.sum())
            norm = np.sqrt(np.bincount(entries.row, entry**2, is_real.sum()))
            self.add_rows(entries.row, column, np.where(is_negated, -entry, entry), right_side, norm.clip(min=1))

    def limit_helpers(self, cutoff: float) -> bool:
        """Bound the helpers by what they may cost in a solution that is still wanted. Returns whether that is news."""
        if not self.side.helper_cost.any() or cutoff >= self._cutoff:
            return False
        # Each box must lie within the last, since the nodes that are closed were searched within that one only.
        lower, upper = self.own_bounds[:, : self.n_helpers]
        side = replace(self.side, helpers=Variables(lower, upper, self.side.helpers.is_integer))
        helpers = tightened_helpers(side, cutoff - self.problem.pair_floor + self.problem.tolerance)
        self.own_bounds[:, : self.n_helpers], self._cutoff = (helpers.lower, helpers.upper), cutoff
        return True

    def _add_side_rows(self) -> None:
        self.require(self.side.rows)
        self.permanent_rows = len(self.right_side)


class StrictRelaxation(Relaxation):
    """Each pair has a default direction, its *arc*.

    Its variable z is 1 if the order reverses the arc, at the cost of the margin. A pair gets a column only when a row
    needs it; until then z is 0. For a pair without an arc, ``before`` is 0 both ways.
    """

    def __init__(self, problem: OrderingProblem, arcs: Mask, budget: TimeBudget) -> None:
        super().__init__(problem, problem.pair_floor, budget)
        self.arcs, self.before = arcs, arcs.astype(np.float32)
        #: What the LP would pay to change each pair, at present prices.
        self.resistance: Floats = np.abs(problem.margin / self.unit).astype(np.float32)
        self.resistance[problem.forced | problem.forced.T] = IMMOVABLE
        self._column = np.full(arcs.shape, -1, dtype=np.int32)
        self._tail, self._head = np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
        self._add_side_rows()

    def forbid(self, cycle: Codes, tail: Codes, head: Codes) -> None:
        """Add a row for each cycle: at least one of its arcs is reversed."""
        is_negated = self.is_negated(head, tail)
        self.add_rows(cycle, self.columns(head, tail), 1 - 2.0 * is_negated, 1.0 - np.bincount(cycle, is_negated))

    def pairs(self, columns: Codes) -> tuple[Codes, Codes]:
        """The tail and the head of the arc of each of these columns that is not a helper."""
        number = columns[columns >= self.n_helpers] - self.n_helpers
        return self._tail[number], self._head[number]

    def is_negated(self, earlier: Codes, later: Codes) -> Mask:
        return np.asarray(self.arcs[earlier, later])

    def columns(self, earlier: Codes, later: Codes) -> Codes:
        if (new := self._column[earlier, later] < 0).any():
            a, b, size = earlier[new], later[new], len(self.arcs)
            tail, head = np.divmod(np.unique(np.where(self.arcs[a, b], a * size + b, b * size + a)), size)
            self._column[tail, head] = self._column[head, tail] = len(self.cost) + np.arange(len(tail))
            self._tail, self._head = np.r_[self._tail, tail], np.r_[self._head, head]
            free = 1.0 * ~self.problem.forced[tail, head]
            self.add_columns(free * np.maximum(self.problem.margin[tail, head], 0) / self.unit, 0 * free, free)
        return np.asarray(self._column[earlier, later])

    def solve(self, cutoff: float, *, exactly: bool = False) -> None:
        super().solve(cutoff, exactly=exactly)
        tail, head, z = self._tail, self._head, self.z[self.n_helpers :]
        self.before[tail, head], self.before[head, tail] = 1 - z, z
        resistance = np.where(self.bounds[0] == self.bounds[1], IMMOVABLE, np.abs(self.reduced_cost))
        self.resistance[tail, head] = self.resistance[head, tail] = resistance[self.n_helpers :]


class WeakRelaxation(Relaxation):
    """Each ordered pair has a variable y_ij, "i comes strictly before j"."""

    def __init__(self, problem: OrderingProblem, budget: TimeBudget) -> None:
        super().__init__(problem, problem.constant, budget)
        free = 1.0 * ~(problem.forced.T | np.eye(problem.size, dtype=bool)).ravel()
        self.add_columns(problem.pair_cost.ravel() / self.unit, 0 * free, free)
        self._add_side_rows()

    def is_negated(self, earlier: Codes, later: Codes) -> Mask:
        return np.zeros(len(earlier), dtype=bool)

    def columns(self, earlier: Codes, later: Codes) -> Codes:
        return self.n_helpers + earlier * self.problem.size + later

    def solve(self, cutoff: float, *, exactly: bool = False) -> None:
        super().solve(cutoff, exactly=exactly)
        self.before = self.z[self.n_helpers :].reshape(self.problem.size, -1).astype(np.float32)
