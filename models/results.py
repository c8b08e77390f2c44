"""From a panel's scores to its result, with the notes that any model of a panel may need."""

from typing import Any

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import counted, listed
from rankopt.models.groups import group_report
from rankopt.models.panel import Panel
from rankopt.models.ranking import Ranking


def panel_ranking(panel: Panel, scores: Floats, *notes: str, group: Codes | None = None, **fields: Any) -> Ranking:
    """The result for scores by item code. ``group`` numbers the groups of items that comparisons connect."""
    items = panel.data.items
    groups, group_notes = ({}, []) if group is None else group_report(items, group, panel.is_judged & ~np.isnan(scores))
    every_note = (*panel.notes, *group_notes, *notes)
    return Ranking.from_scores(items, scores, panel.data.votes_per_item, notes=every_note, **groups | fields)


def newcomer_notes(panel: Panel, ranking: Ranking, remedy: str | None = None) -> list[str]:
    """A warning of Newcomer's Rush: items at the top that have far fewer votes than is usual in this data."""
    votes = panel.data.votes_per_item
    typical = float(votes @ votes / max(votes.sum(), 1))  # the votes of the item that a random vote falls on
    top = ranking.votes.iloc[: max(1, min(20, len(votes) // 5))]
    few = top[(top <= min(typical / 2.5, max(typical / 20, 2), 5)) & (top > 0)]
    if few.empty:
        return []
    remedy = remedy or ("More control judges" if panel.control_judges else "Control judges (--control-judges 5)")
    who = f"{len(few)} of the top {len(top)} items have" if len(few) > 1 else "An item at the top has"
    found = f"{who} at most {counted(few.max(), 'vote')}: {listed(few.index, 3)}."
    return [f"{found} {remedy} draw such items toward the mean."]
