"""All the rules of one model, however they were given."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InputError, SolverError, listed, quoted
from rankopt.models.options import listed_option
from rankopt.models.rules.bounds import Bounds
from rankopt.models.rules.checking import slack_of
from rankopt.models.rules.lock import Lock, lock_rows
from rankopt.models.rules.locks import EarlierRanking, LockLike, Locks
from rankopt.models.rules.position import Position
from rankopt.models.rules.quota import Quota
from rankopt.models.rules.rule import Rule, RuleRows, Scope
from rankopt.models.rules.stacking import stacked
from rankopt.models.standings import Standing, standings_table
from rankopt.solvers.differences import Differences


@dataclass(frozen=True)
class RuleSet:
    """The locks, which every route treats together, and the other rules. They are numbered with the locks last."""

    scope: Scope
    locks: Locks  #: over all the data's items
    rules: tuple[Rule, ...]

    @classmethod
    def on_scores(
        cls,
        items: pd.Index,
        method: str,
        constraints: Iterable[Rule],
        locks: Iterable[LockLike],
        lock_to: "EarlierRanking | None",
        bounds: tuple[float, float] = (-np.inf, np.inf),
    ) -> "RuleSet":
        """The rules of a model that chooses scores."""
        shorthand = [Bounds(*bounds)] if np.isfinite(bounds).any() else []
        found = cls._of(Scope(items, len(items), allows_ties=True), constraints, shorthand, locks, lock_to)
        for rule in found.rules:
            if rule.is_on_positions:
                raise InputError(
                    f"{method} chooses scores, of which a position is not a linear function, so it cannot keep a rule "
                    f"on positions ({rule.name or type(rule).__name__}). kemeny and footrule choose an order, and can."
                )
        return found

    @classmethod
    def on_order(
        cls,
        items: pd.Index,
        is_judged: Mask,
        constraints: Iterable[Rule],
        locks: Iterable[LockLike],
        lock_to: "EarlierRanking | None",
        positions: Mapping[Hashable, tuple[int, int] | int] | None,
        quotas: Iterable[Quota],
        *,
        allows_ties: bool = False,
    ) -> "RuleSet":
        """The rules of a model that chooses an order. Items that nobody judged take part only if a rule needs them."""
        shorthand = [*_positions(positions), *_quotas(quotas)]
        found = cls._of(Scope(items, len(items), allows_ties), constraints, shorthand, locks, lock_to)
        takes_part = is_judged | found.locks.is_locked
        for rule in found.rules:
            takes_part[rule.named(items)] = True
        found = found.over(takes_part, max((rule.fewest_places(items) for rule in found.rules), default=0))
        _ = found.rows  # a rule that is not well formed is refused now
        return found

    @classmethod
    def _of(
        cls,
        scope: Scope,
        constraints: Iterable[Rule],
        shorthand: Iterable[Rule],
        locks: Iterable[LockLike],
        lock_to: "EarlierRanking | None",
    ) -> "RuleSet":
        given = rules_in(constraints)
        every_lock = [*listed_option(locks, "locks", single=is_rule), *(r for r in given if isinstance(r, Lock))]
        others = (*shorthand, *(rule for rule in given if not isinstance(rule, Lock)))
        return cls(scope, Locks.of(scope.items, every_lock, lock_to), others)

    def over(self, takes_part: Mask, fewest_places: int = 0) -> "RuleSet":
        """The same rules on these of the data's items, and on as many more as it takes to fill the places."""
        takes_part = takes_part | (fewest_places > takes_part.sum() and any(r.tells_items_apart for r in self.rules))
        takes_part[np.flatnonzero(~takes_part)[: max(fewest_places - int(takes_part.sum()), 0)]] = True
        return replace(self, scope=replace(self.scope, items=self.locks.items[takes_part]))

    def __len__(self) -> int:
        return len(self.rules) + len(self.locks)

    def __getitem__(self, numbers: Codes) -> "RuleSet":
        """Only the rules and locks with these numbers."""
        is_lock = numbers >= len(self.rules)
        rules = tuple(self.rules[number] for number in numbers[~is_lock])
        return replace(self, locks=self.locks[numbers[is_lock] - len(self.rules)], rules=rules)

    @cached_property
    def codes(self) -> Codes:
        """Where the items of the scope stand among the data's."""
        return self.locks.items.get_indexer(self.scope.items)

    @cached_property
    def rows(self) -> tuple[RuleRows, ...]:
        """For each rule that is not a lock."""
        return tuple(rule.rows(self.scope) for rule in self.rules)

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest score allowed."""
        return next(((rule.low, rule.high) for rule in self.rules if isinstance(rule, Bounds)), (-np.inf, np.inf))

    @property
    def general_rows(self) -> list[RuleRows]:
        """Those of the rules that are neither locks nor bounds, which the fast routes for scores cannot take."""
        return [rows for rule, rows in zip(self.rules, self.rows, strict=True) if not isinstance(rule, Bounds)]

    @cached_property
    def is_named(self) -> Mask:
        """By item, in a model of scores: whether a lock or a rule other than the bounds speaks of it."""
        is_named = self.locks.is_locked.copy()
        for rows in self.general_rows:
            if rows.score is not None:
                is_named[rows.score.indices] = True
        return is_named

    def prices_of(self, prices: Floats) -> Floats:
        """The price of each rule and lock, from those of the locks and then of the bounds on each score."""
        of_bounds = prices[len(self.locks) :].sum()
        of_rules = [of_bounds if isinstance(rule, Bounds) else 0.0 for rule in self.rules]
        return np.concatenate([of_rules, prices[: len(self.locks)]])

    def all_rows(self, locks: Differences | None = None) -> tuple[RuleRows, Codes]:
        """The rows of the rules and then the locks, each with its number. An order gives its ``rank_gaps``."""
        owner = np.repeat(np.arange(len(self)), [*map(len, self.rows), *[1] * len(self.locks)])
        return stacked([*self.rows, lock_rows(self.locks.rows if locks is None else locks)], self.scope.size), owner

    @cached_property
    def rank_gaps(self) -> Differences:
        """The locks of an order, over the items of the scope, each with the whole number of ranks that it asks for."""
        rows, size = self.locks.rows, self.scope.size
        gap = np.ceil(rows.gap.clip(0 if self.scope.allows_ties else 1, size))
        return Differences(size, np.searchsorted(self.codes, rows.above), np.searchsorted(self.codes, rows.below), gap)

    def names(self) -> list[str]:
        """What to call each rule and lock."""
        return [*map(self._name, self.rules), *self.locks.names(np.arange(len(self.locks)))]

    def violation(self, scores: Floats) -> float:
        """By how much scores for the items of the scope break the rules, locks apart; 1 if that has no measure."""
        breaches = [-slack_of(rows, scores) for rows in self.rows]
        return max([0.0, *(1.0 if breach == np.inf else breach for breach in breaches)])

    def standings(self, scores: Floats, error: float = 0.0, prices: Floats | None = None) -> list[Standing]:
        """Check scores for the items of the scope against each rule, locks apart. ``prices`` has one for each."""
        standings = []
        for number, (rule, rows) in enumerate(zip(self.rules, self.rows, strict=True)):
            if (slack := slack_of(rows, scores, error)) < 0:
                raise SolverError(f"The solver's answer breaks a rule: {self._name(rule)}.")
            if (own := rule.slack(self.scope, scores)) is not None:
                slack = round(own, 12) + 0.0
            price = np.nan if prices is None else prices[number] if slack == 0 else 0.0
            standings.append(Standing(self._name(rule), slack if np.isfinite(slack) else np.nan, slack == 0, price))
        return standings

    def order_fields(self, scores: Floats) -> dict[str, Any]:
        """For a ranking that is an order: ``locks``, ``constraints`` and ``listing``. Scores are for the scope."""
        slack = self.rank_gaps.slack(scores)
        if (slack < 0).any():
            raise SolverError(f"The solver's answer breaks a lock: {self.locks.names(np.flatnonzero(slack < 0))[0]}.")
        return self._fields(self.standings(scores), slack, slack == 0, None)

    def score_fields(self, scores: Floats, error: float, prices: Floats | None) -> dict[str, Any]:
        """The same for scores, each of which may be off by ``error``. ``prices`` has one for each rule and lock."""
        slack, count = self.locks.rows.slack(scores), len(self.rules)
        standings = self.standings(scores, error, prices)
        return self._fields(standings, slack, slack <= error, None if prices is None else prices[count:])

    def _fields(self, standings: list[Standing], slack: Floats, binding: Mask, prices: Floats | None) -> dict[str, Any]:
        if not len(self):
            return dict.fromkeys(("listing", "locks", "constraints"))
        return {
            "listing": self.locks.listing(binding),
            "locks": self.locks.table(binding, prices),
            "constraints": standings_table([*standings, *self.locks.standings(slack, binding, prices)]),
        }

    def unjudged_notes(self, is_judged: Mask) -> list[str]:
        """A note on the items that stand in an order only because a constraint needs them."""
        if is_judged[self.codes].all():
            return []
        placed = self.scope.items[~is_judged[self.codes]]
        return [f"Nobody judged these items, so only the constraints decide their places: {listed(placed)}."]

    def _name(self, rule: Rule) -> str:
        return rule.sentence(self.scope) if rule.name is None else str(rule.name)


def rules_in(constraints: Iterable[Rule] | Rule | None) -> list[Rule]:
    """The option ``constraints`` as a list, checked."""
    rules = listed_option(constraints, "constraints", single=is_rule)
    for rule in rules:
        if not is_rule(rule):
            language = type(rule).__module__.partition(".")[0]
            advice = (
                "A constraint of your own goes into form.extended()."
                if language in ("cvxpy", "pyomo")
                else "The rules are Lock, Position, Quota, Budget, Proportional and Parity, in rankopt.models."
            )
            raise InputError(f'constraints takes rules such as Lock("A", "B"), not {quoted(rule)}. {advice}')
    return rules


def is_rule(value: object) -> bool:
    return isinstance(value, Rule)


def _positions(positions: Mapping[Hashable, tuple[int, int] | int] | None) -> list[Position]:
    if positions is not None and not isinstance(positions, Mapping):
        raise InputError('Positions are a mapping such as {"A": (1, 3)}.')
    rules = []
    for item, span in (positions or {}).items():
        ends = span if isinstance(span, tuple | list) else (span, span)
        if len(ends) != 2 or ends[1] is None:
            raise InputError(f"The position of {quoted(item)} must be a rank, or the best and the worst rank allowed.")
        rules.append(Position(item, *ends))
    return rules


def _quotas(quotas: Iterable[Quota]) -> list[Quota]:
    rules = listed_option(quotas, "quotas", single=is_rule)
    if not all(isinstance(rule, Quota) for rule in rules):
        raise InputError('A quota is written as Quota(["A", "B", "C"], top=5, at_least=1).')
    return rules
