"""Names for the kinds of array that every layer passes around, and sums by code."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating[Any]]
Codes: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = "csr_array[Any, tuple[int, int]]"


def totals(codes: Codes, values: "Floats | Mask", size: int = 0) -> Floats:
    """The sum of the values that have each code: ``np.bincount``, as floats even where there are none."""
    return np.bincount(codes, values, size).astype(float, copy=False)
