"""A sparse matrix with so many entries that compiled loops, on all cores, repay the time that they take to load."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers import row_loops
from rankopt.threads import on_threads

#: Entries in one thread's share. A share makes its own vector of columns, so it grows with their number.
SHARE = 1 << 20


class Share(NamedTuple):
    """Some whole rows, with their entries as the loops take them."""

    rows: slice
    entries: slice
    arrays: tuple[Codes, Codes, Floats | None]


@dataclass(frozen=True)
class LongRows:
    """The products of ``matrix``. Values that are all 1 should be given as ``np.broadcast_to(1.0, n)``."""

    matrix: Sparse

    def times(self, x: Floats) -> Floats:
        """A x."""
        return np.concatenate(list(on_threads(lambda share: row_loops.times(*share.arrays, x), self.shares)))

    def transposed_times(self, y: Floats) -> Floats:
        """Aᵀ y."""
        width = self.matrix.shape[1]
        parts = on_threads(lambda share: row_loops.transposed_times(*share.arrays, y[share.rows], width), self.shares)
        return sum(parts, np.zeros(width))

    def gram_times(self, weight: Floats, offset: Floats, x: Floats) -> tuple[Floats, Floats]:
        """y = weight · (A x + offset), and Aᵀ y."""
        y, product = np.empty(len(weight)), np.zeros(len(x))

        def work(share: Share) -> Floats:
            y[share.rows], part = row_loops.gram_times(*share.arrays, weight[share.rows], offset[share.rows], x)
            return np.asarray(part)

        return y, sum(on_threads(work, self.shares), product)

    def column_groups(self, weight: Floats) -> Codes:
        """Number the groups of columns that rows of some weight join, in the order of their first columns."""
        first = row_loops.joined_columns(*self._share(0, len(weight)).arrays, weight, self.matrix.shape[1])
        return np.unique(first, return_inverse=True)[1]

    @cached_property
    def shares(self) -> list[Share]:
        """The rows, cut into parts of about equal work."""
        (height, width), starts = self.matrix.shape, self.matrix.indptr
        size = max(SHARE, 8 * width)
        cuts = np.unique(np.r_[0, np.searchsorted(starts, np.arange(size, starts[-1], size)), height])
        return [self._share(first, last) for first, last in itertools.pairwise(cuts)]

    def _share(self, first: int, last: int) -> Share:
        starts, column, value = self.matrix.indptr[first : last + 1], self.matrix.indices, self.matrix.data
        entries = slice(starts[0], starts[-1])
        arrays = (starts - starts[0]).astype(np.uint64), _read_only(column[entries].view(f"u{column.itemsize}"))
        return Share(slice(first, last), entries, (*arrays, _read_only(value[entries]) if value.strides[0] else None))


def _read_only(view: np.ndarray) -> np.ndarray:
    """numba would compile once more for each mix of arrays that can and cannot be written."""
    view.flags.writeable = False
    return view
