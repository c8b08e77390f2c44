"""The linear ordering problem, with side constraints as plain data.

A solution is given as *positions*: thing i comes before thing j when ``position[i] < position[j]``.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats, Mask


@dataclass(frozen=True)
class Count:
    """From ``low`` to ``high`` of the ``members`` come before ``pivot``, less those that come before ``since``."""

    pivot: int
    members: Codes
    low: int
    high: int
    since: int | None = None
    #: How urgently a heuristic mends this count. One that is easily mended afterwards has less.
    urgency: int = 2

    @cached_property
    def terms(self) -> tuple[Codes, Codes, Floats]:
        """The count as a linear row over precedences: the sum of sign × [earlier comes before later]."""
        pivots = [self.pivot] if self.since is None else [self.pivot, self.since]
        earlier, later = np.tile(self.members, len(pivots)), np.repeat(pivots, len(self.members))
        earlier, later = earlier[earlier != later], later[earlier != later]
        return earlier, later, np.where(later == self.pivot, 1.0, -1.0)

    def holds(self, position: Codes) -> bool:
        earlier, later, sign = self.terms
        return bool(self.low <= sign @ (position[earlier] < position[later]) <= self.high)


def implied_rows(count: Count, before: Floats, least: float) -> Iterator[tuple[Codes, Codes, Floats, float]]:
    """Rows that follow from a count and that fractional precedences miss, as (earlier, later, sign, at least).

    Whatever comes after the pivot has at least ``low`` members before it, and whatever comes before the pivot has at
    most ``high``. The count's own row says neither: an LP can meet it by spreading the pivot thinly over all places.
    """
    if count.since is not None:
        return
    pivot, members = count.pivot, count.members
    is_member, ahead = np.isin(np.arange(len(before)), members), before[members].sum(axis=0)
    fewest, excess = count.low + is_member[pivot], len(members) - count.high
    least = 0.05 + least * len(members)
    for thing in np.flatnonzero(fewest * before[pivot] - ahead > least):
        others = members[members != thing]
        yield np.r_[others, pivot], np.full(len(others) + 1, thing), np.r_[np.ones(len(others)), -fewest], 0.0
    for thing in np.flatnonzero(ahead + is_member + excess * before[:, pivot] - len(members) > least):
        others = members[members != thing]
        later = np.r_[np.full(len(others), thing), pivot]
        yield np.r_[others, thing], later, np.r_[-np.ones(len(others)), -excess], -float(len(others))


@dataclass(frozen=True)
class OrderingProblem:
    """Minimise ``constant`` plus the sum of ``price[i, j]`` over the pairs in which i comes before j."""

    price: Floats
    #: ``forced[i, j]``: j must not come before i. It is transitive, and without ties it has no cycle.
    forced: Mask
    counts: tuple[Count, ...] = ()
    constant: float = 0.0
    #: Whether two things may share a position, in which case neither comes before the other.
    allows_ties: bool = False

    @property
    def size(self) -> int:
        return len(self.price)

    @cached_property
    def margin(self) -> Floats:
        """What is saved by putting i before j rather than after."""
        return np.subtract(self.price.T, self.price, order="C")

    @cached_property
    def preferred(self) -> Mask:
        """The arcs i -> j that are forced, or else have a margin in their favour."""
        return (self.margin > self._rounding) & ~self.forced.T | self.forced

    @cached_property
    def floor(self) -> float:
        """The cost if each pair could go its own best way: the simplest lower bound."""
        allowed = np.where(self.forced.T, np.inf, self.price) if self.forced.any() else self.price
        best = np.minimum(allowed, allowed.T)
        return self.constant + float((np.minimum(best, 0) if self.allows_ties else best).sum()) / 2

    @cached_property
    def step(self) -> float:
        """Costs differ by multiples of this; 0 if the prices have no common step."""
        sizes = np.unique(np.abs(self.price) if self.allows_ties else self.margin[self.margin > self._rounding])
        for factor in (1, 3600):  # whole numbers first; then halves, thirds, hundredths and their like
            whole = np.round(sizes * factor)
            if whole.any() and whole.max() < 2**50 and np.abs(whole / factor - sizes).max() <= self._rounding:
                return float(np.gcd.reduce(whole.astype(np.int64))) / factor
        return 0.0

    @cached_property
    def tolerance(self) -> float:
        """Costs this near count as equal."""
        at_stake = np.abs(self.price).sum() if self.allows_ties else np.abs(self.margin).sum() / 2
        return float(min(self.step / 4 or np.inf, 1e-9 * at_stake + self.size * self._rounding))

    @cached_property
    def unit(self) -> float:
        """A power of two near the typical cost of going against a pair."""
        sizes = np.abs(self.price if self.allows_ties else self.margin)
        return float(2 ** np.round(np.log2(sizes.sum() / np.count_nonzero(sizes)))) if sizes.any() else 1.0

    @cached_property
    def _rounding(self) -> float:
        """Margins this small are what is left of a tie after fractional weights were added up."""
        return 1e-14 * float(np.abs(self.price).max())

    def cost(self, position: Codes) -> float:
        return self.constant + float(np.einsum("ij,ij->i", self.price, precedences(position)).sum())

    def admits(self, position: Codes) -> bool:
        """Whether positions meet the side constraints."""
        if not self.allows_ties and len(np.unique(position)) < self.size:
            return False
        return not (self.forced & precedences(-position)).any() and all(c.holds(position) for c in self.counts)

    def missed_rows(self, before: Floats, least: float) -> tuple[Codes, Codes, Codes, Floats, Floats] | None:
        """The counts' :func:`implied_rows` together, each entry with the number of its row."""
        rows = [row for count in self.counts for row in implied_rows(count, before, least)][: 4 * self.size]
        if not rows:
            return None
        earlier, later, sign, at_least = zip(*rows, strict=True)
        number = np.repeat(np.arange(len(rows)), [len(each) for each in sign])
        return number, np.concatenate(earlier), np.concatenate(later), np.concatenate(sign), np.array(at_least)

    def sorted_by(self, merit: Floats) -> Codes:
        """The order of falling merit, with each thing lifted above all that it is forced to precede."""
        if not self.forced.any():
            return np.argsort(-merit, kind="stable")
        merit = np.maximum(merit, np.where(self.forced, merit, -np.inf).max(axis=1))
        return np.lexsort((self.forced.sum(axis=0), -merit))

    def part(self, members: Codes) -> "OrderingProblem":
        """The problem on some of the things, without the counts."""
        among = np.ix_(members, members)
        return OrderingProblem(self.price[among], self.forced[among], allows_ties=self.allows_ties)


@dataclass(frozen=True)
class Outcome:
    """The best positions found, if any, and a lower bound. With no positions, ``is_proven`` says that none exist."""

    position: Codes | None
    bound: float
    is_proven: bool
    nodes: int = 0


def precedences(position: Codes) -> Mask:
    """Whether i comes before j."""
    small = position.astype(np.int32)
    return small[:, np.newaxis] < small
