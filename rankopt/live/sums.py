"""The sums by item that a model needs, mended for the judges who changed and not taken afresh."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.instances import Ratings
from rankopt.live.rows import Runs, Snapshot
from rankopt.models.votes.tally import Tally
from rankopt.threads import on_threads

#: A sum that falls to this share of its peak has lost too many digits to subtraction, so all are taken afresh.
LEAST_SHARE = 1e-3
#: The sums that cannot be negative, by which that is seen.
SIZES = ("weight", "degree", "constant")


class RunningSums:
    """Each sum is one over the judges: subtract what their old rows gave, and add what their new rows give.

    Args:
        sums_of: The sums over any tally, by name: arrays by item, or for ``constant`` an array of one number.
    """

    def __init__(self, sums_of: Callable[[Tally], dict[str, Floats]]) -> None:
        self._sums_of = sums_of
        self._last: Snapshot | None = None
        self._sums: dict[str, Floats] = {}
        self._peaks: dict[str, Floats] = {}
        #: The new rows with the sign 1 and the old ones with −1, each with its sums; empty if all were taken afresh.
        self.changes: list[tuple[int, Tally, dict[str, Floats]]] = []

    def of(self, votes: Snapshot, compiled: bool) -> dict[str, Floats]:
        """The sums over these votes, some of which must have a weight."""
        self.changes = []
        mended = self._mended(votes, compiled)
        self._sums, self._peaks = mended or (self._sums_of(Tally(votes, compiled=compiled)), {})
        self._last = votes
        return self._sums

    @property
    def links_are_unchanged(self) -> bool:
        """Whether the changed judges give weight to the same items as before, so that the groups of items stand."""
        if len(self.changes) != 2:
            return False
        new, old = (
            (
                tally.ratings.starts,
                tally.ratings.item,
                tally.judge_weight > 0,
                tally.relevance is None or tally.relevance > 0,
            )
            for _, tally, _ in self.changes
        )
        return all(map(np.array_equal, new, old))

    def _mended(self, votes: Snapshot, compiled: bool) -> tuple[dict[str, Floats], dict[str, Floats]] | None:
        last = self._last
        if last is None or last.layout is not votes.layout or last.count is None or votes.count is None:
            return None
        change = votes.count - _padded(last.count, votes.count)

        def summed(sign: int) -> tuple[int, Tally, dict[str, Floats]] | None:
            part = _rows(votes if sign > 0 else last, change * sign > 0, votes.items)
            return (sign, tally := Tally(part, compiled=compiled), self._sums_of(tally)) if has_weight(part) else None

        changes = [each for each in on_threads(summed, (1, -1)) if each is not None]
        sums: dict[str, Floats] = {}
        peaks: dict[str, Floats] = {}
        for name, old in self._sums.items():
            has_votes = np.ones(1) if name == "constant" else np.sign(votes.votes_per_item).astype(float)
            old = _padded(old, has_votes)
            sums[name] = has_votes * (old + sum(sign * own[name] for sign, _, own in changes))
            if name in SIZES:
                peaks[name] = has_votes * np.maximum(_padded(self._peaks.get(name, old), old), sums[name])
                if (sums[name] < LEAST_SHARE * peaks[name]).any():
                    return None
        self.changes = changes
        return sums, peaks


def _rows(votes: Snapshot, is_wanted: Mask, items: pd.Index) -> Ratings:
    rows = np.flatnonzero(is_wanted)
    rows = rows[np.argsort(votes.judge_of_row[rows])]
    runs = Runs.of_rows(votes.starts, rows)
    return Ratings(
        pd.RangeIndex(len(rows)),
        items,
        runs.starts,
        runs.of(votes.item),
        runs.of(votes.score),
        votes.scale,
        vote_weight=None if votes.vote_weight is None else runs.of(votes.vote_weight),
        judge_weight=np.ones(len(rows)) if votes.judge_weight is None else votes.judge_weight[rows],
    )


def has_weight(votes: Ratings) -> bool:
    """Whether any vote counts for more than 0."""
    counts = np.diff(votes.starts) > 0
    for factor in (votes.judge_weight, votes.count):
        counts &= True if factor is None else factor > 0
    if votes.vote_weight is None:
        return bool(counts.any())
    return any(votes.vote_weight[votes.starts[row] : votes.starts[row + 1]].any() for row in np.flatnonzero(counts))


def _padded(values: Floats, like: np.ndarray) -> Floats:
    return np.pad(values, (0, len(like) - len(values)))
