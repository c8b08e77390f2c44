"""Constraints on the differences of variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask, Sparse


@dataclass(frozen=True)
class Differences:
    """x[above] − x[below] ≥ gap, row by row.

    The index ``size`` stands for the *ground*, a variable fixed at 0, so that a bound is a difference too.
    """

    size: int
    above: Codes
    below: Codes
    gap: Floats

    @classmethod
    def none(cls, size: int) -> "Differences":
        """No rows, on ``size`` variables."""
        return cls(size, np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))

    def __len__(self) -> int:
        return len(self.gap)

    def with_bounds(self, low: float, high: float) -> "Differences":
        """These rows, followed by low ≤ x ≤ high."""
        each, ground = np.arange(self.size), np.full(self.size, self.size)
        gap = np.r_[self.gap, np.full(self.size, low), np.full(self.size, -high)]
        bounded = Differences(self.size, np.r_[self.above, each, ground], np.r_[self.below, ground, each], gap)
        return bounded.rows(np.isfinite(gap))

    def mirrored(self) -> "Differences":
        """The same rows on −x."""
        return Differences(self.size, self.below, self.above, self.gap)

    def rows(self, which: Codes | Mask) -> "Differences":
        return Differences(self.size, self.above[which], self.below[which], self.gap[which])

    def strongest(self) -> Codes:
        """The rows that matter: of those on the same two variables, the one with the largest gap."""
        by_gap = np.argsort(-self.gap, kind="stable")
        pair = self.above.astype(np.int64) * (self.size + 1) + self.below
        kept = np.sort(by_gap[np.unique(pair[by_gap], return_index=True)[1]])
        return kept.compress(self.above[kept] != self.below[kept])

    @cached_property
    def matrix(self) -> Sparse:
        """A in Ax ≥ gap."""
        rows = np.tile(np.arange(len(self)), 2)
        entries = np.repeat([1.0, -1.0], len(self)), (rows, np.r_[self.above, self.below])
        return csr_array(entries, shape=(len(self), self.size + 1))[:, : self.size]

    def differences(self, x: Floats) -> Floats:
        grounded = np.append(x, 0.0)
        return np.asarray(grounded[self.above] - grounded[self.below])

    def slack(self, x: Floats) -> Floats:
        return self.differences(x) - self.gap

    def violation(self, x: Floats) -> float:
        return float(max(0.0, -self.slack(x).min(initial=0)))

    def repaired(self, x: Floats) -> Floats:
        """A point near x that meets every row, if any does: push variables up, then down, as Bellman and Ford would."""
        rounding = 1e-15 * max(np.abs(x).max(initial=0), np.abs(self.gap).max(initial=0))
        raised = self._pushed_up(x, rounding)
        return -self.mirrored()._pushed_up(-raised, rounding)

    def _pushed_up(self, x: Floats, rounding: float) -> Floats:
        grounded, movable = np.append(x, 0.0), self.rows(self.above != self.size)
        for _ in range(self.size):
            needed = grounded[movable.below] + movable.gap
            short = needed > grounded[movable.above] + rounding
            if not short.any():
                break
            np.maximum.at(grounded, movable.above[short], needed[short])
        return grounded[:-1]
