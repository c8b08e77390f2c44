"""Which of a grid's columns label its rows, and which hold no votes."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, quoted
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, texts
from rankopt.instances.readers.options import Asked

#: A column whose name says nothing must equal the others' sum or mean in this many rows, to be doubted.
TELLING_ROWS = 6
_NO_TASKS = ("std", "stdev", "stderr", "sd", "sem", "params", "parameters")
_SUMS_UP = (
    "ave",
    "avg",
    "average",
    "mean",
    "total",
    "sum",
    "overall",
    "agg",
    "aggregate",
    "combined",
    "composite",
)


def label_place(
    table: pd.DataFrame, is_free: np.ndarray, down: str, asked: Asked, notation: Notation, *, has_counts: bool
) -> int | None:
    """Which column labels the rows, if any does."""
    header = table.columns
    if down in asked:
        return int((header == names.named(header, asked.take(down), down)).argmax())
    if asked.take("no_row_labels") or not is_free.any():
        return None
    if usual := [k for k, name in enumerate(header) if is_free[k] and names.usual_role(name) == down]:
        return usual[0]
    first = int(is_free.argmax())
    if header[first] == "" or not notation.holds_numbers(table.iloc[:, first]):
        return first if not names.is_bookkeeping(header[first]) or down == "item" else None
    values = notation.parsed(table.iloc[:, first])[0]
    if names.is_bookkeeping(header[first]) or names.is_id(header[first]):
        return first
    if has_counts or not pd.Series(values).is_unique or (values % 1).any():
        return None
    raise InputError(
        f"The column {quoted(header[first])} could label the rows or hold votes. "
        f"Give --{down} {quoted(header[first])} if it labels them, or else --no-row-labels."
    )


def columns_aside(table: pd.DataFrame, places: list[int], notation: Notation, asked: Asked, down: str) -> list[int]:
    """The columns that hold no votes: totals, ids, bookkeeping, and words where other columns have numbers."""
    header, totals = table.columns, set(names.summaries(table.columns, asked))
    if not asked.take("keep_totals"):
        totals |= {name for name in header if names.usual_role(name) in ("score", "rank")}
        totals |= {name for name in header if names.words(name) in (("pos",), ("rk",), ("pts",))}
        if any(names.words(name)[:1] == ("model",) for name in header):  # a benchmark's facts that are no results
            totals |= {name for name in header if names.has_word(name, *_NO_TASKS)}
    aside = [k for k in places if header[k] in totals or names.is_bookkeeping(header[k]) or _is_label(header[k], down)]
    rest = [k for k in places if k not in aside]
    if not rest:
        return [k for k in aside if names.usual_role(header[k]) != "score"]
    for k in aside:
        if names.words(header[k]) == ("mark",) and notation.holds_numbers(table.iloc[:, k]):
            raise InputError(
                f"The column {quoted(header[k])} could be a person or a final mark. "
                f"Keep it with --keep-totals, or leave it out with --ignore {quoted(header[k])}."
            )
    flat = table.iloc[:2000, rest].to_numpy().ravel()
    values, is_wrong = notation.parsed(pd.Series(flat, dtype=flat.dtype))
    values, is_wrong = values.reshape(-1, len(rest)), is_wrong.reshape(-1, len(rest))
    has_number, has_words = np.asarray(np.isfinite(values).any(axis=0)), is_wrong.any(axis=0)
    wordy = [
        k
        for k in np.array(rest)[has_words & ~has_number]
        if names.has_word(header[int(k)], "date", "time")
        or not re.search(r"^\W*\d[\d\W]*$|^#[A-Z#]|^=", texts(table.iloc[:, k])[0][0])  # those are meant as numbers
    ]
    computed = [
        int(k) for k in np.array(rest)[has_number][_computed(header[rest][has_number], values[:, has_number], asked)]
    ]
    return aside + wordy + computed if has_number.any() else aside


def _is_label(name: Hashable, down: str) -> bool:
    """Whether a further column names the rows again, as "Proposal No" and "Student ID" do beside "Proposal"."""
    return names.words(name)[-1:] == ("id",) or (names.is_id(name) and names.usual_role(name) == down)


def refuse_stray_column(grid: pd.DataFrame, values: Floats) -> None:
    """A column of budgets or years among the scores would swamp them."""
    numbers = pd.DataFrame(values[:2000]).dropna(axis=1, how="all")
    if numbers.shape[1] < 3:
        return
    middle = numbers.median()
    far = middle[middle.abs() > 10 * max(numbers.abs().max().quantile(0.5, "lower"), 1)]
    if len(far):
        name = grid.columns[far.index[0]]
        raise InputError(
            f"The numbers in column {quoted(name)} are far larger than the others. "
            f"Leave it out with --ignore {quoted(name)}, or give --cells scores if they are scores."
        )


def _computed(header: pd.Index, values: Floats, asked: Asked) -> list[int]:
    """The places of the columns that are the sum or the mean of all the others, up to rounding."""
    if asked.take("keep_totals") or values.shape[1] < 3:
        return []
    is_given = np.isfinite(values)
    own = np.where(is_given, values, 0.0).clip(-1e100, 1e100)
    count, total = is_given.sum(axis=1, keepdims=True) - 1, own.sum(axis=1, keepdims=True) - own
    varies = np.where(is_given, own, -np.inf).max(axis=1) > np.where(is_given, own, np.inf).min(axis=1)
    is_telling = is_given & (count > 1) & varies[:, np.newaxis]
    found = []
    for place in np.flatnonzero(is_telling.any(axis=0)).tolist():
        rows, is_named = is_telling[:, place], names.has_word(header[place], *_SUMS_UP)
        cells, is_lenient = own[rows, place], is_named and rows.sum() >= TELLING_ROWS  # then it may be rounded to whole
        digits = next((each for each in range(not is_lenient, 6) if np.allclose(cells, cells.round(each), 0, 1e-9)), 6)
        sums, means = total[rows, place], total[rows, place] / count[rows, 0]
        slack = 0.51 * 10.0**-digits if is_lenient or (cells % 1).any() else 1e-9
        if not any((np.abs(cells - each) <= slack).all() for each in (sums, means)):
            continue
        if is_named:
            found.append(place)
        elif (
            rows.sum() >= TELLING_ROWS
            and np.ptp(np.where(is_given, own - own[:, [place]], 0)[rows], axis=1).min() > 4 * slack
        ):
            name = quoted(header[place])
            raise InputError(
                f"The column {name} is the sum or the mean of the others. Leave it out with --ignore {name}, "
                "or keep it with --keep-totals."
            )
    return found


def refuse_marks(header: pd.Index, values: Floats) -> None:
    """Some election software gives each candidate a column for each rank, with a 1 for a mark."""
    given = values[~np.isnan(values)]
    if len(given) and np.isin(given, (0, 1)).all() and all(map(names.choice_number, header)):
        raise InputError(
            f"Columns such as {quoted(header[0])} hold a 1 for each mark, and are not items. Export the ballots with "
            "a column for each rank that names its candidate; or give --cells scores if each column is an item."
        )
