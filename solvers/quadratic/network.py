"""Least squares on differences, held edge by edge, so that light edges keep their say beside heavy ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers import graphs
from rankopt.solvers.differences import Differences
from rankopt.solvers.routing import balancing_flow


@dataclass(frozen=True)
class Network:
    """Σ weight × (target − (x[first] − x[second]))². The index ``size`` is the *ground*, a variable fixed at 0."""

    size: int
    first: Codes
    second: Codes
    weight: Floats
    target: Floats

    @classmethod
    def merged(cls, size: int, parts: "Iterable[Network]") -> "Network":
        """The sum of these, up to a constant. Edges between the same two nodes become one, with their mean target."""
        weight: Sparse = csr_array((size + 1, size + 1))
        force = weight
        for part in parts:
            kept = (part.first != part.second) & (part.weight > 0)
            first, second = part.first[kept], part.second[kept]
            ends = np.minimum(first, second).astype(np.int32), np.maximum(first, second).astype(np.int32)
            weight = weight + csr_array((part.weight[kept], ends), shape=weight.shape)
            pull = np.where(first < second, 1, -1) * part.weight[kept] * part.target[kept]
            force = force + csr_array((pull, ends), shape=weight.shape)
        edges = weight.tocoo()
        target = force[edges.row, edges.col] / edges.data if edges.nnz else np.zeros(0)
        return cls(size, edges.row, edges.col, edges.data, target)

    def residual(self, x: Floats) -> Floats:
        grounded = np.append(x, 0.0)
        return np.asarray(self.target - (grounded[self.first] - grounded[self.second]))

    def value(self, x: Floats) -> float:
        return float((self.weight * self.residual(x) ** 2).sum())

    def parts(self, tight: Differences) -> Codes:
        """By node, the ground last: its number among the parts that the edges and these rows connect."""
        return graphs.components(self.size + 1, np.r_[self.first, tight.above], np.r_[self.second, tight.below])

    def prices_and_error(self, x: Floats, tight: Differences) -> tuple[Floats, float]:
        """The prices of some rows without a cycle, held tight, and the most by which x misses the minimum under them.

        With a tree's flows balanced, x is the exact minimum for slightly other targets on that tree. And a change in
        one target moves no difference of the minimum by more than itself.
        """
        weight = np.r_[self.weight, np.full(len(tight), np.inf)]
        flow = np.r_[self.weight * self.residual(x), np.zeros(len(tight))]
        ends = np.r_[self.first, tight.above], np.r_[self.second, tight.below]
        added = balancing_flow(self.size + 1, *ends, weight, flow)
        return 2 * added[len(self.weight) :], float((np.abs(added) / weight).sum())
