"""A central ranking, as a user gives it."""

from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.errors import InputError, listed
from rankopt.instances import columns

#: Items, best first; or a Series of ranks by item, such as a fit's.
GivenCentre: TypeAlias = "Sequence[Hashable] | pd.Series[Any]"


def centre_by_code(centre: GivenCentre) -> tuple[pd.Index, Codes]:
    """The items, and each one's place from 0."""
    is_list = not isinstance(centre, str | Set | Mapping | pd.DataFrame) and np.iterable(centre)
    given = list(centre) if is_list else []
    if not given or not all(isinstance(item, Hashable) for item in given):
        raise InputError("Give the centre as a list of items, best first and without ties, or as a Series of ranks.")
    if not isinstance(centre, pd.Series):
        centre = pd.Series(np.arange(1, len(given) + 1), pd.Index(given, tupleize_cols=False))
    if (items := centre.index.rename(None)).has_duplicates:
        raise InputError(f"The centre names {listed(items[items.duplicated()].unique())} twice.")
    ranks = columns.numbers(centre)
    if not np.array_equal(np.sort(ranks), np.arange(1, len(ranks) + 1)):
        raise InputError(f"The centre must have each rank from 1 to {len(ranks):,} once.")
    return items, ranks.astype(np.intp) - 1
