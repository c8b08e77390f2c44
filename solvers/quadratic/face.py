"""A face of the feasible set: what is left to choose once some differences hold with equality."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.sparse.linalg import splu

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.differences import Differences
from rankopt.solvers.graphs import components
from rankopt.solvers.quadratic.function import Quadratic


class Face:
    """Tight rows join variables into *blocks* that move as one. The block that holds the ground cannot move."""

    def __init__(self, constraints: Differences, x: Floats, tolerance: float) -> None:
        self.constraints, size = constraints, constraints.size
        candidates = np.flatnonzero(constraints.slack(x) <= tolerance)
        self.tight: Codes = candidates[constraints.rows(candidates).strongest()]
        rows = constraints.rows(self.tight)
        numbered = (self.tight + 1.0, (rows.above.astype(np.int32), rows.below.astype(np.int32)))
        #: Tight rows without a cycle that make the same blocks.
        self.forest: Codes = minimum_spanning_tree(csr_array(numbered, shape=(size + 1,) * 2)).data.astype(int) - 1

        block = components(size + 1, rows.above, rows.below)
        self._roots = size - np.unique(block[::-1], return_index=True)[1]  # a block's last node, so the ground is one
        self._roots = self._roots[self._roots != size]
        self._branches = np.setdiff1d(np.arange(size), self._roots)
        members = csr_array((np.ones(size), (np.arange(size), block[:-1])), shape=(size, block.max() + 1))
        #: Variables by movable blocks, 1 for a member.
        self.blocks: Sparse = members[:, block[self._roots]]

    def restricted(self, f: Quadratic, x: Floats) -> Quadratic:
        """f(x + blocks @ y) as a function of y, up to a constant."""
        blocks, transposed = self.blocks, self.blocks.T.tocsr()
        return Quadratic(
            times=lambda y: transposed @ f.times(blocks @ y),
            matrix=lambda: csr_array(transposed @ f.matrix() @ blocks),
            diagonal=transposed @ f.scaling,
            linear=transposed @ f.residual(x),
            constant=0.0,
            flat_group=joined_groups(f.flat_group, self.constraints.rows(self.forest))[self._roots],
            unit=f.unit,
        )

    def move(self, change: Floats) -> Floats:
        """A move that changes the slack of the forest's rows by these amounts."""
        move = np.zeros(self.constraints.size)
        if len(self.forest):
            move[self._branches] = self._factors.solve(change)
        return move

    def multipliers(self, gradient: Floats) -> Floats:
        """The λ, one for each row of the forest, with Aᵀλ = gradient."""
        if not len(self.forest):
            return np.zeros(0)
        return np.asarray(self._factors.solve(gradient[self._branches], trans="T"))

    @cached_property
    def _factors(self) -> Any:
        # Without its roots, a forest has as many nodes as edges, and its incidence matrix is invertible.
        return splu(self.constraints.rows(self.forest).matrix[:, self._branches].tocsc())


def joined_groups(flat_group: Codes, rows: Differences) -> Codes:
    """Merge the flat groups that rows connect. A group connected to the ground, or to one that is not flat, is -1."""
    ground = int(flat_group.max(initial=-1)) + 1
    node = np.append(np.where(flat_group < 0, ground, flat_group), ground)
    joined = components(ground + 1, node[rows.above], node[rows.below])
    return np.where(joined == joined[ground], -1, joined).take(node[:-1])
