"""Whether some set that keeps the rules holds an item together with those selected so far.

The integer program answers that, but a long list asks thousands of times. So two things are kept. One set that keeps
the rules says yes to its members, and to any item that can take a member's place. *Screens*, which are sums of the
rules' rows, say no. A new screen comes from the prices of an LP that has no solution, and is checked here.
"""

from itertools import compress

import highspy
import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.models.selection.limits import Limits
from rankopt.models.selection.program import best_set, blocking_rows, conflict
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.highs_runner import load, new_highs

#: So many items, of those about which the LP is least sure, are tried before all the others.
CORE = 100


class Completions:
    """Raises ``InfeasibleError`` if no set keeps the rules."""

    def __init__(self, limits: Limits, budget: TimeBudget) -> None:
        self.limits, self._budget, size = limits, budget, len(limits.is_eligible)
        self.selected = np.zeros(size, dtype=bool)
        matrix, (low, high) = limits.matrix, limits.sides
        self._scale = np.abs(matrix).max(axis=1).clip(min=1e-300)
        # A set that uses little of each budget leaves most room for exchanges.
        is_budget = np.isinf(low) & (matrix != matrix.astype(bool)).any(axis=1)
        self._use = (is_budget / self._scale) @ matrix
        self._highs = new_highs(presolve="off", solver="simplex")
        rows = low / self._scale, high / self._scale
        load(self._highs, self._use, (0, 1.0 * limits.is_eligible), matrix / self._scale[:, np.newaxis], rows)
        #: By item and screen, how much of the screen's room the item takes; each one's room; and its rules' rows.
        self._takes, self._room, self._rows = np.zeros((size, 0)), np.zeros(0), list[Codes]()
        for price in np.eye(len(matrix)):
            for way in (1, -1):
                self._screen(way * price, None)
        #: Items that only the integer program could refuse, and the rows to blame.
        self._refused: list[tuple[int, Codes]] = []
        if (witness := self._solved(self.selected)) is None:
            raise conflict(limits, budget)
        self._witness, self._sums = witness, limits.sums(witness)

    def select(self, item: int) -> None:
        """Right after :meth:`obstacles` has found none."""
        assert self._witness[item]
        self.selected[item] = True
        self._room -= self._takes[item]

    def obstacles(self, item: int) -> Codes | None:
        """None if the item can join. Otherwise, the numbers of rows that forbid it together."""
        if self._witness[item]:
            return None
        if (is_screened := self._takes[item] > self._room).any():
            broken = [rows for rows in compress(self._rows, is_screened) if len(rows) == 1]
            if not broken or (self.limits.places is not None and broken[0][0] == 0):
                return self._rows[int(is_screened.argmax())]
            return np.unique(np.concatenate(broken))  # or it would seem that to mend one of them is enough
        if self._exchanged(item):
            return None
        if (rows := self._like_a_refused(item)) is not None:
            return rows
        must = self.selected.copy()
        must[item] = True
        if (rows := self._refuted(must, item)) is not None:
            return rows
        if (witness := self._solved(must)) is not None:
            self._witness, self._sums = witness, self.limits.sums(witness)
            return None
        self._refused.append((item, blocking_rows(self.limits, must, self._budget)))
        return self._refused[-1][1]

    def _exchanged(self, item: int) -> bool:
        """Put the item into the set that is kept, in the place of one that is not yet selected, or of none."""
        limits, witness = self.limits, self._witness.copy()
        sums: Floats = self._sums + limits.matrix[:, item]
        others = np.flatnonzero(witness & ~self.selected)
        if len(able := others[limits.allow(sums[:, np.newaxis] - limits.matrix[:, others])]):
            witness[able[self._use[able].argmax()]] = False
        elif not limits.allow(sums):
            return False
        witness[item] = True
        if not limits.allow(sums := limits.sums(witness)):
            return False
        self._witness, self._sums = witness, sums
        return True

    def _like_a_refused(self, item: int) -> Codes | None:
        """An item that is no easier on any of the rows than one that they refused is refused too."""
        matrix, (low, high) = self.limits.matrix, self.limits.sides
        for other, rows in self._refused:
            more = matrix[rows, item] - matrix[rows, other]
            if ((more == 0) | np.isinf(np.where(more > 0, low[rows], high[rows]))).all():
                return rows
        return None

    def _refuted(self, must: Mask, item: int) -> Codes | None:
        """The rows of a new screen that stops the item, if the LP gives one. It has as few as the LP allows."""
        if (price := self._ray(must, np.ones(len(self._scale), dtype=bool))) is None:
            return None
        for row in np.flatnonzero(price)[::-1]:
            is_kept = price != 0
            is_kept[row] = False
            if price[row] and is_kept.any() and (fewer := self._ray(must, is_kept)) is not None:
                price = fewer
        return self._screen(price, item)

    def _ray(self, must: Mask, is_kept: Mask) -> Floats | None:
        """Solve the LP of these rows. If it has no solution, the prices that show it."""
        highs, (low, high), size = self._highs, self.limits.sides, len(must)
        highs.changeColsBounds(size, np.arange(size), 1.0 * must, 1.0 * self.limits.is_eligible)
        for row, scale in enumerate(self._scale):
            highs.changeRowBounds(row, *((low[row] / scale, high[row] / scale) if is_kept[row] else (-np.inf, np.inf)))
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kInfeasible:
            return None
        ray = -np.array(highs.getDualRay()[2]) * is_kept
        ray[np.abs(ray) < 1e-11 * np.abs(ray).max()] = 0
        return np.asarray(ray / self._scale) if ray.any() else None

    def _screen(self, price: Floats, stopped: int | None) -> Codes | None:
        """Keep the sum of the rows at these prices, of upper sides if positive, provided that it stops this item."""
        limits, rows = self.limits, np.flatnonzero(price)
        side = np.where(price > 0, *limits.sides[::-1])[rows]
        if np.isinf(side).any():
            return None
        weight = price @ limits.matrix * limits.is_eligible
        least = np.where(self.selected, weight, weight.clip(max=0))
        rounding = 1e-13 * float(np.abs(price[rows]) @ (np.abs(side) + np.abs(limits.matrix[rows]).sum(axis=1)))
        room = price[rows] @ side - least.sum() + rounding
        if stopped is not None and max(weight[stopped], 0) <= room:
            return None
        self._takes, self._room = np.c_[self._takes, weight.clip(min=0)], np.r_[self._room, room]
        self._rows.append(rows)
        return rows

    def _solved(self, must: Mask) -> Mask | None:
        """A set that holds these items, if there is any. The LP's answer, or one near it, mostly serves."""
        limits, nothing = self.limits, np.zeros(len(must))
        may = must | limits.is_eligible & (self._takes <= self._room).all(axis=1)
        if self._ray(must, np.ones(len(self._scale), dtype=bool)) is None:
            solution = self._highs.getSolution()
            share, doubt = np.array(solution.col_value), np.abs(solution.col_dual)
            if limits.admit(rounded := must | (share > 0.5)):
                return rounded
            is_core = may & (doubt <= np.sort(doubt)[:CORE][-1]) | (np.abs(share - 0.5) < 0.499)
            near = best_set(limits, nothing, must | rounded & ~is_core, rounded | is_core, self._budget).chosen
            if near is not None:
                return near
        return best_set(limits, nothing, must, may, self._budget).chosen
