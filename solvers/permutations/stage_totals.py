"""What the ballots add up to at each stage, as a function of the centre. A centre here is an order, best first."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats, totals
from rankopt.solvers.permutations.decompositions import v_of, x_of
from rankopt.solvers.permutations.listing import inverse
from rankopt.solvers.permutations.moves import insertions, swaps
from rankopt.solvers.permutations.subset_sums import members

#: Local search tries about this many moves for each place of the centre.
MOVES = 24


class Totals(ABC):
    """Weighted orders, one a row, of which only the first ``depth`` choices were seen."""

    def __init__(self, orders: Codes, weight: Floats, depth: Codes) -> None:
        self.orders, self.weight, self.depth = orders, weight, depth
        self.places, self.n_items, self.n_stages = inverse(orders), orders.shape[1], int(depth.max())
        #: Each ballot's weight at each stage.
        self.seen = weight[:, np.newaxis] * (np.arange(self.n_stages) < depth[:, np.newaxis])

    @abstractmethod
    def at(self, centre: Codes) -> Floats:
        """The totals about one centre."""

    @cached_property
    def mean_places(self) -> Floats:
        """By item. Those that a ballot leaves out share its last places."""
        depth = self.depth[:, np.newaxis]
        places = np.where(self.places < depth, self.places, (depth + self.n_items - 1) / 2)
        return np.asarray(self.weight @ places / self.weight.sum())

    def start(self) -> Codes:
        """A good first centre: Borda's."""
        return np.argsort(self.mean_places, kind="stable")

    def moves(self, centre: Codes, place: int) -> Codes:
        """The centres that take the item at this place to another nearby."""
        first = max(min(place - MOVES // 2, self.n_items - MOVES - 1), 0)
        targets = np.arange(first, min(first + MOVES + 1, self.n_items))
        return centre[insertions(self.n_items, place, targets[targets != place])]

    def after(self, moves: Codes, centre: Codes, place: int, here: Floats) -> Floats:
        """The totals of each of ``moves``, given those of the centre."""
        return np.array([self.at(moved) for moved in moves])


class StepTotals(Totals):
    """Totals to which each item adds a part that depends only on the set of items above it in the centre."""

    @abstractmethod
    def steps(self) -> Floats:
        """Those parts, by the set as a bit mask, by item, by total."""

    def _passed(self, moves: Codes, centre: Codes, place: int) -> Floats:
        """By move and item: 1 where the moved item fell below it, and −1 where it rose above it."""
        places = inverse(moves)
        return np.asarray((places < places[:, [centre[place]]]).astype(float) - (inverse(centre) < place))


class ItemTotals(StepTotals):
    """V(σ∘σ₀⁻¹): how many of the centre's later items a ballot puts above the centre's j-th."""

    @cached_property
    def beaten(self) -> Floats:
        """The weight of the ballots that put the row's item below the column's."""
        return np.array([self.weight @ (self.places < mine[:, np.newaxis]) for mine in self.places.T])

    def at(self, centre: Codes) -> Floats:
        return np.asarray(np.triu(self.beaten[np.ix_(centre, centre)]).sum(axis=1)[:-1])

    def after(self, moves: Codes, centre: Codes, place: int, here: Floats) -> Floats:
        item, passed = centre[place], self._passed(moves, centre, place)
        by_item = np.append(here, 0)[inverse(centre)] + passed * self.beaten[:, item]
        by_item[:, item] -= passed @ self.beaten[item]
        return np.take_along_axis(by_item, moves[:, :-1], axis=1)

    def steps(self) -> Floats:
        above = members(self.n_items)
        is_stage = above.sum(axis=1)[:, np.newaxis, np.newaxis] == np.arange(self.n_stages)
        return np.asarray((~above @ self.beaten.T)[..., np.newaxis] * is_stage)


class _ByStage(StepTotals):
    """V(σ₀∘σ⁻¹): how many of the items left at a ballot's j-th choice the centre puts above the one chosen."""

    def _v(self, centre: Codes) -> Codes:
        return v_of(inverse(centre)[self.orders])[:, : self.n_stages]

    def _choices(self) -> Iterator[tuple[int, int, Codes, Floats]]:
        """Each stage and item chosen; V by set above the item and by set left after it; the weights of the latter."""
        sizes = members(self.n_items).sum(axis=1)
        left = len(sizes) - 1 - np.cumsum(1 << self.orders.astype(np.int64), axis=1)
        for stage in range(self.n_stages):
            for item in range(self.n_items):
                chose = self.orders[:, stage] == item
                weight = totals(left[chose, stage], self.seen[chose, stage])
                sets = np.flatnonzero(weight)
                yield stage, item, sizes[np.arange(len(sizes))[:, np.newaxis] & sets], weight[sets]


class StageTotals(_ByStage):
    """The sum of V at each stage."""

    def at(self, centre: Codes) -> Floats:
        return np.asarray((self.seen * self._v(centre)).sum(axis=0))

    def after(self, moves: Codes, centre: Codes, place: int, here: Floats) -> Floats:
        """A pair counts at the stage where a ballot takes the first of the two."""
        passed, mine = self._passed(moves, centre, place), self.places[:, [centre[place]]]
        others = np.flatnonzero(passed.any(axis=0))
        theirs = self.places[:, others]
        stage = np.minimum(mine, theirs)
        change = np.sign(theirs - mine) * self.weight[:, np.newaxis] * (stage < self.depth[:, np.newaxis])
        cell = stage + self.n_items * np.arange(len(others))
        table = totals(cell.ravel(), change.ravel(), self.n_items * len(others)).reshape(len(others), -1)
        return np.asarray(here + passed[:, others] @ table[:, : self.n_stages])

    def steps(self) -> Floats:
        table = np.zeros((2**self.n_items, self.n_items, self.n_stages))
        for stage, item, v, weight in self._choices():
            table[:, item, stage] = v @ weight
        return table


class ChoiceTotals(_ByStage):
    """The weight of each value of V, stage after stage."""

    @cached_property
    def _starts(self) -> Codes:
        return np.append(0, np.cumsum(self.n_items - np.arange(self.n_stages)))

    def at(self, centre: Codes) -> Floats:
        return totals((self._v(centre) + self._starts[:-1]).ravel(), self.seen.ravel(), self._starts[-1])

    def steps(self) -> Floats:
        table = np.zeros((2**self.n_items, self.n_items, self._starts[-1]))
        for stage, item, v, weight in self._choices():
            for choice in range(self.n_items - stage):
                table[:, item, self._starts[stage] + choice] = (v == choice) @ weight
        return table


class CycleTotals(Totals):
    """X(σ∘σ₀⁻¹): whether a ballot's cycle through place j has a later place."""

    @cached_property
    def _at_place(self) -> Floats:
        return np.array([totals(items, self.weight, self.n_items) for items in self.orders.T])

    def at(self, centre: Codes) -> Floats:
        return np.asarray(self.weight @ x_of(self.places[:, centre])[:, :-1])

    def start(self) -> Codes:
        """The centre that agrees with the ballots in most places."""
        from scipy.optimize import linear_sum_assignment

        return np.asarray(linear_sum_assignment(self._at_place, maximize=True)[1])

    def moves(self, centre: Codes, place: int) -> Codes:
        """Swaps that bring to this place one of the items most often seen there."""
        others = np.argsort(-self._at_place[place, centre], kind="stable")
        return centre[swaps(self.n_items, place, others[others != place][:MOVES])]
