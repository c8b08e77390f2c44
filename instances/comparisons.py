"""Comparisons: each sets one item against another."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import counted
from rankopt.instances import columns
from rankopt.instances.ballots import Ballots
from rankopt.instances.columns import ColumnOrMapping
from rankopt.instances.ratings import Ratings

#: What a margin is: 1, 0 or −1 for a win, draw or loss; a difference of points; or the logarithm of a ratio.
Kind: TypeAlias = Literal["outcomes", "margins", "ratios"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons:
    """Results between pairs of items. Build one with a ``from_`` method or ``rankopt.read``.

    Record k says, ``count[k]`` times over, that ``first[k]`` beat ``second[k]`` by ``margin[k]``, which is 0 for a
    draw and negative for a loss. A field that is ``None`` was not given.
    """

    items: pd.Index
    first: Codes
    second: Codes
    margin: Floats
    count: Floats
    kind: Kind = "outcomes"
    judges: pd.Index | None = None
    judge: Codes | None = None  #: per record
    judge_weight: Floats | None = None  #: per judge
    home: Mask | None = None  #: per record, whether the first item played at home
    #: ``"max"`` asks Kemeny to report the weight that a ranking agrees with, as LOLIB does.
    sense: Literal["min", "max"] = "min"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        columns.freeze(self)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        first: Hashable = "winner",
        second: Hashable = "loser",
        outcome: Hashable | None = None,
        margin: Hashable | None = None,
        count: Hashable | None = None,
        judge: Hashable | None = None,
        judge_weight: "ColumnOrMapping | None" = None,
        home: Hashable | bool = False,
        items: Iterable[Hashable] = (),
    ) -> "Comparisons":
        """Take a table with one result a row. Without an outcome or a margin, the first item won.

        Args:
            frame: The table. Errors name a row by its index.
            first, second: The columns of the two items.
            outcome: A column with 1 where the first won, 0 for a draw, and −1 where it lost.
            margin: A column with the first's points less the second's.
            count: A column that says how many times the row happened.
            judge: A column that says who decided.
            judge_weight: A column, or a mapping from judge to weight.
            home: ``True`` if the first item is always at home, or a column with 1 where it is and 0 on neutral ground.
            items: Further items, which need no results.
        """
        from rankopt.instances.pair_table import comparisons_from

        return comparisons_from(frame, first, second, outcome, margin, count, judge, judge_weight, home, items)

    @classmethod
    def from_matrix(cls, wins: "pd.DataFrame | ArrayLike") -> "Comparisons":
        """Take a square table of how often each row's item beat each column's. The diagonal is passed over."""
        from rankopt.instances.pair_table import matrix_cells

        cells = matrix_cells(wins)
        return cls.from_frame(cells, first="row", second="column", count="value", items=cells.attrs["items"])._counted()

    @classmethod
    def from_ratios(cls, ratios: "pd.DataFrame | ArrayLike") -> "Comparisons":
        """Take a square table of how many times better each row's item is than each column's, as in AHP.

        Cells may be blank. A pair that is given both ways makes two records, which count a half each.
        """
        from rankopt.instances.pair_table import ratios_from

        return ratios_from(ratios)

    def __len__(self) -> int:
        return len(self.margin)

    def __repr__(self) -> str:
        sizes = counted(round(self.count.sum()), "comparison"), counted(len(self.items), "item")
        return "<Comparisons: {} of {}, as {}>".format(*sizes, self.kind)

    @cached_property
    def votes_per_item(self) -> Codes:
        """In how many comparisons each item took part."""
        first, second = (np.bincount(side, self.count, len(self.items)) for side in (self.first, self.second))
        return columns.rounded_up(first + second)

    def to_comparisons(self) -> "Comparisons":
        return self

    def to_ratings(self) -> Ratings:
        """Each record as a judge of its own, who scores the two items half the margin above and below 0."""
        reach = float(np.abs(self.margin).max() / 2) or 0.5
        in_order = np.where(self.first < self.second, 0.5, -0.5) * self.margin
        return Ratings(
            pd.RangeIndex(1, len(self) + 1),
            self.items,
            np.arange(0, 2 * len(self) + 1, 2),
            np.sort(np.column_stack([self.first, self.second])).astype(np.int32).ravel(),
            np.column_stack([in_order, -in_order]).ravel() + 0.0,
            (-reach, reach),
            judge_weight=None if self.judge_weight is None else self.judge_weight[self.judge],
            count=None if (self.count == 1).all() else self.count,
            notes=self.notes,
        )

    def to_ballots(self) -> Ballots:
        """Each record as a ballot of two items."""
        return self.to_ratings().to_ballots()

    def to_frame(self) -> pd.DataFrame:
        """The records as a table."""
        labels = {"first": self.items[self.first], "second": self.items[self.second]}
        frame = pd.DataFrame({**labels, "margin": self.margin, "count": self.count})
        if self.judges is not None and self.judge is not None:
            frame["judge"] = self.judges[self.judge]
        if self.judge_weight is not None:
            frame["judge_weight"] = self.judge_weight[self.judge]
        return frame if self.home is None else frame.assign(home=self.home)

    def _counted(self) -> "Comparisons":
        """Without the records that never happened, unless that is all of them."""
        kept = self.count > 0
        if not kept.any():
            return self
        return replace(self, **{name: getattr(self, name)[kept] for name in ("first", "second", "margin", "count")})
