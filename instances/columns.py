"""Checked columns of a table. An error names the row by the table's own index."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InputError, listed, quoted

#: The name of a column, or the values themselves by label.
ColumnOrMapping: TypeAlias = "Hashable | Mapping[Any, Any] | pd.Series"

#: Past this size, the squares and products that the models take could overflow.
LARGEST_NUMBER = 1e50


def check_frame(frame: object) -> None:
    """The constructors guess nothing, so they take only what has named columns and a known index."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Give a pandas DataFrame, not {quoted(type(frame).__name__)}. rankopt.read takes more.")


def array(rows: ArrayLike, noun: str) -> np.ndarray:
    """Rows of equal length, as an array."""
    with suppress(ValueError):
        if (found := np.asarray(rows)).ndim == 2:
            return found
    raise InputError(f"The {noun} must be rows of equal length.")


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The one column of this name."""
    if name not in frame.columns:
        raise InputError(f"There is no column {quoted(name)}. The columns are {listed(frame.columns, 20)}.")
    found = frame[name]
    if not isinstance(found, pd.Series):
        raise InputError(f"More than one column is named {quoted(name)}.")
    return found


def names_cells(index: pd.Index) -> bool:
    """Whether each row is known by its judge and item, as the cells of a wide table are."""
    return list(index.names) == ["judge", "item"]


def place(index: pd.Index, row: int) -> str:
    """A row in a message: row 14, or judge "Ann", item "B"."""
    label = index[row]
    if names_cells(index):
        return f"judge {quoted(label[0])}, item {quoted(label[1])}"
    if list(index.names) == ["row", "column"]:
        return f"row {quoted(label[0])}, column {quoted(label[1])}"
    return f"{index.name or 'row'} {label if isinstance(label, Integral) else quoted(label)}"


def refuse(values: pd.Series, wrong: Mask, reason: str) -> None:
    """Raise for the first wrong cell, if there is one."""
    if wrong.any():
        row = int(wrong.argmax())
        is_plain = values.name is None or (values.index.nlevels == 2 and values.name in ("score", "value"))
        within = "" if is_plain else f" in column {quoted(values.name)}"
        raise InputError(f"{place(values.index, row)}: {quoted(values.iloc[row])}{within} {reason}.")


def numbers(values: pd.Series) -> Floats:
    """A column of finite numbers."""
    if values.dtype.kind in "mMc":
        refuse(values, np.ones(len(values), dtype=bool), "is not a number")
    parsed = values if values.dtype.kind in "iufb" else pd.to_numeric(values, errors="coerce")
    result: Floats = parsed.to_numpy(dtype=np.float64)
    if len(result) and not -LARGEST_NUMBER <= result.min() <= result.max() <= LARGEST_NUMBER:
        refuse(values, np.isnan(result), "is not a number")
        refuse(values, np.isinf(result), "is not a finite number")
        refuse(values, np.abs(result) > LARGEST_NUMBER, f"is past the limit of {LARGEST_NUMBER:g}")
    return result


def weights(values: pd.Series) -> Floats:
    """A column of finite numbers, none negative."""
    result = numbers(values)
    refuse(values, result < 0, "is negative, and a weight cannot be")
    return result


def seconds(values: pd.Series) -> Floats:
    """A column of times, as seconds since 1970. It holds dates, ISO 8601 text, or those seconds already."""
    if values.dtype.kind != "M" and pd.to_numeric(values, errors="coerce").notna().all():
        result = numbers(values)
        refuse(values, (result > 1e11) | (result < -5e10), "is too large to be seconds since 1970")
        return result
    dates = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
    refuse(values, dates.isna().to_numpy(), "is not a date such as 2024-01-31")
    return (dates - pd.Timestamp("1970-01-01", tz="UTC")).dt.total_seconds().to_numpy()


def by_label(values: "Mapping[Any, Any] | pd.Series", noun: str, name: str) -> pd.Series:
    """Values given by label, as a series whose errors name the label."""
    series = values if isinstance(values, pd.Series) else pd.Series(dict(values))
    if series.index.has_duplicates:
        raise InputError(f"The {noun} {quoted(series.index[series.index.duplicated()][0])} has more than one {name}.")
    return series.rename(name).rename_axis(noun)


def rounded_up(counts: np.ndarray) -> Codes:
    """Sums of counts as whole numbers. A fraction of a vote is a vote, and an error of rounding is not."""
    return np.asarray(np.ceil(counts - 1e-9), dtype=np.int64)


def freeze(instance: object) -> None:
    """Make an object's arrays read-only, so that models can share them."""
    for value in vars(instance).values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
