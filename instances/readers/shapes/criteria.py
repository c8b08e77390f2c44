"""Votes that score several criteria, as one score each: their weighted mean."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.errors import InputError, counted, listed, quoted
from rankopt.instances.columns import LARGEST_NUMBER, column, place, refuse
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, filled, texts
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.directions import turned

MOST_NAMED = 3


class Parts(NamedTuple):
    """What lies behind each vote's score."""

    given: pd.DataFrame  #: a column for each criterion; NaN where blank
    is_partial: Mask  #: the vote lacks a criterion that counts, so its score is the mean of the others

    def of(self, rows: Mask) -> "Parts":
        return Parts(self.given[rows], self.is_partial[rows])


def _checked_weights(criteria: object) -> Mapping[Hashable, float]:
    if not isinstance(criteria, Mapping) or not criteria:
        raise InputError("The criteria are a mapping from each one's name to its weight.")
    weights = criteria.values()
    if not all(isinstance(each, Real) and 0 <= float(each) < LARGEST_NUMBER for each in weights) or not any(weights):
        raise InputError("The weights of the criteria must be numbers of at least 0, and not all 0.")
    return criteria


def columns_of(table: pd.DataFrame, asked: Asked) -> list[Hashable]:
    """The column of each criterion."""
    return [names.named(table.columns, name, "criteria") for name in _checked_weights(asked.take("criteria"))]


def said(criteria: Mapping[Hashable, float]) -> str:
    return "score = the weighted mean of " + ", ".join(
        f"{quoted(name)} × {weight:g}" for name, weight in criteria.items()
    )


def mean_of_columns(table: pd.DataFrame, asked: Asked, notation: Notation) -> tuple[pd.Series, Parts]:
    """A criterion a column."""
    weight = np.array(list(_checked_weights(asked.take("criteria")).values()), dtype=float)
    parts = [notation.numbers(column(table, name)) for name in columns_of(table, asked)]
    given = pd.DataFrame(np.column_stack(parts), columns=[part.name for part in parts])
    if notation.blank is not None:
        is_vote = np.any([part.notna() for part in parts], axis=0)
        parts = [
            part.where(part.notna(), notation.with_blanks(part.to_numpy(), table[part.name], is_vote)) for part in parts
        ]
    source = pd.Series(np.repeat(np.array([part.name for part in parts], dtype=object), len(table)), dtype=object)
    scores = turned(pd.concat(parts, ignore_index=True), source, "lower_is_better" in asked, asked).to_numpy()
    parts = [
        pd.Series(own, table.index, name=part.name)
        for own, part in zip(scores.reshape(len(parts), -1), parts, strict=True)
    ]
    parts = [part for part, each in zip(parts, weight, strict=True) if each]
    is_vote = np.any([part.notna() for part in parts], axis=0)
    for part in parts if asked.take("partial_votes") is None else ():
        reason = f"is no score, though the row's other criteria have one. {_ways_on(asked)}"
        refuse(table[part.name], is_vote & part.isna().to_numpy(), reason)
    mean = np.average(parts, axis=0, weights=weight[weight > 0])
    if (is_partial := is_vote & np.isnan(mean)).any():
        some = np.column_stack(parts)[is_partial]
        mean[is_partial] = np.nan_to_num(some) @ weight[weight > 0] / (~np.isnan(some) @ weight[weight > 0])
    return pd.Series(_rounded(mean), table.index, name="(score)"), Parts(given, is_partial)


def mean_over_rows(
    frame: pd.DataFrame,
    criterion: pd.Series,
    as_given: Floats,
    roles: Mapping[str, Hashable],
    score: Hashable,
    asked: Asked,
) -> tuple[pd.DataFrame, Parts]:
    """A criterion a row. Without weights, all count the same. A vote with no criterion that counts scores NaN."""
    distinct, code = texts(filled(criterion))
    given = _checked_weights(asked.take("criteria")) if "criteria" in asked else dict.fromkeys(distinct, 1.0)
    weight_of = {str(name).strip().casefold(): weight for name, weight in given.items()}
    weight = np.array([weight_of.get(name.casefold(), np.nan) for name in distinct])
    refuse(criterion, np.isnan(weight[code]), "has no weight. Give each criterion one with --criterion NAME WEIGHT")
    if unknown := set(weight_of) - {name.casefold() for name in distinct}:
        raise InputError(f"There is no criterion {listed(sorted(unknown))} in column {quoted(criterion.name)}.")
    vote = (
        frame.groupby([filled(frame[roles["judge"]]), filled(frame[roles["item"]])], observed=True).ngroup().to_numpy()
    )
    refuse(criterion, pd.Series(vote * len(distinct) + code).duplicated().to_numpy(), "is scored twice in one vote")
    is_partial = np.bincount(vote, weight[code] > 0) < np.count_nonzero(weight)
    if asked.take("partial_votes") is None:
        reason = f"is not scored on every criterion by this judge. {_ways_on(asked)}"
        refuse(frame[roles["item"]], is_partial[vote], reason)
    first = np.unique(vote, return_index=True)[1]
    for name in (roles[role] for role in ("vote_weight", "judge_weight", "count", "owner") if role in roles):
        fact = texts(frame[name])[1]
        refuse(frame[name], fact != fact[first][vote], "differs from an earlier row of the same vote")
    merged, scores = frame.iloc[first].copy(), turned(frame[score], criterion, "lower_is_better" in asked, asked)
    total = np.where(is_partial, np.bincount(vote, weight[code]), weight.sum())
    merged[score] = _rounded(np.bincount(vote, scores * weight[code]) / np.where(total > 0, total, np.nan))
    cells = np.full((len(first), len(distinct)), np.nan)
    cells[vote, code] = as_given
    return merged, Parts(pd.DataFrame(cells, columns=distinct).iloc[:, pd.unique(code)], is_partial)


def left_out(parts: Parts, items: pd.Series, scores: pd.Series, asked: Asked) -> tuple[Mask, list[str]]:
    """Which partial votes do not count, and notes on all of them."""
    is_left = parts.is_partial & (scores.isna().to_numpy() | (asked.peek("partial_votes") == "skip"))
    fates = (("Scored by the mean of the criteria given", parts.is_partial & ~is_left), ("Not counted", is_left))
    return is_left, [f"{fate}: {_partial_votes(items[which])}." for fate, which in fates if which.any()]


def _partial_votes(items: pd.Series) -> str:
    """They are known by item and row, so that the note may stand where the judges are hidden."""
    named = [f"{quoted(item)} ({place(items.index, row)})" for row, item in enumerate(items.iloc[:MOST_NAMED])]
    more = f" and {len(items) - MOST_NAMED:,} more" * (len(items) > MOST_NAMED)
    return f"{counted(len(items), 'vote')} with a criterion missing, on {', '.join(named)}{more}"


def _ways_on(asked: Asked) -> str:
    """None is the default, since a mean of some criteria does not compare with a mean of all."""
    return (
        "Take the mean of the criteria that were given with --partial-votes mean, or leave such votes out with "
        "--partial-votes skip" + ". To count an empty cell as a score, give --blank-is" * ("blank_is" not in asked)
    )


def _rounded(means: np.ndarray) -> np.ndarray:
    """Equal means of different scores must come out equal, or a tie would count as a preference."""
    largest = np.abs(np.nan_to_num(means)).max(initial=0) or 1.0
    return np.round(means, 12 - int(np.ceil(np.log10(largest))))
