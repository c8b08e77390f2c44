"""Ballots: each is one judge's order of the items, maybe partial, maybe with ties."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, TooLargeError, counted, listed, quoted
from rankopt.instances import columns
from rankopt.instances.columns import ColumnOrMapping
from rankopt.instances.labels import encode
from rankopt.instances.ratings import Ratings

if TYPE_CHECKING:
    from rankopt.instances.comparisons import Comparisons

Unlisted: TypeAlias = Literal["ignored", "last"]

#: The most ballots times items for which unlisted items are put last.
MAX_FILLED_CELLS = 100_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Ballots:
    """Judges' orders. Build one with :meth:`from_orders`, :meth:`from_frame` or ``rankopt.read``.

    Ballot u lists ``item[starts[u]:starts[u + 1]]``, by item code, and was cast ``count[u]`` times. Position 1 is
    best, and tied items have the same position. Items that it does not list are ``"ignored"``, or tied ``"last"``.
    """

    judges: pd.Index
    items: pd.Index
    starts: Codes
    item: Codes
    position: Floats
    count: Floats
    judge_weight: Floats | None = None
    unlisted: Unlisted = "ignored"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.unlisted not in get_args(Unlisted):
            raise InputError(f"unlisted must be one of {listed(get_args(Unlisted))}, not {quoted(self.unlisted)}.")
        columns.freeze(self)

    @classmethod
    def from_orders(
        cls,
        orders: Iterable[Sequence[Hashable | Iterable[Hashable]]],
        *,
        count: Sequence[float] | None = None,
        items: Iterable[Hashable] = (),
        unlisted: Unlisted = "ignored",
    ) -> "Ballots":
        """Take lists of items, best first. A set, list or tuple within one is a tie: ``["A", {"B", "C"}, "D"]``."""
        rows, number = [], 0
        for number, order in enumerate(orders, start=1):
            if isinstance(order, str | set | frozenset | dict) or not isinstance(order, Iterable):
                raise InputError(f"ballot {number}: {quoted(order)} is not a list of items, best first.")
            position = 1
            for entry in order:
                tier = entry if isinstance(entry, set | frozenset | list | tuple) else [entry]
                if not all(isinstance(item, Hashable) for item in tier):
                    raise InputError(f"ballot {number}: {quoted(entry)} is neither an item nor a tie of items.")
                rows += [(number, item, position) for item in tier]
                position += len(tier)
        frame = pd.DataFrame(rows, columns=["judge", "item", "rank"])
        frame.index = pd.Index(frame["judge"], name="ballot")
        if count is not None:
            if not pd.api.types.is_list_like(count) or isinstance(count, Mapping | Set | Iterator):
                raise InputError("count is a list with one number for each ballot.")
            if len(count) != number:
                raise InputError(f"There are {counted(number, 'ballot')} but {counted(len(count), 'count')}.")
            frame["count"] = pd.Series(list(count)).to_numpy()[frame["judge"].to_numpy(dtype=int) - 1]
        return cls.from_frame(frame, count=None if count is None else "count", items=items, unlisted=unlisted)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        judge: Hashable = "judge",
        item: Hashable = "item",
        rank: Hashable = "rank",
        count: "ColumnOrMapping | None" = None,
        judge_weight: "ColumnOrMapping | None" = None,
        items: Iterable[Hashable] = (),
        unlisted: Unlisted = "ignored",
    ) -> "Ballots":
        """Take a long table that gives one item's position on one ballot in each row; the lower, the better."""
        from rankopt.instances.long_table import weights_by_judge

        columns.check_frame(frame)
        if frame.empty:
            raise InputError("There are no ballots.")
        votes = Ratings.from_frame(frame, judge=judge, item=item, score=rank, items=items, repeats="last")
        if len(votes) < len(frame):
            codes = pd.DataFrame({"judge": encode(frame[judge]).codes(), "item": encode(frame[item]).codes()})
            columns.refuse(frame[item], codes.duplicated().to_numpy(), "stands twice on one ballot")
        judges, voted = votes.judges, np.ones(len(votes.judges), dtype=bool)
        times = 1.0 * voted if count is None else weights_by_judge(judges, voted, frame, judge, count, "count")
        weight = None if judge_weight is None else weights_by_judge(judges, voted, frame, judge, judge_weight)
        return cls(votes.judges, votes.items, votes.starts, votes.item, votes.score, times, weight, unlisted)

    @classmethod
    def from_ranks(cls, items: pd.Index, ranks: Floats, *, notes: tuple[str, ...] = ()) -> "Ballots":
        """Take a full table of ranks, with a row for each ballot and a column for each item."""
        encoded, ranks = encode(pd.Series(items)), columns.array(ranks, "ranks")
        if not ranks.size or not len(encoded.labels) == len(items) == ranks.shape[1]:
            raise InputError("The ranks need a row for each ballot, and a column for each of the distinct items.")
        (n_ballots, n_items), column = ranks.shape, np.argsort(encoded.codes())
        position = columns.numbers(pd.Series(ranks.take(column, axis=1).ravel(), copy=False))
        judges, item = pd.RangeIndex(1, n_ballots + 1), np.tile(np.arange(n_items, dtype=np.int32), n_ballots)
        starts = np.arange(n_ballots + 1) * n_items
        return cls(judges, encoded.labels, starts, item, position, np.ones(n_ballots), notes=notes)

    def __len__(self) -> int:
        return len(self.judges)

    def __repr__(self) -> str:
        return f"<Ballots: {counted(round(self.count.sum()), 'ballot')} on {counted(len(self.items), 'item')}>"

    @cached_property
    def judge(self) -> Codes:
        """The ballot of each listed item."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    @cached_property
    def votes_per_item(self) -> Codes:
        """On how many ballots each item is listed."""
        if (self.count == 1).all():  # the usual case needs no weight for each entry
            return np.bincount(self.item, minlength=len(self.items))
        return columns.rounded_up(np.bincount(self.item, self.count.repeat(np.diff(self.starts)), len(self.items)))

    def orders(self) -> list[list[list[Hashable]]]:
        """Each ballot as a list of tiers, best first."""
        order = np.lexsort((self.position, self.judge))
        orders: list[list[list[Hashable]]] = [[] for _ in range(len(self))]
        last = None
        for judge, position, item in zip(
            self.judge[order], self.position[order], self.items[self.item[order]].tolist(), strict=True
        ):
            if (judge, position) != last:
                orders[judge].append([])
            orders[judge][-1].append(item)
            last = judge, position
        return orders

    def completed(self) -> "Ballots":
        """Ballots that list every item: the unlisted ones tie, one rank behind all that are listed."""
        n_items, lengths = len(self.items), np.diff(self.starts)
        if len(self) * n_items > MAX_FILLED_CELLS:
            raise TooLargeError(
                f"Putting unlisted items last takes {len(self):,} ballots times {n_items:,} items, "
                f"past the limit of {MAX_FILLED_CELLS:,}."
            )
        worst = np.zeros(len(self))
        np.maximum.at(worst, self.judge, self.position)
        position = np.repeat(np.maximum(worst, lengths) + 1, n_items)
        position[self.judge.astype(np.int64) * n_items + self.item] = self.position
        item = np.tile(np.arange(n_items, dtype=np.int32), len(self))
        return replace(
            self, starts=np.arange(len(self) + 1) * n_items, item=item, position=position, unlisted="ignored"
        )

    def to_ballots(self) -> "Ballots":
        return self

    def to_ratings(self) -> Ratings:
        """Scores whose differences are those of the positions; the worst position in use scores 1."""
        ballots = self.completed() if self.unlisted == "last" else self
        score = ballots.position.max() + 1 - ballots.position
        scale = (1.0, float(score.max())) if score.max() > 1 else (0.0, 1.0)
        notes = self.notes
        if silent := round(ballots.count[np.diff(ballots.starts) < min(2, len(self.items))].sum()):
            remedy = "With --unlisted last, the items left out count as ranked below those listed."
            total = round(self.count.sum())
            notes += (f"{silent:,} of {total:,} ballots list fewer than two items, and so say nothing. {remedy}",)
        return Ratings(
            self.judges,
            self.items,
            ballots.starts,
            ballots.item,
            score,
            scale,
            judge_weight=self.judge_weight,
            count=None if (self.count == 1).all() else self.count,
            notes=notes,
        )

    def to_comparisons(self) -> "Comparisons":
        """Each ballot's pairs, as wins and draws."""
        pairs = self.to_ratings().to_comparisons()
        return replace(pairs, margin=np.sign(pairs.margin), kind="outcomes")

    def to_frame(self) -> pd.DataFrame:
        """The ballots as a long table."""
        labels = {"judge": self.judges[self.judge], "item": self.items[self.item]}
        frame = pd.DataFrame({**labels, "rank": self.position, "count": self.count[self.judge]})
        return frame if self.judge_weight is None else frame.assign(judge_weight=self.judge_weight[self.judge])
