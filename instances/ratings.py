"""Ratings: each vote is one judge's score for one item."""

import itertools
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.errors import counted
from rankopt.instances.columns import ColumnOrMapping, freeze, rounded_up
from rankopt.threads import on_threads, slices

if TYPE_CHECKING:
    from rankopt.instances.ballots import Ballots
    from rankopt.instances.comparisons import Comparisons

Repeats: TypeAlias = Literal["error", "last", "average"]


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Judges' scores for items, higher being better. Build one with :meth:`from_frame` or ``rankopt.read``.

    Votes are held in order of judge and item: judge u's are ``starts[u]:starts[u + 1]``. Codes index the sorted
    labels in ``judges`` and ``items``. A field that is ``None`` was not given.
    """

    judges: pd.Index
    items: pd.Index
    starts: Codes
    item: Codes  #: per vote
    score: Floats  #: per vote
    scale: tuple[float, float]
    vote_weight: Floats | None = None
    time: Floats | None = None  #: per vote, in seconds since 1970
    judge_weight: Floats | None = None
    count: Floats | None = None  #: per judge, how many identical judges they stand for
    owner: Codes | None = None  #: per item, a judge's code or -1
    categories: "Sparse | None" = None  #: items by categories, 1 for a member
    notes: tuple[str, ...] = ()
    lower_is_better: bool = False  #: the scores were given so, and have been turned round

    def __post_init__(self) -> None:
        freeze(self)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        judge: Hashable = "judge",
        item: Hashable = "item",
        score: Hashable = "score",
        vote_weight: Hashable | None = None,
        time: Hashable | None = None,
        judge_weight: "ColumnOrMapping | None" = None,
        owner: "ColumnOrMapping | None" = None,
        categories: "ColumnOrMapping | None" = None,
        items: Iterable[Hashable] = (),
        scale: tuple[float, float] | None = None,
        lower_is_better: bool = False,
        repeats: Repeats = "error",
    ) -> "Ratings":
        """Take a long table, one vote a row.

        Args:
            frame: The table. Errors name a row by its index.
            judge, item, score, vote_weight, time: Names of columns.
            judge_weight: A column, or a mapping from judge to weight.
            owner: A column, or a mapping from item to the judge who owns it.
            categories: A column, or a mapping from item to one category or several.
            items: Further items, which need no votes.
            scale: The lowest and highest possible score. By default 0..1 if all lie there, else the observed range.
            lower_is_better: Turn the scores round within the scale.
            repeats: When a judge votes twice on an item: raise an ``"error"``, keep the ``"last"``, or ``"average"``.
        """
        from rankopt.instances.long_table import add_side_facts, votes_from

        votes = votes_from(frame, judge, item, score, vote_weight, time, owner, items, scale, repeats)
        votes = add_side_facts(votes, frame, judge, item, judge_weight, owner, categories)
        return votes.turned_round() if lower_is_better else votes

    @classmethod
    def from_wide(
        cls,
        frame: pd.DataFrame,
        *,
        judge_weight: "ColumnOrMapping | None" = None,
        owner: "ColumnOrMapping | None" = None,
        categories: "ColumnOrMapping | None" = None,
        scale: tuple[float, float] | None = None,
        lower_is_better: bool = False,
        repeats: Repeats = "error",
    ) -> "Ratings":
        """Take a table with judges in its index and items in its columns. An empty cell is no vote.

        The options are those of :meth:`from_frame`, given as mappings.
        """
        from rankopt.instances.long_table import melt

        return cls.from_frame(
            melt(frame),
            judge_weight=judge_weight,
            owner=owner,
            categories=categories,
            items=frame.columns.to_flat_index().dropna(),
            scale=scale,
            lower_is_better=lower_is_better,
            repeats=repeats,
        )

    def __len__(self) -> int:
        return len(self.score)

    def __repr__(self) -> str:
        sizes = counted(len(self), "vote"), counted(len(self.judges), "judge"), counted(len(self.items), "item")
        return "<Ratings: {} by {} on {}, scale {:g} to {:g}>".format(*sizes, *self.scale)

    @cached_property
    def judge(self) -> Codes:
        """Each vote's judge."""
        return self.per_vote(np.arange(len(self.judges), dtype=np.int32))

    @cached_property
    def votes_per_item(self) -> Codes:
        """How many votes each item has."""
        if self.count is not None:
            return rounded_up(np.bincount(self.item, self.per_vote(self.count), len(self.items)))
        parts = slices(len(self), max(1 << 18, len(self.items)))
        partial_counts = on_threads(lambda votes: np.bincount(self.item[votes], minlength=len(self.items)), parts)
        return sum(partial_counts, np.zeros(len(self.items), dtype=np.int64))

    def per_vote(self, per_judge: np.ndarray) -> np.ndarray:
        """Repeat each judge's value for each of their votes."""
        return np.repeat(per_judge, np.diff(self.starts))

    def matrix(self, per_vote: Floats) -> Sparse:
        """The judge-by-item matrix with these entries. It shares their memory."""
        starts = self.starts.astype(np.int32) if len(self) < 2**31 else self.starts
        return csr_array((per_vote, self.item, starts), shape=(len(self.judges), len(self.items)))

    def blocks(self) -> Iterator[tuple[slice, slice]]:
        """Whole judges and their votes, in blocks small enough for the processor's cache."""
        size = max(1 << 17, len(self.items))
        cuts = np.unique(np.r_[0, np.searchsorted(self.starts, np.arange(size, len(self), size)), len(self.judges)])
        for first, last in itertools.pairwise(cuts):
            yield slice(first, last), slice(self.starts[first], self.starts[last])

    def normalized(self) -> "Ratings":
        """Stretch each judge's scores over the whole scale. A judge who gave one score only is left as is."""
        own = pd.Series(self.score).groupby(self.judge)
        lowest, highest = own.transform("min").to_numpy(), own.transform("max").to_numpy()
        varies = highest > lowest
        low, high = self.scale
        stretched = low + (self.score - lowest) / np.where(varies, highest - lowest, 1) * (high - low)
        return replace(self, score=np.where(varies, stretched, self.score))

    def turned_round(self) -> "Ratings":
        """Swap the ends of the scale."""
        low, high = self.scale
        note = f"Lower is better, so each score is counted as {low + high:g} minus the score given."
        return replace(
            self, score=low + high - self.score, notes=(*self.notes, note), lower_is_better=not self.lower_is_better
        )

    def to_ratings(self) -> "Ratings":
        return self

    def to_ballots(self) -> "Ballots":
        """Each judge's items in the order of their scores."""
        from rankopt.instances.conversions import ballots_of

        return ballots_of(self)

    def to_comparisons(self) -> "Comparisons":
        """Each judge's pairs, with the differences of their scores as margins."""
        from rankopt.instances.conversions import comparisons_of

        return comparisons_of(self)

    def to_frame(self) -> pd.DataFrame:
        """The votes as a long table."""
        frame = pd.DataFrame({"judge": self.judges[self.judge], "item": self.items[self.item], "score": self.score})
        if self.vote_weight is not None:
            frame["vote_weight"] = self.vote_weight
        if self.time is not None:
            frame["time"] = pd.to_datetime(self.time, unit="s", utc=True)
        if self.judge_weight is not None:
            frame["judge_weight"] = self.judge_weight[self.judge]
        if self.count is not None:
            frame["count"] = self.count[self.judge]
        return frame
