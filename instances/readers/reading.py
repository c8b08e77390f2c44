"""``rankopt.read``."""

from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, get_args

import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances import Instance
from rankopt.instances.ballots import Unlisted
from rankopt.instances.columns import ColumnOrMapping
from rankopt.instances.ratings import Ratings, Repeats
from rankopt.instances.readers import lolib, preflib, shapes
from rankopt.instances.readers.cells import lookalike_notes, numbers
from rankopt.instances.readers.layouts import Layout, Roles, layout_of, long_roles, named_roles
from rankopt.instances.readers.tables import naming, table_of, text_of

Source: TypeAlias = str | PathLike[str] | pd.DataFrame


def read(
    source: Source,
    *,
    judge: Hashable | None = None,
    item: Hashable | None = None,
    score: Hashable | None = None,
    vote_weight: Hashable | None = None,
    judge_weight: "ColumnOrMapping | None" = None,
    time: Hashable | None = None,
    owner: "ColumnOrMapping | None" = None,
    categories: "ColumnOrMapping | None" = None,
    layout: Layout | None = None,
    lower_is_better: bool = False,
    scale: tuple[float, float] | None = None,
    repeats: Repeats = "error",
    unlisted: Unlisted | None = None,
    encoding: str | None = None,
) -> Instance:
    """Read votes from a long or a wide table. The result's first note says how it was read.

    Args:
        source: The path of a CSV file, or a DataFrame.
        judge, item, score: Names of columns, where they are not the usual ones.
        vote_weight, time: Names of columns.
        judge_weight, owner, categories: Names of columns, or mappings by judge or item.
        layout: ``"long"``, ``"judges-in-rows"`` or ``"judges-in-columns"``, where the header does not tell.
        lower_is_better, scale, repeats: As for :meth:`Ratings.from_frame`.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252.
    """
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise InputError(f"Give the path of a CSV file or a DataFrame, not a {type(source).__name__}.")
    if layout is not None and layout not in get_args(Layout):
        raise InputError(f"layout must be one of {listed(get_args(Layout))}, not {quoted(layout)}.")
    given: dict[str, Any] = {"judge": judge, "item": item, "score": score, "vote_weight": vote_weight, "time": time}
    given |= {"judge_weight": judge_weight, "owner": owner, "categories": categories}
    mappings = {role: value for role, value in given.items() if isinstance(value, Mapping | pd.Series)}
    asked = {role: name for role, name in given.items() if name is not None and role not in mappings}

    extension = "" if isinstance(source, pd.DataFrame) else Path(source).suffix.lower()[1:]
    if layout in ("preflib", "lolib") or (layout is None and extension in (*preflib.TYPES, "wmd")):
        unused = given | {"lower_is_better": lower_is_better or None, "scale": scale}
        unused |= {
            "repeats": None if repeats == "error" else repeats,
            "unlisted": unlisted if layout == "lolib" else None,
        }
        if isinstance(source, pd.DataFrame) or any(value is not None for value in unused.values()):
            raise InputError("PrefLib and LOLIB data comes in files, and takes no options for columns or scores.")
        with naming(Path(source)):
            text = text_of(Path(source), encoding)
            return (
                lolib.comparisons_of(text)
                if layout == "lolib"
                else preflib.ballots_of(text, extension, unlisted or "ignored")
            )
    if unlisted is not None:
        raise InputError("--unlisted is for ballots.")

    with nullcontext() if isinstance(source, pd.DataFrame) else naming(Path(source)):
        if not isinstance(source, pd.DataFrame):
            table = table_of(text_of(Path(source), encoding))
        elif encoding is not None:
            raise InputError("An encoding has no use with a DataFrame.")
        else:
            table = source if source.empty else shapes.with_index_as_column(source, layout, asked)
        if table.empty:
            raise InputError("There are no votes.")
        votes = _votes(table, layout, asked)
        options: dict[str, Any] = {**votes.roles, **mappings}
        ratings = Ratings.from_frame(
            _typed(votes), items=votes.items, scale=scale, lower_is_better=lower_is_better, repeats=repeats, **options
        )
    alike = *lookalike_notes(ratings.judges, "judge"), *lookalike_notes(ratings.items, "item")
    return replace(ratings, notes=(shapes.summary(votes, len(ratings), ratings.scale), *alike, *ratings.notes))


def _votes(table: pd.DataFrame, layout: Layout | None, asked: Roles) -> shapes.Votes:
    named = named_roles(table.columns, asked)
    chosen = layout or layout_of(table.columns, named)
    if chosen == "long":
        return shapes.long_votes(table, long_roles(table.columns, named))
    return shapes.wide_votes(table, chosen, named, is_guess=layout is None)


def _typed(votes: shapes.Votes) -> pd.DataFrame:
    """The votes, with each further column in the form that ``Ratings.from_frame`` takes."""
    frame = votes.frame.copy(deep=False)
    for role, name in votes.roles.items():
        if role in ("vote_weight", "judge_weight", "time") and (is_blank := frame[name].isna()).any():
            raise InputError(f"row {is_blank.idxmax()}: column {quoted(name)} is empty.")
        if role in ("vote_weight", "judge_weight"):
            frame[name] = numbers(frame[name])
        elif role in ("time", "owner", "categories") and isinstance(frame[name].dtype, pd.CategoricalDtype):
            cells = frame[name].astype(object)
            frame[name] = cells.map(_split) if role == "categories" else cells
    return frame


def _split(cell: object) -> object:
    return [part.strip() for part in cell.split("|") if part.strip()] if isinstance(cell, str) else cell
