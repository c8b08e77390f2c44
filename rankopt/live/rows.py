"""Votes in arrays that are only ever appended to, so that a snapshot costs nothing and never changes.

A judge whose votes change gets a new row at the end. The old row stays, and from then on counts 0 times.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, Mask
from rankopt.instances import Ratings
from rankopt.models.votes.ages import SECONDS_A_DAY, age_relevance

#: When the arrays are full, the old rows are dropped and this much room is left beyond the rest.
ROOM = 0.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Snapshot(Ratings):
    """The votes at one moment. Each of its judges is a row; ``count`` is 0 for a row that is out of date."""

    #: Snapshots with the same layout agree on every row and item code that both have.
    layout: object
    judge_of_row: Codes
    item_votes: Codes = field(repr=False)
    retired: list[Hashable]  #: items whose votes were all withdrawn; they are not among ``items``

    @property
    def votes_per_item(self) -> Codes:
        return self.item_votes


@dataclass(frozen=True)
class Runs:
    """Stretches of an array. Copying them whole is several times quicker than picking out each entry."""

    first: Codes
    last: Codes

    @classmethod
    def of_rows(cls, starts: Codes, rows: Codes) -> "Runs":
        return cls(starts[rows], starts[rows + 1])

    @property
    def starts(self) -> Codes:
        """Where each begins once they stand together, and their total length."""
        return np.pad(np.cumsum(self.last - self.first), (1, 0))

    def of(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The runs together; only a view, if they stand together already."""
        if out is None and len(self._slices) == 1:
            return values[self._slices[0]]
        return np.concatenate([values[:0], *(values[run] for run in self._slices)], out=out)

    @cached_property
    def _slices(self) -> list[slice]:
        is_apart = np.ones(len(self.first) + 1, dtype=bool)
        is_apart[1:-1] = self.first[1:] != self.last[:-1]
        return list(map(slice, self.first[is_apart[:-1]].tolist(), self.last[is_apart[1:]].tolist()))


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
        order = np.lexsort((changes["item"], judge))
        judge, changes = judge[order], {name: values[order] for name, values in changes.items()}
        is_cast, old = ~np.isnan(changes["score"]), Runs.of_rows(self.starts, self.row_of_judge[judges])
        self._make_room(int(old.starts[-1] + is_cast.sum()))
        old, own = Runs.of_rows(self.starts, self.row_of_judge[judges]), np.searchsorted(judges, judge)
        place, existed = self._find(changes["item"], old.first[own], old.last[own])

        # Each change cuts its row. A vote that is cast takes one place, which ends the run before the cut.
        cut = own + np.arange(len(own))
        runs = Runs(np.insert(old.first, own + 1, place + existed), np.insert(old.last, own, place + is_cast))
        end, size = self.starts[-1], runs.starts[-1]
        for name, values in self.columns.items():
            runs.of(values, out=values[end : end + size])
            values[end + runs.starts[cut[is_cast] + 1] - 1] = changes[name][is_cast]

        gain = is_cast.astype(int) - existed
        lengths = old.last - old.first + np.bincount(own, gain, len(judges)).astype(int)
        self.item_votes = self.item_votes + np.bincount(changes["item"], gain, len(self.item_votes)).astype(int)
        self.row_of_judge[judges] = len(self.judge_of_row) + np.arange(len(judges))
        self.judge_of_row, self.starts = np.r_[self.judge_of_row, judges], np.r_[self.starts, end + np.cumsum(lengths)]

    def renumber_items(self, new_code: Codes, n_items: int) -> None:
        """Make room for new items. The votes are touched only if an old item's code changes."""
        self.item_votes = np.bincount(new_code, self.item_votes, n_items).astype(np.int64)
        if not np.array_equal(new_code, np.arange(len(new_code))):
            self._compact(0, new_code)

    def drop_items(self, stays: Mask, new_code: Codes) -> None:
        """Forget items that no current row has."""
        self.item_votes = self.item_votes[stays]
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
        """The votes that count now, with each one's ``judge``."""
        rows = Runs.of_rows(self.starts, self.row_of_judge)
        judge = np.repeat(np.arange(len(rows.first)), rows.last - rows.first)
        return {"judge": judge} | {name: rows.of(values) for name, values in self.columns.items()}

    def _find(self, item: Codes, first: Codes, last: Codes) -> tuple[Codes, Mask]:
        """Where each item stands or would stand in its row, by bisection; and whether it is there."""
        held, low, high = self.columns["item"], first, last
        while (is_open := low < high).any():
            is_after = held[middle := (low + high) // 2] < item
            low, high = np.where(is_open & is_after, middle + 1, low), np.where(is_open & ~is_after, middle, high)
        return low, (low < last) & (held[low] == item)

    def _add_empty_rows(self, n_judges: int) -> None:
        if len(new := np.arange(len(self.row_of_judge), n_judges)):
            self.row_of_judge = np.r_[self.row_of_judge, len(self.judge_of_row) + np.arange(len(new))]
            self.judge_of_row, self.starts = np.r_[self.judge_of_row, new], np.pad(self.starts, (0, len(new)), "edge")

    def _make_room(self, size: int) -> None:
        if self.starts[-1] + size >= len(self.columns["item"]) or len(self.judge_of_row) > 3 * len(self.row_of_judge):
            self._compact(size)

    def _compact(self, wanted: int, new_code: Codes | None = None) -> None:
        """Move the current rows into new arrays, with room for ``wanted`` votes and more."""
        rows = Runs.of_rows(self.starts, self.row_of_judge)
        self.starts, self.layout, size = rows.starts, object(), rows.starts[-1]
        self.judge_of_row, self.row_of_judge = np.arange(len(rows.first)), np.arange(len(rows.first))
        for name, values in self.columns.items():
            self.columns[name] = np.zeros(int((size + wanted) * (1 + ROOM)) + 64, values.dtype)
            rows.of(values, out=self.columns[name][:size])
        if new_code is None:
            return
        item = self.columns["item"][:size]
        item[:] = new_code[item]
        if (np.diff(new_code) < 0).any():
            order = np.lexsort((item, np.repeat(self.judge_of_row, np.diff(self.starts))))
            for values in self.columns.values():
                values[:size] = values[order]


def _relevance(votes: dict[str, np.ndarray], as_of: float) -> Floats:
    return np.asarray(age_relevance((as_of - votes["time"]) / SECONDS_A_DAY) * votes.get("weight", 1.0))
