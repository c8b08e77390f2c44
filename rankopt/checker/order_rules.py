"""The rules on an order, as rows Σ a_ij y_ij ≥ b, where y_ij is 1 if i comes strictly before j and 0 if not.

A rule on the top k draws a *line*: one more thing in the order, with k items before it and the others after it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

from rankopt.checker.fields import Exact, common_denominator, number, require, sequence, whole
from rankopt.checker.statement import Statement

KINDS = ("lock", "position", "quota", "budget", "proportional", "parity")
MAX_ENTRIES = 5_000_000

Pair: TypeAlias = tuple[int, int]
Terms: TypeAlias = list[tuple[Pair, Exact]]
Rows: TypeAlias = Iterator[tuple[Terms, Exact]]


class Row(NamedTuple):
    entries: dict[Pair, int]
    least: int
    rule: int  #: the number of the rule that it comes from


class OrderRules:
    """The first ``size`` items take part. The others are held last: nobody judged them, and no rule needs them."""

    def __init__(self, statement: Statement, ties: bool) -> None:
        self._statement, self._ties, self._total = statement, ties, len(statement.labels)
        needed, places = set(statement.votes.judged), 0
        for rule in statement.rules:
            needed.update(statement.item(rule[key]) for key in ("above", "below", "item") if key in rule)
            needed.update(range(self._total) if rule["rule"] == "parity" else statement.items(rule.get("items", [])))
            places = max(places, whole(rule.get("best", 1), "A best rank", 1, self._total))
        # If places must be filled, and a budget cares with which items, then all take part.
        tops = [whole(rule["top"], "A budget's top", 1) for rule in statement.rules if rule["rule"] == "budget"]
        self.size = self._total if tops and max(places, *tops) > len(needed) else max(len(needed), places)
        require(max(needed) < self.size, '"items" must begin with those that were judged or that a rule names.')

        #: By k, the number of the line below the top k. Lines are numbered after the items, as they are first needed.
        self.lines: dict[int, int] = {}
        self.rows: list[Row] = []
        self._entries = 0
        for count, rule in enumerate(statement.rules):
            drawn = len(self.lines)
            self._add(getattr(self, f"_{rule['rule']}")(rule), count)
            for top in list(self.lines)[drawn:]:
                self._add(self._line(top), count)

    def _lock(self, rule: dict[str, Any]) -> Rows:
        above, below = self._statement.items([rule["above"], rule["below"]], "A lock")
        gap = number(rule["gap"], "A lock's gap", 0)
        yield ([((above, below), 1)], 1) if gap or not self._ties else ([((below, above), -1)], 0)
        if gap > 1:
            yield self._ahead(below, 1) + self._ahead(above, -1), gap

    def _position(self, rule: dict[str, Any]) -> Rows:
        item = self._statement.item(rule["item"])
        yield self._ahead(item, 1), rule["best"] - 1
        yield self._ahead(item, -1), 1 - whole(rule["worst"], "A worst rank")

    def _quota(self, rule: dict[str, Any]) -> Rows:
        members, line = self._statement.items(rule["items"]), self._line_below(rule["top"])
        yield [((i, line), 1) for i in members], whole(rule["at_least"], "A quota's least number")
        if rule["at_most"] is not None:
            yield [((i, line), -1) for i in members], -whole(rule["at_most"], "A quota's greatest number")

    def _budget(self, rule: dict[str, Any]) -> Rows:
        costs, line = sequence(rule["cost"], "A budget's costs", self.size), self._line_below(rule["top"])
        terms: Terms = [((i, line), -number(cost, "A cost")) for i, cost in enumerate(costs)]
        yield terms, -number(rule["at_most"], "A budget")

    def _proportional(self, rule: dict[str, Any]) -> Rows:
        """Every top k holds at least ⌊share · k⌋ members."""
        members, share = self._statement.items(rule["items"]), Fraction(number(rule["share"], "A share", 0, 1))
        due = math.floor(share * self._total)
        yield [], due - len(members)
        if self._ties:  # no tie may cross a line at which one more member is due
            for count in range(1, due + 1):
                line = self._line_below(math.ceil(count / share))
                yield [((i, line), 1) for i in members], count
        else:  # the items ahead of i are a top k, and m ≥ ⌊kp/q⌋ says the same as qm − pk ≥ 1 − q
            p, q = share.as_integer_ratio()
            for i in range(self.size):
                yield self._ahead(i, -p) + [((j, i), q) for j in members if j != i], 1 - q

    def _parity(self, rule: dict[str, Any]) -> Rows:
        """No group's share of its pairs with outsiders passes another's by more than the limit."""
        groups = [set(self._statement.items(group)) for group in sequence(rule["groups"], "Parity's groups")]
        require(all(groups) and sum(map(len, groups)) == len(set().union(*groups)), "Parity's groups must be apart.")
        within = number(rule["within"], "The limit of parity", 0, 1)
        for one, other in permutations(groups, 2):
            yield self._share(one, 1) + self._share(other, -1), -within

    def _share(self, group: set[int], sign: int) -> Terms:
        """The group's share less ½: each win adds half a pair's worth, and each loss takes as much."""
        self._refuse_past_limit(2 * len(group) * (self.size - len(group)))
        pairs = [(i, j) for i in group for j in range(self.size) if j not in group]
        half = Fraction(sign, 2 * len(pairs))
        return [term for i, j in pairs for term in (((i, j), half), ((j, i), -half))]

    def _ahead(self, item: int, factor: int) -> Terms:
        """The factor times the number of items before this one, which is its rank less 1."""
        return [((j, item), factor) for j in range(self.size) if j != item]

    def _line_below(self, top: Any) -> int:
        return self.lines.setdefault(min(whole(top, "A rule's top", 1), self.size), self.size + len(self.lines))

    def _line(self, top: int) -> Rows:
        line, items = self.lines[top], range(self.size)
        yield [((i, line), 1) for i in items], top
        yield [((i, line), -1) for i in items], -top
        for i in items if self._ties else ():
            yield [((i, line), 1), ((line, i), 1)], 1

    def _add(self, rows: Iterable[tuple[Terms, Exact]], rule: int) -> None:
        """Scale each row to whole entries with no common factor. Its left side is then whole, so b rounds up."""
        for terms, least in rows:
            self._refuse_past_limit(len(terms))
            self._entries += len(terms)
            scale, entries = common_denominator(a for _, a in terms), defaultdict[Pair, int](int)
            least *= scale
            for (i, j), entry in terms:
                a = int(entry * scale)
                if i < j or self._ties:
                    entries[i, j] += a
                else:  # y_ij = 1 − y_ji
                    entries[j, i] -= a
                    least -= a
            factor = math.gcd(*entries.values()) or 1
            self.rows.append(Row({pair: a // factor for pair, a in entries.items() if a}, -(-least // factor), rule))

    def _refuse_past_limit(self, more: int) -> None:
        require(self._entries + more <= MAX_ENTRIES, f"These rules' rows pass a certificate's {MAX_ENTRIES:,} entries.")
