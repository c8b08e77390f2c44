"""The anchor of an extended model of scores: the rows that fix the shift which its differences leave free."""

import numpy as np

from rankopt.arrays import Floats
from rankopt.models.forms.addition import Addition
from rankopt.models.forms.lowered import Lowered
from rankopt.models.groups import Anchoring
from rankopt.solvers import graphs
from rankopt.solvers.differences import Differences
from rankopt.solvers.linear import Rows
from rankopt.solvers.programs.program import Answer, Program

NAME = "the anchor, which fixes the mean score (anchor=False leaves it out)"


def rows_for(lowered: Lowered, addition: Addition | None) -> Rows:
    """A row for each group of items that the votes, the locks and the user's constraints connect."""
    anchoring = lowered.anchoring
    has_other_rules = bool(lowered.rules.general_rows)  # these say for themselves where the scores may lie
    if anchoring is None or has_other_rules or (addition is not None and not addition.has_anchor):
        return Rows.none(0)
    size, own = len(anchoring.level), anchoring.constraints
    above, below = own.above, own.below
    if addition is not None:
        entries = addition.pattern.tocoo()
        part = graphs.components(sum(entries.shape), entries.col, entries.shape[1] + entries.row)[:size]
        _, first, number = np.unique(part, return_index=True, return_inverse=True)
        above, below = np.r_[above, np.arange(size)], np.r_[below, first[number]]
    means, levels = Anchoring(
        anchoring.flat_group, anchoring.level, Differences(size, above, below, 0.0 * above)
    ).rows()
    return Rows.of(means, levels, levels)


def placed(lowered: Lowered, program: Program, values: Floats) -> Floats:
    """Shift the groups toward where the plain model puts them, as far as that costs nothing and breaks no row."""
    assert lowered.anchoring is not None
    size, move = len(lowered.anchoring.level), np.zeros(len(values))
    move[:size] = lowered.anchoring.placed(values[:size], lowered.unit) - values[:size]
    if np.abs(move).max() <= 1e-9 * lowered.unit:
        return values
    objective, violation = program.value(values), program.violation(values)

    def is_free(share: float) -> bool:
        moved = values + share * move
        is_as_good = program.value(moved) <= objective + 1e-12 * (abs(objective) + abs(program.constant))
        return is_as_good and program.violation(moved) <= violation + 1e-13

    if is_free(1):
        return values + move
    near, far = 0.0, 1.0
    for _ in range(45):
        near, far = ((near + far) / 2, far) if is_free((near + far) / 2) else (near, (near + far) / 2)
    return values + near * move if near > 1e-4 else values


def notes(rows: Rows, answer: Answer, unit: float) -> list[str]:
    """In the plain model the anchor costs nothing. Say so if here it does."""
    if answer.prices is None or not len(rows):
        return []
    if np.abs(answer.prices[-len(rows) :]).max() * unit <= 1e-6 * max(
        abs(answer.objective), np.abs(answer.prices).max() * unit
    ):
        return []
    return [
        "The anchor, which fixes the mean score, binds. If your additions are to set the level of the scores, "
        "and limit it, state the form with anchor=False."
    ]
