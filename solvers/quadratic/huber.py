"""Huber's loss on differences, minimised by Newton's method: a quadratic program at each step, then a line search."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from rankopt.arrays import Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.quadratic.active_set import PROOF, Solution, optimality_error
from rankopt.solvers.quadratic.function import Quadratic, dot
from rankopt.solvers.quadratic.network import Network

#: Terms past the threshold have no curvature. They keep this share at least, or a step could be endless.
LEAST_DAMPING = 1e-4
MOST_STEPS = 500


@dataclass(frozen=True)
class HuberSum:
    """Σ weight × ρ(slack of each term) + ``rest``, where ρ(r) is r² up to the threshold M, and 2M|r| − M² beyond."""

    terms: Differences
    weight: Floats
    threshold: float
    rest: Quadratic

    def value(self, x: Floats) -> float:
        size = np.abs(self.terms.slack(x))
        near = np.minimum(size, self.threshold)
        return float(dot(self.weight, near * (2 * size - near))) + self.rest.value(x)

    def residual(self, x: Floats) -> Floats:
        """Minus half the gradient."""
        force = self.weight * np.clip(self.terms.slack(x), -self.threshold, self.threshold)
        return np.asarray(self.rest.linear - self.rest.times(x) - self.terms.matrix.T @ force)

    def network(self, x: Floats) -> Network:
        """Squares in place of the terms, with their slopes at x. Past the threshold they are all but straight."""
        terms, slack = self.terms, self.terms.slack(x)
        size = np.maximum(np.abs(slack), self.threshold)
        damping = np.where(size > self.threshold, LEAST_DAMPING, 1)
        target = terms.differences(x) - slack / damping
        return Network(terms.size, terms.above, terms.below, self.weight * damping * self.threshold / size, target)

    def near(self, x: Floats, damping: float = 1.0) -> Quadratic:
        """A quadratic with the same value and gradient at x: above the sum at damping 1, and Newton's at 0."""
        size = np.maximum(np.abs(self.terms.slack(x)), self.threshold)
        curvature = self.weight * np.where(size > self.threshold, damping * self.threshold / size, 1)
        incidence = self.terms.matrix
        hessian = csr_array(incidence.T @ diags_array(curvature) @ incidence + self.rest.matrix())
        product = hessian @ x
        linear = product + self.residual(x)
        constant = self.value(x) - float(dot(x, product - 2 * linear))
        return replace(
            self.rest,
            times=hessian.dot,
            matrix=lambda: hessian,
            diagonal=hessian.diagonal(),
            linear=linear,
            cancelling=abs(incidence).T @ self.weight * (damping < 1),
            constant=constant,
        )


def minimise_huber(
    f: HuberSum,
    constraints: Differences,
    start: Floats,
    minimise_quadratic: Callable[[Quadratic, Floats], Solution],
    budget: TimeBudget,
) -> Solution:
    """From a start that need not be feasible. ``minimise_quadratic`` keeps the same constraints."""
    x, damping = constraints.repaired(start), 1.0
    for _ in range(MOST_STEPS):
        aim = minimise_quadratic(f.near(x, damping), x)
        step = _line_search(f, x, aim.x - x)
        x = x + step * (aim.x - x)
        if aim.prices is not None and optimality_error(f.near(x), constraints, x, aim.prices) <= PROOF / 100:
            return Solution(x, aim.prices)
        if aim.prices is None or budget.spent:
            return Solution(x, None)
        damping = max(damping / 10, LEAST_DAMPING) if step > 0.5 else min(damping * 10, 1.0)
    return Solution(x, aim.prices)


def farthest_descent(f: HuberSum, constraints: Differences, x: Floats, move: Floats) -> Floats:
    """The best point along a feasible move, or beyond it: where the loss is straight, Newton's step is too short."""
    for _ in range(60):
        if (
            constraints.violation(x + 2 * move) > constraints.violation(x + move)
            or dot(f.residual(x + move), move) <= 0
        ):
            break
        move = 2 * move
    return x + _line_search(f, x, move) * move


def _line_search(f: HuberSum, x: Floats, move: Floats) -> float:
    """The best share of a move, from 0 to 1."""
    from scipy.optimize import brentq

    def descent(step: float) -> float:
        return float(dot(f.residual(x + step * move), move))

    if descent(1) >= 0 or descent(0) <= 0:  # the second only by rounding, next to the minimum
        return 1.0
    return float(brentq(descent, 0, 1, xtol=1e-9))
