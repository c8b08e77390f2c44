"""The rows of a model of scores, as its forms state them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from rankopt.models.groups import Anchoring
from rankopt.models.rules.lock import lock_rows
from rankopt.models.rules.rule import RuleRows
from rankopt.models.rules.rule_set import RuleSet
from rankopt.models.rules.stacking import stacked
from rankopt.solvers.linear import Rows, Variables, widened


class ScoreRows(NamedTuple):
    bounds: tuple[float, float]
    locks: Rows
    rules: Rows  #: over the scores and then the helpers
    helpers: Variables
    anchor: Rows

    @classmethod
    def of(cls, rules: RuleSet, anchoring: Anchoring | None) -> "ScoreRows":
        """A rule on the scores says for itself where they may lie, so with one there is no anchor."""
        size, others = rules.scope.size, stacked(rules.general_rows, rules.scope.size)
        anchor = Rows.none(size)
        if anchoring is not None and not rules.general_rows:
            means, levels = anchoring.rows()
            anchor = Rows.of(means, levels, levels)
        locks = over_scores(stacked([lock_rows(rules.locks.rows)], size), size)
        return cls(rules.bounds, locks, over_scores(others, size), others.helpers, anchor)


def over_scores(rows: RuleRows, size: int) -> Rows:
    """Stacked rows on scores, over ``size`` columns that begin with the scores, and then the helpers."""
    assert rows.helper is not None
    score = csr_array((len(rows), size)) if rows.score is None else widened(rows.score, size)
    return Rows(csr_array(hstack([score, rows.helper], format="csr")), np.asarray(rows.low), rows.high)
