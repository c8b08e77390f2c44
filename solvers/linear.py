"""Linear rows and the variables that they are over, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from rankopt.arrays import Codes, Floats, Mask, Sparse


@dataclass(frozen=True)
class Variables:
    """lower ≤ v ≤ upper, where a side may be infinite, and some of the v are whole numbers."""

    lower: Floats
    upper: Floats
    is_integer: Mask

    @classmethod
    def of(
        cls, count: int, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf, *, is_integer: ArrayLike = False
    ) -> "Variables":
        """Each argument is one value for all, or one for each."""
        return cls(np.full(count, lower, float), np.full(count, upper, float), np.full(count, is_integer, bool))

    @classmethod
    def joined(cls, parts: Sequence["Variables"]) -> "Variables":
        parts = [cls.of(0), *parts]
        return cls(
            np.concatenate([part.lower for part in parts]),
            np.concatenate([part.upper for part in parts]),
            np.concatenate([part.is_integer for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.lower)

    def __getitem__(self, which: Codes | Mask | slice) -> "Variables":
        return Variables(self.lower[which], self.upper[which], self.is_integer[which])


@dataclass(frozen=True)
class Rows:
    """low ≤ matrix @ v ≤ high, where a side may be infinite."""

    matrix: Sparse
    low: Floats
    high: Floats

    @classmethod
    def of(cls, matrix: Sparse, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> "Rows":
        """Each side is one value for all, or one for each row."""
        return cls(csr_array(matrix), np.full(matrix.shape[0], low, float), np.full(matrix.shape[0], high, float))

    @classmethod
    def none(cls, columns: int) -> "Rows":
        return cls.of(csr_array((0, columns)))

    @classmethod
    def stacked(cls, parts: Sequence["Rows"], columns: int) -> "Rows":
        """One below another. A part with fewer columns has zeros in the last ones."""
        parts = [cls.none(columns), *parts]
        return cls(
            csr_array(vstack([widened(part.matrix, columns) for part in parts], format="csr")),
            np.concatenate([part.low for part in parts]),
            np.concatenate([part.high for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, which: Codes | Mask | slice) -> "Rows":
        return Rows(self.matrix[which], self.low[which], self.high[which])

    def without_residue(self, moved: Floats | float = 0.0) -> "Rows":
        """With 0 for each side that is only what rounding left when terms of the size ``moved`` went into it."""
        residue = 1e-14 * (abs(self.matrix).sum(axis=1) + moved)
        return Rows(self.matrix, *(np.where(np.abs(side) <= residue, 0.0, side) for side in (self.low, self.high)))

    def slack(self, values: Floats) -> Floats:
        """How far each row is from its nearer side; negative if it is past it."""
        activity = self.matrix @ values
        return np.asarray(np.minimum(activity - self.low, self.high - activity))


def widened(matrix: Sparse, columns: int) -> Sparse:
    """The matrix with columns of zeros after its own."""
    return csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], columns))
