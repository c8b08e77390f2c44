"""The rule that every score lies within a range."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import eye_array

from rankopt.models.rules.rule import Rule, RuleRows, Scope


@dataclass(frozen=True)
class Bounds(Rule):
    """What the option ``bounds`` stands for. An open side is infinite."""

    is_on_positions = False
    low: float
    high: float

    def rows(self, scope: Scope) -> RuleRows:
        each = np.ones(scope.size)
        return RuleRows(score=eye_array(scope.size, format="csr"), low=self.low * each, high=self.high * each)

    def sentence(self, scope: Scope) -> str:
        if np.isinf(self.high):
            return f"every score at least {self.low:g}"
        if np.isinf(self.low):
            return f"every score at most {self.high:g}"
        return f"every score from {self.low:g} to {self.high:g}"
