"""What a branch and bound knows besides its relaxations: where to branch, and what a bound rules out."""

import math
from fractions import Fraction

import numpy as np

from rankopt.arrays import Floats
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.proof import Bound
from rankopt.solvers.programs.splits import Split


class PseudoCosts:
    """How much the bound has risen, for each unit by which a split pushed down or up (Bénichou et al. 1971)."""

    def __init__(self, keys: int) -> None:
        self._total, self._count = np.zeros((2, keys)), np.zeros((2, keys))
        self._overall_total, self._overall_count = 1e-6, 1

    def record(self, key: int, move: float, rise: float) -> None:
        if math.isfinite(rise) and abs(move) > 1e-6:
            direction, rate = int(move > 0), max(rise, 0.0) / abs(move)
            self._total[direction, key] += rate
            self._count[direction, key] += 1
            self._overall_total += rate
            self._overall_count += 1

    def is_untried(self, key: int) -> bool:
        return bool(self._count[:, key].min() == 0)

    def best_first(self, splits: list[Split]) -> list[Split]:
        """By the product of the rises expected on the two sides (Achterberg 2007). The untried count as average."""
        keys, average = [split.key for split in splits], self._overall_total / self._overall_count
        count = self._count[:, keys]
        rate = np.where(count > 0, self._total[:, keys] / np.maximum(count, 1), average)
        down, up = np.maximum(rate, 1e-3 * average) * np.array([[-each.down.move, each.up.move] for each in splits]).T
        return [splits[index] for index in np.argsort(-down * up, kind="stable")]


def objective_grid(program: Program) -> tuple[float, float]:
    """An origin and a step such that the objective is always the origin plus whole steps. The step is 0 if unknown.

    Subtracting equations from the costs may show a longer step: a profile's footrule totals are all even or all odd.
    """
    is_integer, rows = program.variables.is_integer, program.rows
    if program.is_quadratic or program.absolute is not None or not is_integer[program.cost != 0].all():
        return 0.0, 0.0
    step = _common_step(program.cost)
    if not step:
        return 0.0, 0.0
    steps, origin, matrix = np.round(program.cost / step), program.constant, rows.matrix
    for row in np.flatnonzero((rows.low == rows.high) & (np.diff(matrix.indptr) > 0)):
        part = slice(matrix.indptr[row], matrix.indptr[row + 1])
        columns, entries = matrix.indices[part], matrix.data[part]
        if entries[0] and is_integer[columns].all() and (entries == entries[0]).all():
            multiple = steps[columns.min()]
            steps[columns] -= multiple
            origin += step * multiple * rows.low[row] / entries[0]
    if not 0 < np.abs(steps).max() < 1e12:
        return program.constant, step
    return float(origin), step * float(np.gcd.reduce(steps.astype(np.int64)))


def _common_step(cost: Floats) -> float:
    """The greatest number of which all the costs are multiples; 0 if there is none of a useful size."""
    costs = np.unique(np.abs(cost[cost != 0]))
    if not len(costs):
        return 0.0
    step = float(costs[0])
    while step > 1e-9 * costs[-1]:
        multiples = costs / step
        uneven = multiples[np.abs(multiples - np.round(multiples)) > 1e-14 * multiples]
        if not len(uneven):
            return step
        denominator = Fraction(float(uneven[0])).limit_denominator(10**6).denominator
        if denominator == 1:
            break
        step /= denominator
    return 0.0


def tightened(program: Program, proof: Bound, cutoff: float, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Reduced-cost fixing: the bounds within which a whole-number variable can still give less than the cutoff."""
    if not math.isfinite(cutoff - proof.value):
        return lower, upper
    reduced = np.where(program.variables.is_integer, proof.reduced_cost, 0.0)
    reach = np.floor(max(cutoff - proof.value, 0.0) / np.maximum(np.abs(reduced), 1e-100) + 1e-9)
    is_limited = (reduced != 0) & (reach < 1e9)
    return (
        np.where(is_limited & (reduced < 0), np.maximum(lower, upper - reach), lower),
        np.where(is_limited & (reduced > 0), np.minimum(upper, lower + reach), upper),
    )
