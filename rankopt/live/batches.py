"""Checks on what a site sends, all made before anything changes."""

import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from time import time as now
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances import columns

#: A table, or rows as tuples or dicts.
Batch: TypeAlias = "pd.DataFrame | Iterable[Sequence[Any] | Mapping[str, Any]]"

VOTE_FIELDS = ("judge", "item", "score", "vote_weight", "time")


class Vote(NamedTuple):
    """A checked vote. A NaN score withdraws it."""

    judge: Hashable
    item: Hashable
    score: float = np.nan
    weight: float = 1.0
    time: float = 0.0


def key_of(label: object) -> str:
    """What makes two labels the same: 7, 7.0, "7" and " 7" name one thing, as they do in a file."""
    return str(label) if type(label) is int else unicodedata.normalize("NFC", str(_plain(label)))


def _plain(label: Any) -> Any:
    if isinstance(label, float):
        return int(label) if label.is_integer() else label
    return label.hex() if isinstance(label, bytes) else label.strip() if isinstance(label, str) else label


def checked_label(label: Any, noun: str, where: str = "") -> Hashable:
    """A judge's or an item's label, as a plain Python value."""
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, Hashable) or isinstance(label, tuple | bool) or pd.isna([label])[0] or not key_of(label):
        raise InputError(f"{where}{quoted(label)} cannot name the {noun}. Use a number or a text that is not blank.")
    plain: Hashable = _plain(label)
    return plain


def checked_votes(batch: Batch, scale: tuple[float, float]) -> list[Vote]:
    """Votes of judge, item, score and perhaps weight and time. A vote without a time is cast now."""
    frame = _frame(batch, "vote", VOTE_FIELDS, needed=3)
    if frame.empty:
        return []
    score, (low, high) = columns.numbers(frame["score"]), scale
    columns.refuse(frame["score"], (score < low) | (score > high), f"is outside the scale {low:g} to {high:g}")
    weight, time = np.ones(len(frame)), np.full(len(frame), now())
    for values, name, check in ((weight, "vote_weight", columns.weights), (time, "time", checked_times)):
        if (is_given := frame[name].notna().to_numpy()).any():
            values[is_given] = check(frame[name][is_given])
    return list(map(Vote, _labels(frame, "judge"), _labels(frame, "item"), *np.array([score, weight, time]).tolist()))


def checked_withdrawals(batch: Batch) -> list[Vote]:
    """Pairs of judge and item."""
    if isinstance(batch, tuple | list) and not batch:
        return []
    frame = _frame(batch, "withdrawal", VOTE_FIELDS[:2], needed=2)
    return [Vote(*row) for row in zip(_labels(frame, "judge"), _labels(frame, "item"), strict=True)]


def checked_times(values: pd.Series) -> np.ndarray:
    """Seconds since 1970, from any mix of dates, ISO 8601 text and seconds."""
    is_number = np.array([isinstance(value, int | float | np.number) for value in values.tolist()])
    seconds = np.empty(len(values))
    for part in (is_number, ~is_number):
        seconds[part] = columns.seconds(values[part])
    return seconds


def _labels(frame: pd.DataFrame, noun: str) -> list[Hashable]:
    return [
        label if type(label) is int else checked_label(label, noun, f"{frame.index.name} {number}: ")
        for number, label in enumerate(frame[noun].tolist(), start=1)
    ]


def _frame(batch: Batch, noun: str, fields: tuple[str, ...], needed: int) -> pd.DataFrame:
    """The batch as a table with all the fields, whose rows are numbered from 1."""
    if isinstance(batch, pd.DataFrame):
        _check_fields(list(batch.columns), fields, needed, "")
        frame = batch
        for name in batch.columns[batch.columns.duplicated()]:
            columns.column(batch, name)  # which refuses it
    elif isinstance(batch, str | bytes | Mapping) or not isinstance(batch, Iterable) or hasattr(batch, "columns"):
        kind = f"{type(batch).__module__.partition('.')[0]}.{type(batch).__name__}".removeprefix("builtins.")
        raise InputError(f"Give a pandas DataFrame or a list of {noun}s, not a {kind}.")
    else:
        rows = []
        for number, row in enumerate(batch, start=1):
            if isinstance(row, Mapping):
                _check_fields(list(row), fields, needed, f"{noun} {number}: ")
                row = [row.get(name) for name in fields]
            elif isinstance(row, str | bytes) or not isinstance(row, Sequence) or not needed <= len(row) <= len(fields):
                raise InputError(f"{noun} {number}: {quoted(row)} is not ({', '.join(fields[:needed])}).")
            rows.append([*row, *[None] * (len(fields) - len(row))])
        frame = pd.DataFrame(rows, columns=list(fields), dtype=object)
    return frame.reindex(columns=list(fields)).set_axis(pd.RangeIndex(1, len(frame) + 1, name=noun))


def _check_fields(given: list[Any], fields: tuple[str, ...], needed: int, where: str) -> None:
    if missing := [name for name in fields[:needed] if name not in given]:
        raise InputError(f"{where}The field {listed(missing)} is missing. There is {listed(given) or 'none'}.")
    if unknown := [name for name in given if name not in fields]:
        raise InputError(f"{where}The field {listed(unknown)} is none of {listed(fields)}.")
