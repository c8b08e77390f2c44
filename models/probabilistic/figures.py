"""The figures that a distribution gives by item code: how they are sampled, their errors, and their labels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.instances.kinds import MAX_FILLED_CELLS
from rankopt.models.options import whole_number

SAMPLES = 20_000
#: By default, fewer are taken where they would pass this many cells.
MOST_SAMPLED_CELLS = 20_000_000


class Figures(NamedTuple):
    """An :class:`Estimate` by item code."""

    value: Floats
    error: Floats | float = 0.0
    how: str = "exact"


class Sampling(NamedTuple):
    """What to use where an answer has to be sampled."""

    samples: int
    rng: np.random.Generator

    @classmethod
    def of(cls, n_items: int, samples: int | None, seed: int) -> "Sampling":
        """From a user's options."""
        if samples is None:
            samples = min(SAMPLES, max(MOST_SAMPLED_CELLS // n_items, 100))
        samples = whole_number(samples, "The number of samples", least=100, most=max(MAX_FILLED_CELLS // n_items, 100))
        return cls(samples, np.random.default_rng(whole_number(seed, "The seed")))


def rank_index(n_items: int) -> pd.Index:
    """The ranks from 1, as the labels of a table."""
    return pd.RangeIndex(1, n_items + 1, name="rank")


def by_rank(items: pd.Index, table: Floats) -> pd.DataFrame:
    """An item-by-place table with its labels."""
    return pd.DataFrame(table, items.rename("item"), rank_index(len(items)), copy=True)


def share_error(share: Floats, samples: int) -> Floats:
    """The standard error of a sampled share. A share of 0 or 1 is not taken for certain."""
    likely = (share * samples + 1) / (samples + 2)
    return np.asarray(np.sqrt(likely * (1 - likely) / samples))
