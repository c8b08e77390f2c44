"""A matrix whose rows are constant but for a few entries, held without filling it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Floats, Sparse

if TYPE_CHECKING:
    from rankopt.solvers.long_rows import LongRows


@dataclass(frozen=True)
class FilledMatrix:
    """The matrix ``entries + outer(fill, ones)``. Products cost as much as those with ``entries`` alone."""

    entries: Sparse
    fill: Floats
    compiled: bool = False  #: take products by compiled loops

    @cached_property
    def long_rows(self) -> "LongRows | None":
        """The entries, ready for compiled loops, if those are to be used."""
        if not self.compiled:
            return None
        from rankopt.solvers.long_rows import LongRows

        return LongRows(self.entries)

    def times(self, by_column: Floats) -> Floats:
        """A x."""
        product: Floats = self.entries @ by_column if self.long_rows is None else self.long_rows.times(by_column)
        return product + self.fill * float(by_column.sum())

    def transposed_times(self, by_row: Floats) -> Floats:
        """Aᵀ y."""
        product: Floats = self.entries.T @ by_row if self.long_rows is None else self.long_rows.transposed_times(by_row)
        return product + float((self.fill * by_row).sum())

    def gram_times(self, row_weight: Floats, by_column: Floats) -> Floats:
        """Aᵀ diag(w) A x."""
        if self.long_rows is None:
            return self.transposed_times(row_weight * self.times(by_column))
        by_row, product = self.long_rows.gram_times(row_weight, self.fill * by_column.sum(), by_column)
        return product + float((self.fill * by_row).sum())

    def gram(self, row_weight: Floats) -> Sparse:
        """Aᵀ diag(w) A, written out."""
        product = self.entries.T @ self.entries.multiply(row_weight[:, np.newaxis])
        if not self.fill.any():
            return csr_array(product)
        cross = self.entries.T @ (row_weight * self.fill)
        return csr_array(product.toarray() + np.add.outer(cross, cross) + row_weight @ self.fill**2)
