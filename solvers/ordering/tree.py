"""Branch and cut: tighten an LP with cuts, and split it where a gap remains."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering import branching, products
from rankopt.solvers.ordering.branching import Node
from rankopt.solvers.ordering.lines import with_lines
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.relaxation import Relaxation

#: An approximate LP answer guides branching once it misses no row by more than this.
SETTLED = 0.01
#: Cutting gives way to branching when so many rounds close less than this share of the gap.
LAST_ROUNDS, TAILING_OFF = 4, 0.03
#: After this many rounds that add no cut and still do not settle, the first-order method yields to the simplex.
STUCK = 200
#: A column this far from whole is clearly fractional.
CLEAR_DOUBT = 0.1
#: With at most this many columns in short side rows, branching on them comes before cutting.
FEW_COLUMNS = 8
#: After this many rounds, cuts that have never raised a bound wait for the branching.
FRUITLESS = 2
#: With more open nodes than this the search goes depth first, which adds no more.
MANY_NODES = 5000
#: Looking for products of the side rows may take this share of the work.
PRODUCTS_SHARE = 0.15


class TreeSearch(ABC):
    """Run :meth:`steps` for as long as there is time. ``best``, ``cost`` and ``bound`` are true at every pause.

    Given a ``ceiling``, it does not look for the cheapest solution but puts all within that cost into ``found``.
    """

    lp: Relaxation
    uses_all_cores = False

    def __init__(self, problem: OrderingProblem, budget: TimeBudget, ceiling: float | None = None) -> None:
        self.problem, self.budget, self.ceiling = problem, budget, ceiling
        self.best: Codes | None = None
        self.cost = np.inf
        self.found: list[Codes] = []
        self.open, self.nodes = [Node(problem.floor)], 0
        #: The least bound among the nodes whose LP no method could solve. Nothing past it can be proven.
        self.unresolved = np.inf
        #: The problem as the LP states it.
        self.lined = with_lines(problem)
        self._product_work = 0
        #: The rounds of cuts so far, as long as none has ever raised a bound.
        self._fruitless_rounds = 0.0

    @property
    def bound(self) -> float:
        """No solution costs less than this."""
        bound = min([self.unresolved, *(node.bound for node in self.open if self._is_alive(node))])
        return min(float(self._rounded_up(bound)), self.cost)

    @property
    def is_proven(self) -> bool:
        return self.bound >= self.cost - self.problem.tolerance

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
            self.open.append(node := self.open.pop(self._next_node()))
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

    def _on_solved(self, node: Node) -> None:  # noqa: B027
        """Hears of each solve of the LP, before the node takes its bound."""

    def _next_node(self) -> int:
        """Depth first keeps the LP warm. But wide side rows leave gaps that only the least bound can narrow."""
        if not self.problem.has_wide_side or self.ceiling is not None or len(self.open) > MANY_NODES:
            return -1
        return -1 - int(np.argmin(self._rounded_up(np.array([node.bound for node in reversed(self.open)]))))

    def _rounded_up(self, bound: Floats | float) -> Floats:
        """The least cost that a solution can have at or above a bound."""
        step, origin = self.problem.step, self.problem.pair_floor
        return np.asarray(origin + step * np.ceil((bound - origin - self.problem.tolerance) / step) if step else bound)

    def _is_alive(self, node: Node) -> bool:
        if self.ceiling is None and self.cost <= node.bound:
            return False
        return node.bound <= self.cutoff and node.bound < np.inf

    def _tighten(self, node: Node) -> Iterator[None]:
        """Solve the node's LP and add cuts, until they stop paying or the node is cut off."""
        lp, bounds, idle_rounds, next_rounding = self.lp, [-np.inf] * LAST_ROUNDS, 0, 2
        node.impose(lp)
        if self.problem.has_side:
            lp.retry_simplex()
        while True:
            if lp.limit_helpers(self.cutoff):
                node.impose(lp)
            lp.solve(self.cutoff, exactly=idle_rounds >= STUCK)
            self._on_solved(node)
            bounds.append(lp.bound)
            node.bound, gain, rounds = max(node.bound, lp.bound), lp.bound - bounds[-2], len(bounds) - LAST_ROUNDS
            if node.is_root and rounds >= next_rounding and self._is_alive(node) and gain < self.cutoff - lp.bound:
                next_rounding = rounds + 1 + rounds // 4
                self._round()
            if not self._is_alive(node):
                return
            if rounds > 1:
                self._fruitless_rounds += -np.inf if gain > self.problem.tolerance else 1
            yield from self._search_further()
            if self.problem.has_side and lp.error < SETTLED and self._should_split_at_once():
                return
            if gain > self.problem.tolerance:  # only as the bound rises, or the same cuts could come and go for ever
                lp.drop_idle_rows()
            has_cuts = yield from self._add_cuts()
            idle_rounds = 0 if has_cuts else idle_rounds + 1
            gap = self.cutoff - lp.bound
            is_solved = (lp.is_exact and lp.error < 1e-6) or abs(lp.value - lp.bound) < gap / 10 or idle_rounds > STUCK
            is_stalled = lp.bound - bounds[-1 - LAST_ROUNDS] < TAILING_OFF * gap < np.inf
            may_stop_early = self.problem.has_side or not lp.is_exact
            is_done = not has_cuts or (is_stalled and may_stop_early and lp.doubt.max() > 0.2)
            if lp.error < SETTLED and is_solved and is_done:
                self._round()
                return
            if idle_rounds > STUCK + LAST_ROUNDS:
                self.unresolved, node.bound = min(self.unresolved, node.bound), np.inf
                return

    def _add_product_cuts(self) -> Iterator[None]:
        """Add the deepest cuts that products of the side rows give."""
        lp, size = self.lp, self.lined.size
        found: list[tuple[Rows, Floats]] = []
        for star in self._stars if self._product_work <= PRODUCTS_SHARE * lp.work else []:
            found += products.product_cuts(star, lp.before, lp.error)
            work = 10_000 + len(star.other) * size // 4
            lp.work, self._product_work = lp.work + work, self._product_work + work
            yield
        if found:
            depth = np.concatenate([depth for _, depth in found])
            lp.require(Rows.stacked([rows for rows, _ in found], size**2)[np.argsort(-depth, kind="stable")[:size]])

    @cached_property
    def _stars(self) -> list[products.Star]:
        return products.stars_of(self.lp.side)

    @cached_property
    def _decisive(self) -> Codes:
        """The columns that settle most when they are fixed: helpers, places in a top, and those of short side rows."""
        lp, items = self.lp, self.problem.size
        line, item = np.divmod(np.arange((self.lined.size - items) * items), items)
        return np.unique(np.r_[np.arange(lp.n_helpers), lp.columns(item, items + line), lp.short_row_columns])

    def _should_split_at_once(self) -> bool:
        """Whether to branch before any more cuts.

        A few short rows are choices among cases, and the LP of a blend of cases is weak and slow to tighten. And if
        cuts have never paid, the order hardly matters beside the tops and the helpers, as in a knapsack.
        """
        columns = self.lp.short_row_columns
        if self._fruitless_rounds >= FRUITLESS:
            self._round()
            columns = self._decisive
        elif len(columns) > FEW_COLUMNS:
            return False
        return bool(self._branchable_doubt()[columns].max(initial=0) > CLEAR_DOUBT)

    def _branchable_doubt(self) -> Floats:
        """As the LP's doubt, but none for a helper whose range was split and is still endless: that would never end."""
        lp, doubt = self.lp, self.lp.doubt
        for helper in self.open[-1].ranges:
            doubt[helper] *= np.isfinite(lp.bounds[:, helper]).all()
        return doubt

    def _children(self, node: Node) -> list[Node]:
        """Split on a doubtful column: one that settles much, or else one with much at stake."""
        lp, decisive, doubt = self.lp, self._decisive, self._branchable_doubt()
        if doubt[decisive].max(initial=0) > CLEAR_DOUBT:
            return branching.split(node, lp, self.cutoff, int(decisive[doubt[decisive].argmax()]))
        if doubt.max(initial=0) > SETTLED:
            return branching.split(node, lp, self.cutoff, int(np.argmax(doubt * self._weight())))
        position, pinning = self._pinned()
        self.offer(position)
        return branching.all_but_one(node, lp, self.cutoff, pinning) if self._is_alive(node) else []

    def _weight(self) -> Floats:
        """What is at stake in each column. Wide side rows can outweigh its cost; then the prices of its rows tell."""
        if self.problem.has_wide_side:
            return np.asarray(abs(self.lp.rows).T @ self.lp.price + 0.01)
        return np.sqrt(np.abs(self.lp.cost) + 0.1)
