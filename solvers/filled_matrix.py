"""A matrix whose rows are constant but for a few entries, held without filling it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Floats, Sparse


@dataclass(frozen=True)
class FilledMatrix:
    """The matrix ``entries + outer(fill, ones)``. Products cost as much as those with ``entries`` alone."""

    entries: Sparse
    fill: Floats

    def times(self, by_column: Floats) -> Floats:
        """A x."""
        product: Floats = self.entries @ by_column + self.fill * by_column.sum()
        return product

    def transposed_times(self, by_row: Floats) -> Floats:
        """Aᵀ y."""
        product: Floats = self.entries.T @ by_row + (self.fill * by_row).sum()
        return product

    def gram(self, row_weight: Floats) -> Sparse:
        """Aᵀ diag(w) A, written out."""
        product = self.entries.T @ self.entries.multiply(row_weight[:, np.newaxis])
        if not self.fill.any():
            return csr_array(product)
        cross = self.entries.T @ (row_weight * self.fill)
        return csr_array(product.toarray() + np.add.outer(cross, cross) + row_weight @ self.fill**2)
