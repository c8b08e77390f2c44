"""Kemeny's objective: what it costs to put each item before each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.instances import Comparisons
from rankopt.models.votes.preferences import Preferences, preferences
from rankopt.models.votes.say import EqualSay
from rankopt.models.votes.tally import Tally


@dataclass(frozen=True)
class Costs:
    """``tie_cost`` is None unless the consensus may have ties."""

    tally: Tally
    equal_say: EqualSay | None
    tie_cost: float | None

    @property
    def is_maximised(self) -> bool:
        """A LOLIB matrix asks for the weight that the order agrees with."""
        return isinstance(self.tally.data, Comparisons) and self.tally.data.sense == "max"

    def among(self, codes: Codes) -> tuple[Floats, float]:
        """The cost of each of these items before each other, and the constant."""
        wins, ties = self._preferences
        if len(codes) < len(wins):
            wins, ties = wins[np.ix_(codes, codes)], ties[np.ix_(codes, codes)]
        if self.tie_cost is None:
            return np.ascontiguousarray(wins.T), 0.0
        if_tied = self.tie_cost * (wins + wins.T)
        pair_cost = wins.T + self.tie_cost * ties - if_tied
        pair_cost[np.abs(pair_cost) <= 1e-14 * if_tied] = 0  # what rounding leaves of equal sums
        return pair_cost, float(if_tied.sum()) / 2

    def total(self, codes: Codes) -> float:
        """The weight of all strict preferences among these items."""
        wins = self._preferences.wins
        return float((wins if len(codes) == len(wins) else wins[np.ix_(codes, codes)]).sum())

    def of(self, codes: Codes, position: Codes) -> float:
        """The objective where these items have these positions, as a sum in which nothing cancels."""
        (wins, ties), lead = (each[np.ix_(codes, codes)] for each in self._preferences), position[:, None] - position
        cost = float(wins[lead > 0].sum() + (self.tie_cost or 0) * (wins[lead == 0].sum() + ties[lead > 0].sum()))
        return readable(self.total(codes) - cost if self.is_maximised else cost)

    def are_always_tied(self, one: Codes, other: Codes) -> Mask:
        """For each two items: whether they met, and every judge who saw both tied them."""
        wins, ties = self._preferences
        return np.asarray((wins[one, other] + wins[other, one] == 0) & (ties[one, other] > 0))

    @cached_property
    def _preferences(self) -> Preferences:
        return preferences(self.tally, self.equal_say)


def readable(value: float) -> float:
    """So that a sum of tenths reads as tenths."""
    return (float(f"{value:.13g}") if np.isfinite(value) and value % 1 else float(value)) + 0.0
