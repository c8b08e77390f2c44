"""What an Ali-Cook-Kress result says about the other scores that are as good."""

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import quoted
from rankopt.models.ranking import Ranking
from rankopt.solvers.deadline import OutOfTimeError
from rankopt.solvers.deviations.canonical import overtaking
from rankopt.solvers.differences import Differences

#: Each item of a top takes one search. Those nearest to the line are tried, up to this many.
MOST_TRIED = 50


def other_top_notes(
    optima: Differences, x: Floats, rounding: float, ranking: Ranking, items: pd.Index, top: int
) -> list[str]:
    """Notes if another of the ``optima`` has another winner, or another top. x is the one that was ranked."""
    ranks, notes = ranking.ranks.where(ranking.scores.notna()).reindex(items).to_numpy(dtype=float), []
    for places in sorted({min(top, 1), top} - {0}):
        what = "winner" if places == 1 else f"top {places}"
        ahead, is_behind = np.flatnonzero(ranks <= places), np.pad(ranks > places, (0, len(x) - len(items)))
        try:
            pair = overtaking(optima, x, ahead[np.argsort(x[ahead])[:MOST_TRIED]], is_behind, rounding)
            is_known = len(ahead) <= MOST_TRIED or not is_behind.any()
        except OutOfTimeError:
            pair, is_known = None, False
        if pair is not None:
            notes.append(
                f"The data does not settle the {what}: another optimum puts {quoted(items[pair[1]])} above "
                f"{quoted(items[pair[0]])}. These scores lie midway among the optima."
            )
        elif not is_known:
            notes.append(f"Whether another optimum has another {what} was not checked in full.")
    return notes
