"""A note for tables whose judges, such as the tasks of a benchmark, score in different units."""

import numpy as np

from rankopt.errors import quoted
from rankopt.instances import Ratings

#: One judge's scores must be this many times as large as another's, and as widely spread.
FAR_APART = 6


def scale_notes(ratings: Ratings) -> list[str]:
    """Only for a table that is at least half full: among few votes, one judge may well have seen just poor items."""
    size = np.diff(ratings.starts)
    if len(ratings.judges) < 2 or 2 * len(ratings) < len(size) * len(ratings.items) or len(size) > 1_000:
        return []
    judges = np.flatnonzero(size)
    score = sum(ratings.scale) - ratings.score if ratings.lower_is_better else ratings.score  # as they were given
    low, high = (each.reduceat(score, ratings.starts[judges]) for each in (np.minimum, np.maximum))
    spread, reach = high - low, np.maximum(np.abs(low), np.abs(high))
    # A judge who gives only a few of the whole marks is harsh, and on the same scale as the others.
    is_marks = np.logical_and.reduceat(score % 1 == 0, ratings.starts[judges])
    wide = int(spread.argmax())
    is_drowned = (spread > 0) & (FAR_APART * spread <= spread[wide]) & (FAR_APART * reach <= reach[wide])
    is_drowned &= ~(is_marks & is_marks[wide] & (reach[wide] <= 20))
    if not is_drowned.any():
        return []
    narrow = int(np.where(is_drowned, spread, np.inf).argmin())
    ranges = (f"{quoted(ratings.judges[judges[k]])} runs from {low[k]:g} to {high[k]:g}" for k in (wide, narrow))
    return [
        "The scales differ widely: {}, and {}, so the first all but drowns the second. ".format(*ranges)
        + "--normalize puts them on one scale, and --method borda counts only each one's order. "
        "For intervals over a benchmark's tasks, add --intervals --resample."
    ]
