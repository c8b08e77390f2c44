"""From a long table, one vote a row, to the fields of Ratings: every check on the way is here."""

from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.errors import InputError, counted, listed, quoted
from rankopt.instances import columns
from rankopt.instances.columns import ColumnOrMapping, column
from rankopt.instances.labels import encode, locate, positions
from rankopt.instances.sorting import gathered, sort_votes

Repeats: TypeAlias = Literal["error", "last", "average"]


class Votes(NamedTuple):
    """What a table gives. The fields are those of ``Ratings``."""

    judges: pd.Index
    items: pd.Index
    starts: Codes
    item: Codes
    score: Floats
    scale: tuple[float, float]
    vote_weight: Floats | None
    time: Floats | None
    judge_weight: Floats | None = None
    owner: Codes | None = None
    categories: "Sparse | None" = None
    notes: tuple[str, ...] = ()


def melt(wide: pd.DataFrame) -> pd.DataFrame:
    """A judge-by-item table as a long one, whose index names each cell."""
    columns.check_frame(wide)
    row, place = np.nonzero(wide.notna().to_numpy())
    judge, item = wide.index.to_flat_index()[row], wide.columns.to_flat_index()[place]
    for labels, position, line, noun in ((judge, row, "Row", "judge"), (item, place, "Column", "item")):
        if labels.hasnans:
            raise InputError(f"{line} {position[labels.isna().argmax()] + 1} of the scores names no {noun}.")
    cells = pd.MultiIndex.from_arrays([judge, item], names=["judge", "item"])
    return pd.DataFrame({"judge": judge, "item": item, "score": wide.to_numpy()[row, place]}, index=cells)


def votes_from(
    frame: pd.DataFrame,
    judge: Hashable,
    item: Hashable,
    score: Hashable,
    vote_weight: Hashable | None,
    time: Hashable | None,
    owner: "ColumnOrMapping | None",
    items: Iterable[Hashable],
    scale: tuple[float, float] | None,
    repeats: Repeats,
) -> Votes:
    """The votes themselves. Owners count among the judges, whether or not they voted."""
    if repeats not in get_args(Repeats):
        raise InputError(f"repeats must be one of {listed(get_args(Repeats))}, not {quoted(repeats)}.")
    if len({judge, item, score}) < 3:
        raise InputError("The judge, the item and the score must be three different columns.")
    columns.check_frame(frame)
    if frame.empty:
        raise InputError("There are no votes.")
    scores, scale = _scores_and_scale(column(frame, score), scale)
    owners = [] if owner is None else _given(frame, owner, "item", "owner").dropna().unique()
    judge_codes, item_codes = encode(column(frame, judge), owners), encode(column(frame, item), items)

    keep_rows = vote_weight is not None or time is not None
    in_order = sort_votes(judge_codes, item_codes, scores, keep_rows=keep_rows)
    if in_order.has_repeats and in_order.row is None:
        in_order = sort_votes(judge_codes, item_codes, scores, keep_rows=True)
    row = np.zeros(0, dtype=int) if in_order.row is None else in_order.row
    votes = Votes(
        judge_codes.labels,
        item_codes.labels,
        in_order.starts,
        in_order.item,
        in_order.score,
        scale,
        vote_weight=None if vote_weight is None else gathered(columns.weights(column(frame, vote_weight)), row),
        time=None if time is None else gathered(columns.seconds(column(frame, time)), row),
    )
    if in_order.has_repeats:
        return _without_repeats(votes, frame.index[row], repeats)
    return votes


def add_side_facts(
    votes: Votes,
    frame: pd.DataFrame,
    judge: Hashable,
    item: Hashable,
    judge_weight: "ColumnOrMapping | None",
    owner: "ColumnOrMapping | None",
    categories: "ColumnOrMapping | None",
) -> Votes:
    """Add what is known about each judge or item, from a column or from a mapping."""
    if judge_weight is not None:
        voted = np.diff(votes.starts) > 0
        votes = votes._replace(judge_weight=weights_by_judge(votes.judges, voted, frame, judge, judge_weight))
    if owner is not None:
        given = _given(frame, owner, "item", "owner")
        code = pd.Series(positions(votes.judges, given), given.index, name=given.name)
        owners = _by_code(given, _keys(frame, item, owner, given), votes.items, "item", code)
        votes = votes._replace(owner=owners.fillna(-1).to_numpy(dtype=np.int32))
    if categories is not None:
        given = _given(frame, categories, "item", "category")
        code_of_item = _codes(_keys(frame, item, categories, given), votes.items, "item", given)
        votes = votes._replace(categories=_memberships(given.set_axis(code_of_item), len(votes.items)))
    return votes


def weights_by_judge(
    judges: pd.Index,
    voted: Mask,
    frame: pd.DataFrame,
    judge: Hashable,
    source: ColumnOrMapping,
    name: str = "judge weight",
) -> Floats:
    """One number for each judge, from a column or a mapping. Everyone who voted must have one."""
    given = _given(frame, source, "judge", name)
    given = pd.Series(columns.weights(given), given.index, name=given.name)
    weights = _by_code(given, _keys(frame, judge, source, given), judges, "judge")
    if (missing := weights.isna().to_numpy() & voted).any():
        raise InputError(f"There is no {name} for {listed(judges[missing])}.")
    return weights.fillna(0).to_numpy(dtype=float)


def checked_scale(given: tuple[float, float] | None, scores: Floats, cells: pd.Series) -> tuple[float, float]:
    """The scale that was given, if all the scores lie on it; else the one that they suggest."""
    if given is None:
        return _suggested_scale(float(scores.min()), float(scores.max()))
    low, high = _stated_scale(given)
    columns.refuse(cells, (scores < low) | (scores > high), f"is outside the scale {low:g} to {high:g}")
    return low, high


def repeats_note(number: int, repeats: Repeats) -> str:
    outcome = "averaged" if repeats == "average" else "settled by keeping the last"
    return f"{counted(number, 'repeated vote')} {outcome}."


def _scores_and_scale(cells: pd.Series, given: tuple[float, float] | None) -> tuple[np.ndarray, tuple[float, float]]:
    """The checked scores and their scale. Plain numbers keep their type, since the sort widens them as it goes."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf" and cells.dtype.itemsize <= 8:
        scores = cells.to_numpy()
        low, high = float(scores.min()), float(scores.max())
        if -columns.LARGEST_NUMBER <= low <= high <= columns.LARGEST_NUMBER:
            scale = _suggested_scale(low, high) if given is None else _stated_scale(given)
            if scale[0] <= low and high <= scale[1]:
                return scores, scale
    scores = columns.numbers(cells)
    return scores, checked_scale(given, scores, cells)


def _suggested_scale(low: float, high: float) -> tuple[float, float]:
    return (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)


def _stated_scale(given: tuple[float, float]) -> tuple[float, float]:
    ends = list(given) if isinstance(given, Iterable) else []
    is_pair = len(ends) == 2 and all(isinstance(end, Real | Decimal) for end in ends)
    low, high = map(float, ends) if is_pair else (np.nan, np.nan)
    if not -columns.LARGEST_NUMBER <= low < high <= columns.LARGEST_NUMBER:
        raise InputError(f"The scale must be two finite numbers, the lower first, not {given}.")
    return low, high


def _without_repeats(votes: Votes, rows: pd.Index, repeats: Repeats) -> Votes:
    """Settle the votes that a judge cast on one item more than once. They stand together, in the table's order."""
    voter = np.repeat(np.arange(len(votes.judges), dtype=np.int32), np.diff(votes.starts))
    is_first = np.r_[True, (np.diff(voter) != 0) | (np.diff(votes.item) != 0)]
    if repeats == "error":
        again = int(is_first.argmin())
        judge, item = votes.judges[voter[again]], votes.items[votes.item[again]]
        where = "The " if columns.names_cells(rows) else f"rows {rows[again - 1]} and {rows[again]}: "
        raise InputError(
            f"{where}judge {quoted(judge)} votes twice on item {quoted(item)}. "
            "Keep the last vote with --repeats last, or take their mean with --repeats average."
        )
    run, first = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
    last = np.r_[first[1:], len(run)] - 1
    if votes.time is not None:
        last = np.lexsort((votes.time, run))[last]
    score, weight = votes.score[last], None if votes.vote_weight is None else votes.vote_weight[last]
    if repeats == "average":
        each = np.ones(len(run)) if votes.vote_weight is None else votes.vote_weight
        total = np.bincount(run, each)
        # Averaging the distance from the last vote keeps equal votes exactly equal.
        score = score + np.bincount(run, each * (votes.score - score[run])) / np.where(total > 0, total, 1)
        weight = None if weight is None else total / np.bincount(run)
    return votes._replace(
        starts=np.searchsorted(first, votes.starts),
        item=votes.item[last],
        score=score,
        vote_weight=weight,
        time=None if votes.time is None else votes.time[last],
        notes=(repeats_note(len(run) - len(first), repeats),),
    )


def _given(frame: pd.DataFrame, source: ColumnOrMapping, noun: str, name: str) -> pd.Series:
    """The values of a column, or of a mapping."""
    if isinstance(source, Mapping | pd.Series):
        return columns.by_label(source, noun, name)
    if not isinstance(source, Hashable):
        raise InputError(f"Give each {noun}'s {name} as the name of a column, or as a mapping by {noun}.")
    return column(frame, source)


def _keys(frame: pd.DataFrame, key: Hashable, source: ColumnOrMapping, given: pd.Series) -> pd.Index:
    """The judge or item that each given value belongs to."""
    return given.index if isinstance(source, Mapping | pd.Series) else pd.Index(frame[key])


def _codes(keys: pd.Index, labels: pd.Index, noun: str, given: pd.Series) -> Codes:
    raw, distinct = pd.factorize(keys)
    return locate(labels, distinct, noun=noun, named_by=f"The {given.name} list")[raw]


def _by_code(
    given: pd.Series, keys: pd.Index, labels: pd.Index, noun: str, values: pd.Series | None = None
) -> pd.Series:
    """One value for each label, NaN where none was given. Rows of the same judge or item must agree."""
    present = given.notna().to_numpy()
    code = _codes(keys, labels, noun, given)[present]
    values = (given if values is None else values)[present]
    differs = values != values.groupby(code).transform("first")
    columns.refuse(given[present], differs.to_numpy(), f"differs from an earlier row of the same {noun}")
    return values.groupby(code).first().reindex(range(len(labels)))


def _memberships(categories: pd.Series, n_items: int) -> Sparse:
    """The item-by-category matrix, from one category or a collection of them by item code."""
    flat = categories.explode().dropna()
    category = encode(flat)
    counts = csr_array((np.ones(len(flat)), (flat.index, category.codes())), shape=(n_items, len(category.labels)))
    return counts.sign()
