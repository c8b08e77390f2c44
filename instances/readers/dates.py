"""Dates as people write them."""

import re
import warnings

import numpy as np
import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.columns import refuse
from rankopt.instances.readers.cells import filled, texts, trimmed

_YEAR_LAST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)(.*)")
#: A zone's abbreviation names no one offset, and hours hardly matter to an age in days.
_ZONE = re.compile(r"(?<=[\dM])\s+(?![AP]M$)[A-Z]{2,5}([+-]\d{1,2}(:\d\d)?)?$")


def times(cells: pd.Series, order: str | None) -> pd.Series:
    """A column of times, as dates or as seconds since 1970."""
    if filled(trimmed(cells)).dtype.kind == "M":
        return cells
    distinct, code = ([], np.zeros(0, dtype=int)) if cells.dtype.kind in "iuf" else texts(cells)
    numbers = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce")
    if numbers.notna().all():
        return _from_numbers(cells, numbers.to_numpy(dtype=float)[code] if distinct else cells.to_numpy(dtype=float))
    spelled = pd.Series(_year_first([_ZONE.sub("", text) for text in distinct], order, cells), dtype=object)
    # Without a year, the parser would fill in one of its own.
    spelled = spelled.where(spelled.str.contains(r"\d{4}|\d[ -][^\W\d_]{3,}[ -]\d\d\b"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # what it could not read is refused below
        dates = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce")
    refuse(cells, dates.isna().to_numpy()[code], "is not a date such as 2024-01-31")
    return pd.Series(dates.array[code], cells.index, name=cells.name)


def _from_numbers(cells: pd.Series, values: np.ndarray) -> pd.Series:
    """Each way of writing a date as a number has a range of its own."""
    low, high, column = values.min(), values.max(), pd.Series(values, cells.index, name=cells.name)
    for first, last, spelling in ((1900, 2200, "%Y"), (19000101, 22001231, "%Y%m%d")):
        if first <= low and high <= last:
            dates = pd.to_datetime(column.astype(int).astype(str), format=spelling, errors="coerce")
            refuse(cells, dates.isna().to_numpy(), "is not a date such as 20240131")
            return dates
    if low >= 10_000 and high <= 100_000:  # a spreadsheet's days since 1899-12-30
        return (column - 25_569) * 86_400
    refuse(cells, ~(np.abs(values) < 1e14) | (values < 1e8), "is not a date, a year, or seconds since 1970")
    return column / 1000 if low > 1e11 else column


def _year_first(distinct: list[str], order: str | None, cells: pd.Series) -> list[str]:
    """Respell 31/01/2024 and 01/31/2024 as 2024-01-31, all in the same order."""
    parts = [_YEAR_LAST.fullmatch(text) for text in distinct]
    found = [part for part in parts if part]
    if order is None and any(int(part[1]) > 12 or part[2] == "." for part in found):
        order = "day-first"
    elif order is None and any(int(part[3]) > 12 for part in found):
        order = "month-first"
    elif order is None and (doubtful := [part[0] for part in found if int(part[1]) != int(part[3])]):
        raise InputError(
            f"{quoted(doubtful[0])} in column {quoted(cells.name)} could be two dates. "
            "Give --dates day-first or --dates month-first."
        )
    month, day = (3, 1) if order == "day-first" else (1, 3)

    def respelled(part: re.Match[str]) -> str:
        year = int(part[4]) + (0 if len(part[4]) == 4 else 2000 if int(part[4]) < 69 else 1900)
        return f"{year:04}-{part[month]:0>2}-{part[day]:0>2}{part[5]}" if int(part[month]) <= 12 else ""

    return [respelled(part) if part else text for part, text in zip(parts, distinct, strict=True)]
