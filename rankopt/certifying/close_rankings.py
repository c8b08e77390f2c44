"""A proof for Close Rankings: scores with more digits than a float has, the rules' prices, and a tree.

The digits come from iterative refinement: what is out of balance is found exactly, and corrected in floating point.
"""

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import cg

from rankopt.arrays import Codes, Floats
from rankopt.certifying.exact_scores import ExactScores, over_one_denominator
from rankopt.certifying.stating import written
from rankopt.checker.close_rankings import ACCURACY, CloseRankingsChecker
from rankopt.models import Ranking
from rankopt.progress import progress
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.exact_flow import ExactFlow
from rankopt.solvers.quadratic.elimination import OutOfReachError, eliminated
from rankopt.solvers.quadratic.network import Network
from rankopt.solvers.routing import heaviest_forest

#: The error to aim for is the scale's width over this.
PRECISION = 10**12
MOST_CORRECTIONS, MOST_FACES = 40, 100
#: Past this many blocks, conjugate gradients take the place of elimination, unless the weights are spread wider.
MANY_BLOCKS, WIDE_SPREAD = 1500, 1e8


def close_rankings_proof(
    checker: CloseRankingsChecker, certificate: dict[str, Any], ranking: Ranking, budget: TimeBudget
) -> dict[str, Any]:
    """Scores that were not confirmed as optimal stay as they are, since the certificate is to be about them."""
    refinement = _Refinement(checker, ranking)
    scores, start, rows = refinement.scores, list(refinement.scores.x), None
    if ranking.status == "optimal":
        with suppress(OutOfReachError):
            rows = refinement.prices(budget)
    if rows is None:
        scores.x, rows = start, []
        scores.repair(scores.rows)
    denominator = over_one_denominator(checker.weight_denominator * scores.unit, rows)
    tree = [[child, parent] for child, parent, _ in refinement.tree(np.arange(len(start)))]
    disorder = _disorder(scores, len(checker.placed))
    if 2 * disorder > ACCURACY * checker.width:  # far from 0, the ranking takes more for a tie than the checker does
        scores.order[: len(checker.placed)] = sorted(scores.order[: len(checker.placed)], key=lambda i: -scores.x[i])
        disorder = Fraction(0)
    found = {
        "order": [certificate["items"][item] for item in scores.order],
        "scores": scores.written(),
        "proof": {"denominator": denominator, "rows": rows, "tree": tree},
    }
    squared = max(checker.measured(certificate | found, disorder)[2], disorder**2)
    return found | {"error": written(_root_above(squared))}


def _disorder(scores: ExactScores, placed: int) -> Fraction:
    """The most by which a score passes an earlier one. The ranking lists items by name where it takes them for tied."""
    along = np.array([scores.x[item] for item in scores.order[:placed]], dtype=object)
    return Fraction((along - np.minimum.accumulate(along)).max(), scores.unit)


def _root_above(square: Fraction) -> Fraction:
    """A number of one significant digit whose square is at least this."""
    if not square:
        return square
    power = Fraction(10) ** math.floor((math.log10(square.numerator) - math.log10(square.denominator)) / 2)
    return next(digit * power for digit in (*range(1, 11), 20) if (digit * power) ** 2 >= square)


class _Refinement:
    def __init__(self, checker: CloseRankingsChecker, ranking: Ranking) -> None:
        self._size = size = checker.ground + 1
        self._first, self._second = np.array(list(checker.edges), dtype=np.int64).reshape(-1, 2).T
        self._weight, pull = np.array(list(checker.edges.values()), dtype=object).reshape(-1, 2).T
        lightest, total = min(self._weight, default=1), sum(self._weight) or 1
        self._float_weight = (self._weight / total).astype(float)
        self._is_placed = np.isin(np.arange(size), list(checker.placed))
        # The last digit of a score, times the heaviest weights, must be small beside the lightest.
        self.scores = ExactScores(checker, ranking, len(str(100 * PRECISION * size * total // lightest)))
        self._pull = pull * self.scores.finer
        #: With no more than this flow on each edge of the tree, the checker's bound on the error meets the aim.
        self._negligible = self.scores.width * lightest // (PRECISION * size)

    def prices(self, budget: TimeBudget) -> list[list[int]] | None:
        """Move the scores to the optimum, and price the rows. None if no face of tight rows is found to be right."""
        scores = self.scores
        held = [row for row in scores.rows if scores.slack(row) <= scores.rounding]
        tree = self.tree(np.arange(self._size))
        for _ in range(MOST_FACES):
            force = self._minimise(np.array(scores.snap(held)), budget)
            if broken := [row for row in scores.rows if scores.slack(row) < 0]:
                held = [*sorted(broken, key=scores.slack), *held]
                continue
            tight = [(number, row) for number, row in enumerate(scores.rows) if not scores.slack(row)]
            endless = 1 + sum(map(abs, force))
            edges = [(row.below, row.above, endless, 0) for _, row in tight]
            edges += [(child, parent, self._negligible, self._negligible) for child, parent, _ in tree]
            network = ExactFlow(self._size, edges)
            if not (rising := network.route(force, budget)):
                halves = zip(tight, network.room[1::2], strict=False)
                return [[2 * half, number] for (number, _), half in halves if half]
            held = [row for _, row in tight if (row.above in rising) == (row.below in rising)]
        return None

    def tree(self, block: Codes) -> list[tuple[int, int, int]]:
        """The heaviest forest on the blocks, as child, parent and the edge's number, the leaves first."""
        size, first, second = self._size, block[self._first], block[self._second]
        forest = heaviest_forest(size, first, second, self._float_weight) if len(first) else first
        one, other = first[forest], second[forest]
        roots = np.unique(graphs.components(size, one, other), return_index=True)[1]
        rooted = graphs.adjacency(size + 1, np.r_[one, np.full(len(roots), size)], np.r_[other, roots])
        order, parent = breadth_first_order(rooted, size, directed=False)
        edge_of = dict(zip(np.where(parent[one] == other, one, other).tolist(), forest.tolist(), strict=True))
        return [(node, int(parent[node]), edge_of[node]) for node in order[::-1].tolist() if node in edge_of]

    def _minimise(self, block: Codes, budget: TimeBudget) -> list[int]:
        """Shift whole blocks until the forces on each all but cancel. Returns the force on each node."""
        tree, first, second = self.tree(block), block[self._first], block[self._second]
        part = graphs.components(self._size, first, second)[block]
        for _ in range(MOST_CORRECTIONS):
            if budget.spent:
                break
            x = np.array(self.scores.x, dtype=object)
            flow = self._pull - self._weight * (x[self._first] - x[self._second])
            force, left = np.zeros((2, self._size), dtype=object)
            np.add.at(force, self._first, flow)
            np.subtract.at(force, self._second, flow)
            np.add.at(left, block, force)
            if 2 * np.abs(left).sum() <= self._negligible:
                return list(force)

            # Carried along the tree, the forces become small targets, each in the scale of its own edge.
            targets = {}
            for child, parent, edge in tree:
                targets[edge] = Fraction(left[child] if first[edge] == child else -left[child], self._weight[edge])
                left[parent] += left[child]
            reach, target = max(map(abs, targets.values())), np.zeros(len(first))
            target[list(targets)] = [float(each / reach) for each in targets.values()]
            progress.info("Refining the scores: %d digits to go", len(str(int(reach))))
            shift = self._centred(self._solved(first, second, target, budget)[block], part)
            self.scores.x = [a + round(Fraction(b) * reach) for a, b in zip(x, shift.tolist(), strict=True)]
        raise OutOfReachError

    def _solved(self, first: Codes, second: Codes, target: Floats, budget: TimeBudget) -> Floats:
        size, weight = self._size, self._float_weight
        if len(np.union1d(first, second)) <= MANY_BLOCKS or weight.max() > WIDE_SPREAD * weight.min():
            return eliminated(Network(size - 1, first, second, weight, target), budget)

        def go_on(_: Floats) -> None:
            if budget.spent:
                raise OutOfReachError

        links = csr_array((weight * (first != second), (first, second)), shape=(size, size))
        links, pull = links + links.T, weight * target
        matrix = csr_array(diags_array(links.sum(axis=1)) - links)
        scaling = diags_array(1 / np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
        force = np.bincount(first, pull, size) - np.bincount(second, pull, size)
        return np.asarray(cg(matrix, force, rtol=1e-9, M=scaling, callback=go_on)[0])

    def _centred(self, shift: Floats, part: Codes) -> Floats:
        """The ground stays, and so does the mean of each part that nothing ties to it."""
        mean = np.bincount(part, shift * self._is_placed) / np.maximum(np.bincount(part, self._is_placed), 1)
        mean[part[-1]] = shift[-1]
        return np.asarray(shift - mean[part])
