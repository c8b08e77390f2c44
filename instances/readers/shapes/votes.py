"""The last step of every shape of judges and items: from one vote a row to Ratings or Ballots."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rankopt.errors import counted, quoted
from rankopt.instances import Ballots, Instance, Ratings
from rankopt.instances.columns import weights
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, filled, label_lists, trimmed
from rankopt.instances.readers.dates import times
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.side_tables import facts_from_side_tables, is_in_side_table

#: Columns of exactly these names play their role without being asked to.
SELF_NAMED = ("owner", "vote_weight", "judge_weight")


@dataclass(frozen=True)
class Read:
    """An instance, and how it was read: the shape alone, then the whole of the first note."""

    instance: Instance
    shape: str
    details: list[str]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Votes:
    """One vote a row, indexed by the row that it came from. ``roles`` names the frame's columns."""

    frame: pd.DataFrame
    roles: Mapping[str, Hashable]
    are_ranks: bool
    shape: str
    items: list[Hashable] = field(default_factory=list)  #: those that may have no vote
    details: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def fact_columns(header: pd.Index, asked: Asked, roles: tuple[str, ...]) -> dict[str, Hashable]:
    """The columns that play these further roles, by the user's word or by their own name."""
    found = {}
    for role in roles:
        if is_in_side_table(role, asked) or isinstance(asked.peek(role), Mapping | pd.Series):
            continue
        if role in asked:
            found[role] = names.named(header, asked.take(role), role)
        elif own := [name for name in header if role in SELF_NAMED and "_".join(names.words(name)) == role]:
            found[role] = own[0]
    return found


def described(roles: Mapping[str, Hashable]) -> str:
    return ", ".join(f"{role.replace('_', ' ')} = {quoted(name)}" for role, name in roles.items())


def blanks_taken(number: int, noun: str = "score") -> list[str]:
    return [f"{counted(number, f'blank {noun}')} taken as no vote"] if number else []


def instance_of(votes: Votes, asked: Asked) -> Read:
    """Ranks make ballots, unless something is known of single votes or items, which only ratings can hold."""
    frame, options = _typed(votes, asked), dict[str, Any](votes.roles)
    facts, notes = facts_from_side_tables(asked, frame[options["judge"]], frame[options["item"]])
    options |= facts
    for role in ("judge_weight", "owner", "categories"):
        if isinstance(asked.peek(role), Mapping | pd.Series):
            options[role] = asked.take(role)
    lower_is_better = asked.take("lower_is_better", False) or votes.are_ranks
    needs_ratings = (
        {"vote_weight", "time", "owner", "categories"} & set(options) or "scale" in asked or "repeats" in asked
    )
    if votes.are_ranks and ("count" in options or not needs_ratings):
        kept = {role: options[role] for role in ("judge", "item", "count", "judge_weight") if role in options}
        unlisted = asked.take("unlisted", "ignored")
        ballots = Ballots.from_frame(frame, rank=options["score"], items=votes.items, unlisted=unlisted, **kept)
        size = f"{counted(round(ballots.count.sum()), 'ballot')} on {counted(len(ballots.items), 'item')}"
        return Read(ballots, votes.shape, [size, *votes.details], [*votes.notes, *notes])

    count, scale = options.pop("count", None), asked.take("scale")
    if scale is None and (grades := Notation.of_scores(asked).grades):
        scale = 1, len(grades)
    repeats = asked.take("repeats", "error")
    ratings = Ratings.from_frame(
        frame, items=votes.items, scale=scale, lower_is_better=lower_is_better, repeats=repeats, **options
    )
    if count is not None:
        by_judge = frame.groupby(options["judge"], observed=True)[count].first()
        ratings = replace(ratings, count=by_judge.reindex(ratings.judges, fill_value=0).to_numpy(dtype=float))
    size = f"{counted(int(ratings.votes_per_item.sum()), 'vote')}, scale {ratings.scale[0]:g} to {ratings.scale[1]:g}"
    return Read(ratings, votes.shape, [size, *votes.details], [*votes.notes, *notes])


def _typed(votes: Votes, asked: Asked) -> pd.DataFrame:
    """The votes, with each further column in the form that ``from_frame`` takes."""
    frame = votes.frame.copy(deep=False)
    for role, name in votes.roles.items():
        if role in ("vote_weight", "judge_weight", "count"):
            frame[name] = filled(Notation(asked.take("decimal")).numbers(frame[name]))
            weights(frame[name])
        elif role == "time":
            frame[name] = times(frame[name], asked.take("dates"))
        elif role in ("owner", "categories"):
            frame[name] = label_lists(frame[name]) if role == "categories" else trimmed(frame[name]).astype(object)
    return frame
