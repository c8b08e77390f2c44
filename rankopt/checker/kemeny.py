"""Kemeny: no order costs less than the floor, at which each pair goes its own best way, plus what cycles add.

A pair's *regret* is what it costs beyond its best way. Take rows Σ a_ij y_ij ≥ b that every allowed order keeps, each
with a price ≥ 0. Then any such order has

    regret  ≥  regret − Σ price (Σ a y − b)  ≥  Σ price b + Σ over pairs of the least of (regret − Σ price a),

the least being over the ways that the pair can go. A tree splits the orders into cases, each with its own prices.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from rankopt.checker.fields import choice, number, record, require, sequence, whole
from rankopt.checker.order_rules import KINDS, OrderRules, Pair
from rankopt.checker.statement import Proven, Statement
from rankopt.errors import counted
from rankopt.instances import Comparisons, Instance
from rankopt.progress import progress

MAX_ITEMS, MAX_PAIRS, MAX_DEPTH = 5_000, 500_000_000, 300
#: The most entries in all the priced rows of a proof.
MAX_WORK = 50_000_000


class KemenyChecker:
    keys = ("ranks",)

    def __init__(self, data: Instance, certificate: dict[str, Any]) -> None:
        self.statement = statement = Statement(data, certificate, ("ties", "tie_cost"), KINDS)
        self.ties: bool = choice(statement.options.get("ties", False), "ties", (True, False))
        require(self.ties or "tie_cost" not in statement.options, "A tie cost has no use without ties.")
        require(
            len(statement.labels) <= MAX_ITEMS and statement.votes.pair_count <= MAX_PAIRS,
            f"A certificate for Kemeny takes at most {MAX_ITEMS:,} items and {MAX_PAIRS:,} pairs of votes.",
        )
        self.rules = OrderRules(statement, self.ties)
        self.size, self.things = self.rules.size, self.rules.size + len(self.rules.lines)
        tie_cost = number(statement.options.get("tie_cost", "1/2"), "The tie cost", 0, 1) if self.ties else 0
        self._per_tie, self._per_reversal = tie_cost.as_integer_ratio()
        #: Costs are whole numbers over this.
        self.denominator = statement.votes.pair_denominator * self._per_reversal
        self.wins, self.level = self._preferences()
        self._work = 0

    def costs(self, i: int, j: int) -> tuple[int, ...]:
        """The cost of i before j, of j before i, and of a tie if there may be one. Lines cost nothing."""
        if max(i, j) >= self.size:
            return (0,) * (2 + self.ties)
        return self.costs_of(self.wins[i][j], self.wins[j][i], self.level[i][j] + self.level[j][i])

    def costs_of(self, won: Any, lost: Any, tied: Any) -> tuple[Any, ...]:
        """The same from the weights for, against and on a tie: three numbers, or three arrays."""
        if not self.ties:
            return lost, won
        split = self._per_tie * tied
        return self._per_reversal * lost + split, self._per_reversal * won + split, self._per_tie * (won + lost)

    def proven(self, certificate: dict[str, Any]) -> Proven:
        rank, cost, floor, total = self.ranks(certificate), 0, 0, 0
        for row in self.rules.rows:
            kept = sum(a for (i, j), a in row.entries.items() if rank[i] < rank[j]) >= row.least
            require(kept, f"The order breaks rule {row.rule + 1}, a {self.statement.rules[row.rule]['rule']} rule.")
        for i in range(self.size):
            for j in range(i):
                if not (self.wins[i][j] or self.wins[j][i] or self.ties):
                    continue
                costs = self.costs(i, j)
                cost += costs[0 if rank[i] < rank[j] else 1 if rank[j] < rank[i] else 2]
                floor += min(costs)
                total += self._per_reversal * (self.wins[i][j] + self.wins[j][i])
        bound = floor + self._regret(record(certificate["proof"], '"proof"', ["trees"])["trees"])

        data, last = self.statement.data, len(self.statement.labels) - self.size
        remarks = (f"Held last: {counted(last, 'item')} that nobody judged and no rule needs.",) if last else ()
        if is_maximised := isinstance(data, Comparisons) and data.sense == "max":
            cost, bound = total - cost, total - bound
        objective, limit = Fraction(cost, self.denominator), Fraction(bound, self.denominator)
        return Proven(objective, limit, objective == limit, is_maximised, remarks)

    def ranks(self, certificate: dict[str, Any]) -> dict[int, float]:
        """By item and by line. A line lies half a rank below its top."""
        order = self.statement.order(certificate)
        ranks = sequence(certificate.get("ranks", list(range(1, len(order) + 1))), '"ranks"', len(order))
        require(max(order[: self.size]) < self.size, "The order must end with the items that take no part.")
        for place, rank in enumerate(ranks):
            may_tie = place not in (0, self.size) and (self.ties or place > self.size)
            choice(rank, f"Rank number {place + 1}", (place + 1, ranks[place - 1]) if may_tie else (place + 1,))
        lines = {line: top + 0.5 for top, line in self.rules.lines.items()}
        return dict(zip(order[: self.size], ranks, strict=False)) | lines

    def _regret(self, trees: Any) -> int:
        """Each tree bounds the regret on the pairs that it speaks of. The bounds add up if no pair is in two."""
        total, taken = 0, set[Pair]()
        for tree in sequence(trees, '"trees"'):
            pairs = set[Pair]()
            least = self._least(tree, {}, pairs)
            require(taken.isdisjoint(pairs), "Two trees of the proof count the same pair.")
            taken |= pairs
            step = math.gcd(*(cost - min(costs) for pair in pairs for costs in [self.costs(*pair)] for cost in costs))
            total += step * math.ceil(Fraction(least, step)) if step and least > 0 else 0
        return total

    def _least(self, node: Any, fixed: dict[Pair, bool], pairs: set[Pair]) -> Fraction:
        """A bound for the orders with these fixed y. Any order has i before j or has not, so none escapes a branch."""
        if type(node) is not dict or "branch" not in node:
            return self._leaf(node, fixed, pairs)
        record(node, "A branch", ["branch", "yes", "no"])
        i, j = self._distinct(sequence(node["branch"], "A branch's pair", 2))
        is_open = (j, i) not in fixed or (self.ties and not fixed[j, i])
        require(is_open and (i, j) not in fixed, "The proof branches on what is already settled.")
        require(len(fixed) < MAX_DEPTH, f"The proof's tree is more than {MAX_DEPTH} branches deep.")
        yes = self._least(node["yes"], fixed | {(i, j): True}, pairs)
        return min(yes, self._least(node["no"], fixed | {(i, j): False}, pairs))

    def _leaf(self, leaf: Any, fixed: dict[Pair, bool], pairs: set[Pair]) -> Fraction:
        record(leaf, "A leaf", optional=["denominator", "cycles", "triples", "rows"])
        per_price = whole(leaf.get("denominator", 1), "A denominator", 1)
        paid, charge = 0, defaultdict[Pair, int](int, dict.fromkeys(fixed, 0))
        for price, entries, least in self._priced_rows(leaf):
            self._count_work(len(entries))
            paid += price * least
            for pair, a in entries.items():
                charge[pair] += price * a
        self._count_work(len(charge))
        progress.info("Checking the proof: %d entries", self._work)

        bound, own = paid * self.denominator, {(min(pair), max(pair)) for pair in charge}
        for i, j in own:
            costs, forward, back = self.costs(i, j), fixed.get((i, j)), fixed.get((j, i))
            ways = zip(costs, (charge[i, j], charge[j, i], 0), (True, False, False), (False, True, False), strict=False)
            bound += min(
                (cost - min(costs)) * per_price - charged * self.denominator
                for cost, charged, y_ij, y_ji in ways
                if forward in (None, y_ij) and back in (None, y_ji)
            )
        pairs |= own
        return Fraction(bound, per_price)

    def _priced_rows(self, leaf: dict[str, Any]) -> Iterator[tuple[int, dict[Pair, int], int]]:
        for entry in sequence(leaf.get("cycles", []), '"cycles"'):  # no order has every arc of a cycle
            cycle = self._distinct(sequence(entry, "A cycle")[1:])
            arcs = zip(cycle, cycle[1:] + cycle[:1], strict=True)
            yield whole(entry[0], "A price"), dict.fromkeys(arcs, -1), 1 - len(cycle)
        for entry in sequence(leaf.get("triples", []), '"triples"'):  # if i is before k, j is after i or before k
            i, j, k = self._distinct(sequence(entry, "A triple", 4)[1:])
            yield whole(entry[0], "A price"), {(i, j): 1, (j, k): 1, (i, k): -1}, 0
        for entry in sequence(leaf.get("rows", []), '"rows"'):
            price, count = sequence(entry, "A priced row", 2)
            row = self.rules.rows[whole(count, "A row's number", most=len(self.rules.rows) - 1)]
            yield whole(price, "A price"), row.entries, row.least

    def _count_work(self, entries: int) -> None:
        self._work += entries
        require(self._work <= MAX_WORK, "The proof is too long to check.")

    def _distinct(self, things: list[Any]) -> list[int]:
        numbers = [whole(thing, "An item's number", most=self.things - 1) for thing in things]
        require(len(set(numbers)) == len(numbers) > 1, "A cycle, triple or branch needs two or more distinct items.")
        return numbers

    def _preferences(self) -> tuple[list[list[int]], list[list[int]]]:
        """The weight of the judges who put i above j; and of those who tied them, on one side of the diagonal."""
        wins, level = ([[0] * self.size for _ in range(self.size)] for _ in range(2))
        judges = self.statement.votes.judges
        for done, judge in enumerate(judges):
            progress.info("Counting preferences exactly: %d%%", 100 * done // len(judges))
            tiers = defaultdict[int, list[tuple[int, int]]](list)
            for item, score, relevance in judge.votes:
                if item < self.size:
                    tiers[score].append((item, relevance))
            lower: list[tuple[int, int]] = []
            for _, tier in sorted(tiers.items()):
                for place, (i, relevance) in enumerate(tier):
                    weight = judge.say * relevance
                    for row, others in (wins[i], lower), (level[i], tier[:place] if self.ties else []):
                        for j, other_relevance in others:
                            row[j] += weight * other_relevance
                lower += tier
        return wins, level
