"""All the locks of a model together: a kept ranking may bring millions, and routes treat them as one graph."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InfeasibleError, InputError, TooLargeError, counted, listed, quoted
from rankopt.instances import columns
from rankopt.instances.labels import locate, positions
from rankopt.models.options import number
from rankopt.models.ranking import Ranking
from rankopt.models.rules.lock import Lock, lock_sentence
from rankopt.models.standings import Standing
from rankopt.solvers import graphs
from rankopt.solvers.differences import Differences

#: A Lock, (above, below), or (above, below, gap).
LockLike: TypeAlias = Lock | tuple[Hashable, Hashable] | tuple[Hashable, Hashable, float]
#: A ranking, ranks by item, or an order.
EarlierRanking: TypeAlias = "Ranking | pd.Series | Mapping[Any, float] | Sequence[Hashable]"

MAX_LOCKS = 2_000_000
KEPT_RANKING = "the earlier ranking is kept"


@dataclass(frozen=True)
class Locks:
    """The locks of one model, as rows score[above] − score[below] ≥ gap over item codes."""

    items: pd.Index
    rows: Differences
    #: Per lock: where it stands in ``given``, or past its end if it keeps an earlier ranking.
    origin: Codes
    given: tuple[Lock, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, items: pd.Index, locks: Iterable[LockLike], lock_to: "EarlierRanking | None") -> "Locks":
        """Single locks, followed by those that keep an earlier ranking."""
        given = tuple(map(checked_lock, locks))
        above = locate(items, [lock.above for lock in given], noun="item", named_by="A lock")
        below = locate(items, [lock.below for lock in given], noun="item", named_by="A lock")
        if (above == below).any():
            raise InputError(f"A lock sets the item {quoted(items[above[above == below][0]])} above itself.")
        gap, notes = np.array([lock.gap for lock in given], dtype=float), tuple[str, ...]()
        if lock_to is not None:
            kept_above, kept_below, notes = _keeping(items, _earlier_ranks(lock_to))
            above, below, gap = np.r_[above, kept_above], np.r_[below, kept_below], np.r_[gap, 0.0 * kept_above]
        rows = Differences(len(items), above, below, gap)
        needed = rows.strongest()
        return cls(items, rows.rows(needed), needed, given, notes)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, numbers: Codes) -> "Locks":
        return replace(self, rows=self.rows.rows(numbers), origin=self.origin[numbers])

    @cached_property
    def is_locked(self) -> Mask:
        """Per item: whether any lock names it."""
        return np.isin(np.arange(len(self.items)), np.r_[self.rows.above, self.rows.below])

    def check(self, width: float = np.inf, *, allows_ties: bool = True) -> list[str]:
        """Raise if no scores within a range of this width meet the locks. Returns notes on locks that force ties."""
        if not len(self):
            return []
        rows = self.rows
        component = graphs.components(rows.size, rows.above, rows.below, strong=True)
        on_cycle = component[rows.above] == component[rows.below]
        if (impossible := on_cycle & ((rows.gap > 0) | (not allows_ties))).any():
            cycle = self._cycle_through(int(impossible.argmax()))
            raise InfeasibleError(f"These locks contradict each other: {cycle}.")
        if rows.gap.sum() > width:
            self._check_width(width)
        if on_cycle.any():
            return [f"These locks hold only as a tie: {self._cycle_through(int(on_cycle.argmax()))}."]
        return []

    def listing(self, binding: Mask) -> Codes | None:
        """A key by which to list equal items so that each binding lock reads from top to bottom."""
        rows = self.rows.rows(binding)
        return graphs.depths(rows.size, rows.above, rows.below) if len(rows) else None

    def table(self, binding: Mask, prices: Floats | None) -> pd.DataFrame | None:
        """The locks by label. A shadow price is the rise of the objective per unit of gap; NaN if unknown."""
        if not len(self):
            return None
        labels = {"above": self.items[self.rows.above], "below": self.items[self.rows.below]}
        price = np.nan if prices is None else prices
        return pd.DataFrame({**labels, "gap": self.rows.gap, "binding": binding, "shadow_price": price})

    def standings(self, slack: Floats, binding: Mask, prices: Floats | None) -> list[Standing]:
        """One for each lock that was given, and one for all those that keep an earlier ranking."""
        slack, price = np.where(binding, 0.0, slack), np.full(len(self), np.nan) if prices is None else np.abs(prices)
        own, kept = np.flatnonzero(self.origin < len(self.given)), self.origin >= len(self.given)
        standings = list(map(Standing, self.names(own), slack[own], binding[own], price[own]))
        if kept.any():
            standings.append(Standing(KEPT_RANKING, slack[kept].min(), bool(binding[kept].any()), price[kept].sum()))
        return standings

    def names(self, numbers: Codes) -> list[str]:
        """What to call these locks."""
        rows, names = self.rows.rows(numbers), []
        for origin, *lock in zip(
            self.origin[numbers], self.items[rows.above], self.items[rows.below], rows.gap, strict=True
        ):
            name = self.given[origin].name if origin < len(self.given) else None
            names.append(lock_sentence(*lock) if name is None else str(name))
        return names

    def _cycle_through(self, row: int) -> str:
        rows = self.rows
        above, below = int(rows.above[row]), int(rows.below[row])
        return self._described([above, *graphs.path(rows.size, rows.above, rows.below, below, above)])

    def _check_width(self, width: float) -> None:
        height = self.rows.repaired(np.zeros(self.rows.size))
        if height.max() <= width * (1 + 1e-12):
            return
        tight = self.rows.rows(self.rows.slack(height) <= 1e-12 * height.max())
        ground, lowest = tight.size, np.flatnonzero(height == 0)
        tails, heads = np.r_[tight.above, lowest], np.r_[tight.below, np.full(len(lowest), ground)]
        chain = self._described(graphs.path(ground + 1, tails, heads, int(height.argmax()), ground)[:-1])
        raise InfeasibleError(f"These locks need a range of {height.max():g}, and the bounds leave {width:g}: {chain}.")

    def _described(self, chain: list[int]) -> str:
        pairs = zip(self.rows.above.tolist(), self.rows.below.tolist(), strict=True)
        number = {pair: number for number, pair in enumerate(pairs)}
        steps = self.names(np.array([number[pair] for pair in pairwise(chain)], dtype=np.int64))
        return ", ".join(steps if len(steps) <= 12 else [*steps[:6], f"{len(steps) - 11:,} more", *steps[-5:]])


def checked_lock(lock: Any) -> Lock:
    """A lock as a rule, however it was written."""
    if isinstance(lock, tuple | list | np.ndarray) and len(lock) in (2, 3):
        lock = Lock(*lock)
    if not isinstance(lock, Lock):
        raise InputError(f"Locks are a list of (above, below) or (above, below, gap), and {quoted(lock)} is neither.")
    number(lock.gap, "A lock's gap", most=columns.LARGEST_NUMBER)
    return lock


def _earlier_ranks(earlier: EarlierRanking) -> pd.Series:
    """Ranks by item, however they were given."""
    if isinstance(earlier, Ranking):
        return earlier.ranks[earlier.scores.notna()]
    if isinstance(earlier, pd.Series) and earlier.name == "score":
        raise InputError("lock_to was given scores. Give it the Ranking itself, or its ranks.")
    if isinstance(earlier, pd.Series | Mapping):
        return columns.by_label(earlier, "item", "earlier rank")
    is_order = isinstance(earlier, Sequence | pd.Index | np.ndarray) and not isinstance(earlier, str)
    if not is_order or not all(isinstance(item, Hashable) for item in earlier):
        raise InputError(
            "lock_to takes a Ranking, ranks by item, or a list of items. rankopt.read_ranking opens a file."
        )
    return _earlier_ranks(pd.Series(range(len(earlier)), pd.Index(list(earlier), dtype=object)))


def _keeping(items: pd.Index, earlier: pd.Series) -> tuple[Codes, Codes, tuple[str, ...]]:
    """Lock each tier of some earlier ranks above the next. The other items stay free."""
    rank = columns.numbers(earlier)
    code = positions(items, earlier.index)
    if (code < 0).all():
        raise InputError("The ranking to keep and the data have no item in common.")
    gone = earlier.index[code < 0]
    note = f"The ranking to keep has {counted(len(gone), 'item')} not in the data: {listed(gone)}."

    code, rank = code[code >= 0], rank[code >= 0]
    sizes = np.unique(rank, return_counts=True)[1]
    if (total := int(sizes[:-1] @ sizes[1:])) > MAX_LOCKS:
        raise TooLargeError(f"Keeping this ranking's large ties takes {total:,} locks; the limit is {MAX_LOCKS:,}.")
    steps = list(pairwise(np.split(code[np.lexsort((code, rank))], np.cumsum(sizes)[:-1])))
    above = np.concatenate([code[:0], *(upper.repeat(len(lower)) for upper, lower in steps)])
    below = np.concatenate([code[:0], *(np.tile(lower, len(upper)) for upper, lower in steps)])
    return above, below, (note,) if len(gone) else ()
