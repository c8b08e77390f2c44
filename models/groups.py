"""Groups of items that no judge compared, and where to put each on the scale."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.errors import listed
from rankopt.models.votes.tally import Tally
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.graphs import components
from rankopt.solvers.quadratic.active_set import minimise_subject_to
from rankopt.solvers.quadratic.descent import conjugate_gradients
from rankopt.solvers.quadratic.face import joined_groups
from rankopt.solvers.quadratic.function import Quadratic


def connected_groups(tally: Tally) -> Codes:
    """Number the groups of items that votes of some weight connect."""
    if tally.has_rest:
        return np.zeros(len(tally.ratings.items), dtype=np.int32)
    if (long_rows := tally.real_relevances.long_rows) is not None:
        group = long_rows.column_groups(tally.judge_weight[: len(tally.ratings.judges)])
    else:
        group = _joined_by_real_votes(tally)
    for caster in np.flatnonzero(tally.casts_defaults):
        if not group.any():
            break
        reached = tally.relevances.transposed_times(1.0 * (np.arange(len(tally.judge_weight)) == caster)) > 0
        met = np.unique(group[reached])
        group = components(int(group.max()) + 1, met[1:], met[:-1])[group]
    return group


def _joined_by_real_votes(tally: Tally) -> Codes:
    ratings = tally.ratings
    group: Codes = np.arange(len(ratings.items))
    if tally.relevance is None and ratings.starts[1] == len(group) and tally.judge_weight[0] > 0:
        return 0 * group  # the first judge saw everything
    for judges, votes in ratings.blocks():
        judge = np.repeat(np.arange(judges.start, judges.stop), np.diff(ratings.starts[judges.start : judges.stop + 1]))
        counts = tally.judge_weight[judge] > 0
        if tally.relevance is not None:
            counts &= tally.relevance[votes] > 0
        judge, met = judge[counts], group[ratings.item[votes][counts]]
        joins = (judge[1:] == judge[:-1]) & (met[1:] != met[:-1])
        group = components(int(group.max()) + 1, met[1:][joins], met[:-1][joins])[group]
        if not group.any():  # the usual case, long before the last vote
            break
    return group


class Anchoring:
    """Fixes the shift that a model of differences leaves free in each group.

    A group's mean score is set to the mean of its items' levels. Where constraints tie groups to each other or to
    the scale, the groups come as near to their levels as those allow, by least squares over the items.

    Args:
        flat_group: Each item's group, or -1 where the model itself fixes the score.
        level: Each item's level. An item with none (NaN) aims for the lowest.
        constraints: The locks and bounds.
    """

    def __init__(self, flat_group: Codes, level: Floats, constraints: Differences) -> None:
        self.flat_group, self.constraints = flat_group, constraints
        self.level = np.nan_to_num(level, nan=float(np.nanmin(level)))

    def rows(self) -> tuple[Sparse, Floats]:
        """Equations A x = b that leave a solver one optimum fewer to wander among, and cost nothing.

        Groups joined by a lock share one row: with a row each, the lock could not be met by a shift.
        """
        means = _group_means(joined_groups(self.flat_group, self.constraints))
        return means, means @ self.level

    def placed(self, scores: Floats, unit: float) -> Floats:
        """Shift each group of feasible scores into place."""
        means = _group_means(self.flat_group)
        if not (n_groups := means.shape[0]):
            return scores
        members = csr_array(means.sign().T)
        shift = means @ (self.level - scores)
        group = np.full(len(scores) + 1, n_groups)
        group[means.indices] = np.repeat(np.arange(n_groups), np.diff(means.indptr))
        rows = self.constraints
        between = Differences(n_groups, group[rows.above], group[rows.below], np.minimum(-rows.slack(scores), 0))
        between = between.rows(between.strongest())
        if between.violation(shift) > 0:
            size = np.diff(means.indptr).astype(float)
            squares = Quadratic(
                size.__mul__, lambda: csr_array(diags_array(size)), size, size * shift, 0, np.full(n_groups, -1), unit
            )
            shift = minimise_subject_to(squares, between, shift, conjugate_gradients, TimeBudget()).x
        return np.asarray(scores + members @ shift)


def group_report(items: pd.Index, group: Codes, is_judged: Mask) -> tuple[dict[str, Any], list[str]]:
    """The ``groups`` field of a Ranking and a note, if the judged items fall into several. Group 1 is the largest."""
    _, first, member, size = np.unique(group[is_judged], return_index=True, return_inverse=True, return_counts=True)
    if len(size) < 2:
        return {}, []
    number = np.argsort(np.lexsort((first, -size))) + 1
    groups = pd.Series(number[member], items[is_judged].rename("item"), name="group")
    shown = [f"({listed(groups.index[groups == k], 3)})" for k in range(1, min(len(size), 4) + 1)]
    more = f" and {len(size) - len(shown):,} more" if len(size) > len(shown) else ""
    note = (
        f"The items fall into {len(size):,} groups that no judge compared: {', '.join(shown)}{more}. "
        "Only the order within each group rests on comparisons."
    )
    return {"groups": groups}, [note]


def _group_means(group: Codes) -> Sparse:
    """The matrix that takes the mean over each group but -1."""
    members = np.flatnonzero(group >= 0)
    _, row, size = np.unique(group[members], return_inverse=True, return_counts=True)
    return csr_array((1 / size[row], (row, members)), shape=(len(size), len(group)))
