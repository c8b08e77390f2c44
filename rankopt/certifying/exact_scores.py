"""From a ranking's scores in floating point to whole numbers that keep the rules exactly."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from rankopt.certifying.stating import written
from rankopt.checker.differences import DifferenceChecker
from rankopt.checker.fields import common_denominator, exact
from rankopt.errors import SolverError
from rankopt.models import Ranking


class Link(NamedTuple):
    """x[above] − x[below] is, or is at least, ``gap``."""

    above: int
    below: int
    gap: int


class ExactScores:
    """``x`` holds each item's score and then the ground's, as whole numbers over ``unit``."""

    def __init__(self, checker: DifferenceChecker, ranking: Ranking, digits: int) -> None:
        statement, self.ground = checker.statement, checker.ground
        self.order = [statement.item(label) for label in ranking.order]
        per_score = statement.votes.score_denominator
        self.unit: int = math.lcm(per_score, common_denominator(row.gap for row in checker.rows)) * 10**digits
        self.finer = self.unit // per_score
        self.rows = [Link(row.above, row.below, int(row.gap * self.unit)) for row in checker.rows]
        self.x = [0] * (self.ground + 1)
        for item, score in zip(self.order, ranking.scores.ffill().tolist(), strict=True):
            self.x[item] = round(exact(score) * self.unit)
        self.width = (statement.votes.width or per_score) * self.finer
        #: A difference that is missed by no more than this was meant to be met.
        self.rounding = self.width // 10**9 + max(map(abs, self.x)) // 10**13

    def slack(self, link: Link) -> int:
        return self.x[link.above] - self.x[link.below] - link.gap

    def snap(self, links: Iterable[Link]) -> list[int]:
        """Meet exactly each link that closes no cycle with earlier ones. Returns each node's block of joined nodes."""
        block, members = list(range(len(self.x))), [[node] for node in range(len(self.x))]
        for link in links:
            stays, moves, shift = block[link.above], block[link.below], self.slack(link)
            if stays == moves:
                continue
            if moves == self.ground or (stays != self.ground and len(members[moves]) > len(members[stays])):
                stays, moves, shift = moves, stays, -shift
            for node in members[moves]:
                block[node] = stays
                self.x[node] += shift
            members[stays] += members[moves]
        return block

    def repair(self, rows: list[Link]) -> None:
        """Push scores up until every row holds, as Bellman and Ford would, and bring the ground back to 0."""
        for _ in range(len(self.x) + 1):
            if not (broken := [row for row in rows if self.slack(row) < 0]):
                self.x = [score - self.x[self.ground] for score in self.x]
                return
            for row in broken:
                self.x[row.above] -= min(self.slack(row), 0)
        raise SolverError("There is no certificate: these scores keep the rules only up to rounding.")

    def written(self) -> list[Any]:
        return [written(Fraction(self.x[item], self.unit)) for item in self.order]


def over_one_denominator(denominator: int, *lists: list[list[int]]) -> int:
    """Cancel, in place, what the denominator shares with the first number of every entry. Returns what is left."""
    entries = [entry for each in lists for entry in each]
    common = math.gcd(denominator, *(entry[0] for entry in entries))
    for entry in entries:
        entry[0] //= common
    return denominator // common
