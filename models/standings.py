"""How a result stands to each of its constraints."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd


class Standing(NamedTuple):
    """How a result stands to one rule or named constraint: a row of ``Ranking.constraints``."""

    name: str
    slack: float
    binding: bool
    shadow_price: float = np.nan


def standings_table(standings: Iterable[Standing]) -> pd.DataFrame | None:
    table = pd.DataFrame(list(standings), columns=list(Standing._fields))
    return table.astype({"slack": float, "binding": bool, "shadow_price": float}) if len(table) else None
