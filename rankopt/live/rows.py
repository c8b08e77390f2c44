"""Votes in arrays that are only ever appended to, so that a snapshot costs nothing and never changes.

A judge whose votes change gets a new row at the end. The old row stays, and from then on counts 0 times.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.instances import Ratings
from rankopt.models.panel import SECONDS_A_DAY, age_relevance

#: When the arrays are full, the old rows are dropped and this much room is left beyond the rest.
ROOM = 0.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Snapshot(Ratings):
    """The votes at one moment. Each of its judges is a row; ``count`` is 0 for a row that is out of date."""

    #: Snapshots with the same layout agree on every row and item code that both have.
    layout: object
    judge_of_row: Codes
    item_votes: Codes = field(repr=False)

    @property
    def votes_per_item(self) -> Codes:
        return self.item_votes


def votes_in(starts: Codes, rows: Codes) -> tuple[Codes, Codes]:
    """Where these rows would start if they stood alone, and where their votes stand now."""
    lengths = starts[rows + 1] - starts[rows]
    own_starts = np.r_[0, np.cumsum(lengths)]
    return own_starts, np.arange(own_starts[-1]) + np.repeat(starts[rows] - own_starts[:-1], lengths)


class Rows:
    """One row of votes for each judge, in order of item code.

    Args:
        starts: Judge u's votes are ``starts[u]:starts[u + 1]``.
        n_items: The number of item codes.
        columns: By vote: ``item``, ``score``, ``time``, and ``weight`` unless all are 1.
    """

    def __init__(self, starts: Codes, n_items: int, columns: dict[str, np.ndarray]) -> None:
        self.starts, self.columns = starts, columns
        self.judge_of_row: Codes = np.arange(len(starts) - 1)
        self.row_of_judge: Codes = np.arange(len(starts) - 1)
        self.item_votes: Codes = np.bincount(columns["item"], minlength=n_items)
        self.as_of: float | None = None
        self._compact(0)

    def holds(self, judge: int, item: int) -> bool:
        """Whether this judge has a vote on this item."""
        if judge >= len(self.row_of_judge):
            return False
        row = self.row_of_judge[judge]
        return item in self.columns["item"][self.starts[row] : self.starts[row + 1]]

    def rewrite(self, judges: Codes, judge: Codes, changes: dict[str, np.ndarray]) -> None:
        """Give these judges, in rising order, new rows. ``changes`` are by ``judge``; a NaN score withdraws a vote."""
        self._add_empty_rows(int(judges[-1]) + 1)
        if "weight" not in self.columns and (changes["weight"] != 1).any():
            self.columns["weight"] = np.ones(len(self.columns["item"]))
        if self.as_of is not None:
            changes = changes | {"relevance": _relevance(changes, self.as_of)}
        starts, old = votes_in(self.starts, self.row_of_judge[judges])
        old_item = self.columns["item"][old]
        old_key = np.repeat(judges << 32, np.diff(starts)) | old_item
        order = np.argsort(key := judge << 32 | changes["item"])
        key, is_cast = key[order], ~np.isnan(changes["score"][order])
        place = np.searchsorted(old_key, key)
        gone = place[np.searchsorted(old_key, key, "right") > place]
        cast, at = order[is_cast], place[is_cast] - np.searchsorted(gone, place[is_cast])

        source = np.insert(np.delete(old, gone), at, 0)
        written = {name: values[source] for name, values in self.columns.items()}
        for name, values in written.items():
            values[at + np.arange(len(at))] = changes[name][cast]
        lengths = np.diff(starts) + _tally(judges, judge[cast]) - _tally(judges, old_key[gone] >> 32)
        n_items = len(self.item_votes)
        gained, lost = (np.bincount(item, minlength=n_items) for item in (changes["item"][cast], old_item[gone]))
        self.item_votes = self.item_votes + gained - lost
        self._append(judges, lengths, written)

    def renumber_items(self, new_code: Codes, n_items: int) -> None:
        """Make room for new items. The votes are touched only if an old item's code changes."""
        self.item_votes = np.bincount(new_code, self.item_votes, n_items).astype(np.int64)
        if not np.array_equal(new_code, np.arange(len(new_code))):
            self._compact(0, new_code)

    def age(self, as_of: float) -> None:
        """Count every vote's age from this moment."""
        used = {name: values[: self.starts[-1]] for name, values in self.columns.items()}
        relevance = np.empty(len(self.columns["item"]))
        relevance[: self.starts[-1]] = _relevance(used, as_of)
        self.columns["relevance"], self.as_of, self.layout = relevance, as_of, object()

    def snapshot(self, judge_weight: Floats | None, owner: Codes | None, **fields: Any) -> Snapshot:
        """The votes as Ratings. ``judge_weight`` is by judge, NaN where none was given; ``owner`` is by item."""
        used = {name: values[: self.starts[-1]] for name, values in self.columns.items()}
        has_votes = np.diff(self.starts) > 0
        count = np.zeros(len(has_votes))
        count[self.row_of_judge] = has_votes[self.row_of_judge]
        if owner is not None:
            owner = np.append(self.row_of_judge, -1)[owner]
            count[owner[owner >= 0]] = 1
        if judge_weight is not None:
            judge_weight = np.where(np.isnan(given := judge_weight[self.judge_of_row]), has_votes, given)
        return Snapshot(
            judges=pd.RangeIndex(len(count)),
            starts=self.starts,
            item=used["item"],
            score=used["score"],
            vote_weight=used.get("relevance", used.get("weight")),
            judge_weight=judge_weight,
            count=count,
            owner=owner,
            layout=self.layout,
            judge_of_row=self.judge_of_row,
            item_votes=self.item_votes,
            **fields,
        )

    def current(self) -> dict[str, np.ndarray]:
        """A copy of the votes that count now, with each one's ``judge``."""
        starts, votes = votes_in(self.starts, self.row_of_judge)
        judge = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        return {"judge": judge} | {name: values[votes] for name, values in self.columns.items()}

    def _add_empty_rows(self, n_judges: int) -> None:
        if len(new := np.arange(len(self.row_of_judge), n_judges)):
            self.row_of_judge = np.r_[self.row_of_judge, len(self.judge_of_row) + np.arange(len(new))]
            self.judge_of_row, self.starts = np.r_[self.judge_of_row, new], np.pad(self.starts, (0, len(new)), "edge")

    def _append(self, judges: Codes, lengths: Codes, written: dict[str, np.ndarray]) -> None:
        size = len(written["item"])
        if self.starts[-1] + size > len(self.columns["item"]) or len(self.judge_of_row) > 3 * len(self.row_of_judge):
            self._compact(size)
        end = self.starts[-1]
        for name, values in written.items():
            self.columns[name][end : end + size] = values
        self.row_of_judge[judges] = len(self.judge_of_row) + np.arange(len(judges))
        self.judge_of_row, self.starts = np.r_[self.judge_of_row, judges], np.r_[self.starts, end + np.cumsum(lengths)]

    def _compact(self, wanted: int, new_code: Codes | None = None) -> None:
        """Move the current rows into new arrays, with room for ``wanted`` votes and more."""
        self.starts, votes = votes_in(self.starts, self.row_of_judge)
        if new_code is not None and (np.diff(new_code) < 0).any():
            judge = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
            votes = votes[np.lexsort((new_code[self.columns["item"][votes]], judge))]
        for name, values in self.columns.items():
            self.columns[name] = np.zeros(int((len(votes) + wanted) * (1 + ROOM)) + 64, values.dtype)
            moved = values[votes]
            self.columns[name][: len(votes)] = moved if name != "item" or new_code is None else new_code[moved]
        self.judge_of_row, self.row_of_judge = np.arange(len(self.starts) - 1), np.arange(len(self.starts) - 1)
        self.layout = object()


def _relevance(votes: dict[str, np.ndarray], as_of: float) -> Floats:
    return np.asarray(age_relevance((as_of - votes["time"]) / SECONDS_A_DAY) * votes.get("weight", 1.0))


def _tally(judges: Codes, judge: Codes) -> Codes:
    return np.bincount(np.searchsorted(judges, judge), minlength=len(judges))
