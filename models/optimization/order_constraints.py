"""Side constraints on an order: locks, ranges of ranks, and quotas in the top k."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InfeasibleError, InputError, listed, quoted
from rankopt.instances.labels import locate
from rankopt.models.options import listed_option, whole_number
from rankopt.models.rules.locks import Locks
from rankopt.progress import progress
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.ordering.problem import Count, OrderingProblem


@dataclass(frozen=True)
class Quota:
    """Of these ``items``, ``at_least`` so many and ``at_most`` so many are among the ``top`` few."""

    items: Iterable[Hashable]
    top: int
    at_least: int = 0
    at_most: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.items, Iterator):  # a quota may serve several solves
            object.__setattr__(self, "items", tuple(self.items))


class _Range(NamedTuple):
    item: int
    best: int
    worst: int


class _Share(NamedTuple):
    members: Codes
    top: int
    low: int
    high: int


@dataclass(frozen=True)
class OrderConstraints:
    """The constraints over the codes of ``items``, which leave out those that nobody judged or named."""

    items: pd.Index
    locks: Differences
    ranges: tuple[_Range, ...]
    shares: tuple[_Share, ...]
    allows_ties: bool

    @classmethod
    def of(
        cls,
        locks: Locks,
        positions: Mapping[Hashable, tuple[int, int] | int] | None,
        quotas: Iterable[Quota],
        is_judged: Mask,
        allows_ties: bool,
    ) -> "OrderConstraints":
        """Check what a user gave."""
        labels = locks.items
        if positions is not None and not isinstance(positions, Mapping):
            raise InputError('Positions are a mapping such as {"A": (1, 3)}.')
        ranges = [_checked_range(labels, item, span) for item, span in (positions or {}).items()]
        given = listed_option(quotas, "quotas", single=lambda one: isinstance(one, Quota))
        shares = [_checked_share(labels, quota) for quota in given]
        takes_part = is_judged | locks.is_locked
        takes_part[[each.item for each in ranges] + [item for each in shares for item in each.members]] = True
        # Items that nobody judged fill in where a rank is asked for that the others could not reach.
        lacking = max((each.best for each in ranges), default=0) - int(takes_part.sum())
        takes_part[np.flatnonzero(~takes_part)[: max(lacking, 0)]] = True
        code, size, rows = np.cumsum(takes_part) - 1, int(takes_part.sum()), locks.rows
        return cls(
            labels[takes_part],
            Differences(size, code[rows.above], code[rows.below], np.ceil(rows.gap.clip(max=size))),
            tuple(each._replace(item=int(code[each.item])) for each in ranges),
            tuple(each._replace(members=code[each.members], top=min(each.top, size)) for each in shares),
            allows_ties,
        )

    def problem(self, price: Floats, constant: float = 0.0) -> OrderingProblem:
        """The ordering problem with these prices.

        The line below the top k is one more thing in the order, with exactly k items before it. That makes a quota a
        linear row over precedences, and keeps ties from crossing the line.
        """
        size, everyone, locks = len(self.items), np.arange(len(self.items)), self.locks
        line = {top: size + number for number, top in enumerate(self.tops)}
        counts = [Count(item, everyone, best - 1, worst - 1) for item, best, worst in self.ranges]
        counts += [Count(marker, everyone, top, top, urgency=1) for top, marker in line.items()]
        counts += [Count(line[top], members, low, high) for members, top, low, high in self.shares]
        spaced = locks.rows(locks.gap > (0 if self.allows_ties else 1))
        counts += [
            Count(b, everyone, int(gap), size, since=a)
            for a, b, gap in zip(spaced.above, spaced.below, spaced.gap, strict=True)
        ]
        forced = np.zeros((size + len(line),) * 2, dtype=bool)
        if len(locked := np.unique(locks.above)):
            reach = shortest_path(graphs.adjacency(size, locks.above, locks.below), unweighted=True, indices=locked)
            forced[locked, :size] = np.isfinite(reach)
            np.fill_diagonal(forced, False)
        return OrderingProblem(
            np.pad(price, (0, len(line))) if line else price, forced, tuple(counts), constant, self.allows_ties
        )

    def start(self, problem: OrderingProblem, budget: TimeBudget) -> Codes | None:
        """An order to begin from. Raises if the constraints are seen to contradict each other."""
        if not self.ranges and not self.shares:
            return None
        from rankopt.solvers.ordering.strict import mean_margin

        size = len(self.items)
        order = problem.sorted_by(mean_margin(problem))
        wish = np.argsort(order[order < size])
        if (segment := self._segments(wish, budget)) is None:
            if self.allows_ties and not self._lock_defies_ranges():  # with ties there may be room all the same
                return None
            raise self.contradiction(budget)
        return np.insert(np.lexsort((wish, segment)), self.tops, size + np.arange(len(self.tops)))

    def contradiction(self, budget: TimeBudget) -> InfeasibleError:
        """Name constraints that cannot all hold, leaving out each that is not needed for that, as time allows."""
        needed = self
        for field in ("shares", "ranges", "locks"):
            # Long runs are tried first, so that a kept ranking's many locks go in few steps.
            kept, run = np.arange(len(getattr(self, field))), len(getattr(self, field))
            while run and not budget.spent:
                for dropped in np.array_split(kept, -(-len(kept) // run) or 1):
                    progress.info("Looking for the constraints that contradict each other")
                    fewer = np.setdiff1d(kept, dropped)
                    given = (
                        self.locks.rows(fewer) if field == "locks" else tuple(getattr(self, field)[k] for k in fewer)
                    )
                    if (trial := replace(needed, **{field: given}))._is_impossible(budget):  # type: ignore[arg-type]
                        kept, needed = fewer, trial
                run //= 2
        said = needed._described()
        said = said if len(said) <= 12 else [*said[:11], f"{len(said) - 11:,} more"]
        opening = "These constraints contradict each other" if len(said) > 1 else "This constraint cannot hold"
        return InfeasibleError(f"{opening} among {len(self.items):,} items: {'; '.join(said)}.")

    @cached_property
    def tops(self) -> list[int]:
        """The k of each cut line, in the order in which they follow the items in the problem."""
        return sorted({share.top for share in self.shares})

    def _segments(self, wish: Codes, budget: TimeBudget) -> Codes | None:
        from rankopt.solvers.ordering.segments import Window, segments_meeting

        windows = [Window(np.array([item]), best - 1, worst, 1, 1) for item, best, worst in self.ranges]
        windows += [Window(members, 0, top, low, high) for members, top, low, high in self.shares]
        # This step is short, and without it a search that is out of time might have no order to give.
        unhurried = TimeBudget(max(budget.seconds_left, 1.0))
        return segments_meeting(windows, (self.locks.above, self.locks.below), wish, unhurried)

    def _lock_defies_ranges(self) -> bool:
        """Whether the locks push some item past the worst rank that it may have, even if ties are allowed."""
        best = np.ones(len(self.items))
        best[[each.item for each in self.ranges]] = [each.best for each in self.ranges]
        pushed = self.locks.mirrored().repaired(best)
        return any(pushed[item] > worst for item, _, worst in self.ranges)

    def _is_impossible(self, budget: TimeBudget) -> bool:
        """Whether it is proven that no order meets the constraints."""
        from rankopt.solvers.ordering.solve import solve_ordering

        size = len(self.items)
        if budget.spent:
            return False
        if self._lock_defies_ranges():
            return True
        if not self.allows_ties:
            if self._segments(np.arange(size), budget) is None:
                return True
            if self.locks.gap.max(initial=0) <= 1:
                return False
        outcome = solve_ordering(self.problem(np.zeros((size, size))), budget)
        return outcome.position is None and outcome.is_proven

    def _described(self) -> list[str]:
        name, locks = [quoted(label) for label in self.items], self.locks
        said = [f"{name[i]} at rank {best}" + f" to {worst}" * (worst > best) for i, best, worst in self.ranges]
        for members, top, low, high in self.shares:
            limits = [f"at least {low}"] * (low > 0) + [f"at most {high}"] * (high < len(members))
            said.append(f"{' and '.join(limits) or 'any'} of {listed(self.items[members], 4)} in the top {top}")
        rows = zip(locks.above, locks.below, locks.gap, strict=True)
        return said + [f"{name[a]} above {name[b]}" + f" by {gap:g}" * bool(gap) for a, b, gap in rows]


def _checked_range(items: pd.Index, item: Hashable, span: tuple[int, int] | int) -> _Range:
    code = int(locate(items, [item], noun="item", named_by="A position")[0])
    ends = span if isinstance(span, tuple | list) else (span, span)
    if len(ends) != 2:
        raise InputError(f"The position of {quoted(item)} must be a rank, or the best and the worst rank allowed.")
    best = whole_number(ends[0], f"The best rank of {quoted(item)}", least=1, most=len(items))
    return _Range(code, best, min(whole_number(ends[1], f"The worst rank of {quoted(item)}", least=best), len(items)))


def _checked_share(items: pd.Index, quota: Quota) -> _Share:
    if not isinstance(quota, Quota) or isinstance(quota.items, str) or not isinstance(quota.items, Iterable):
        raise InputError('A quota is written as Quota(["A", "B", "C"], top=5, at_least=1).')
    members = np.unique(locate(items, quota.items, noun="item", named_by="A quota"))
    if not len(members):
        raise InputError("A quota names no items.")
    top = whole_number(quota.top, "A quota's top", least=1, most=len(items))
    low = whole_number(quota.at_least, "A quota's least number", most=len(items))
    high = (
        max(len(members), low)
        if quota.at_most is None
        else whole_number(quota.at_most, "A quota's greatest number", least=low)
    )
    return _Share(members, top, low, min(high, len(items)))
