"""Comparisons as records of wins, draws and losses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array, vstack

from rankopt.arrays import Codes, Floats, Sparse, totals
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.instances.labels import locate
from rankopt.models.probabilistic.paired.links import Tally
from rankopt.solvers.budget import TimeBudget


@dataclass(frozen=True, eq=False)
class Games:
    """In record k, ``first[k]`` met ``second[k]``, at home if ``home[k]`` is 1. ``home`` is None unless asked for."""

    items: pd.Index
    first: Codes
    second: Codes
    home: Floats | None
    tally: Tally

    @classmethod
    def of(cls, data: Instance, *, with_home: bool, with_draws: bool, items: pd.Index | None = None) -> "Games":
        """Only who won counts. Without ``with_draws``, a draw is half a win and half a loss."""
        pairs = data.to_comparisons()
        if with_home and pairs.home is None:
            raise InputError("A home advantage needs to know who played at home. Name the sides so, or give --home.")
        first, second, side = pairs.first, pairs.second, np.sign(pairs.margin)
        home = 1.0 * pairs.home if with_home and pairs.home is not None else None
        weight = pairs.count if pairs.judge_weight is None else pairs.count * pairs.judge_weight[pairs.judge]
        if (cells := 2 * (n := len(pairs.items)) ** 2) <= 2 * len(first):  # a table of all pairs is the smaller
            key = np.asarray((first.astype(np.intp) * n + second) * 2 + (0 if home is None else home > 0), np.intp)
            table = totals(3 * key + (1 - side).astype(np.intp), weight, 3 * cells).reshape(cells, 3)
            cell = np.flatnonzero(table.any(axis=1))
            (first, second), tally = np.divmod(cell // 2, n), Tally(*table[cell].T.copy())
            home = None if home is None else 1.0 * (cell % 2)
        else:
            if not (counts := weight > 0).all():
                first, second, side, weight = first[counts], second[counts], side[counts], weight[counts]
                home = None if home is None else home[counts]
            tally = Tally(weight * (side > 0), weight * (side == 0), weight * (side < 0))
        if not with_draws and tally.draws.any():
            tally = Tally(tally.wins + tally.draws / 2, 0 * tally.draws, tally.losses + tally.draws / 2)
        has_played = np.zeros(n, dtype=bool)
        has_played[first] = has_played[second] = True
        if items is None and has_played.all():
            return cls(pairs.items, first, second, home, tally)
        items, code = pairs.items[has_played] if items is None else items, np.full(n, -1)
        code[has_played] = locate(items, pairs.items[has_played], noun="item", named_by="A comparison")
        return cls(items, code[first], code[second], home, tally)

    def part(self, rows: slice) -> "Games":
        home, tally = None if self.home is None else self.home[rows], Tally(*(each[rows] for each in self.tally))
        return Games(self.items, self.first[rows].astype(np.intp), self.second[rows].astype(np.intp), home, tally)

    def leads(self, scores: Floats, further: Floats) -> Floats:
        """Each record's lead. The first of the further parameters is the home advantage, if there is one."""
        lead = scores.take(self.first) - scores.take(self.second)
        return lead if self.home is None else lead + self.home * further[0]

    def net(self, by_record: Floats, size: int) -> Floats:
        """The transpose of :meth:`leads`: by item, the sum where it stands first less that where it stands second."""
        total = totals(self.first, by_record, size) - totals(self.second, by_record, size)
        if self.home is not None:
            total[len(self.items)] = (by_record * self.home).sum()
        return total

    def both_ways(self, by_record: Floats, size: int) -> Any:
        """The symmetric matrix with each record's value at its two items."""
        return coo_array((np.tile(by_record, 2), self._ends), shape=(size, size))

    @cached_property
    def _ends(self) -> tuple[Codes, Codes]:
        return np.r_[self.first, self.second].astype(np.int32), np.r_[self.second, self.first].astype(np.int32)

    def design(self, size: int) -> Sparse:
        """:meth:`leads` as a matrix, for cvxpy and HiGHS."""
        columns: list[Codes] = [self.first, self.second]
        values: list[Floats] = [np.ones(len(self.first)), -np.ones(len(self.first))]
        if self.home is not None:
            columns, values = [*columns, np.full(len(self.first), len(self.items))], [*values, self.home]
        starts = np.arange(len(self.first) + 1, dtype=np.int32) * len(columns)
        entries = np.column_stack(values).ravel(), np.column_stack(columns).astype(np.int32).ravel(), starts
        return csr_array(entries, shape=(len(self.first), size))

    def wins(self) -> tuple[Codes, Codes]:
        """Edges from winner to loser. A draw goes both ways."""
        won, lost = self.tally.wins + self.tally.draws > 0, self.tally.losses + self.tally.draws > 0
        return np.r_[self.first[won], self.second[lost]], np.r_[self.second[won], self.first[lost]]

    def runaway(self, with_tie: bool) -> str | None:
        """Why the home advantage or the tie parameter could grow without end, if it could."""
        wins, draws, losses = (float(part.sum()) for part in self.tally)
        if with_tie and not (draws and wins + losses):
            return "there are only draws" if draws else "there are no draws"
        if self.home is not None and self._can_grow(len(self.items), with_tie):
            return "the games do not bound the home advantage"
        if with_tie and self._can_grow(len(self.items) + 1, with_tie):
            return "a wide enough margin for draws would explain every game"
        return None

    def _can_grow(self, variable: int, with_tie: bool) -> bool:
        """An LP: can it be 1 or −1 while every win has d ≥ τ, every loss d ≤ −τ, and every draw |d| ≤ τ?

        More games can only rule that out, and those among the busiest items nearly always do.
        """
        from rankopt.solvers.runners import highs_runner

        size = len(self.items) + 2
        busy = np.bincount(np.r_[self.first, self.second])
        order, design = np.argsort(-np.minimum(busy[self.first], busy[self.second]), kind="stable"), self.design(size)
        low, high = np.r_[np.full(size - 2, -np.inf), -1, 0], np.r_[np.full(size - 2, np.inf), 1, with_tie]
        taken = 2_000
        while True:
            wins, draws, losses = (order[:taken][part[order[:taken]] > 0] for part in self.tally)
            sides = [(wins, 1, -1), (losses, -1, -1), (draws, 1, 1), (draws, -1, 1)]
            rows = csr_array(
                vstack([sign * design[own] + _last_column(len(own), size, tie) for own, sign, tie in sides])
            )
            reach = []
            for direction in (-1.0, 1.0):
                highs, cost = highs_runner.new_highs(), direction * np.eye(1, size, variable)[0]
                highs_runner.load(
                    highs, cost, (low, high), rows, (np.zeros(rows.shape[0]), np.full(rows.shape[0], np.inf))
                )
                highs_runner.run_highs(highs, TimeBudget())
                reach.append(abs(highs.getSolution().col_value[variable]))
            if max(reach) < 1e-6 or taken >= len(order):
                return bool(max(reach) >= 1e-6)
            taken *= 4


def _last_column(height: int, width: int, value: float) -> Sparse:
    return csr_array((np.full(height, value), np.full(height, width - 1), np.arange(height + 1)), shape=(height, width))
