"""An LP that grows by rows and columns between solves, and stays warm.

    minimise offset + unit · cᵀz   subject to   Az ≥ b,   bounds on z

HiGHS's dual simplex solves it while the answers are nearly whole numbers. Once many are fractional its bases fill in,
and a first-order method takes over. Either way, the bound is recomputed here from the prices, and any prices give a
true bound: neither method needs to be believed, or to have finished. Only where a column has an infinite bound must
the prices be exact, and then the simplex method is kept.
"""

from functools import cached_property
from types import ModuleType

import highspy
import numpy as np
from scipy.sparse import csr_array, vstack

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.helpers import ROUNDING
from rankopt.solvers.linear import widened
from rankopt.solvers.ordering import first_order
from rankopt.solvers.ordering.loading import loaded
from rankopt.solvers.runners.highs_runner import new_highs, set_options

#: The simplex method gives way past this many fractional values, or iterations in one solve.
MANY_FRACTIONS = 400
MANY_ITERATIONS = 3000
FIRST_ORDER_STEPS = 100
#: The work after which those steps are compiled. It is counted, since the two versions round differently.
WORTH_COMPILING = 75_000_000
#: A row is dropped after being slack in this many solves running.
PATIENCE = 5
#: The first guess at the size of a price beside that of a value, and how quickly the guess follows what is seen.
FIRST_BALANCE, ADAPTATION = 0.3, 0.1


class GrowingLP:
    """After :meth:`solve`, ``bound`` is a true lower bound, and ``z`` misses no row by more than ``error``.

    HiGHS's tolerances are absolute, so costs are given in a ``unit`` that makes a typical one about 1.
    """

    def __init__(self, offset: float, unit: float, budget: TimeBudget) -> None:
        self.offset, self.unit, self._budget = offset, unit, budget
        self.cost: Floats = np.zeros(0)
        self.z: Floats = np.zeros(0)
        self.price: Floats = np.zeros(0)
        self.reduced_cost: Floats = np.zeros(0)
        self.bounds: Floats = np.zeros((2, 0))
        #: The bounds that hold in every node of a search.
        self.own_bounds: Floats = np.zeros((2, 0))
        self.rows: Sparse = csr_array((0, 0))
        self.right_side, self._idle, self._norm = np.zeros(0), np.zeros(0), np.zeros(0)
        self._balance, self._fractions = FIRST_BALANCE, 0
        #: The first rows, which are never dropped.
        self.permanent_rows = 0
        self.bound, self.value, self.error = offset, offset, 0.0
        self.is_exact, self._next_retry = True, 0.0
        #: Effort so far, counted and not timed so that runs repeat. A second is very roughly 5e7.
        self.work = 0

        self._highs = new_highs(presolve="off", solver="simplex", simplex_scale_strategy=0)
        # A callback also lets Python see Ctrl-C while HiGHS runs.
        self._highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(budget.spent))

    def add_columns(self, cost: Floats, lower: Floats, upper: Floats) -> None:
        none = np.zeros(0, dtype=np.int32)
        self._highs.addCols(len(cost), cost, lower, upper, 0, none, none, np.zeros(0))
        self.cost, self.reduced_cost = np.r_[self.cost, cost], np.r_[self.reduced_cost, cost]
        self.z = np.r_[self.z, np.clip(0.0, lower, upper)]
        self.own_bounds, self.bounds = np.c_[self.own_bounds, [lower, upper]], np.c_[self.bounds, [lower, upper]]
        self.rows = widened(self.rows, len(self.cost))

    def add_rows(self, row: Codes, column: Codes, entry: Floats, right_side: Floats, norm: Floats | float = 1) -> None:
        """Add rows given entry by entry, with ``row`` counted from 0. A row's error is measured in its ``norm``."""
        count, zeros = len(right_side), np.zeros(len(right_side))
        new = csr_array((entry, (row.astype(np.int32), column.astype(np.int32))), shape=(count, len(self.cost)))
        self._highs.addRows(count, right_side, zeros + np.inf, new.nnz, new.indptr[:-1], new.indices, new.data)
        self.rows, self.right_side = vstack([self.rows, new], format="csr"), np.r_[self.right_side, right_side]
        self.price, self._idle = np.r_[self.price, zeros], np.r_[self._idle, zeros]
        self._norm = np.r_[self._norm, zeros + norm]

    def drop_idle_rows(self) -> None:
        idle = self._idle >= PATIENCE
        idle[: self.permanent_rows] = False
        if idle.any():
            self._highs.deleteRows(int(idle.sum()), np.flatnonzero(idle))
            self.rows, self.right_side = self.rows[~idle], self.right_side[~idle]
            self.price, self._idle, self._norm = self.price[~idle], self._idle[~idle], self._norm[~idle]

    def set_bounds(self, bounds: Floats) -> None:
        """Replace the lower bounds, ``bounds[0]``, and the upper."""
        changed = np.flatnonzero((bounds != self.bounds).any(axis=0))
        self._highs.changeColsBounds(len(changed), changed, bounds[0, changed], bounds[1, changed])
        self.bounds, self.z = bounds, np.clip(self.z, *bounds)
        self._fractions = 0  # a branch may well make them whole

    def solve(self, cutoff: float, *, exactly: bool = False) -> None:
        """Make progress, stopping early if the bound passes the cutoff. ``exactly`` insists on the simplex method."""
        self.is_exact &= self._fractions <= MANY_FRACTIONS
        if not np.isfinite(self.bounds).all():  # then only the prices of a finished simplex run give a bound
            cutoff, exactly = np.inf, True
        if not self.rows.nnz:
            self.z = np.select([self.cost < 0, self.cost > 0], self.bounds[::-1], np.clip(0.0, *self.bounds))
        elif not ((self.is_exact or exactly) and self._run_simplex(cutoff, 10**9 if exactly else MANY_ITERATIONS)):
            self._run_first_order()

        self._fractions = int(np.count_nonzero(np.minimum(self.z, 1 - self.z) > 1e-3))
        slack = self.rows @ self.z - self.right_side
        self.error = float(max(-(slack / self._norm).min(initial=0), 0))
        self._idle = np.where((slack > 1e-6) & (self.price <= 0), self._idle + 1, 0)
        bound, self.reduced_cost = self._lagrangian(self.cost, self.price)
        # Farkas: prices under which even a cost of nothing has a bound above 0 show that no point is feasible.
        is_infeasible = self._lagrangian(0 * self.cost, self.price)[0] > 1e-9 * self.price.sum() or (
            (slack[np.diff(self.rows.indptr) == 0] < -1e-9).any()
        )
        self.bound = np.inf if is_infeasible else self.offset + self.unit * bound
        self.value = self.offset + self.unit * float(
            (self.cost * self.z).sum() - (self.price * slack.clip(max=0)).sum()
        )

    def retry_simplex(self) -> None:
        """Let the simplex method try again, each time that the work has grown by half. A vertex rounds far better."""
        if not self.is_exact and self.work >= self._next_retry:
            self.is_exact, self._next_retry = True, 1.5 * self.work

    @property
    def _bulk(self) -> int:
        """The number of rows, with the long ones counted as several."""
        return max(len(self.right_side), self.rows.nnz // 12)

    def _run_simplex(self, cutoff: float, iterations: int) -> bool:
        """Whether it came to an end. If not, its prices are the first-order method's start."""
        limit, highs, known = (cutoff - self.offset) / self.unit, self._highs, highspy.HighsModelStatus
        set_options(highs, objective_bound=limit + 1e-9 * abs(limit) + 1e-7, simplex_iteration_limit=iterations)
        highs.run()
        status, solution = highs.getModelStatus(), highs.getSolution()
        self.work += max(highs.getInfo().simplex_iteration_count, 5) * (self._bulk + 1000)
        if status == known.kInfeasible:
            self.price = np.maximum(highs.getDualRay()[2], 0)
        elif solution.dual_valid:
            self.price = np.maximum(solution.row_dual, 0)
        if status == known.kOptimal:
            self.z = np.clip(solution.col_value, *self.bounds)
        if status in (known.kOptimal, known.kInfeasible, known.kObjectiveBound):
            return True
        self.is_exact = False
        return False

    def _run_first_order(self) -> None:
        # A row's price is seldom above the cheapest cost in it, so that sets the scale of its steps.
        size = np.append(np.where(self.cost != 0, np.abs(self.cost), 1)[self.rows.indices], 1)
        scale = np.sqrt(np.minimum.reduceat(size, self.rows.indptr[:-1]))
        start, balance = (self.z, self.price), self._balance * scale
        method = self._compiled if self.work >= WORTH_COMPILING else first_order
        self.z, self.price = method.primal_dual(
            self.cost, self.rows, self.right_side, self.bounds, start, balance, FIRST_ORDER_STEPS
        )
        # The method is quickest when values and prices travel equally far, each measured in its own steps.
        moved = ((abs(self.rows).T @ scale) * (self.z - start[0]) ** 2).sum()
        repriced = (np.diff(self.rows.indptr) / scale * (self.price - start[1]) ** 2).sum()
        if moved > 0 and repriced > 0:
            self._balance = float(
                np.clip(self._balance ** (1 - ADAPTATION) * (repriced / moved) ** (ADAPTATION / 2), 1e-3, 10)
            )
        self.work += FIRST_ORDER_STEPS * (self._bulk + 2000)

    @cached_property
    def _compiled(self) -> ModuleType:
        return loaded("first_order_loops", self._budget) or first_order

    def _lagrangian(self, cost: Floats, price: Floats) -> tuple[float, Floats]:
        """The least of cᵀz − priceᵀ(Az − b) within the bounds, and the reduced costs."""
        reduced = cost - self.rows.T @ price
        cheapest = np.where(reduced > 0, self.bounds[0], self.bounds[1])
        if (is_open := np.isinf(cheapest)).any():  # there a reduced cost must be nothing, but for rounding
            rounding = ROUNDING * (np.abs(cost) + abs(self.rows).T @ price)
            cheapest[is_open & (np.abs(reduced) <= rounding)] = 0
        return float((price * self.right_side).sum() + (reduced * cheapest).sum()), reduced
