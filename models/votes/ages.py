"""The age discount: how much less an old vote counts."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, counted, quoted
from rankopt.instances import columns
from rankopt.models.options import switch

Date: TypeAlias = str | float | pd.Timestamp

SECONDS_A_DAY = 86_400


def age_relevance(days: Floats) -> Floats:
    """The thesis's AR: 1 for ten days, then 1 / log10(age)."""
    return 1 / np.log10(np.maximum(days, 10))


def counting_date(newest: float | None, age_discount: bool | None, as_of: Date | None) -> float | None:
    """The time from which age is counted, or None if it is not. ``newest`` is None where votes have no times."""
    is_off = age_discount is not None and not switch(age_discount, "age_discount")
    if newest is None and (age_discount or as_of is not None):
        raise InputError("To count the age of votes, name the column that holds their times (--time).")
    if is_off and as_of is not None:
        raise InputError("A date to count age from (--as-of) has no use without the age discount.")
    if newest is None or is_off:
        return None
    try:
        return newest if as_of is None else float(columns.seconds(pd.Series([as_of]))[0])
    except InputError:
        raise InputError(f"--as-of: {quoted(as_of)} is not a date such as 2024-01-31.") from None


def count_later(time: Floats | None, now: float | None) -> int:
    """How many votes were cast after the day from which age is counted."""
    return 0 if time is None or now is None else int((time > now + SECONDS_A_DAY).sum())


def age_notes(newest: float | None, age_discount: bool | None, now: float | None, later: int) -> list[str]:
    """What became of the votes' ages."""
    if newest is None and age_discount is not None:
        return ["The votes have no times, so there is no age discount to turn off."]
    if now is None:
        return []
    notes = [f"Votes count less with age, counted from {pd.Timestamp(now, unit='s').date()}."]
    if later:
        notes.append(f"{counted(later, 'vote')} cast after that date count as new.")
    return notes
