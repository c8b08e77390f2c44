"""Votes that score several criteria, as one score each: their weighted mean."""

from collections.abc import Hashable, Mapping
from numbers import Real

import numpy as np
import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import LARGEST_NUMBER, column, refuse
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, filled, texts
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.directions import turned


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


def mean_of_columns(table: pd.DataFrame, asked: Asked, notation: Notation) -> pd.Series:
    """A criterion a column. A vote gives all of them or none: a mean of some would not compare with the rest."""
    weight = np.array(list(_checked_weights(asked.take("criteria")).values()), dtype=float)
    parts = [notation.numbers(column(table, name)) for name in columns_of(table, asked)]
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
    for part in parts:
        refuse(
            table[part.name], is_vote & part.isna().to_numpy(), "is no score, though the row's other criteria have one"
        )
    return pd.Series(_rounded(np.average(parts, axis=0, weights=weight[weight > 0])), table.index, name="(score)")


def mean_over_rows(
    frame: pd.DataFrame, criterion: pd.Series, roles: Mapping[str, Hashable], score: Hashable, asked: Asked
) -> pd.DataFrame:
    """A criterion a row. Without weights, all count the same."""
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
    is_partial = np.bincount(vote, weight[code] > 0)[vote] < np.count_nonzero(weight)
    refuse(frame[roles["item"]], is_partial, "is not scored on every criterion by this judge")
    first = np.unique(vote, return_index=True)[1]
    for name in (roles[role] for role in ("vote_weight", "judge_weight", "count", "owner") if role in roles):
        given_as = texts(frame[name])[1]
        refuse(frame[name], given_as != given_as[first][vote], "differs from an earlier row of the same vote")
    merged, scores = frame.iloc[first].copy(), turned(frame[score], criterion, "lower_is_better" in asked, asked)
    merged[score] = _rounded(np.bincount(vote, scores * weight[code]) / weight.sum())
    return merged


def _rounded(means: np.ndarray) -> np.ndarray:
    """Equal means of different scores must come out equal, or a tie would count as a preference."""
    largest = np.abs(np.nan_to_num(means)).max(initial=0) or 1.0
    return np.round(means, 12 - int(np.ceil(np.log10(largest))))
