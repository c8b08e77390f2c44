"""The LP relaxation of a strict ordering problem.

Each pair has a default direction, its *arc*. Its variable z is 1 if the order reverses the arc, at the cost of the
margin. A pair gets a column only when a row needs it; until then z is 0.
"""

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.growing_lp import GrowingLP
from rankopt.solvers.ordering.problem import OrderingProblem

IMMOVABLE = 1e3


class Relaxation(GrowingLP):
    """A growing LP whose rows and answers are in terms of precedences."""

    def __init__(self, problem: OrderingProblem, arcs: Mask, budget: TimeBudget) -> None:
        super().__init__(problem.floor, problem.unit, budget)
        self.problem, self.arcs = problem, arcs
        #: The LP's answer as a matrix: how far i comes before j. Both are 0 for a pair without an arc.
        self.before: Floats = arcs.astype(np.float32)
        #: What the LP would pay to change each pair, at present prices.
        self.resistance: Floats = np.abs(problem.margin / self.unit).astype(np.float32)
        self.resistance[problem.forced | problem.forced.T] = IMMOVABLE
        self._column = np.full(arcs.shape, -1, dtype=np.int32)
        self._tail, self._head = np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
        for count in problem.counts:
            earlier, later, sign = count.terms
            self.require(0 * earlier, earlier, later, sign, np.array([count.low]))
            self.require(0 * earlier, earlier, later, -sign, np.array([-count.high]))
        self.permanent_rows = len(self.need)

    def require(self, row: Codes, earlier: Codes, later: Codes, sign: Floats, at_least: Floats) -> None:
        """Add rows: the sum of sign × [earlier comes before later] is at least so much."""
        along = self.arcs[earlier, later]  # then the precedence is 1 − z, else z
        need = at_least - np.bincount(row, sign * along, len(at_least))
        self.add_rows(row, self.columns(earlier, later), np.where(along, -sign, sign), need.astype(float))

    def columns(self, one: Codes, other: Codes) -> Codes:
        """The column of each pair, made if need be."""
        if (new := self._column[one, other] < 0).any():
            a, b, size = one[new], other[new], len(self.arcs)
            tail, head = np.divmod(np.unique(np.where(self.arcs[a, b], a * size + b, b * size + a)), size)
            self._column[tail, head] = self._column[head, tail] = len(self.cost) + np.arange(len(tail))
            self._tail, self._head = np.r_[self._tail, tail], np.r_[self._head, head]
            free = 1.0 * ~self.problem.forced[tail, head]
            self.add_columns(free * np.maximum(self.problem.margin[tail, head], 0) / self.unit, free)
        return np.asarray(self._column[one, other])

    def solve(self, cutoff: float, *, exactly: bool = False) -> None:
        super().solve(cutoff, exactly=exactly)
        tail, head = self._tail, self._head
        self.before[tail, head], self.before[head, tail] = 1 - self.z, self.z
        resistance = np.where(self.bounds[0] == self.bounds[1], IMMOVABLE, np.abs(self.reduced_cost))
        self.resistance[tail, head] = self.resistance[head, tail] = resistance
