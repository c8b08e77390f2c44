"""Branch and cut for orders without ties: the cuts are cycles, and the heuristics are insertions."""

from collections.abc import Generator, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering import cycles, subsets
from rankopt.solvers.ordering.branching import Node
from rankopt.solvers.ordering.heuristics import Heuristics, SideHeuristics
from rankopt.solvers.ordering.insertion import improved, steered_margin
from rankopt.solvers.ordering.loading import loaded
from rankopt.solvers.ordering.problem import OrderingProblem, precedences
from rankopt.solvers.ordering.relaxation import StrictRelaxation
from rankopt.solvers.ordering.tree import TreeSearch

if TYPE_CHECKING:
    from rankopt.solvers.ordering.lookahead.tree import LookaheadTree

#: With arcs on less than this share of the pairs, the others get no variables.
DENSE = 0.8
MAX_CUTS_A_ROUND = 30_000
#: Up to this many imposed pairs get all their triangles at once.
FEW_IMPOSED = 16
#: A tree that is open after this much work hands over to the compiled one, if it has at most so many things and arcs.
WORTH_LOOKING_AHEAD, MOST_THINGS, MOST_ARCS = 30_000_000, 250, 3_000
#: That one's prices are in single precision, which tells apart about so many steps of cost.
MOST_STEPS = 1_000_000


class StrictSearch(TreeSearch):
    """See :class:`TreeSearch`. ``start`` is an order to begin from."""

    def __init__(
        self, problem: OrderingProblem, budget: TimeBudget, ceiling: float | None = None, start: Codes | None = None
    ) -> None:
        super().__init__(problem, budget, ceiling)
        self._heuristics = (
            SideHeuristics(problem, budget, lambda: self.lp) if problem.has_side else Heuristics(problem, budget)
        )
        self._rng = np.random.default_rng(0)
        self._next_annealing = self._heuristics.first_annealing if ceiling is None else np.inf
        self._annealing_divisor = 1
        pairs = problem.size * (problem.size - 1) / 2
        #: Pairs without a margin need no variables, unless side rows or a listing tell them apart; a few do no harm.
        self._is_dense = bool(problem.has_side or ceiling is not None or problem.preferred.sum() >= DENSE * pairs)
        #: The best order, or while none is feasible, the latest.
        self._guide = problem.sorted_by(problem.mean_margin) if start is None else start
        self._offer_improved(self._guide)

    @cached_property
    def lp(self) -> StrictRelaxation:  # type: ignore[override]
        arcs = self.lined.preferred
        if self._is_dense:
            lines = np.array(self.problem.presolved_side.tops) - 0.5
            arcs = arcs | (~arcs.T & precedences(2 * np.r_[np.argsort(self._guide), lines]))
        return StrictRelaxation(self.lined, arcs, self.budget)

    def steps(self) -> Iterator[None]:
        for _ in super().steps():
            yield
            if self.open and self._should_look_ahead() and self._lookahead is not None:
                yield from self._look_ahead(self._lookahead)
                return

    def _should_look_ahead(self) -> bool:
        problem = self.problem
        if self.nodes < 2 or self.lp.work < WORTH_LOOKING_AHEAD or problem.has_side or self.ceiling is not None:
            return False
        is_small = problem.size <= MOST_THINGS and np.count_nonzero(self.lp.arcs) <= MOST_ARCS
        return bool(is_small and self.cost - problem.pair_floor <= MOST_STEPS * problem.step)

    @cached_property
    def _lookahead(self) -> "LookaheadTree | None":
        module = loaded("lookahead.tree", self.budget)
        return None if module is None else module.LookaheadTree(self.problem, self.lp.arcs)

    def _look_ahead(self, tree: "LookaheadTree") -> Iterator[None]:
        """Begin again from the root, in the compiled tree. One open node stands for all its branches."""
        rest, nodes, work = Node(self.bound), self.nodes, self.lp.work
        self.open, self.unresolved, self._next_annealing, self.uses_all_cores = [rest], np.inf, 0, True
        yield from self._search_further()
        tree.cutoff = self.cutoff
        for answers in tree.batches():
            for z in answers:
                self._offer_improved(self._order_near(tree.arcs.tail, tree.arcs.head, z))
            rest.bound, self.nodes, self.lp.work = max(rest.bound, tree.bound), nodes + tree.nodes, work + tree.work
            if not self._is_alive(rest):
                break
            yield from self._search_further()
            tree.cutoff = self.cutoff
        self.open = []

    def _order_near(self, tail: Codes, head: Codes, z: Floats) -> Codes:
        """An order that reverses about those arcs that ``z`` does; just those, if it is whole and leaves no cycle."""
        size, is_reversed = self.problem.size, z > 0.5
        depth = graphs.depths(size, np.where(is_reversed, head, tail), np.where(is_reversed, tail, head))
        agreement = np.zeros((size, size))
        agreement[tail, head], agreement[head, tail] = 1 - 2 * z, 2 * z - 1
        order = self.problem.sorted_by(-depth - np.argsort(self._guide) / size)
        return improved(steered_margin(self.problem.forced, agreement), order, self.budget)

    @cached_property
    def _imposed(self) -> tuple[Codes, Codes]:
        """The arcs that are forced against their margins or are in short rows, if there are few."""
        tail, head = np.nonzero(self.lined.forced & (self.lined.margin < 0))
        one, other = self.lp.pairs(self.lp.short_row_columns)
        tail, head = np.r_[tail, one, other], np.r_[head, other, one]
        return (tail, head) if len(tail) <= 2 * FEW_IMPOSED else (tail[:0], head[:0])

    def _offer_improved(self, order: Codes) -> None:
        if self.problem.has_side:  # it may be feasible as it is, and polishing may lose that
            self.offer(np.argsort(order))
        order = self._heuristics.polished(order)
        self.offer(np.argsort(order))
        self._guide = order if self.best is None else np.argsort(self.best)

    def _round(self) -> None:
        before = self.lp.before
        self.lp.work += 5 * before.size
        if self._is_dense:
            self._offer_improved(self.problem.sorted_by(self._merit()))
        elif self.lp.doubt.max(initial=0) > 0.2:  # sums over a sparse matrix mislead, so fit an order to it
            agreement = steered_margin(self.problem.forced, np.subtract(before, before.T, dtype=float))
            self._offer_improved(improved(agreement, self._guide, self.budget))
        else:
            self._offer_improved(self._whole_order())

    def _merit(self) -> Floats:
        """For each item, how many things the LP puts after it; but first of all, how many tops it is given."""
        size, tops = self.problem.size, self.problem.presolved_side.tops
        merit = self.lp.before[:size].sum(axis=1)
        place = np.argsort(np.lexsort((-merit, -self.lp.before[:size, size:].sum(axis=1))))
        return np.asarray(merit - 2 * size * np.searchsorted(tops, place, side="right"))

    def _items(self, order: Codes) -> Codes:
        """An order without its lines."""
        return np.asarray(order[order < self.problem.size])

    def _whole_order(self) -> Codes:
        """An order that holds every precedence which the LP mostly holds, if they have no cycle."""
        held = self.lp.before > 0.5
        if self._is_dense:
            return self.lined.sorted_by(held.sum(axis=1, dtype=float))
        depth = graphs.depths(len(held), *np.nonzero(held))
        return self.problem.sorted_by(-depth - np.argsort(self._guide) / len(held))

    def _pinned(self) -> tuple[Codes, Codes]:
        order = self._whole_order()
        if self._is_dense:  # neighbours fix an order
            return np.argsort(self._items(order)), self.lp.columns(order[:-1], order[1:])
        # Reversing an arc that is in no row costs something and helps no row, so only the present columns matter.
        return np.argsort(order), np.arange(len(self.lp.cost))

    def _add_cuts(self) -> Generator[None, None, bool]:
        lp, rows, least = self.lp, len(self.lp.right_side), cycles.VIOLATION + 1.01 * self.lp.error
        order = np.argsort(-lp.before.sum(axis=1), kind="stable") if self._is_dense else self._guide
        yield from self._add_product_cuts()
        if len(self._imposed[0]):
            _forbid(lp, cycles.all_triangles(lp.before, *self._imposed, least))
        yield from add_cycles(lp, order, self._is_dense, self._rng, rows)
        return len(lp.right_side) > rows

    def _children(self, node: Node) -> list[Node]:
        problem = self.problem
        if (
            not node.is_root
            or problem.has_side
            or self.ceiling is not None
            or not 12 < problem.size <= subsets.MAX_SIZE
        ):
            return super()._children(node)
        prohibitive = 1 + 4 * np.abs(problem.pair_cost).sum()
        self.offer(np.argsort(subsets.best_order(np.where(problem.forced, prohibitive, problem.pair_cost.T))))
        return []

    def _search_further(self) -> Iterator[None]:
        """One run of the costly heuristics, each time that the LP's work has doubled."""
        yield
        if self.lp.work < self._next_annealing:
            return
        cost, work = self.cost, self.lp.work
        for order in self._heuristics.annealed(self._guide, work // self._annealing_divisor):
            if order is not None:
                self._offer_improved(order)
            yield
        self._next_annealing = 2 * work
        # The bound is mostly the harder half, so runs grow only while they find something.
        self._annealing_divisor = 1 if self.cost < cost or self.best is None else min(2 * self._annealing_divisor, 4)


def add_cycles(
    lp: StrictRelaxation, order: Codes, is_dense: bool, rng: np.random.Generator, rows: int
) -> Iterator[None]:
    """Add violated cycles through the arcs that point backward in an order. The round began with so many ``rows``."""
    least = cycles.VIOLATION + 1.01 * lp.error
    tail, head = cycles.backward_arcs(lp.before, order, least)
    for batch in np.array_split(rng.permutation(len(tail)), len(tail) * len(order) // 30_000_000 + 1):
        if len(lp.right_side) - rows < MAX_CUTS_A_ROUND:
            _forbid(lp, cycles.triangles(lp.before, lp.resistance, tail[batch], head[batch], rng, least))
            lp.work += len(batch) * len(order) // 4
            yield
    if not is_dense and len(tail) and len(lp.right_side) - rows <= len(tail) / 10:
        for found in cycles.shortest_cycles(lp.before, lp.resistance, tail, head, least):
            _forbid(lp, found)
            yield
        lp.work += len(order) * int(np.count_nonzero(lp.arcs)) // 5


def _forbid(lp: StrictRelaxation, found: cycles.Cycles) -> None:
    """At least one arc of each cycle is reversed."""
    if len(found.cycle):
        lp.forbid(*found)
