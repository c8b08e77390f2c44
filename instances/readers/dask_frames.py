"""A Dask frame: a long table of scores, whose cells are read partition by partition."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import column
from rankopt.instances.partitioned import DaskFrame, PartitionedRatings, Plan, Tidied, partitioned
from rankopt.instances.partitions import not_on_partitions
from rankopt.instances.readers import names
from rankopt.instances.readers.account import columns_left
from rankopt.instances.readers.cells import Notation, filled, lookalike_notes, trimmed
from rankopt.instances.readers.dates import times
from rankopt.instances.readers.options import Asked, flag
from rankopt.instances.readers.shapes.directions import is_downward
from rankopt.instances.readers.shapes.votes import blanks_taken, described, fact_columns, size_of, unused_weights

#: The judge of a table that names none: each vote stands alone.
_ROW = "(row)"
_ONLY_SCORES = "it must hold one vote a row, with a judge, an item and a score"


def read_partitions(frame: DaskFrame, asked: Asked) -> PartitionedRatings:
    """Read as a long table of pandas is read, but choose the columns by their names alone."""
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    header = frame.columns.drop([names.named(frame.columns, name, "ignore") for name in asked.take_list("ignore")])
    roles = _roles(header, asked)
    named = {role: name for role, name in roles.items() if name != _ROW}
    for name in named.values():
        column(pd.DataFrame(columns=header), name)
    notation, scale = replace(Notation.of_scores(asked), remark=None), asked.take("scale")
    asked.take("keep_totals")
    plan = Plan(
        roles,
        None if "judge_weight" in roles else asked.take("judge_weight"),
        (1, len(notation.grades)) if scale is None and notation.grades else scale,
        is_downward(roles["score"], asked),
        asked.take("repeats", "error"),
        partial(_tidied, roles, notation, asked.take("dates") if "time" in roles else None, asked),
    )
    asked.refuse_unused("a Dask frame of scores")
    ratings, survey = partitioned(frame[list(dict.fromkeys(named.values()))], plan)

    details = [size_of(ratings, is_scale_guessed=scale is None and not notation.grades), *blanks_taken(survey.unscored)]
    details += [f"leaving out the rows of {listed(survey.totals)}"] if survey.totals else []
    details += [*columns_left(header, roles.values()), *asked.remarks]
    notes = [f"Read as a long table: {'; '.join([described(named), *details])}."]
    notes += lookalike_notes(ratings.items, "item")
    notes += unused_weights(name for name in header if name not in roles.values())
    return replace(ratings, notes=(*notes, *ratings.notes))


def _roles(header: pd.Index, asked: Asked) -> dict[str, Hashable]:
    if asked.take("layout", "long") != "long":
        raise not_on_partitions(f"The layout {quoted(asked.peek('layout'))}", _ONLY_SCORES)
    facts = fact_columns(header, asked, ("vote_weight", "judge_weight", "time", "owner"))
    if "owner" in facts:
        raise not_on_partitions("The owners' column", "partitions hold no facts about items (--ignore leaves it out)")
    for criterion in names.with_role(header, "criterion"):
        raise not_on_partitions(f"The column {quoted(criterion)}", "criteria are not combined across partitions")
    given = {role: names.named(header, asked.take(role), role) for role in ("judge", "item", "score") if role in asked}
    free: list[Hashable] = [name for name in header if name not in (given | facts).values()]
    if len(header) == 2 and "judge" not in given and not names.with_role(free, "judge"):
        given["judge"] = _ROW
    if "rank" in asked or asked.peek("cells") == "ranks":
        raise not_on_partitions("Ranks", _ONLY_SCORES)
    roles = {role: given[role] if role in given else _by_name(free, role) for role in ("judge", "item", "score")}
    if asked.take("cells") is None and names.usual_role(roles["score"]) == "rank":
        raise not_on_partitions("Ranks", f"{_ONLY_SCORES} (--cells scores counts them as scores)")
    if roles["score"] in (roles["judge"], roles["item"], *facts.values()):
        raise InputError(f"The column {quoted(roles['score'])} cannot hold the scores and play another role too.")
    return roles | facts


def _by_name(free: list[Hashable], role: str) -> Hashable:
    fitting = names.with_role(free, role)
    if role == "score":
        fitting += names.with_role(free, "rank")
        fitting = fitting or [name for name in free if names.mentions(name, role) and not names.is_id(name)]
    if not fitting:
        raise InputError(
            f"Name the {role}'s column with {flag(role)}: as a Dask frame, {_ONLY_SCORES}. "
            f"The columns to choose from are {listed(free, 20) or 'none'}."
        )
    return names.only_one(fitting, role)


def _tidied(
    roles: Mapping[str, Hashable], notation: Notation, dates: str | None, asked: Asked, rows: pd.DataFrame
) -> Tidied:
    """A row with a blank score is no vote, but its item is still an item."""
    if rows.empty:
        return Tidied(rows)
    votes, totals = rows.copy(deep=False), list[Hashable]()
    for name in (roles["judge"], roles["item"]):
        votes[name] = rows.index if name == _ROW else trimmed(rows[name])
        if isinstance(votes[name].dtype, pd.CategoricalDtype):
            totals += names.summaries(votes[name].cat.categories.tolist(), asked)
    if totals:
        votes = votes[~votes[[roles["judge"], roles["item"]]].isin(totals).any(axis=1)]
    cells, is_place = votes[roles["score"]], votes[[roles["judge"], roles["item"]]].notna().all(axis=1)
    votes[roles["score"]] = notation.with_blanks(notation.numbers(cells).to_numpy(), cells, is_place)
    is_blank = votes[roles["score"]].isna()
    unscored, votes = votes[roles["item"]][is_blank].dropna(), votes[~is_blank] if is_blank.any() else votes
    for role, name in roles.items():
        if role in ("vote_weight", "judge_weight"):
            votes[name] = filled(Notation(notation.decimal).numbers(votes[name]))
        elif role == "time" and len(votes):
            votes[name] = times(votes[name], dates)
    return Tidied(votes, unscored, tuple(totals))
