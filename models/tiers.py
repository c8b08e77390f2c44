"""Tiers: the sets of items with equal scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import counted
from rankopt.models.ranking import Ranking


def with_exact_ties(scores: Floats, rounding: float) -> Floats:
    """Make scores equal that differ from each other, or from 0, only by rounding."""
    values, place = np.unique(np.where(np.abs(scores) <= rounding, 0.0, scores), return_inverse=True)
    is_new = np.diff(values, prepend=-np.inf) > rounding
    return np.asarray(values[is_new][np.cumsum(is_new) - 1][place])


def tiers_ordered_by(ranking: Ranking, other: Ranking) -> Ranking:
    """Break a ranking's ties by another ranking of the same items. The scores stay as they are."""
    place = other.ranks.index.get_indexer(ranking.ranks.index)
    order = np.lexsort((place, ranking.ranks.to_numpy()))
    tiers = ranking.ranks.iloc[order]
    is_new = (np.diff(tiers, prepend=0) != 0) | (np.diff(other.ranks.to_numpy()[place[order]], prepend=0) != 0)
    ranks = 0 * tiers + np.maximum.accumulate(is_new * np.arange(1, len(order) + 1))
    return replace(ranking, scores=ranking.scores.iloc[order], ranks=ranks, votes=ranking.votes.iloc[order])


def with_tiers_told(ranking: Ranking, close_rankings: Callable[[], Ranking] | None) -> Ranking:
    """The ranking with a note if it has few tiers; or, given Close Rankings, with each tier ordered by that."""
    tiers, scored = ranking.ranks[ranking.scores.notna()].nunique(), int(ranking.scores.count())
    summary = f"The {counted(scored, 'item')} fall into {counted(tiers, 'tier')} of equal score"
    if close_rankings is None:
        note = f"{summary}. --refine orders each tier by Close Rankings."
        return ranking.with_notes(note) if 2 * tiers <= scored else ranking
    if tiers == scored:
        return ranking.with_notes("No two scores are equal, so there is nothing to refine.")
    close = close_rankings()
    caveat = "" if close.status == "optimal" else ", which stopped short of its optimum"
    return tiers_ordered_by(ranking, close).with_notes(f"{summary}, ordered by Close Rankings{caveat}.")
