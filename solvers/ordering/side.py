"""Side constraints on an order, as linear rows."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.errors import InputError
from rankopt.solvers.helpers import ROUNDING, best_helpers, can_fall_for_ever
from rankopt.solvers.linear import Rows, Variables


@dataclass(frozen=True)
class SideRows:
    """Rows over three kinds of column, for n items.

    - Column i·n + j is 1 if i comes strictly before j.
    - Column n² + m·n + i is 1 if i is among the first ``tops[m]``. No tie crosses the line below those.
    - The ``helpers`` follow: further variables, which mean whatever the rows make them mean.
    """

    size: int
    rows: Rows
    tops: tuple[int, ...]  #: ascending, each from 1 to n − 1
    helpers: Variables
    cost: Floats  #: in the objective, of each column after the first n²

    @classmethod
    @lru_cache(maxsize=64)  # many tiny problems are solved in a row, and sparse matrices are slow to make
    def none(cls, size: int) -> "SideRows":
        return cls(size, Rows.none(size * size), (), Variables.of(0), np.zeros(0))

    @property
    def is_empty(self) -> bool:
        return not (len(self.rows) or self.tops or len(self.helpers))

    @property
    def first_helper(self) -> int:
        """The column at which the helpers begin."""
        return self.size * (self.size + len(self.tops))

    @property
    def top_cost(self) -> Floats:
        """By line and item, the cost of being above the line."""
        return self.cost[: len(self.tops) * self.size].reshape(len(self.tops), self.size)

    @property
    def helper_cost(self) -> Floats:
        return self.cost[len(self.tops) * self.size :]

    @cached_property
    def on_pairs(self) -> tuple[Codes, Codes, Sparse]:
        """The precedences that are in some row, as (earlier, later), and the rows' entries for them."""
        matrix = self.rows.matrix[:, : self.size**2]
        used, number = np.unique(matrix.indices, return_inverse=True)
        earlier, later = np.divmod(used.astype(np.int64), self.size)
        return earlier, later, csr_array((matrix.data, number, matrix.indptr), (len(self.rows), len(used)))

    @cached_property
    def on_tops(self) -> Sparse:
        return self.rows.matrix[:, self.size**2 : self.first_helper]

    @cached_property
    def on_helpers(self) -> Sparse:
        matrix = self.rows.matrix[:, self.first_helper :]
        matrix.eliminate_zeros()
        return matrix

    @cached_property
    def touched(self) -> Codes:
        """The items whose order among themselves decides the rows."""
        return np.arange(self.size) if self.tops else np.union1d(*self.on_pairs[:2])

    @cached_property
    def is_unbounded(self) -> bool:
        """Whether the helpers can lower the cost without end, for every order that the rows allow."""
        return can_fall_for_ever(replace(self.rows, matrix=self.on_helpers), self.helpers, self.helper_cost)

    def in_top(self, position: Codes) -> Mask:
        """By line and item, whether fewer than k items come before the item."""
        return number_ahead(position) < np.array(self.tops, dtype=np.int64)[:, np.newaxis]

    def activity(self, position: Codes) -> Floats:
        """What the order alone, without the helpers, contributes to each row."""
        earlier, later, matrix = self.on_pairs
        return np.asarray(matrix @ (position[earlier] < position[later]) + self.on_tops @ self.in_top(position).ravel())

    def further_values(self, position: Codes) -> Floats | None:
        """The in-top columns and the cheapest helpers, or None if a row cannot hold or a tie crosses a line."""
        in_top, (earlier, later, _) = self.in_top(position), self.on_pairs
        if (in_top.sum(axis=1) != self.tops).any():
            return None
        pair_sizes, top_sizes = self._entry_sizes
        rounding = ROUNDING * (pair_sizes @ (position[earlier] < position[later]) + top_sizes @ in_top.ravel())
        activity = self.activity(position)
        rest = Rows(self.on_helpers, self.rows.low - activity, self.rows.high - activity)
        values = best_helpers(rest, self.helpers, self.helper_cost * (not self.is_unbounded), rounding)
        if values is not None and self.is_unbounded:
            raise InputError("The objective is unbounded: the further variables can improve it without end.")
        return None if values is None else np.concatenate([in_top.ravel(), values])

    def part(self, members: Codes) -> "SideRows":
        """The same rows over fewer items, among which are all that are :attr:`touched`. ``members`` ascend."""
        size, entries = len(members), self.rows.matrix.tocoo()
        if size == self.size:
            return self
        earlier, later = np.searchsorted(members, np.divmod(entries.col, self.size))
        column = np.where(entries.col < self.size**2, earlier * size + later, entries.col - self.size**2 + size**2)
        matrix = csr_array((entries.data, (entries.row, column)), (len(self.rows), size**2 + len(self.helpers)))
        return replace(self, size=size, rows=replace(self.rows, matrix=matrix))

    @cached_property
    def _entry_sizes(self) -> tuple[Sparse, Sparse]:
        return abs(self.on_pairs[2]), abs(self.on_tops)


def number_ahead(position: Codes) -> Codes:
    """How many items come strictly before each."""
    return np.searchsorted(np.sort(position), position)
