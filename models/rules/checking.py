"""The check of a result against each rule's own rows, whatever a route made of them."""

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Floats
from rankopt.models.rules.rule import RuleRows
from rankopt.solvers.helpers import ROUNDING, best_helpers
from rankopt.solvers.linear import Rows


def slack_of(rows: RuleRows, scores: Floats, error: float = 0.0) -> float:
    """The rows' least slack: negative if one is broken, 0 within rounding. Each score may be off by ``error``."""
    activity, magnitude = rows.activity(scores)
    rounding = ROUNDING * magnitude
    if rows.score is not None:
        rounding += error * abs(rows.score).sum(axis=1)
    left = Rows(
        csr_array((len(rows), 0)) if rows.helper is None else rows.helper, rows.low - activity, rows.high - activity
    )
    helpers = np.zeros(len(rows.helpers))
    if len(helpers):
        rounding += ROUNDING * abs(left.matrix).sum(axis=1)
        if (found := best_helpers(left, rows.helpers, helpers, rounding)) is None:
            return -np.inf
        return max(float(left.slack(found).min(initial=np.inf)), 0.0)
    slack = left.slack(helpers)
    return float(np.where(np.abs(slack) <= rounding, 0.0, slack).min(initial=np.inf))
