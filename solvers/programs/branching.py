"""What a branch and bound knows besides its relaxations: where to branch, and what a bound rules out."""

import math
from fractions import Fraction

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.proof import Bound


class PseudoCosts:
    """How much the bound has risen, for each unit by which a variable was pushed down or up (Bénichou et al. 1971)."""

    def __init__(self, columns: int) -> None:
        self._total, self._count = np.zeros((2, columns)), np.zeros((2, columns))
        self._overall_total, self._overall_count = 1e-6, 1

    def record(self, column: int, move: float, rise: float) -> None:
        if math.isfinite(rise) and abs(move) > 1e-6:
            direction, rate = int(move > 0), max(rise, 0.0) / abs(move)
            self._total[direction, column] += rate
            self._count[direction, column] += 1
            self._overall_total += rate
            self._overall_count += 1

    def is_untried(self, column: int) -> bool:
        return bool(self._count[:, column].min() == 0)

    def best_first(self, columns: Codes, values: Floats) -> Codes:
        """By the product of the rises expected on the two sides (Achterberg 2007). The untried count as average."""
        average, count = self._overall_total / self._overall_count, self._count[:, columns]
        rate = np.where(count > 0, self._total[:, columns] / np.maximum(count, 1), average)
        fraction = values[columns] - np.floor(values[columns])
        down, up = np.maximum(rate, 1e-3 * average) * [fraction, 1 - fraction]
        return columns[np.argsort(-down * up, kind="stable")]


def common_step(program: Program) -> float:
    """A number of which the objective, less its constant, is always a multiple; 0 if none is known."""
    has_cost = program.cost != 0
    if program.is_quadratic or program.absolute is not None or not has_cost.any():
        return 0.0
    if not program.variables.is_integer[has_cost].all():
        return 0.0
    costs = np.unique(np.abs(program.cost[has_cost]))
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
