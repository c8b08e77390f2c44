"""The linear ordering problem, with side constraints as plain data.

A solution is given as *positions*: thing i comes before thing j when ``position[i] < position[j]``.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.ordering.presolve import presolved, whole_helpers
from rankopt.solvers.ordering.side import SideRows

FEW_THINGS = 30


@dataclass(frozen=True)
class OrderingProblem:
    """Minimise ``constant``, plus ``pair_cost[i, j]`` for each i that comes before j, plus the cost of the side."""

    pair_cost: Floats
    #: ``forced[i, j]``: j must not come before i. It is transitive, and without ties it has no cycle.
    forced: Mask
    side: SideRows | None = None
    constant: float = 0.0
    #: Whether two things may share a position, in which case neither comes before the other.
    allows_ties: bool = False

    @property
    def size(self) -> int:
        return len(self.pair_cost)

    @property
    def has_side(self) -> bool:
        return self.side is not None and not self.side.is_empty

    @cached_property
    def has_wide_side(self) -> bool:
        """Whether the side rows touch most things. Rows on a few leave a problem much like one with forced pairs."""
        return self.side is not None and len(self.side.touched) > self.size / 2

    @cached_property
    def presolved_side(self) -> SideRows:
        """The side rows as the search takes them. Its helpers are rescaled, so only the orders carry over."""
        return presolved(self.side or SideRows.none(self.size), self.allows_ties)

    @cached_property
    def margin(self) -> Floats:
        """What is saved by putting i before j rather than after."""
        return np.subtract(self.pair_cost.T, self.pair_cost, order="C")

    @cached_property
    def preferred(self) -> Mask:
        """The arcs i -> j that are forced, or else have a margin in their favour."""
        return self._has_margin & ~self.forced.T | self.forced

    @cached_property
    def mean_margin(self) -> Floats:
        """Each thing's margins as a share of all that is at stake in its pairs: a first guess at its merit."""
        at_stake = np.abs(self.pair_cost).sum(axis=0) + np.abs(self.pair_cost).sum(axis=1)
        return np.asarray(self.margin.sum(axis=1) / np.where(at_stake > 0, at_stake, 1))

    @cached_property
    def pair_floor(self) -> float:
        """The constant and the pairs' cost, if each pair could go its own best way."""
        allowed = np.where(self.forced.T, np.inf, self.pair_cost) if self.forced.any() else self.pair_cost
        best = np.minimum(allowed, allowed.T)
        best = np.minimum(best, 0) if self.allows_ties else best
        return self.constant + float(best.sum() - best.trace()) / 2

    @cached_property
    def floor(self) -> float:
        """The simplest lower bound: the pairs, the tops and the helpers each at their own best. It may be −∞."""
        if not self.has_side_cost:
            return self.pair_floor
        side = self.presolved_side
        tops = sum(np.sort(cost)[:top].sum() for top, cost in zip(side.tops, side.top_cost, strict=True))
        cheapest = np.select([side.helper_cost > 0, side.helper_cost < 0], [side.helpers.lower, side.helpers.upper])
        return self.pair_floor + float(tops + side.helper_cost @ cheapest)

    @cached_property
    def step(self) -> float:
        """Every cost is ``pair_floor`` plus a multiple of this; 0 if no such step is known."""
        sizes = np.abs(self.pair_cost) if self.allows_ties else self.margin[self._has_margin]
        sizes, rounding = np.unique(sizes), self._rounding
        if self.side is not None and self.has_side_cost:
            if self.side.helper_cost[~whole_helpers(self.side)].any():
                return 0.0
            sizes = np.union1d(sizes, np.abs(self.side.cost))
            rounding = min(rounding or np.inf, 1e-14 * np.abs(self.side.cost).max())
        for factor in (1, 3600):  # whole numbers first; then halves, thirds, hundredths and their like
            whole = np.round(sizes * factor)
            is_on_grid = np.abs(whole / factor - sizes) <= np.minimum(rounding, sizes / 2)
            if whole.any() and whole.max() < 2**50 and is_on_grid.all():
                return float(np.gcd.reduce(whole.astype(np.int64))) / factor
        return 0.0

    @cached_property
    def tolerance(self) -> float:
        """Costs this near count as equal."""
        at_stake = self.at_stake
        if self.has_side_cost:
            side = self.presolved_side
            # A huge bound on a helper says little about its values, and must not blur the costs.
            reach = np.maximum(np.abs(side.helpers.lower), np.abs(side.helpers.upper)).clip(max=self.size)
            at_stake += np.abs(side.top_cost).sum() + np.abs(side.helper_cost) @ reach
        share = 1e-11 if self.is_searched_finely else 1e-9
        return float(min(self.step / 4 or np.inf, share * at_stake + self.size * self._rounding))

    @cached_property
    def at_stake(self) -> float:
        """The total of the margins."""
        return float(np.abs(self.pair_cost).sum() if self.allows_ties else np.abs(self.margin).sum() / 2)

    @property
    def is_searched_finely(self) -> bool:
        """Whether the costs have no step, and the problem is small enough for its LPs to be solved to more digits."""
        return self.size <= FEW_THINGS and not self.step and not self.has_side_cost

    @cached_property
    def unit(self) -> float:
        """A power of two near the typical cost of going against a pair."""
        sizes = np.abs(self.pair_cost if self.allows_ties else self.margin)
        total, count = sizes.sum(), np.count_nonzero(sizes)
        if self.side is not None and self.has_side_cost:
            total, count = total + np.abs(self.side.cost).sum(), count + np.count_nonzero(self.side.cost)
        return float(2 ** np.round(np.log2(total / count))) if count else 1.0

    @cached_property
    def _rounding(self) -> float:
        """Margins this small are what is left of a tie after fractional weights were added up."""
        return 1e-14 * float(np.abs(self.pair_cost).max())

    @cached_property
    def _has_margin(self) -> Mask:
        """Each pair is held to its own rounding, so that a light one keeps its margin beside heavy ones."""
        return self.margin > 1e-14 * np.abs(self.pair_cost)

    @cached_property
    def has_side_cost(self) -> bool:
        return self.side is not None and bool(self.side.cost.any())

    def cost(self, position: Codes) -> float:
        """The objective, with the helpers at their best. Where no helpers meet the rows, they are left out of it."""
        cost = self.constant + float(np.einsum("ij,ij->i", self.pair_cost, precedences(position)).sum())
        if self.side is None or not self.has_side_cost:
            return cost
        if self.side.helper_cost.any() and (values := self.side.further_values(position)) is not None:
            return cost + float(self.side.cost @ values)
        return cost + float(self.side.top_cost[self.side.in_top(position)].sum())

    def admits(self, position: Codes) -> bool:
        """Whether positions keep the forced pairs and the side rows, with no tie across a line."""
        if not self.allows_ties and len(np.unique(position)) < self.size:
            return False
        return not (self.forced & precedences(-position)).any() and self.further_values(position) is not None

    def further_values(self, position: Codes) -> Floats | None:
        """The side's in-top columns and its cheapest helpers, or None if its rows cannot hold."""
        return self.side.further_values(position) if self.side is not None and self.has_side else np.zeros(0)

    def sorted_by(self, merit: Floats) -> Codes:
        """The order of falling merit, with each thing lifted above all that it is forced to precede."""
        if not self.forced.any():
            return np.argsort(-merit, kind="stable")
        merit = np.maximum(merit, np.where(self.forced, merit, -np.inf).max(axis=1))
        return np.lexsort((self.forced.sum(axis=0), -merit))

    def part(self, members: Codes, *, with_side: bool = False) -> "OrderingProblem":
        """The problem on some of the things, in ascending order. With the side, they include all that it touches."""
        among = np.ix_(members, members)
        side = self.side.part(members) if with_side and self.side is not None else None
        return OrderingProblem(self.pair_cost[among], self.forced[among], side, allows_ties=self.allows_ties)


@dataclass(frozen=True)
class Outcome:
    """The best positions found, if any, and a lower bound. With no positions, ``is_proven`` says that none exist."""

    position: Codes | None
    bound: float
    is_proven: bool
    nodes: int = 0


def precedences(position: Codes) -> Mask:
    """Whether i comes before j."""
    small = position.astype(np.int32)
    return small[:, np.newaxis] < small
