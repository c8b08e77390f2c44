"""A proof for Kemeny: split the items into parts, search each again with its cost known, and round the prices."""

import math
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats
from rankopt.checker.kemeny import MAX_DEPTH, KemenyChecker
from rankopt.progress import progress
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.proving import Case, Prices, ProvingSearch
from rankopt.solvers.ordering.side import SideRows

#: A bound that is less than this share of a step short of the cost will be rounded up to it.
SHORT_OF_STEP = 0.98
#: Where the step is finer than floats can tell, this share of a part's regret is left as a gap.
TINY_GAP = 1e-10
#: Prices are first tried as multiples of these parts of a step, which keeps the file small and easy to read.
SIMPLE_PARTS = (1, 2, 12)


def kemeny_proof(checker: KemenyChecker, certificate: dict[str, Any], gap: float, budget: TimeBudget) -> dict[str, Any]:
    """``gap`` is how far from the order's cost the bound may stay."""
    ranks, regret = checker.ranks(certificate), _regrets(checker)
    rank = np.array([ranks[thing] for thing in range(checker.things)])
    parts = [_Part(checker, members, regret, rank) for members in _parts(checker, regret[0])]
    total = sum(part.regret for part in parts)
    allowed = Fraction(gap) * checker.denominator
    parts = [part for part in parts if part.regret]
    running = deque(part.steps(allowed * part.regret / total, budget) for part in parts)
    while running and not budget.spent:
        progress.info("Proving: %d cases", sum(part.search.nodes for part in parts if part.search))
        if next(running[0], "done") == "done":
            running.popleft()
        running.rotate(-1)
    return {"trees": [tree for part in parts if part.search and (tree := part.tree(part.search, part.search.proof))]}


def _regrets(checker: KemenyChecker) -> np.ndarray:
    """In the checker's whole numbers: [0, i, j] for i before j, and [1, i, j] for a tie."""
    size, largest = checker.size, max(map(max, checker.wins + checker.level))
    # Machine integers are far quicker, where no sum of costs can overflow them.
    kind = np.int64 if 8 * (largest + 1) * checker.denominator * size**2 < 2**63 else object
    wins, level = np.array(checker.wins, dtype=kind), np.array(checker.level, dtype=kind)
    costs = np.array(checker.costs_of(wins, wins.T, level + level.T))
    costs -= costs.min(axis=0)
    regret = np.zeros((2, checker.things, checker.things), dtype=kind)
    regret[0, :size, :size], regret[1, :size, :size] = costs[0], costs[2] if checker.ties else 0
    return regret


def _parts(checker: KemenyChecker, regret: np.ndarray) -> list[Codes]:
    """Sets of things between which each pair can go its own best way, and keep every row."""
    arcs = (regret > 0).T
    for row in checker.rules.rows:
        things = sorted({thing for pair in row.entries for thing in pair})
        if len(things) > 2 or max(things, default=0) >= checker.size:
            arcs[things, np.roll(things, 1)] = True
        elif things:
            i, j = things
            arcs[i, j] |= row.entries.get((j, i), 0) < row.least
            arcs[j, i] |= row.entries.get((i, j), 0) < row.least
    part = graphs.components(checker.things, *np.nonzero(arcs), strong=True)
    members = np.split(np.argsort(part, kind="stable"), np.cumsum(np.bincount(part))[:-1])
    return [each for each in members if len(each) > 1]


class _Part:
    """Its search counts regret in shares of the order's own, so that no weight is too large or too small for floats."""

    def __init__(self, checker: KemenyChecker, members: Codes, regret: np.ndarray, rank: Floats) -> None:
        self.checker, self.members = checker, members
        self.position = np.unique(rank[members], return_inverse=True)[1]
        self._before, self._tied = (each[np.ix_(members, members)] for each in regret)
        lead = self.position[:, np.newaxis] - self.position
        self.regret = int(self._before[lead < 0].sum() + self._tied[lead == 0].sum() // 2)
        self.step = int(np.gcd.reduce(np.append(self._before, self._tied)))
        self.search: ProvingSearch | None = None
        #: The rows in the search: each one's number among the rules', and what it was divided by.
        self._rows: list[tuple[int, int]] = []

    @property
    def _room(self) -> float:
        """What the rounding of prices may take from a bound that has met its goal."""
        return max(self.step / self.regret, TINY_GAP) * (1 - SHORT_OF_STEP)

    def steps(self, gap: Fraction, budget: TimeBudget) -> Iterator[None]:
        # Any one pair that costs twice the whole order is ruled out no better for costing more.
        before, tied = (
            (np.minimum(each, 2 * self.regret) / self.regret).astype(float) for each in (self._before, self._tied)
        )
        size, lines = len(self.members), int((self.members >= self.checker.size).sum())
        forced = np.zeros((size, size), dtype=bool)
        problem = OrderingProblem(before - tied, forced, self._side(), tied.sum() / 2, self.checker.ties)
        goal = 1 - max(SHORT_OF_STEP * (self.step / self.regret), TINY_GAP, float(gap / self.regret))
        self.search = ProvingSearch(problem, self.position, goal, lines, MAX_DEPTH, budget)
        yield from self.search.steps()

    def tree(self, search: ProvingSearch, case: Case) -> dict[str, Any]:
        if case.pair is not None and case.yes is not None and case.no is not None:
            yes, no = self.tree(search, case.yes), self.tree(search, case.no)
            return {"branch": self.members[list(case.pair)].tolist(), "yes": yes, "no": no}
        return {} if case.prices is None else self._leaf(search, case.prices)

    def _side(self) -> SideRows | None:
        """The rules' rows within this part, each scaled to entries of at most 1."""
        size, place = len(self.members), {thing: place for place, thing in enumerate(self.members.tolist())}
        entries, columns, starts, low = list[float](), list[int](), [0], []
        for number, row in enumerate(self.checker.rules.rows):
            can_fail = sum(min(a, 0) for a in row.entries.values()) < row.least
            if can_fail and row.entries and all(i in place and j in place for i, j in row.entries):
                scale = max(map(abs, row.entries.values()))
                self._rows.append((number, scale))
                entries += (a / scale for a in row.entries.values())
                columns += (place[i] * size + place[j] for i, j in row.entries)
                starts.append(len(columns))
                low.append(row.least / scale)
        if not low:
            return None
        matrix = csr_array((np.array(entries), np.array(columns), np.array(starts)), shape=(len(low), size**2))
        return SideRows(size, Rows.of(matrix, low), (), Variables.of(0), np.zeros(0))

    def _leaf(self, search: ProvingSearch, prices: Prices) -> dict[str, Any]:
        """With the prices as whole numbers over one denominator."""
        grain = self._grain(search, prices)
        unit = grain / self.checker.denominator
        counts = [int(count) for count in np.rint(prices.price * (search.lp.unit * float(self.regret / grain)))]
        # A rule's price is that of its row before the scaling.
        scales = [scale for (_, scale), count in zip(self._rows, counts, strict=False) if count]
        finer = max(scales, default=1) * 10**12 if max(scales, default=1) > 1 else 1
        factor = unit.numerator * finer
        lists: dict[str, list[list[int]]] = {"cycles": [], "triples": [], "rows": []}
        for (number, scale), count in zip(self._rows, counts, strict=False):
            lists["rows"] += [[round(Fraction(count * factor, scale)), number]] if count else []

        rows = prices.rows
        earlier, later = (self.members[each].tolist() for each in search.precedences(rows.indices))
        entries = list(zip(rows.data.tolist(), earlier, later, strict=True))
        spans = list(pairwise(rows.indptr.tolist()))[len(self._rows) :]
        for count, (start, end) in zip(counts[len(self._rows) :], spans, strict=True):
            if count and not self.checker.ties:
                lists["cycles"].append([count * factor, *_cycle(entries[start:end])])
            elif count and end - start == 3:  # the checker itself knows that a pair cannot go both ways
                lists["triples"].append([count * factor, *_triple(entries[start:end])])

        every = [entry for each in lists.values() for entry in each]
        common = math.gcd(unit.denominator * finer, *(entry[0] for entry in every))
        for entry in every:
            entry[0] //= common
        leaf = {name: each for name, each in lists.items() if each}
        return {"denominator": unit.denominator * finer // common, **leaf} if leaf else {}

    def _grain(self, search: ProvingSearch, prices: Prices) -> Fraction:
        """The coarsest regret, in the checker's numbers, to whose multiples the prices may be rounded."""
        lp = search.lp
        enough = min(lp.offset + lp.unit * prices.value(prices.price), search.goal) - self._room / 2
        for parts in SIMPLE_PARTS if self.step / self.regret > TINY_GAP else ():
            grain = self.step / (parts * self.regret) / lp.unit
            if lp.offset + lp.unit * prices.value(grain * np.rint(prices.price / grain)) >= enough:
                return Fraction(self.step, parts)
        # No rounding moves the bound by more than a grain for each entry and each unit of a right side.
        fine = Fraction(self._room / (2 + 2 * prices.rows.nnz + 2 * np.abs(prices.right_side).sum())) * self.regret
        digits = math.log10(fine.numerator) - math.log10(fine.denominator * self.checker.denominator)
        return Fraction(10) ** math.floor(digits) * self.checker.denominator


def _cycle(entries: list[tuple[float, int, int]]) -> list[int]:
    """From its row, in which an entry of 1 is for an arc's reversal, and one of −1 for the arc itself."""
    successor = dict((later, earlier) if entry > 0 else (earlier, later) for entry, earlier, later in entries)
    cycle = [min(successor)]
    while len(cycle) < len(entries):
        cycle.append(successor[cycle[-1]])
    return cycle


def _triple(entries: list[tuple[float, int, int]]) -> tuple[int, int, int]:
    """From the row y_ij + y_jk − y_ik ≥ 0."""
    (_, i, k), (_, one, other), _ = sorted(entries)
    return i, other if one == i else one, k
