"""Branch and cut: tighten an LP with cuts, and split it depth first where a gap remains."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.growing_lp import GrowingLP
from rankopt.solvers.ordering.problem import OrderingProblem

#: An approximate LP answer guides branching once it misses no row by more than this.
SETTLED = 0.01
#: Cutting gives way to branching when so many rounds close less than this share of the gap.
LAST_ROUNDS, TAILING_OFF = 4, 0.03
#: After this many rounds that add no cut and still do not settle, the first-order method yields to the simplex.
STUCK = 200


@dataclass
class Node:
    """The solutions in which some columns have fixed values, and a lower bound on their cost."""

    fixed: dict[int, int]
    bound: float


class TreeSearch(ABC):
    """Run :meth:`steps` for as long as there is time. ``best``, ``cost`` and ``bound`` are true at every pause.

    Given a ``ceiling``, it does not look for the cheapest solution but puts all within that cost into ``found``.
    """

    lp: GrowingLP

    def __init__(self, problem: OrderingProblem, budget: TimeBudget, ceiling: float | None = None) -> None:
        self.problem, self.budget, self.ceiling = problem, budget, ceiling
        self.best: Codes | None = None
        self.cost = np.inf
        self.found: list[Codes] = []
        self.open, self.nodes = [Node({}, problem.floor)], 0

    @property
    def bound(self) -> float:
        """No solution costs less than this."""
        bound = min((node.bound for node in self.open if self._is_alive(node)), default=np.inf)
        if (step := self.problem.step) and np.isfinite(bound):
            bound = self.problem.floor + step * np.ceil((bound - self.problem.floor - self.problem.tolerance) / step)
        return float(min(bound, self.cost))

    @property
    def cutoff(self) -> float:
        """A node whose bound is above this holds nothing that is wanted."""
        step, tolerance = self.problem.step, self.problem.tolerance
        if self.ceiling is not None:
            return self.ceiling + tolerance
        return self.cost - step + tolerance if step else self.cost - tolerance

    def offer(self, position: Codes) -> None:
        """Keep a solution if it is feasible and wanted."""
        cost = self.problem.cost(position)
        is_better, is_listed = (
            cost < self.cost - self.problem.tolerance,
            self.ceiling is not None and cost <= self.cutoff,
        )
        if (is_better or is_listed) and self.problem.admits(position):
            self.found += [position] * is_listed
            if is_better:
                self.best, self.cost = position, cost

    def steps(self) -> Iterator[None]:
        """Search until no node is open."""
        while self.open:
            node = self.open[-1]
            if self._is_alive(node):
                self.nodes += 1
                yield from self._tighten(node)
            self.open[-1:] = self._children(node) if self._is_alive(node) else []
            yield

    @abstractmethod
    def _add_cuts(self) -> Generator[None, None, bool]:
        """Add rows that the LP's answer misses by more than its error. Returns whether there were any."""

    @abstractmethod
    def _round(self) -> None:
        """Offer a solution near the LP's answer; if that answer is whole and needs no cut, one that is no worse."""

    @abstractmethod
    def _pinned(self) -> tuple[Codes, Codes]:
        """The solution that a whole LP answer stands for, and columns that leave no other once they are fixed."""

    def _search_further(self) -> Iterator[None]:
        """Costly heuristics, which a subclass may run now and then."""
        yield

    def _is_alive(self, node: Node) -> bool:
        if self.ceiling is None and self.cost <= node.bound:
            return False
        return node.bound <= self.cutoff and node.bound < np.inf

    def _tighten(self, node: Node) -> Iterator[None]:
        """Solve the node's LP and add cuts, until they stop paying or the node is cut off."""
        lp, bounds, idle_rounds, next_rounding = self.lp, [-np.inf] * LAST_ROUNDS, 0, 2
        lp.fix(node.fixed)
        while True:
            lp.solve(self.cutoff, exactly=idle_rounds >= STUCK)
            bounds.append(lp.bound)
            node.bound, gain, rounds = max(node.bound, lp.bound), lp.bound - bounds[-2], len(bounds) - LAST_ROUNDS
            if not node.fixed and rounds >= next_rounding and self._is_alive(node) and gain < self.cutoff - lp.bound:
                next_rounding = rounds + 1 + rounds // 4
                self._round()
            if not self._is_alive(node):
                return
            yield from self._search_further()
            if gain > self.problem.tolerance:  # only as the bound rises, or the same cuts could come and go for ever
                lp.drop_idle_rows()
            has_cuts = yield from self._add_cuts()
            idle_rounds = 0 if has_cuts else idle_rounds + 1
            gap = self.cutoff - lp.bound
            is_solved = (lp.is_exact and lp.error < 1e-6) or abs(lp.value - lp.bound) < gap / 10 or idle_rounds > STUCK
            is_stalled = lp.bound - bounds[-1 - LAST_ROUNDS] < TAILING_OFF * gap < np.inf
            is_done = not has_cuts or (is_stalled and not lp.is_exact and self._doubt().max() > 0.2)
            if lp.error < SETTLED and is_solved and is_done:
                self._round()
                return

    def _doubt(self) -> np.ndarray:
        """How far each column is from a whole number."""
        return np.minimum(self.lp.z, 1 - self.lp.z)

    def _children(self, node: Node) -> list[Node]:
        """Split on a doubtful column that costs much. The child that agrees with the LP is searched first."""
        lp = self.lp
        if (doubt := self._doubt()).max(initial=0) > SETTLED:
            column = int(np.argmax(doubt * np.sqrt(np.abs(lp.cost) + 0.1)))
            fixed, likely = self._fixed_by_price(node, sparing=column), round(lp.z[column])
            return [Node(fixed | {column: value}, node.bound) for value in (1 - likely, likely)]
        # The answer is one solution. Every other differs from it in a first pinning column (Lawler's partition).
        position, columns = self._pinned()
        self.offer(position)
        fixed, children = self._fixed_by_price(node), []
        for column in columns.tolist() if self._is_alive(node) else []:
            if column not in fixed and lp.bounds[0, column] < lp.bounds[1, column]:
                children.append(Node(fixed | {column: 1 - round(lp.z[column])}, node.bound))
                fixed = fixed | {column: round(lp.z[column])}
        return children

    def _fixed_by_price(self, node: Node, sparing: int = -1) -> dict[int, int]:
        """The node's fixed columns, and those whose reduced cost alone would pass the cutoff."""
        lp = self.lp
        costly = (np.abs(lp.reduced_cost) * lp.unit > self.cutoff - lp.bound) & (lp.bounds[0] < lp.bounds[1])
        agrees = np.abs(lp.z - (lp.reduced_cost < 0)) < 0.5
        return node.fixed | {k: round(lp.z[k]) for k in np.flatnonzero(costly & agrees).tolist() if k != sparing}
