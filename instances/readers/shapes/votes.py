"""The last step of every shape of judges and items: from one vote a row to Ratings or Ballots."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rankopt.errors import counted, quoted
from rankopt.instances import Ballots, Instance, Ratings
from rankopt.instances.columns import weights
from rankopt.instances.kinds import Unlisted
from rankopt.instances.long_table import weights_by_judge
from rankopt.instances.partitioned import PartitionedRatings
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, filled, label_lists, owners
from rankopt.instances.readers.dates import times
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes import codes, conflicts, directions, kept_criteria
from rankopt.instances.readers.side_tables import facts_beside, is_given_beside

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
    unlisted: Unlisted = "ignored"  #: unless the user says otherwise
    is_turned: bool = False  #: whether the directions were settled by criterion, and so are not by judge
    criteria: pd.DataFrame | None = None  #: for each row of the frame, the criteria as they were given
    conflicts: list[tuple[object, object]] = field(default_factory=list)  #: each a judge and an item


def fact_columns(header: pd.Index, asked: Asked, roles: tuple[str, ...]) -> dict[str, Hashable]:
    """The columns that play these further roles, by the user's word or by their own name."""
    found = {}
    for role in roles:
        if is_given_beside(role, asked):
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


def size_of(data: Ballots | Ratings | PartitionedRatings, *, is_scale_guessed: bool = False) -> str:
    if isinstance(data, Ballots):
        return f"{counted(round(data.count.sum()), 'ballot')} on {counted(len(data.items), 'item')}"
    scale = f"scale {data.scale[0]:g} to {data.scale[1]:g}" + " (guessed; --scale sets it)" * is_scale_guessed
    return f"{counted(int(data.votes_per_item.sum()), 'vote')}, {scale}"


def unused_weights(unused: Iterable[Hashable], flags: str = "--vote-weight or --judge-weight") -> list[str]:
    """A note for each of these columns whose name suggests that the rows should not all count the same."""
    return [
        f"The column {quoted(name)} is not used; {flags} would take it."
        for name in unused
        if names.words(name) in (("weight",), ("vote", "weight")) or names.counts_in([name])
    ]


def instance_of(votes: Votes, asked: Asked) -> Read:
    """Ranks make ballots, unless something is known of single votes or items, which only ratings can hold."""
    frame, options, notes = _typed(votes, asked), dict[str, Any](votes.roles), list(votes.notes)
    for noun, also in (("judge", []), ("item", votes.items)):
        facts, said = facts_beside(asked, noun, frame[options[noun]], votes.roles, also)
        options, notes = options | facts, notes + said
    grades = Notation.of_scores(asked).grades if asked.is_used("grades") else ()
    if grades and votes.are_ranks:  # the best grade has the most points, and the best rank the least
        frame[options["score"]] = len(grades) + 1 - frame[options["score"]]
    score, judge = options["score"], frame[options["judge"]]
    if lower_is_better := votes.are_ranks:
        asked.take("lower_is_better")
        frame[score] = codes.placed_last(frame[score], judge, asked)
    else:
        lower_is_better = directions.is_downward(score, asked)
        if not votes.is_turned:
            frame[score] = directions.turned(frame[score], judge, lower_is_better, asked)
    needs_ratings = (
        {"vote_weight", "time", "owner", "categories"} & set(options) or "scale" in asked or "repeats" in asked
    )
    if votes.are_ranks and not needs_ratings:
        options["rank"] = options.pop("score")
        ballots = Ballots.from_frame(
            frame, items=votes.items, unlisted=asked.take("unlisted", votes.unlisted), **options
        )
        notes += codes.code_notes(ballots)
        return Read(ballots, votes.shape, [size_of(ballots), *votes.details], notes)

    count, scale = options.pop("count", None), asked.take("scale", (1, len(grades)) if grades else None)
    repeats = asked.take("repeats", "error")
    ratings = Ratings.from_frame(
        frame, items=votes.items, scale=scale, lower_is_better=lower_is_better, repeats=repeats, **options
    )
    if count is not None:
        voted = np.diff(ratings.starts) > 0
        counts = weights_by_judge(ratings.judges, voted, frame, options["judge"], count, "count")
        ratings = replace(ratings, count=counts)
    if votes.criteria is not None:
        given = kept_criteria.by_vote(votes.criteria, frame, votes.roles, ratings, repeats, asked.peek_list("grades"))
        ratings = replace(ratings, _criteria=given)
    if votes.conflicts:
        ratings = replace(ratings, _conflicts=conflicts.among(votes.conflicts, ratings))
    notes += codes.code_notes(ratings) if scale is None else []
    return Read(ratings, votes.shape, [size_of(ratings, is_scale_guessed=scale is None), *votes.details], notes)


def _typed(votes: Votes, asked: Asked) -> pd.DataFrame:
    """The votes, with each further column in the form that ``from_frame`` takes."""
    frame = votes.frame.copy(deep=False)
    for role, name in votes.roles.items():
        if role in ("vote_weight", "judge_weight", "count"):
            frame[name] = filled(Notation(asked.take("decimal"), are_counts=role == "count").numbers(frame[name]))
            weights(frame[name])
        elif role == "time":
            frame[name] = times(frame[name], asked.take("dates"))
        elif role in ("owner", "categories"):
            frame[name] = label_lists(frame[name]) if role == "categories" else owners(frame[name])
    return frame
