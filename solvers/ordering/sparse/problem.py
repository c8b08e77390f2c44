"""The linear ordering problem where most pairs never met."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.ordering.problem import OrderingProblem


@dataclass(frozen=True)
class SparseProblem:
    """Putting i before j saves the margin ``merit[i] - merit[j] + lead[i, j]``, beside putting it after.

    Merits stand for the pairs of a listed item with an unlisted one, which are too many to hold one by one.
    """

    #: Above the diagonal only. What is below would be its negative.
    lead: Sparse
    merit: Floats
    #: A margin this small is what is left of a tie after fractional weights were added up.
    rounding: float = 0.0

    @classmethod
    def of_arcs(cls, size: int, tail: Codes, head: Codes, weight: Floats, rounding: float = 0.0) -> "SparseProblem":
        """Parallel arcs add up, and opposite ones cancel."""
        ends = np.minimum(tail, head).astype(np.int32), np.maximum(tail, head).astype(np.int32)
        lead = csr_array((np.where(tail < head, weight, -weight), ends), shape=(size, size))
        return cls(lead, np.zeros(size), rounding)

    @property
    def size(self) -> int:
        return len(self.merit)

    @cached_property
    def has_merits(self) -> bool:
        return bool(np.ptp(self.merit) > self.rounding)

    def arcs(self) -> tuple[Codes, Codes, Floats]:
        """The tail, the head and the margin of each pair that has a lead and a margin."""
        one, other = self._ends()
        margin = self.lead.data + self.merit[one] - self.merit[other]
        if not (is_real := np.abs(margin) > self.rounding).all():
            one, other, margin = one[is_real], other[is_real], margin[is_real]
        return np.where(margin > 0, one, other), np.where(margin > 0, other, one), np.abs(margin)

    @cached_property
    def at_stake(self) -> float:
        """The total of all pairs' margins."""
        one, other = self._ends()
        apart = self.merit[one] - self.merit[other]
        of_merits = np.sort(self.merit) @ (2 * np.arange(self.size) - self.size + 1)
        return float(of_merits + (np.abs(apart + self.lead.data) - np.abs(apart)).sum())

    def regret(self, position: Codes) -> float:
        """The total of the margins that an order goes against. The positions are 0, 1, 2, ..."""
        small, lead = position.astype(np.int32), self.lead.data
        is_ahead = small.repeat(np.diff(self.lead.indptr)) < small[self.lead.indices]
        if not self.has_merits:  # then nothing need cancel
            return float(np.abs(lead[np.where(is_ahead, lead < -self.rounding, lead > self.rounding)]).sum())
        kept = 2 * (lead * is_ahead).sum() - lead.sum()
        regret = (self.at_stake - float(kept + self.merit @ (self.size - 1 - 2 * position))) / 2
        return regret if regret > 1e-14 * self.at_stake else 0.0

    def first_guess(self) -> Codes:
        """Positions by Borda's count; without merits, by each thing's leads as a share of all at stake in them."""
        (one, other), lead = self._ends(), self.lead.data
        net = np.bincount(one, lead, self.size) - np.bincount(other, lead, self.size)
        if self.has_merits:
            return np.argsort(np.argsort(-self.size * self.merit - net, kind="stable"))
        at_stake = np.bincount(one, np.abs(lead), self.size) + np.bincount(other, np.abs(lead), self.size)
        return np.argsort(np.argsort(-net / (at_stake + (np.abs(lead).mean() if lead.any() else 1)), kind="stable"))

    def part(self, members: Codes) -> "SparseProblem":
        """The problem on some of the things, in ascending order."""
        return SparseProblem(csr_array(self.lead[members][:, members]), self.merit[members], self.rounding)

    def dense(self) -> OrderingProblem:
        """The same problem as a table, in which the cost of an order is its regret."""
        lead = self.lead.toarray()
        against = lead.T - lead - np.subtract.outer(self.merit, self.merit)
        against[against <= self.rounding] = 0
        return OrderingProblem(against, np.zeros(lead.shape, dtype=bool))

    def _ends(self) -> tuple[Codes, Codes]:
        return np.arange(self.size, dtype=np.int32).repeat(np.diff(self.lead.indptr)), self.lead.indices
