"""Tables of pairs: two sides a row, with a winner, their points, or their numbers of wins."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankopt.arrays import Mask
from rankopt.errors import InputError, counted, listed, quoted
from rankopt.instances import Comparisons
from rankopt.instances.columns import column, refuse, weights
from rankopt.instances.pair_table import Kind, covariate_columns
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, filled, texts, trimmed
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes import twins
from rankopt.instances.readers.shapes.outcomes import FIRST_POINTS_FIRST, margins_of
from rankopt.instances.readers.shapes.votes import Read, described, fact_columns, unused_weights
from rankopt.instances.readers.side_tables import facts_beside

_RESULTS = {
    "outcome": "winner result outcome ftr choice chosen preferred preference",
    "margin": "margin diff difference",
    "ratio": "ratio",
}
_TRUTH = {"1": 1, "true": 1, "yes": 1, "y": 1, "0": 0, "false": 0, "no": 0, "n": 0}


class _Results(NamedTuple):
    """For each row one or more records, as (margin, count), each a number or one for every row."""

    records: list[tuple[Any, Any]]
    kind: Kind
    said: str  #: the reading, in words


def holds_pairs(header: pd.Index) -> bool:
    """Whether the header names two sides, and something that tells who won."""
    found = twins.in_header(header)
    has_result = found["points"] or found["wins"] or any(_result_columns(header, kind) for kind in _RESULTS)
    return bool(found["sides"]) and (bool(has_result) or twins.names_the_winner(found["sides"][0][0]))


def read_pairs(table: pd.DataFrame, asked: Asked) -> Read:
    """A row without a result, such as a game still to be played, is passed over."""
    covariates = [
        tuple(names.named(table.columns, name, "covariates") for name in each)
        for each in covariate_columns(asked.take("covariates", ()))
    ]
    swaying = {name: column(table, name) for each in covariates for name in each}
    table = table.drop(columns=list(swaying)) if swaying else table  # so that they are not taken for points
    header, notation, found = table.columns, Notation(asked.take("decimal")), twins.chosen(table, asked)
    sides = found.sides
    one, other = (trimmed(column(table, name)) for name in sides)
    facts = fact_columns(header, asked, ("judge", "judge_weight", "count"))
    free = header[~header.isin([*sides, *facts.values()])]
    for role in ("judge",) if found.wins else ("judge", "count"):  # beside wins, a count is only their sum
        if role not in facts and len(fitting := names.with_role(free, role)) == 1:
            facts[role] = fitting[0]
    results = _results(table, free, found, one, other, asked, notation)
    said = [f"pairs: {quoted(sides[0])} against {quoted(sides[1])}", results.said]

    frame = pd.DataFrame({one.name: one, other.name: other})
    for role, name in facts.items():
        cells = column(table, name)
        frame[name] = (
            trimmed(cells) if role == "judge" else replace(notation, are_counts=role == "count").numbers(cells)
        )
    options: dict[str, Any] = {role: name for role, name in facts.items() if role != "count"}
    at_home = [asked.take("home", False) or names.has_word(sides[0], "home"), names.has_word(sides[1], "home")]
    if any(at_home):
        neutral = [name for name in free if names.has_word(name, "neutral")]
        frame["(home)"], options["home"] = 1 - _truth(column(table, neutral[0])) if neutral else 1, "(home)"
        unless = f" unless {quoted(neutral[0])}" if neutral else ""
        said.append(f"the {'first' if at_home[0] else 'second'} at home{unless}")
    elif tuple(sides) == ("first", "second") and "home" in free:  # as Comparisons.to_frame writes it
        frame["(home)"], options["home"] = _truth(column(table, "home")), "(home)"
        said.append('the first at home where "home" says so')
    is_played = np.any([~np.isnan(margin * count) for margin, count in results.records], axis=0)
    for name, cells in swaying.items():
        frame[name] = notation.numbers(cells)
        filled(frame[name][is_played])
    records = _records(frame, is_played, results, facts.get("count"))
    if at_home == [False, True]:  # in Comparisons, only the first can be at home
        sides, records["(margin)"] = (sides[1], sides[0]), 0.0 - records["(margin)"]
        records[list(swaying)] = 0.0 - records[list(swaying)]

    notes: list[str] = []
    if "judge" in facts:
        beside, notes = facts_beside(asked, "judge", frame[facts["judge"]], facts)
        options |= beside
    if "count" not in facts and not found.wins:
        notes += unused_weights(free, "--count")
    if found.unmatched and results.kind == "outcomes" and not found.wins:
        remedy = "--points or --wins would take them, the first side's column first"
        notes.append(f"The columns {listed(found.unmatched)} are not used; {remedy}.")
    has_all_items = len(records) == len(frame) and len(results.records) == 1
    is_pair = (one.notna() & other.notna()).to_numpy()  # a footnote fills only one cell
    labels = [] if has_all_items else [*one[is_pair].unique(), *other[is_pair].unique()]
    items = [label for label in labels if not names.is_summary(label)]
    options |= {"items": items, "covariates": covariates}
    pairs = Comparisons.from_frame(
        records, first=sides[0], second=sides[1], margin="(margin)", count="(count)", **options
    )
    if pairs.covariates is not None:
        said.append(f"covariates = {listed(pairs.covariates.columns)}")
        notes.append("Only bradley-terry, davidson and rao-kupper allow for covariates. Other methods pass over them.")

    unplayed = int((~is_played & is_pair).sum())
    details = [f"{counted(round(pairs.count.sum()), 'comparison')} of {counted(len(pairs.items), 'item')}"]
    details += [f"{counted(unplayed, 'row')} without a result passed over"] if unplayed else []
    return Read(replace(pairs, kind=results.kind), ", ".join(filter(None, [*said, described(facts)])), details, notes)


def _records(frame: pd.DataFrame, is_played: Mask, results: _Results, count: Hashable | None) -> pd.DataFrame:
    """The rows that were played, once for each result that happened in them."""
    played, parts = frame[is_played], []
    times = 1 if count is None else filled(played[count])
    for record in results.records:
        margin, number = (np.broadcast_to(values, len(frame))[is_played] for values in record)
        part = played.assign(**{"(margin)": margin, "(count)": times * np.nan_to_num(number)})
        parts.append(part[part["(count)"] != 0])
    return pd.concat(parts)


def _result_columns(header: pd.Index, kind: str) -> list[Hashable]:
    usual = _RESULTS[kind].split() + ["score"] * (kind == "outcome" and not names.with_role(header, "judge"))
    return [name for name in header if " ".join(names.words(name)) in usual]


def _results(
    table: pd.DataFrame,
    free: pd.Index,
    found: twins.Found,
    one: pd.Series,
    other: pd.Series,
    asked: Asked,
    notation: Notation,
) -> _Results:
    """The results, from the columns that an option names, or else from the most telling that the table has."""
    candidates: dict[str, list[Any]] = {"points": found.points, "wins": found.wins}
    for each in _RESULTS:
        candidates[each] = [names.named(free, asked.take(each), each)] if each in asked else _result_columns(free, each)
    if len(told := [kind for kind in candidates if kind in asked]) > 1:
        raise InputError(f"Give only one of --{' and --'.join(told)}.")
    kind = next(iter(told or [kind for kind in candidates if candidates[kind]]), None)
    is_winner_first = twins.names_the_winner(one.name)
    if kind is None or (is_winner_first and kind == "outcome" and not told):
        is_known = is_winner_first or ("sides" in asked and not found.unmatched)
        if not is_known:
            raise InputError("Name the column that tells who won with --outcome, or give --points, --wins or --margin.")
        if len(draws := _draw_columns(free, asked)) > 1 and "draw_count" in asked:
            raise InputError("Where the first side won, --draw-count takes one column, of yes and no.")
        margin = np.where(one.isna() & other.isna(), np.nan, 1.0 - (_truth(column(table, draws[0])) if draws else 0))
        return _Results([(margin, 1)], "outcomes", f"the first won{f' unless {quoted(draws[0])}' if draws else ''}")
    if len(candidates[kind]) > 1:
        raise InputError(f"Each of {listed(candidates[kind])} could tell who won. Choose with --{kind}.")
    [name] = candidates[kind]
    if kind == "outcome":
        margin, are_points, reading = margins_of(column(table, name), one, other, asked.take("first_wins"))
        if reading == FIRST_POINTS_FIRST and "sides" not in asked and twins.are_reversed(found.sides, table.columns):
            raise InputError(
                f"In column {quoted(name)}, the first number could be that of {quoted(other.name)} or of "
                f"{quoted(one.name)}. Name the sides in the order of the numbers with --sides."
            )
        return _Results([(margin, 1)], "margins" if are_points else "outcomes", f"outcome = {quoted(name)} ({reading})")
    if kind == "margin":
        return _Results([(notation.numbers(column(table, name)).to_numpy(), 1)], "margins", f"margin = {quoted(name)}")
    if kind == "ratio":
        ratios = replace(notation, fractions=True).numbers(column(table, name))
        refuse(ratios, (ratios <= 0).to_numpy(), "is not above 0, as a ratio must be")
        return _Results([(np.log(ratios.to_numpy()), 1)], "ratios", f"ratio = {quoted(name)}")
    notation = replace(notation, are_counts=kind == "wins")
    first, second = (notation.numbers(column(table, each)) for each in name)
    if kind == "points":
        for own, rival in ((first, second), (second, first)):
            filled(own[rival.notna()])
        if is_winner_first and not told:  # they may be points in a league's table, and not in this game
            remedy = "Take these columns with --points, or leave them out with --ignore"
            refuse(table[name[0]], (first < second).to_numpy(), f"is less than the loser has. {remedy}")
        return _Results([((first - second).to_numpy(), 1)], "margins", f"points = {listed(name)}")
    draws = _draw_columns(free, asked)
    counts = [(1.0, first), (-1.0, second), *((0.0, notation.numbers(column(table, each))) for each in draws)]
    for _, count in counts:
        weights(count.dropna())
    said = f"wins = {listed(name)}" + (f", draws = {listed(draws)}" if draws else "")
    return _Results([(margin, count.to_numpy()) for margin, count in counts], "outcomes", said)


def _draw_columns(free: pd.Index, asked: Asked) -> list[Hashable]:
    if "draw_count" in asked:
        return [names.named(free, name, "draw_count") for name in asked.take_list("draw_count")]
    usual = ("tie", "ties", "tied", "draw", "draws")
    return [name for name in free if names.has_word(name, *usual) or names.words(name) == ("t", "ij")]


def _truth(cells: pd.Series) -> np.ndarray:
    """A column of yes and no, as 1 and 0. A blank is no."""
    distinct, code = texts(cells)
    values = np.array([*(_TRUTH.get(text.casefold().removesuffix(".0"), -1) for text in distinct), 0])[code]
    refuse(cells, values < 0, "is neither yes nor no")
    return np.asarray(values)
