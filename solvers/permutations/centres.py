"""The ranking whose weighted total distance to some given rankings is least."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, totals
from rankopt.progress import progress
from rankopt.solvers.assignment import certify
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.permutations.distances import PLACE_COSTS, between
from rankopt.solvers.permutations.listing import MAX_LISTED, all_orders, inverse
from rankopt.solvers.permutations.moves import insertions, swaps
from rankopt.threads import on_threads, slices

#: A table of the distances from every centre is kept if it has no more cells than this.
MOST_KEPT_CELLS = 10_000_000
CELLS_AT_A_TIME = 1 << 18


class Centre(NamedTuple):
    ranking: Codes
    total: float
    is_proven: bool
    how: str
    is_shared: bool = False  #: whether another ranking is known to do as well


class CentreSearch:
    """For one distance and one set of rankings, under any weights."""

    def __init__(self, distance: str, rankings: Codes) -> None:
        self.distance, self.rankings, self.size = distance, rankings, rankings.shape[1]

    @property
    def is_quick(self) -> bool:
        """Whether trying every centre is only a product with a table."""
        return self.size <= MAX_LISTED and math.factorial(self.size) * len(self.rankings) <= MOST_KEPT_CELLS

    def best(self, weight: Floats, budget: TimeBudget, start: Codes | None = None) -> Centre:
        """By an assignment where the distance adds up over things; else by trying all, or by local search."""
        if self.distance in PLACE_COSTS:
            return self._assigned(self.distance, weight)
        if self.size > MAX_LISTED:
            return self._searched(weight, budget, start)
        found = self._table @ weight if self.is_quick else self._totals(all_orders(self.size), weight, budget)
        if len(found) < math.factorial(self.size):
            return self._searched(weight, TimeBudget(0.1), start)
        best = np.flatnonzero(found <= found.min() * (1 + 1e-12))
        ranking = all_orders(self.size)[best[0]].astype(np.intp)
        return Centre(ranking, float(found[best[0]]), True, "trying every ranking", len(best) > 1)

    def _assigned(self, distance: str, weight: Floats) -> Centre:
        from scipy.optimize import linear_sum_assignment

        place = np.arange(self.size)
        at_place = np.array([totals(places, weight, self.size) for places in self.rankings.T])
        cost = at_place @ PLACE_COSTS[distance](np.subtract.outer(place, place)).astype(float)
        ranking = linear_sum_assignment(cost)[1]
        total, proof = float(cost[place, ranking].sum()), certify(cost, ranking)
        return Centre(ranking, total, total - proof.bound <= 1e-9 * cost.max(), "an assignment", len(proof.movable) > 0)

    def _searched(self, weight: Floats, budget: TimeBudget, start: Codes | None) -> Centre:
        """From the best of several guesses, move one thing at a time: by swaps, or for Ulam's by insertions."""
        guesses = [self._assigned(distance, weight).ranking for distance in PLACE_COSTS]
        guesses += [*self.rankings[np.argsort(-weight, kind="stable")[:20]], *([] if start is None else [start])]
        found = self._totals(np.array(guesses), weight, TimeBudget())
        order, total, place, unmoved = inverse(guesses[found.argmin()]), float(found.min()), 0, 0
        moves = insertions if self.distance == "ulam" else swaps
        while unmoved < self.size and total > 0 and budget.seconds_left:
            progress.info("Searching for the centre: total distance %.10g", total)
            moved = order[moves(self.size, place, np.arange(self.size))]
            found, place, unmoved = self._totals(inverse(moved), weight, budget), (place + 1) % self.size, unmoved + 1
            if found.min(initial=total) < total * (1 - 1e-12):
                order, total, unmoved = moved[found.argmin()], float(found.min()), 0
        return Centre(inverse(order).astype(np.intp), total, total == 0, "a local search")

    def _totals(self, centres: Codes, weight: Floats, budget: TimeBudget) -> Floats:
        """Of as many of these, from the first, as time allows."""

        def work(part: slice) -> Floats:
            if not budget.seconds_left:
                return np.zeros(0)
            return np.asarray(between(self.distance, self.rankings, centres[part, np.newaxis]) @ weight)

        found: list[Floats] = [np.zeros(0)]
        parts = slices(len(centres), max(CELLS_AT_A_TIME // self.rankings.size, 1))
        for part, own in zip(parts, on_threads(work, parts), strict=True):
            if not len(own):
                break
            found.append(own)
            if len(centres) > self.size:
                progress.info("Trying centres: %d of %d", part.stop, len(centres))
        return np.concatenate(found)

    @cached_property
    def _table(self) -> Floats:
        centres, step = all_orders(self.size), max(CELLS_AT_A_TIME // self.rankings.size, 1)
        parts = (
            between(self.distance, self.rankings, centres[part, np.newaxis]) for part in slices(len(centres), step)
        )
        return np.concatenate(list(parts))
