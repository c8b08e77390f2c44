"""Long tables: one vote a row."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import column
from rankopt.instances.readers import names
from rankopt.instances.readers.account import columns_left, marks_left, rows_left
from rankopt.instances.readers.cells import Notation, texts, trimmed
from rankopt.instances.readers.options import Asked, flag
from rankopt.instances.readers.shapes import codes, conflicts, criteria
from rankopt.instances.readers.shapes.orders import ELECTION_MARKS, is_marked
from rankopt.instances.readers.shapes.score_lists import scores_in
from rankopt.instances.readers.shapes.votes import (
    Read,
    Votes,
    blanks_taken,
    described,
    fact_columns,
    instance_of,
    unused_weights,
)

#: A column that parts the items into at most this many sets may mark separate panels.
FEW_SETS = 12
_SAMPLE = 200_000


def read_long(table: pd.DataFrame, asked: Asked) -> Read:
    """A row with a blank score is no vote, but its item is still an item."""
    if not asked.has_header:
        _name_by_place(table.columns, asked)
    notation = Notation.of_scores(asked)
    facts = fact_columns(table.columns, asked, ("vote_weight", "judge_weight", "time", "owner", "categories", "count"))
    told = [
        names.named(table.columns, asked.peek(role), role)
        for role in ("judge", "item", "score", "rank")
        if role in asked
    ]
    free: list[Hashable] = [name for name in table.columns if name not in (*facts.values(), *told)]
    is_anonymous = table.shape[1] == 2 and "judge" not in asked and not names.with_role(free, "judge")
    roles = {role: _label_column(table, free, role, asked) for role in ("judge", "item")[is_anonymous:]}
    free = [name for name in free if name not in roles.values()]
    table, details = _without_totals(table, roles, asked)

    criterion = next(iter(names.with_role(free, "criterion")), None)
    parts = None
    if "criteria" in asked and criterion is None:
        scored, are_ranks = criteria.columns_of(table, asked), False
        (scores, parts), said = criteria.mean_of_columns(table, asked, notation), criteria.said(asked.peek("criteria"))
    else:
        name, are_ranks = _value_column(table, free, asked, notation)
        scored, said = [name, criterion], f"{'rank' if are_ranks else 'score'} = {quoted(name)}"
        if is_anonymous and (lists := scores_in(column(table, name), notation.decimal)) is not None:
            table, said = table.assign(**{str(name): lists}).explode(str(name)), f"{said}, several to a cell"
        scores = _scores(table, name, roles, notation, are_ranks)
    frame = pd.DataFrame({name: trimmed(column(table, name)) for name in roles.values()}, copy=False)
    if are_ranks and "count" not in facts and not is_anonymous:
        facts |= _count_column(table, free, frame[roles["judge"]])
    for name in dict.fromkeys(facts.values()):
        frame[name] = frame[name] if name in frame else column(table, name)
    if scores.name in frame.columns:
        raise InputError(f"The column {quoted(scores.name)} cannot hold the scores and play another role too.")
    if "count" in facts and not are_ranks:
        raise InputError(
            "In a long table a count goes with ranks. To weigh scores, give --vote-weight or --judge-weight."
        )
    frame[scores.name] = scores
    said = ", ".join(filter(None, [described(roles), said, described(facts)]))
    if is_anonymous:
        roles["judge"] = "(row)"
        frame["(row)"] = np.arange(len(frame))

    items, is_blank = frame[roles["item"]], scores.isna().to_numpy()
    is_mark = (
        is_marked(items, ELECTION_MARKS, asked)
        if are_ranks and items.dtype.kind == "O"
        else np.zeros(len(items), dtype=bool)
    )
    if is_mark.any():
        frame[scores.name], details = (
            _moved_up(scores, frame[roles["judge"]], is_mark),
            details + marks_left(items[is_mark]),
        )
    unscored = items[is_blank & ~is_mark].dropna()
    details = blanks_taken(len(unscored)) + details
    details += rows_left(table, is_blank & items.isna().to_numpy(), "with no vote") if is_blank.any() else []
    is_vote = ~(is_blank | is_mark)
    frame = frame if is_vote.all() else frame[is_vote]
    parts = None if parts is None else parts.of(is_vote)
    if criterion is not None:
        is_given = trimmed(column(table, scores.name)).notna().to_numpy() & np.isfinite(scores.to_numpy())
        as_given = np.where(is_given, scores, np.nan)[is_vote]
        frame, parts = criteria.mean_over_rows(
            frame, trimmed(column(table, criterion))[is_vote], as_given, roles | facts, scores.name, asked
        )
        said += f", averaged over {quoted(criterion)}"
    further, notes = unscored.unique().tolist(), list[str]()
    if parts is not None:
        is_left, notes = criteria.left_out(parts, frame[roles["item"]], frame[scores.name], asked)
        further += frame[roles["item"]][is_left].dropna().unique().tolist()
        frame, parts = frame[~is_left], parts.of(~is_left)
    unused = table[[name for name in dict.fromkeys(free) if name not in (*scored, *facts.values())]]
    details += columns_left(table.columns, [*roles.values(), *scored, *facts.values()])
    notes += [] if is_anonymous else _pooling_notes(table, unused, roles)
    notes += unused_weights(unused.columns)
    if len(unscored) and names.has_word(scores.name, "points", "pts") and notation.blank is None:
        notes.append("If a blank means no points, give --blank-is 0.")
    roles |= {"score": scores.name, **facts}
    votes = Votes(frame, roles, are_ranks, f"a long table: {said}", further, details, notes)
    if parts is not None:
        votes = replace(votes, criteria=parts.given)
    if further and not is_anonymous:
        rows = table if parts is not None else table[is_blank]
        votes = replace(votes, conflicts=_conflicts(rows, roles, [name for name in scored if name != criterion]))
    return instance_of(replace(votes, is_turned="criteria" in asked or criterion is not None), asked)


def choice_columns(header: Iterable[Hashable]) -> list[Hashable]:
    """Where an election's rows name their item. Elsewhere such a column tells who won, so it is no usual name."""
    return [name for name in header if names.words(name) in (("choice",), ("selection",), ("vote",))]


def _conflicts(
    rows: pd.DataFrame, roles: Mapping[str, Hashable], scored: list[Hashable]
) -> list[tuple[object, object]]:
    """What these rows, among which are all that gave no vote, tell of who must not judge an item."""
    aside = rows[np.any([conflicts.stands_aside(column(rows, name)) for name in scored], axis=0)]
    found = conflicts.pairs(aside[roles["judge"]], aside[roles["item"]])
    if "owner" in roles:
        found += conflicts.owned(rows[roles["owner"]], rows[roles["item"]])
    return found


def _name_by_place(header: pd.Index, asked: Asked) -> None:
    """With no header, the columns that no option names are the judge's, the item's and the score's, in that order."""
    roles = [role for role in ("judge", "item", "score")[len(header) < 3 :] if role not in asked]
    told = [str(asked.peek(role)) for role in ("judge", "item", "score", "rank", "time", "count", "vote_weight")]
    for role, name in zip(roles, (name for name in header if name not in told), strict=False):
        if role != "score" or not ("rank" in asked or "criteria" in asked):
            asked.restate(role, name)


def _without_totals(table: pd.DataFrame, roles: Mapping[str, Hashable], asked: Asked) -> tuple[pd.DataFrame, list[str]]:
    """The table with its labels trimmed, and without the rows of a judge or an item such as "Average"."""
    table = table.copy(deep=False)
    totals: list[Hashable] = []
    for name in roles.values():
        table[name] = labels = trimmed(column(table, name))
        if isinstance(labels.dtype, pd.CategoricalDtype):
            totals += names.summaries(_without_digits(labels.cat.categories), asked)
    if not totals:
        return table, []
    return table[~table[list(roles.values())].isin(totals).any(axis=1)], [f"leaving out the rows of {listed(totals)}"]


def _scores(
    table: pd.DataFrame, name: Hashable, roles: Mapping[str, Hashable], notation: Notation, are_ranks: bool
) -> pd.Series:
    cells = column(table, name)
    scores = (codes.for_places(notation) if are_ranks else notation).numbers(cells)
    if are_ranks and scores.hasnans:
        scores = scores.mask(codes.did_not_finish(cells, notation), np.inf)
    if notation.blank is None:
        return scores
    is_place = table[list(roles.values())].notna().all(axis=1)
    return pd.Series(notation.with_blanks(scores.to_numpy(), cells, is_place), cells.index, name=name)


def _moved_up(ranks: pd.Series, judge: pd.Series, is_mark: Mask) -> Floats:
    """As in a row of choices, those that follow a mark such as "undervote" move up."""
    rows = pd.DataFrame({"judge": judge.to_numpy(), "rank": ranks.to_numpy(), "is_mark": is_mark})
    places = rows.groupby(["judge", "rank"], dropna=False)["is_mark"].all()
    gaps = (
        places.groupby(level="judge", dropna=False).cumsum().reindex(pd.MultiIndex.from_frame(rows[["judge", "rank"]]))
    )
    return np.asarray(ranks.to_numpy() - gaps.fillna(0).to_numpy(dtype=float))


def _label_column(table: pd.DataFrame, free: list[Hashable], role: str, asked: Asked) -> Hashable:
    if role in asked:
        return names.named(table.columns, asked.take(role), role)
    fitting = names.with_role(free, role) or (choice_columns(free) if role == "item" else [])
    if not fitting:
        raise InputError(
            f"Name the {role}'s column with {flag(role)}, or give --layout if this is not one vote a row. "
            f"The columns are {listed(table.columns, 20)}."
        )
    # An id and a name of the same things: the name reads better, unless two things share it.
    ids = [name for name in fitting if names.is_id(name)]
    if len(fitting) == 2 and len(ids) == 1 and role not in fitting:
        other = fitting[1 - fitting.index(ids[0])]
        pairs = pd.DataFrame(
            {"id": texts(column(table, ids[0]))[1], "name": texts(column(table, other))[1]}
        ).drop_duplicates()
        if pairs["id"].is_unique and (pairs["name"].is_unique or names.words(other)[0] == names.words(ids[0])[0]):
            return other if pairs["name"].is_unique else ids[0]
    return names.only_one(fitting, role)


def _value_column(table: pd.DataFrame, free: list[Hashable], asked: Asked, notation: Notation) -> tuple[Hashable, bool]:
    """The column of scores or of ranks, and whether it is ranks."""
    for role in ("rank", "score"):
        if role in asked:
            name = names.named(table.columns, asked.take(role), role)
            is_ranks = role == "rank" or names.usual_role(name) == "rank"
            return name, asked.take("cells", "ranks" if is_ranks else "scores") == "ranks"
    exact = [name for name in free if names.usual_role(name) in ("score", "rank")]
    near = [name for name in free if names.mentions(name, "score") and not names.is_id(name)]
    for fitting in (exact, near):
        numeric = [name for name in fitting if notation.holds_numbers(column(table, name))]
        if len(numeric) > 1:
            raise InputError(
                f"Each of {listed(numeric)} could hold the score. Choose one with --score or --rank, "
                "or combine them with --criterion NAME WEIGHT."
            )
        if numeric:
            exact = numeric
            break
    if not exact:
        raise InputError(
            "Name the score's column with --score or --rank, or several with --criterion NAME WEIGHT. "
            f"The columns are {listed(table.columns, 20)}."
        )
    return exact[0], asked.take("cells", "ranks" if names.usual_role(exact[0]) == "rank" else "scores") == "ranks"


def _count_column(table: pd.DataFrame, free: list[Hashable], judges: pd.Series) -> dict[str, Hashable]:
    """A count tells how often a ballot was cast, unless it varies within one, as each candidate's votes do."""
    for name in names.counts_in(free)[:1]:
        counts = pd.DataFrame({"judge": texts(judges)[1], "count": texts(column(table, name))[1]}).drop_duplicates()
        if counts["judge"][(counts >= 0).all(axis=1)].is_unique:
            return {"count": name}
    return {}


def _pooling_notes(table: pd.DataFrame, unused: pd.DataFrame, roles: Mapping[str, Hashable]) -> list[str]:
    """Separate panels often reuse names such as "voter1", and would then be taken for one panel."""
    rows = slice(None, None, len(table) // _SAMPLE + 1)
    found = {}
    for name, cells in unused.iloc[rows].items():
        sets, code = texts(cells)
        if 2 <= len(sets) <= FEW_SETS and not names.is_decision(name):
            judge, item = (
                pd.Series(code[code >= 0]).groupby(texts(table[roles[role]].iloc[rows])[1][code >= 0]).nunique()
                for role in ("judge", "item")
            )
            if item.max() == 1 and judge.max() > 1 and len(sets) < len(item):
                found[name] = len(sets)
    if not found:
        return []
    first, *others = sorted(found, key=lambda name: -found[name])
    also = f" So does {listed(others)}." if others else ""
    return [
        f"The column {quoted(first)} parts the items into {found[first]} sets that share judges' names, and they were "
        f"pooled. If they are separate panels, rank each apart with --by {quoted(first)}.{also}"
    ]


def _without_digits(labels: pd.Index) -> list[Hashable]:
    """Only such labels could be totals, and among a million ids they are found far quicker all at once."""
    return list(labels[~labels.str.contains("[0-9]")]) if labels.inferred_type == "string" else []
