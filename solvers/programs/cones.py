"""The two cones: how far a point is outside one, and what its prices must satisfy.

second-order   (t, x) with ‖x‖ ≤ t                  its own dual
exponential    (x, y, z) with y exp(x / y) ≤ z      dual: (u, v, w) with u < 0 and v ≥ u (1 + log(−w / u))
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Floats, Sparse


@dataclass(frozen=True)
class Cone:
    """``matrix @ v + offset`` lies in a cone, or in several of the same kind and size, one after another."""

    kind: Literal["second-order", "exponential"]
    size: int
    matrix: Sparse
    offset: Floats

    @property
    def count(self) -> int:
        return len(self.offset) // self.size

    @property
    def centre(self) -> Floats:
        """A direction that leads from any point into each cone."""
        one = np.array([-1.0, 1.0, 1.0]) if self.kind == "exponential" else np.r_[1.0, np.zeros(self.size - 1)]
        return np.tile(one, self.count)

    def breaches(self, values: Floats, sizes: Floats) -> Floats:
        """How far outside each cone the values are, relative to its magnitude; 0 or less if inside."""
        point = (self.balancing(sizes) @ (self.matrix @ values + self.offset)).reshape(-1, self.size)
        if self.kind == "second-order":
            return np.asarray(np.linalg.norm(point[:, 1:], axis=1) - point[:, 0])
        x, y, z = point.T
        positive_y, positive_z = np.maximum(y, 1e-15), np.maximum(z, 1e-300)
        by_moving_x = x - positive_y * np.log(positive_z / positive_y)
        by_moving_z = positive_y * np.exp(np.minimum(x / positive_y, 500)) - z
        return np.asarray(np.max([np.minimum(by_moving_x, by_moving_z), -y, -z], axis=0))

    def in_dual(self, prices: Floats) -> Floats:
        """The prices, raised just enough to lie in the dual cone."""
        price = prices.reshape(-1, self.size).copy()
        if self.kind == "second-order":
            price[:, 0] = np.maximum(price[:, 0], np.linalg.norm(price[:, 1:], axis=1))
            return price.ravel()
        is_curved = (price[:, 0] < 0) & (price[:, 2] > 0)
        u, v, w = price[is_curved].T
        price[is_curved, 1] = np.maximum(v, u * (1 + np.log(w) - np.log(-u)))
        price[~is_curved] = np.maximum(price[~is_curved], 0) * [0, 1, 1]
        return price.ravel()

    def balancing(self, sizes: Floats) -> Sparse:
        """A map of each cone onto itself, after which its entries are about 1 for values of these sizes.

        ‖x‖² ≤ t is stated as ‖(1 − t, 2x)‖ ≤ 1 + t. For a large t the first two entries dwarf the x that matter. A
        hyperbolic rotation, which multiplies their sum by k and their difference by 1 / k, puts that right.
        """
        entries, offset = self._magnitudes
        magnitude = (entries @ sizes + offset).reshape(-1, self.size)
        k = np.ones(self.count)
        if self._can_rotate:
            has_both = (magnitude[:, :2] > 0).all(axis=1)
            k[has_both] = np.sqrt(magnitude[has_both, 1] / magnitude[has_both, 0])
            magnitude[:, 0], magnitude[:, 1] = magnitude[:, 0] * k / 2, magnitude[:, 1] / k / 2
        largest = magnitude.max(axis=1)
        scale = 1 / np.where(largest > 0, largest, 1.0)
        every, diagonal = np.arange(len(self.offset)), np.repeat(scale, self.size)
        if not self._can_rotate:
            return csr_array((diagonal, (every, every)))
        first, second = every[:: self.size], every[1 :: self.size]
        cosh, sinh = scale * (k + 1 / k) / 2, scale * (k - 1 / k) / 2
        diagonal[first] = diagonal[second] = cosh
        return csr_array((np.r_[diagonal, sinh, sinh], (np.r_[every, first, second], np.r_[every, second, first])))

    @property
    def _can_rotate(self) -> bool:
        return self.kind == "second-order" and self.size > 2

    @cached_property
    def _magnitudes(self) -> tuple[Sparse, Floats]:
        """|matrix| and |offset|, with the sum and the difference in place of the two rows that a rotation mixes."""
        if not self._can_rotate:
            return abs(self.matrix), np.abs(self.offset)
        every, diagonal, ones = np.arange(len(self.offset)), np.ones(len(self.offset)), np.ones(self.count)
        first, second = every[:: self.size], every[1 :: self.size]
        diagonal[second] = -1
        mix = csr_array((np.r_[diagonal, ones, ones], (np.r_[every, first, second], np.r_[every, second, first])))
        return abs(csr_array(mix @ self.matrix)), np.abs(mix @ self.offset)
