"""Grids: a row for each judge and a column for each item, or the other way round."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import column, refuse
from rankopt.instances.long_table import checked_scale
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, texts, trimmed
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes import grid_meaning, surveys
from rankopt.instances.readers.shapes.votes import Read, Votes, blanks_taken, described, fact_columns, instance_of


def grid_numbers(grid: pd.DataFrame, notation: Notation) -> Floats:
    """All cells as numbers, read together so that they agree on the decimal mark."""
    flat = grid.to_numpy().ravel()
    values, is_wrong = notation.parsed(pd.Series(flat, dtype=flat.dtype))
    if is_wrong.any():
        place, complaint = (
            int(is_wrong.argmax()) % grid.shape[1],
            notation.complaint(str(flat[is_wrong.argmax()]).strip()),
        )
        refuse(grid.iloc[:, place], is_wrong.reshape(grid.shape)[:, place], complaint)
    return values.reshape(grid.shape)


def read_survey(table: pd.DataFrame, asked: Asked) -> Read:
    """Columns named "Question [Item]". Each response is a judge."""
    found = surveys.questions(table.columns)
    question = surveys.chosen_question(found, asked)
    facts = fact_columns(table.columns, asked, ("judge_weight", "count", "time", "judge"))
    labels = trimmed(column(table, facts.pop("judge"))) if "judge" in facts else None
    grid = pd.concat([column(table, name) for name in found[question]], axis=1).set_axis(
        list(found[question].values()), axis=1
    )
    wording = f"{question} {table.attrs.get('wording', {}).get(question, '')}"
    votes = _votes(table, grid, labels, facts, "judge", asked, wording=wording, is_poll=True)
    pooled = [item for name, item in found[question].items() if name in table.attrs.get("write_ins", ())]
    notes = [f"All write-ins count as the one item {listed(pooled)}."] if pooled else []
    shape = f"a survey's grid of {'ranks' if votes.are_ranks else 'scores'}: question = {quoted(question)}"
    return instance_of(replace(votes, shape=", ".join(filter(None, [shape, described(facts)])), notes=notes), asked)


def read_grid(table: pd.DataFrame, layout: str, asked: Asked) -> Read:
    """One column may label the rows. Further named columns give facts about each row's judge or item."""
    down = "judge" if layout == "judges-in-rows" else "item"
    facts = fact_columns(
        table.columns, asked, ("judge_weight", "count", "time") if down == "judge" else ("owner", "categories")
    )
    if down == "judge" and "count" not in facts and (counts := names.counts_in(table.columns)):
        facts["count"] = counts[0]
    notation = Notation.of_scores(asked)
    is_free = ~table.columns.isin(list(facts.values()))
    label_place = _label_place(table, is_free, down, asked, notation, has_counts="count" in facts)
    labels = None if label_place is None else trimmed(table.iloc[:, label_place])

    left_out: list[Hashable] = []
    if labels is not None and (left_out := names.summaries(labels.dropna().unique().tolist(), asked)):
        table, labels = table[~labels.isin(left_out)], labels[~labels.isin(left_out)]
    places = [place for place in np.flatnonzero(is_free).tolist() if place != label_place]
    aside = _columns_aside(table, places, notation, asked, down)
    left_out += [name for name in table.columns[aside] if name != ""]
    grid = table.iloc[:, [place for place in places if place not in aside]]
    if not grid.shape[1]:
        raise InputError("There is no column of scores.")
    if "layout" not in asked and labels is not None and (again := labels.dropna().duplicated()).any():
        raise InputError(
            f"The {down} {quoted(labels.dropna()[again].iloc[0])} has several rows. For one vote a row, give --judge, "
            f"--item and --score; for a grid of scores, give --layout {layout}."
        )
    corner = "" if label_place is None else str(table.columns[label_place])
    votes = _votes(table, grid, labels, facts, down, asked, wording=corner, is_poll="count" in facts)
    shape = ", ".join(filter(None, [votes.shape, described(facts)]))
    details = votes.details + ([f"leaving out {listed(left_out)}"] if left_out else [])
    return instance_of(replace(votes, shape=shape, details=details), asked)


def _label_place(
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


def _columns_aside(table: pd.DataFrame, places: list[int], notation: Notation, asked: Asked, down: str) -> list[int]:
    """The columns that hold no votes: totals, ids, bookkeeping, and words where other columns have numbers."""
    header, totals = table.columns, set(names.summaries(table.columns, asked))
    if not asked.take("keep_totals"):
        totals |= {name for name in header if names.usual_role(name) in ("score", "rank")}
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
    values, is_wrong = (part.reshape(-1, len(rest)) for part in notation.parsed(pd.Series(flat, dtype=flat.dtype)))
    has_number, has_words = np.isfinite(values).any(axis=0), is_wrong.any(axis=0)
    wordy = [
        k
        for k in np.array(rest)[has_words & ~has_number]
        if not re.search(r"^\W*\d[\d\W]*$", texts(table.iloc[:, k])[0][0])
    ]
    return aside + wordy if has_number.any() else aside


def _is_label(name: Hashable, down: str) -> bool:
    """Whether a further column names the rows again, as "Proposal No" and "Student ID" do beside "Proposal"."""
    return names.words(name)[-1:] == ("id",) or (names.is_id(name) and names.usual_role(name) == down)


def _votes(
    table: pd.DataFrame,
    grid: pd.DataFrame,
    labels: pd.Series | None,
    facts: dict[str, Hashable],
    down: str,
    asked: Asked,
    *,
    wording: str,
    is_poll: bool,
) -> Votes:
    """Melt a grid. Without labels, a row is known by its number."""
    across, layout = "item" if down == "judge" else "judge", asked.take("layout")
    values = grid_numbers(grid, Notation.of_scores(asked))
    is_vote, has_name = ~np.isnan(values), np.asarray(grid.columns != "")
    if labels is None:
        labels = pd.Series(grid.index, grid.index).where(np.asarray(is_vote.any(axis=1))).convert_dtypes()
    has_label = labels.notna().to_numpy()
    if (nameless := is_vote.any(axis=1) & ~has_label).any():
        raise InputError(f"row {grid.index[int(nameless.argmax())]}: these scores have no {down}.")
    is_slots = layout == "slots" or (
        layout is None and down == "item" and grid_meaning.are_slots(list(grid.columns), values)
    )
    if not is_slots and is_vote[:, ~has_name].any():
        raise InputError(f"A column of scores has no {across} in the header.")
    if not is_slots and (header := grid.columns[has_name]).has_duplicates:
        raise InputError(f"More than one column is named {quoted(header[header.duplicated()][0])}.")
    if "scale" not in asked and "cells" not in asked and not names.has_word(wording, "model", "system", "method"):
        _refuse_stray_column(grid, values)  # a benchmark's tasks may well differ so
    elif "scale" in asked:  # once the grid is melted, an error could no longer name the column
        for scores, (_, cells) in zip(values.T, grid.items(), strict=True):
            checked_scale(asked.peek("scale"), scores, cells)

    row, place = np.nonzero(is_vote)
    frame = pd.DataFrame({down: labels, **{role: column(table, name) for role, name in facts.items()}}).iloc[row]
    frame = frame.assign(
        **{across: np.arange(len(row)) if is_slots else pd.Categorical(grid.columns)[place]}, score=values[row, place]
    )
    roles = {role: role for role in frame.columns}
    items: list[Hashable] = (
        (grid.columns[has_name] if across == "item" else labels.dropna()).to_numpy(dtype=object).tolist()
    )
    if is_slots:
        note = "The columns are review slots, not judges, so no allowance can be made for harsh or lenient judges."
        return Votes(frame, roles, False, "a wide table of items with anonymous review slots", items, notes=[note])
    has_ordinals = any(
        re.match(r"\s*\d+(st|nd|rd|th)\b", str(cell)) for cell in grid.iloc[:20].to_numpy().ravel()[:2000]
    )
    by_judge = values[:, has_name] if down == "judge" else values[has_label].T
    are_ranks = grid_meaning.are_ranks(by_judge, asked, wording, is_poll=is_poll, has_ordinals=has_ordinals)
    blanks = blanks_taken(int(has_label.sum() * has_name.sum()) - len(row), "rank" if are_ranks else "score")
    shape = f"a wide table{' of ranks' * are_ranks} with judges in {'rows' if down == 'judge' else 'columns'}"
    return Votes(frame, roles, are_ranks, shape, items, blanks)


def _refuse_stray_column(grid: pd.DataFrame, values: Floats) -> None:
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
