"""The power method, for the stationary distribution of a random walk that sometimes jumps."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankopt.arrays import Floats
from rankopt.solvers.budget import TimeBudget

#: The sum of absolute errors at which to stop: small enough for true ties to come out tied.
TOLERANCE = 1e-12


@dataclass(frozen=True)
class Walk:
    """With chance ``damping`` the walker follows an edge. Otherwise, or at a dead end, it jumps."""

    size: int
    follow: Callable[[Floats], Floats]  #: moves mass one step along the edges, dropping what stands at a dead end
    damping: float
    landing: Floats  #: the chance that a jump ends at each node

    def step(self, x: Floats) -> Floats:
        """The distribution one step after x."""
        followed = self.damping * self.follow(x)
        moved: Floats = followed + (1 - followed.sum()) * self.landing
        return moved

    def residual(self, x: Floats) -> float:
        """‖step(x) − x‖₁."""
        return float(np.abs(self.step(x) - x).sum())

    def error_bound(self, x: Floats) -> float:
        """A bound on ‖x − stationary‖₁, which holds because each step shrinks distances by the damping."""
        return self.residual(x) / (1 - self.damping)


def power_method(walk: Walk, start: Floats, budget: TimeBudget) -> Floats:
    """Step from a distribution until it stands still, or the budget is spent."""
    x, previous = start, math.inf
    while not budget.spent:
        moved = walk.step(x)
        residual = float(np.abs(moved - x).sum())
        # In exact arithmetic the residual always falls, so once it does not, only rounding is left.
        if residual <= TOLERANCE * (1 - walk.damping) or residual >= previous:
            break
        x, previous = moved, residual
        budget.step(x.copy)
    return x
