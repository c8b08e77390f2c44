"""Grids: a row for each judge and a column for each item, or the other way round."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import column, refuse
from rankopt.instances.long_table import checked_scale
from rankopt.instances.readers import names
from rankopt.instances.readers.account import columns_left, rows_left
from rankopt.instances.readers.cells import Notation, trimmed
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes import codes, conflicts, grid_columns, grid_meaning, surveys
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
    question = surveys.chosen_question(found, asked, table.attrs.get("wording"))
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
    details = votes.details + columns_left(
        table.columns, [*found[question], *facts.values(), getattr(labels, "name", None)]
    )
    shape = ", ".join(filter(None, [shape, described(facts)]))
    return instance_of(replace(votes, shape=shape, details=details, notes=notes), asked)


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
    label_place = grid_columns.label_place(table, is_free, down, asked, notation, has_counts="count" in facts)
    labels = None if label_place is None else trimmed(table.iloc[:, label_place])

    left_out: list[Hashable] = []
    if labels is not None and (left_out := names.summaries(labels.dropna().unique().tolist(), asked)):
        table, labels = table[~labels.isin(left_out)], labels[~labels.isin(left_out)]
    places = [place for place in np.flatnonzero(is_free).tolist() if place != label_place]
    aside = grid_columns.columns_aside(table, places, replace(codes.for_places(notation), remark=None), asked, down)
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
    details = votes.details + columns_left([*left_out, *table.columns[aside]])
    return instance_of(replace(votes, shape=shape, details=details), asked)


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
    notation, has_name = Notation.of_scores(asked), np.asarray(grid.columns != "")
    values = grid_numbers(grid, codes.for_places(notation))
    is_unplaced = is_aside = np.zeros(values.shape, dtype=bool)
    if (is_gap := np.isnan(values)).any():
        flat = trimmed(pd.Series(grid.to_numpy().ravel(), dtype=grid.to_numpy().dtype))
        is_aside = conflicts.stands_aside(flat).reshape(values.shape)
        is_unplaced = codes.did_not_finish(flat, notation).reshape(values.shape)
        # An item may have got no points at all, but a judge whose row is empty did not vote.
        is_row = ~is_gap.all(axis=1) if labels is None or down == "judge" else labels.notna().to_numpy()
        is_place = np.outer(is_row, has_name)
        values = notation.with_blanks(values.ravel(), flat, is_place.ravel()).reshape(values.shape)
    is_vote = ~np.isnan(values) | is_unplaced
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
        grid_columns.refuse_stray_column(grid, values)  # a benchmark's tasks may well differ so
    elif "scale" in asked:  # once the grid is melted, an error could no longer name the column
        for scores, (_, cells) in zip(values.T, grid.items(), strict=True):
            checked_scale(asked.peek("scale"), scores, cells)

    if "cells" not in asked and down == "judge":
        grid_columns.refuse_marks(grid.columns, values)

    row, place = np.nonzero(is_vote)
    frame = pd.DataFrame({down: labels, **{role: column(table, name) for role, name in facts.items()}}).iloc[row]
    frame = frame.assign(
        **{across: np.arange(len(row)) if is_slots else pd.Categorical(grid.columns)[place]},
        score=np.where(is_unplaced, np.inf, values)[row, place],
    )
    roles = {role: role for role in frame.columns}
    items: list[Hashable] = (
        (grid.columns[has_name] if across == "item" else labels.dropna()).to_numpy(dtype=object).tolist()
    )
    by_judge = values[:, has_name] if down == "judge" else values[has_label].T
    answers = "\n".join(map(str, grid.iloc[:20].to_numpy().ravel()[:2000]))
    are_ranks = not is_slots and grid_meaning.are_ranks(by_judge, asked, wording, is_poll=is_poll, answers=answers)
    if is_unplaced.any() and not are_ranks:
        at = int(is_unplaced.any(axis=0).argmax())
        remedy = "If the numbers are places, give --cells ranks; or give it to --missing"
        refuse(grid.iloc[:, at], is_unplaced[:, at], f"is not a score. {remedy}")
    unused = rows_left(table, ~has_label, "with no vote")
    if is_slots:
        note = "The columns are review slots, not judges, so no allowance can be made for harsh or lenient judges."
        return Votes(frame, roles, False, "a wide table of items with anonymous review slots", items, unused, [note])
    blanks = blanks_taken(int(has_label.sum() * has_name.sum()) - len(row), "rank" if are_ranks else "score")
    shape = f"a wide table{' of ranks' * are_ranks} with judges in {'rows' if down == 'judge' else 'columns'}"
    row, place = np.nonzero(is_aside)
    edges = {down: labels.iloc[row], across: grid.columns[place]}
    barred = conflicts.pairs(edges["judge"], edges["item"])
    if "owner" in facts:
        is_unjudged = np.asarray(~is_vote.any(axis=1))
        barred += conflicts.owned(column(table, facts["owner"])[is_unjudged], labels[is_unjudged])
    return Votes(frame, roles, are_ranks, shape, items, blanks + unused, conflicts=barred)
