"""The rule that one item stays at or above another."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.errors import quoted
from rankopt.instances.labels import locate
from rankopt.models.rules.rule import Rule, RuleRows, Scope
from rankopt.solvers.differences import Differences


@dataclass(frozen=True)
class Lock(Rule):
    """Keep one item at or above another.

    Args:
        above, below: The two items.
        gap: The least difference between their scores. In an order, that is a number of ranks.
        name: What results and errors call the rule.

    Example:
        ``Lock("A", "B", gap=2)``
    """

    is_on_positions = False
    above: Hashable
    below: Hashable
    gap: float = 0

    def named(self, items: pd.Index) -> Codes:
        return locate(items, [self.above, self.below], noun="item", named_by="A lock")

    def rows(self, scope: Scope) -> RuleRows:
        above, below = self.named(scope.items)[:, np.newaxis]
        return lock_rows(Differences(scope.size, above, below, np.array([self.gap], dtype=float)))

    def sentence(self, scope: Scope) -> str:
        return lock_sentence(self.above, self.below, self.gap)


def lock_rows(locks: Differences) -> RuleRows:
    """Any number of locks: score[above] − score[below] ≥ gap."""
    return RuleRows(score=locks.matrix, low=locks.gap, high=np.full(len(locks), np.inf))


def lock_sentence(above: Hashable, below: Hashable, gap: float) -> str:
    sentence = f"{quoted(above)} above {quoted(below)}"
    return f"{sentence} by {gap:g}" if gap else sentence
