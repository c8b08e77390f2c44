"""A convex quadratic function, known by its products with vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankopt.arrays import Codes, Floats, Sparse


def dot(a: Floats, b: Floats) -> np.floating[Any]:
    """aᵀb. For a long vector ``a @ b`` wakes BLAS's threads, which then spin on cores that we need."""
    total: np.floating[Any] = (a * b).sum()
    return total


@dataclass(frozen=True)
class Quadratic:
    """f(x) = xᵀHx − 2bᵀx + c, where H is a graph's Laplacian plus a diagonal that is not negative.

    The minimum solves Hx = b, so the *residual* b − Hx, which is minus half the gradient, is a direction of descent.
    """

    times: Callable[[Floats], Floats]  #: x -> Hx
    matrix: Callable[[], Sparse]  #: H written out, for the methods that need it
    diagonal: Floats  #: H's diagonal, or any positive scaling like it
    linear: Floats  #: b, the right-hand side
    constant: float
    #: Variables with the same number here can shift together at no cost; those with -1 cannot.
    flat_group: Codes
    #: The size of a typical difference between variables. Tolerances are shares of it.
    unit: float
    #: By variable: the size of any terms that cancel within a product, and leave their rounding behind.
    cancelling: Floats | float = 0.0

    def value(self, x: Floats) -> float:
        return float(dot(x, self.times(x) - 2 * self.linear) + self.constant)

    def near(self, x: Floats) -> "Quadratic":
        """A quadratic with the same value and gradient at x, which is all that a check needs of any objective."""
        return self

    def residual(self, x: Floats) -> Floats:
        return self.without_drift(self.linear - self.times(x) if x.any() else self.linear)

    def error(self, residual: Floats) -> float:
        """The largest move that a residual asks of one variable, in units."""
        return float(np.abs(residual / self.scaling).max(initial=0)) / self.unit

    def without_drift(self, residual: Floats) -> Floats:
        """Remove the sum over each flat group. It is 0 but for rounding, which would lead CG astray."""
        group = self.flat_group + 1
        drift = np.bincount(group, residual, minlength=1) / self._group_scaling
        drift[0] = 0
        return residual - drift[group] * self.scaling

    @cached_property
    def scaling(self) -> Floats:
        """The diagonal, made positive for the variables that f does not depend on."""
        positive = self.diagonal > 0
        return np.where(positive, self.diagonal, self.diagonal[positive].min() if positive.any() else 1.0)

    @cached_property
    def term_sizes(self) -> Floats:
        """By variable: the size of the terms that a product with a vector of ones adds up."""
        return self.scaling + self.cancelling

    @cached_property
    def _group_scaling(self) -> Floats:
        total = np.bincount(self.flat_group + 1, self.scaling, minlength=1)
        return np.where(total > 0, total, 1.0)
