"""The sums by item that a model needs, mended for the judges who changed and not taken afresh."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.instances import Ratings
from rankopt.live.rows import Snapshot, votes_in
from rankopt.models.panel import Panel
from rankopt.threads import on_threads

#: A sum that falls to this share of its peak has lost too many digits to subtraction, so all are taken afresh.
LEAST_SHARE = 1e-3
#: The sums that cannot be negative, by which that is seen.
SIZES = ("weight", "degree", "constant")


class RunningSums:
    """Each sum is one over the judges: subtract what their old rows gave, and add what their new rows give.

    Args:
        sums_of: The sums over any panel, by name: arrays by item, or for ``constant`` an array of one number.
    """

    def __init__(self, sums_of: Callable[[Panel], dict[str, Floats]]) -> None:
        self._sums_of = sums_of
        self._last: Snapshot | None = None
        self._sums: dict[str, Floats] = {}
        self._peaks: dict[str, Floats] = {}
        #: The new rows with the sign 1 and the old ones with −1, each with its sums; empty if all were taken afresh.
        self.changes: list[tuple[int, Panel, dict[str, Floats]]] = []

    def of(self, votes: Snapshot, compiled: bool) -> dict[str, Floats]:
        """The sums over these votes, some of which must have a weight."""
        self.changes = []
        mended = self._mended(votes, compiled)
        self._sums, self._peaks = mended or (self._sums_of(Panel(votes, compiled=compiled)), {})
        self._last = votes
        return self._sums

    def _mended(self, votes: Snapshot, compiled: bool) -> tuple[dict[str, Floats], dict[str, Floats]] | None:
        last = self._last
        if last is None or last.layout is not votes.layout or last.count is None or votes.count is None:
            return None
        change = votes.count - _padded(last.count, votes.count)
        parts = [(sign, _rows(source, change * sign > 0, votes.items)) for sign, source in ((1, votes), (-1, last))]
        panels = [(sign, Panel(part, compiled=compiled)) for sign, part in parts if has_weight(part)]
        changes = list(on_threads(lambda change: (*change, self._sums_of(change[1])), panels))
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
    starts, own = votes_in(votes.starts, rows)
    return Ratings(
        pd.RangeIndex(len(rows)),
        items,
        starts,
        votes.item[own],
        votes.score[own],
        votes.scale,
        vote_weight=None if votes.vote_weight is None else votes.vote_weight[own],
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
