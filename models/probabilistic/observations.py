"""Ballots as events. Each says that the judge's full ranking puts these tiers of items in this order.

A tie says nothing about the order within it. Unlisted items are ignored, or come after all that are listed.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, Mask, totals
from rankopt.errors import InputError, TooLargeError, counted
from rankopt.instances import Ballots, Comparisons, Instance
from rankopt.instances.kinds import MAX_FILLED_CELLS, Unlisted
from rankopt.instances.labels import locate
from rankopt.models.probabilistic.lone_votes import without_lone_votes

#: Items, best first. A set, list or tuple within it is a tie.
Order: TypeAlias = Sequence[Hashable | Iterable[Hashable]]


class Block(NamedTuple):
    """Ballots that list equally many items, one a row."""

    rows: Codes  #: which ballots
    item: Codes  #: best first
    tier: Codes  #: from 0; tied items share one


@dataclass(frozen=True, eq=False)
class Observations:
    """Ballots over the codes of ``items``, each with a weight."""

    items: pd.Index
    weight: Floats
    blocks: tuple[Block, ...]
    unlisted_last: bool = False

    @classmethod
    def of(cls, data: Instance, items: pd.Index | None = None) -> "Observations":
        """Any data, as ballots. By default the items are those that a ballot of some weight ranks."""
        ballots = data.to_ballots()
        weight = ballots.count if ballots.judge_weight is None else ballots.count * ballots.judge_weight
        lengths, is_last = np.diff(ballots.starts), ballots.unlisted == "last"
        lengths, is_ranked = lengths * (weight > 0), np.zeros(len(ballots.items), dtype=bool)
        is_ranked[ballots.item if weight.all() else ballots.item[(weight > 0)[ballots.judge]]] = True
        if items is None:
            is_kept = is_ranked | is_last
            items, code = ballots.items if is_kept.all() else ballots.items[is_kept], np.cumsum(is_kept) - 1
        else:
            code = np.full(len(ballots.items), -1)
            code[is_ranked] = locate(items, ballots.items[is_ranked], noun="item", named_by="A ranking")
        blocks = []
        for length in np.flatnonzero(np.bincount(lengths)[1:]) + 1:
            rows = np.flatnonzero(lengths == length)
            first, is_all = ballots.starts[rows, np.newaxis], len(rows) * length == len(ballots.item)
            position = ballots.position.reshape(-1, length) if is_all else ballots.position[first + np.arange(length)]
            item = ballots.item.reshape(-1, length) if is_all else ballots.item[first + np.arange(length)]
            item, tier = _best_first(item, position)
            blocks.append(
                Block(rows, item if items is ballots.items else code[item], np.broadcast_to(tier, item.shape))
            )
        return cls(items, weight, tuple(blocks), is_last)

    @classmethod
    def of_compared(cls, data: Instance, items: pd.Index | None = None) -> "Observations":
        """The same, without the items that were never compared. A model is fitted to these."""
        return cls.of(without_lone_votes(data), items)

    @classmethod
    def of_orders(cls, items: pd.Index, orders: Codes, weight: Floats | None = None) -> "Observations":
        """Strict orders of item codes, one a row."""
        tier = np.broadcast_to(np.arange(orders.shape[1], dtype=np.int32), orders.shape)
        weight = np.ones(len(orders)) if weight is None else weight
        return cls(items, weight, (Block(np.arange(len(orders)), orders, tier),))

    @classmethod
    def of_order(cls, items: pd.Index, order: Order, unlisted: Unlisted = "ignored") -> "Observations":
        """One ballot, by label."""
        return cls.of(Ballots.from_orders([order], unlisted=unlisted), items)

    def __len__(self) -> int:
        return len(self.weight)

    def weighted(self, weight: Floats) -> "Observations":
        """The same ballots with other weights."""
        return replace(self, weight=weight)

    def extended_by(self, candidates: Codes) -> "Observations":
        """Of one ballot: the ballots that have each of these items in turn as one more place."""
        (_, item, tier), count = self.blocks[0], len(candidates)
        item, tier = np.tile(item, (count, 1)), np.tile(np.append(tier, tier[0, -1] + 1), (count, 1))
        block = Block(np.arange(count), np.column_stack([item, candidates]), tier)
        return replace(self, weight=np.ones(count), blocks=(block,))

    @cached_property
    def is_full(self) -> Mask:
        """Per ballot: whether it gives the whole order."""
        n_items, is_full = len(self.items), np.zeros(len(self), dtype=bool)
        for rows, item, tier in self.blocks:
            if item.shape[1] >= n_items - self.unlisted_last:
                is_full[rows] = tier[:, -1] == item.shape[1] - 1
        return is_full

    @cached_property
    def is_informative(self) -> Mask:
        """Per ballot: whether it puts any item above another."""
        says = np.zeros(len(self), dtype=bool)
        for rows, item, tier in self.blocks:
            says[rows] = (tier[:, -1] > 0) | (self.unlisted_last and item.shape[1] < len(self.items))
        return says

    def tiers(self) -> Codes:
        """The ballot-by-item table of tiers, with −1 for an item that is ignored."""
        if len(self) * len(self.items) > MAX_FILLED_CELLS:
            raise TooLargeError(
                f"This model holds a table of {len(self):,} ballots by {len(self.items):,} items, "
                f"past the limit of {MAX_FILLED_CELLS:,}. plackett-luce has no such limit."
            )
        table = np.full((len(self), len(self.items)), -1, dtype=np.int32)
        for rows, item, tier in self.blocks:
            if self.unlisted_last:
                table[rows] = tier[:, -1:] + 1
            table[rows[:, np.newaxis], item] = tier
        return table

    def distinct(self) -> tuple[Codes, Floats, Codes]:
        """The distinct rows of :meth:`tiers`, the total weight of each, and which of them each ballot is."""
        table = self.tiers()
        rows = table.view(np.dtype((np.void, table.itemsize * table.shape[1]))).ravel()
        _, first, which = np.unique(rows, return_index=True, return_inverse=True)
        return table[first], totals(which, self.weight, len(first)), which

    def full_orders(self, method: str) -> tuple[Codes, Floats]:
        """The distinct orders and their weights, for a model that takes nothing less."""
        if partial := int((~self.is_full & self.is_informative & (self.weight > 0)).sum()):
            raise InputError(
                f"{method} needs every ballot to order all {len(self.items):,} items, without ties, and "
                f"{partial:,} of {len(self):,} do not. plackett-luce takes partial and tied ballots."
            )
        tiers, weight, _ = self.distinct()
        is_kept = (weight > 0) & (tiers.max(axis=1) == len(self.items) - 1)
        return np.argsort(tiers[is_kept], axis=1), weight[is_kept]

    def notes(self, data: Instance) -> list[str]:
        """What the data loses by being taken this way."""
        silent = round(self.weight[~self.is_informative].sum())
        if not silent:
            return []
        if isinstance(data, Comparisons):
            return [f"{counted(silent, 'draw')} say nothing to a model of rankings. davidson and rao-kupper use them."]
        remedy = "" if self.unlisted_last else " With --unlisted last, the items left out count as ranked below."
        return [
            f"{silent:,} of {round(self.weight.sum()):,} ballots put no item above another, and so say nothing.{remedy}"
        ]


def _best_first(item: Codes, position: Floats) -> tuple[Codes, Codes]:
    """Rows of items in the order of their positions; and their tiers, as one row if there are no ties."""
    length = item.shape[1]
    first, tier = np.arange(0, item.size, length)[:, np.newaxis], np.arange(length, dtype=np.int32)
    if position.min() == 1 and position.max() == length:  # the ranks 1, 2, ... need no sorting
        ordered = np.full(item.size, -1, dtype=item.dtype)
        ordered[position.astype(np.intp) + (first - 1)] = item
        if ordered.min() >= 0:  # no two have the same place
            return ordered.reshape(item.shape), tier
    entry = first + np.argsort(position, axis=1, kind="stable")
    position = position.take(entry)
    if not (is_step := position[:, 1:] > position[:, :-1]).all():
        tier = np.pad(np.cumsum(is_step, axis=1, dtype=np.int32), ((0, 0), (1, 0)))
    return item.take(entry), tier


def agrees(tiers: Codes, rankings: Codes) -> Mask:
    """Per ranking, given as each item's place: whether it bears out one ballot's row of tiers."""
    listed = np.flatnonzero(tiers >= 0)
    listed = listed[np.argsort(tiers[listed], kind="stable")]
    starts = np.flatnonzero(np.diff(tiers[listed], prepend=-1))
    if len(starts) < 2:
        return np.ones(len(rankings), dtype=bool)
    places = rankings[:, listed]
    best, worst = np.minimum.reduceat(places, starts, axis=1), np.maximum.reduceat(places, starts, axis=1)
    return np.asarray((worst[:, :-1] < best[:, 1:]).all(axis=1))


def observed_as(data: Instance) -> str:
    """What the likelihood of a model of rankings is of, for :class:`~.fit.Fit`."""
    if not isinstance(data, Comparisons):
        return "rankings"
    return "games" if data.margin[data.count > 0].all() else "games, leaving out the draws"
