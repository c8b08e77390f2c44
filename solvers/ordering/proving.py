"""A branch and cut that knows the cost to reach, and keeps its reasons: the prices at every leaf of its tree.

The plain search also fixes by reduced costs, presolves, adds products of rows and runs over subsets. This one leaves
those out, since a checker would have to know each of them.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.branching import Node
from rankopt.solvers.ordering.problem import OrderingProblem, precedences
from rankopt.solvers.ordering.relaxation import StrictRelaxation, WeakRelaxation
from rankopt.solvers.ordering.strict import DENSE, add_cycles
from rankopt.solvers.ordering.tree import CLEAR_DOUBT, TreeSearch
from rankopt.solvers.ordering.weak import add_weak_rows

#: Below this doubt, a column is whole.
WHOLE = 1e-6


class Prices(NamedTuple):
    """Those of one solve, with the LP as it then stood. A price is in the LP's unit."""

    price: Floats
    rows: Sparse
    right_side: Floats
    cost: Floats
    bounds: Floats

    def value(self, price: Floats) -> float:
        """The Lagrangian at any prices for these rows."""
        reduced = self.cost - self.rows.T @ price
        return float(price @ self.right_side + reduced @ np.where(reduced > 0, *self.bounds))


@dataclass
class Case:
    """A leaf with its prices, or a branch on whether ``pair[0]`` comes before ``pair[1]``."""

    prices: Prices | None = None
    pair: tuple[int, int] | None = None
    yes: "Case | None" = None
    no: "Case | None" = None


class ProvingSearch(TreeSearch):
    """Show that no solution costs less than ``goal``. After any pause of :meth:`steps`, ``proof`` is a true one.

    Args:
        problem: With no forced pairs, and side rows on precedences alone, each with only a lower side.
        position: A good solution.
        lines: How many of the things, the last ones, are lines below a top.
        deepest: The most branches on the way to a leaf.
    """

    def __init__(
        self, problem: OrderingProblem, position: Codes, goal: float, lines: int, deepest: int, budget: TimeBudget
    ) -> None:
        super().__init__(replace(problem, side=None), budget)
        self.problem = self.lined = problem
        self.goal, self._lines, self._deepest = goal, lines, deepest
        self._order, self._rng = np.argsort(position, kind="stable"), np.random.default_rng(0)
        arcs, pairs = problem.preferred, problem.size * (problem.size - 1) / 2
        self._is_dense = problem.has_side or arcs.sum() >= DENSE * pairs
        if problem.allows_ties:
            self.lp = WeakRelaxation(problem, budget)
        else:
            self.lp = StrictRelaxation(problem, arcs | (~arcs.T & precedences(position) & self._is_dense), budget)
        self._root = self._case = Case()
        self._is_complete = False

    @property
    def proof(self) -> Case:
        """The tree; or, while that has open cases, the prices at its root."""
        return self._root if self._is_complete else Case(self._root.prices)

    @property
    def cutoff(self) -> float:
        return self.goal

    def steps(self) -> Iterator[None]:
        waiting = [(Node(-np.inf), self._root)]
        while waiting:
            node, self._case = waiting.pop()
            self.open, self.nodes, case = [node], self.nodes + 1, self._case
            yield from self._tighten(node)
            if self._is_alive(node) and (column := self._branching_column()) is None:
                self.goal = min(self.goal, node.bound)  # the answer is a solution, so no more than this can be shown
            elif self._is_alive(node) and column is not None and len(node.fixed) < self._deepest:
                case.pair, case.yes, case.no = self.precedence(column), Case(), Case()
                case.prices = case.prices if node.is_root else None
                halves = [(self._child(node, column, 0), case.no), (self._child(node, column, 1), case.yes)]
                waiting += halves if self.lp.z[column] > 0.5 else halves[::-1]
            self._is_complete = not waiting
            yield

    def precedences(self, columns: Codes) -> tuple[Codes, Codes]:
        """For each column, the earlier and the later thing where it is 1."""
        if isinstance(self.lp, StrictRelaxation):
            return self.lp.pairs(columns)[::-1]
        return np.divmod(columns, self.problem.size)

    def precedence(self, column: int) -> tuple[int, int]:
        earlier, later = self.precedences(np.array([column]))
        return int(earlier[0]), int(later[0])

    def _child(self, node: Node, column: int, value: int) -> Node:
        """It inherits no bound, since only its own prices will count."""
        columns, values = np.array([column]), np.array([value])
        if value and self.problem.allows_ties:  # the LP may not yet know that a pair cannot go both ways
            columns, values = np.r_[columns, self.lp.columns(*self.precedences(columns)[::-1])], np.array([1, 0])
        return replace(node, bound=-np.inf).fixing(columns, values)

    def _on_solved(self, node: Node) -> None:
        lp = self.lp
        if lp.bound <= node.bound:
            return
        prices = Prices(lp.price, lp.rows, lp.right_side, lp.cost, lp.bounds)
        if lp.bound == np.inf:  # Farkas: the prices are a ray, along which the bound passes any goal
            rise = prices._replace(cost=0 * lp.cost).value(lp.price)
            needed = (self.goal - lp.offset) / lp.unit - lp.cost.clip(max=0).sum()
            prices = prices._replace(price=lp.price * (2 * max(needed, 1) / rise if rise > 0 else 0))
        # The rows without a price would only fill memory, but the side rows are known by their places.
        kept = prices.price > 0
        kept[: lp.permanent_rows] = True
        self._case.prices = Prices(prices.price[kept], lp.rows[kept], lp.right_side[kept], lp.cost, lp.bounds)

    def _add_cuts(self) -> Generator[None, None, bool]:
        lp, rows = self.lp, len(self.lp.right_side)
        if isinstance(lp, StrictRelaxation):
            order = np.argsort(-lp.before.sum(axis=1), kind="stable") if self._is_dense else self._order
            yield from add_cycles(lp, order, self._is_dense, self._rng, rows)
        else:
            add_weak_rows(lp, self._rng)
        return len(lp.right_side) > rows

    def _branching_column(self) -> int | None:
        doubt, decisive = self.lp.doubt, self._decisive
        if doubt[decisive].max(initial=0) > CLEAR_DOUBT:
            return int(decisive[doubt[decisive].argmax()])
        return int(np.argmax(doubt * self._weight())) if doubt.max(initial=0) > WHOLE else None

    @cached_property
    def _decisive(self) -> Codes:
        items = self.problem.size - self._lines
        line, item = np.divmod(np.arange(self._lines * items), items)
        return np.unique(np.r_[self.lp.columns(item, items + line), self.lp.short_row_columns])

    def _round(self) -> None:
        """The order is given, so none is looked for."""

    def _pinned(self) -> tuple[Codes, Codes]:
        raise NotImplementedError("A whole answer ends its case.")
