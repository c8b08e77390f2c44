"""An answer that says how it was found, and how far off it may be."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

Value = TypeVar("Value", float, pd.Series, pd.DataFrame)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Generic[Value]):
    """``error`` is by cell: the standard error of a sampled ``value``, or how far off an integral may be; else 0."""

    value: Value
    error: Value
    how: str  #: such as "exact" or "from 20,000 sampled rankings"

    @property
    def is_exact(self) -> bool:
        return not np.any(self.error)

    def __float__(self) -> float:
        value: Any = np.asarray(self.value)
        return float(value.item())

    def __repr__(self) -> str:
        error = "" if self.is_exact else f"; error up to {np.max(np.asarray(self.error)):.2g}"
        return f"{self.value}{' ' if np.ndim(self.value) == 0 else chr(10)}({self.how}{error})"
