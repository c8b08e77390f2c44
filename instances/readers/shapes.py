"""From a long or a wide table of cells to one vote a row."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankopt.errors import InputError, counted, listed, quoted
from rankopt.instances.columns import column, refuse
from rankopt.instances.readers.cells import numbers, parsed, trimmed
from rankopt.instances.readers.layouts import Layout, Roles, corner, flag, usual_role

#: A row or column of a grid under one of these names sums up the others.
SUMMARIES = ("total", "totals", "sum", "average", "avg", "mean", "median")


@dataclass(frozen=True)
class Votes:
    """One vote a row, indexed by the row that it came from."""

    frame: pd.DataFrame
    roles: Roles
    items: list[Hashable]  #: those that may have no vote
    blanks: int
    description: str


def long_votes(table: pd.DataFrame, roles: Roles) -> Votes:
    """A row with a blank score is no vote, but its item is still an item."""
    frame = pd.DataFrame({name: trimmed(column(table, name)) for name in roles.values()}, copy=False)
    frame[roles["score"]] = numbers(frame[roles["score"]])
    is_blank = frame[roles["score"]].isna()
    unscored = frame[roles["item"]][is_blank].dropna()
    description = ", ".join(f"{role.replace('_', ' ')} = {quoted(name)}" for role, name in roles.items())
    frame = frame[~is_blank] if is_blank.any() else frame
    return Votes(frame, roles, unscored.unique().tolist(), len(unscored), f"a long table: {description}")


def wide_votes(table: pd.DataFrame, layout: Layout, named: Roles, *, is_guess: bool) -> Votes:
    """One column labels the rows. Further named columns give facts about each row's judge or item."""
    down, across = ("judge", "item") if layout == "judges-in-rows" else ("item", "judge")
    for role in named:
        if role not in (("judge", "judge_weight") if down == "judge" else ("item", "owner", "categories")):
            raise InputError(f"A table with {down}s in its rows can have no {role} column ({flag(role)}).")
    label_place = int((table.columns == named[down]).argmax()) if down in named else corner(table.columns)
    labels = trimmed(table.iloc[:, label_place])
    facts = {role: trimmed(column(table, name)) for role, name in named.items() if role != down}

    is_grid = ~table.columns.isin(list(named.values())) & (np.arange(table.shape[1]) != label_place)
    sum_rows, sum_columns = _is_summary(pd.Index(labels)), _is_summary(table.columns) & is_grid
    summaries = [*labels[sum_rows], *table.columns[sum_columns]]
    grid, labels = table.loc[~sum_rows, is_grid & ~sum_columns], labels[~sum_rows]
    if is_guess and labels.dropna().duplicated().any():
        raise InputError(
            f"The {down} {quoted(labels.dropna()[labels.dropna().duplicated()].iloc[0])} has several rows. For one "
            f"vote a row, give --judge, --item and --score; for a grid of scores, give --layout {layout}."
        )

    flat = grid.to_numpy().ravel()
    values, wrong = parsed(trimmed(pd.Series(flat, dtype=flat.dtype)))
    if wrong.any():
        place = int(wrong.argmax()) % grid.shape[1]
        refuse(grid.iloc[:, place], wrong.reshape(grid.shape)[:, place], "is not a number")
    scores = values.reshape(grid.shape)
    is_vote, has_name, has_label = ~np.isnan(scores), np.asarray(grid.columns != ""), labels.notna().to_numpy()
    if (nameless := is_vote.any(axis=1) & ~has_label).any():
        raise InputError(f"row {grid.index[int(nameless.argmax())]}: these scores have no {down}.")
    if is_vote[:, ~has_name].any():
        raise InputError(f"A column of scores has no {across} in the header.")
    if (names := grid.columns[has_name]).has_duplicates:
        raise InputError(f"More than one column is named {quoted(names[names.duplicated()][0])}.")

    row, place = np.nonzero(is_vote)
    frame = pd.DataFrame({down: labels, **{role: cells[~sum_rows] for role, cells in facts.items()}}).iloc[row]
    frame = frame.assign(**{across: pd.Categorical(grid.columns)[place]}, score=scores[row, place])
    items = (names if across == "item" else labels.dropna()).tolist()
    description = f"a wide table with {layout.replace('-', ' ')}"
    description += "".join(f", {role.replace('_', ' ')} = {quoted(named[role])}" for role in facts)
    description += f", leaving out {listed(summaries)}" if summaries else ""
    blanks = int(has_label.sum() * has_name.sum()) - len(row)
    return Votes(frame, {role: role for role in frame.columns}, items, blanks, description)


def with_index_as_column(frame: pd.DataFrame, layout: Layout | None, asked: Roles) -> pd.DataFrame:
    """A DataFrame may hold labels in its index, where a file holds them in its first column."""
    names = [name for name in frame.index.names if name is not None]
    if names:
        return frame if frame.columns.isin(names).any() else frame.reset_index()
    if layout in (None, "long") or "judge" in asked or "item" in asked or usual_role(frame.columns[0]):
        return frame
    if frame.index.dtype.kind == "i" and frame.dtypes.iloc[0].kind == "O":
        return frame
    return frame.reset_index(names="", allow_duplicates=True).set_axis(frame.index)


def summary(votes: Votes, count: int, scale: tuple[float, float]) -> str:
    """The one note that says how a table was read."""
    blanks = f"; {counted(votes.blanks, 'blank score')} taken as no vote" if votes.blanks else ""
    return f"Read as {votes.description}; {counted(count, 'vote')}, scale {scale[0]:g} to {scale[1]:g}{blanks}."


def _is_summary(labels: pd.Index) -> np.ndarray:
    return np.array([str(label).casefold() in SUMMARIES for label in labels], dtype=bool)
