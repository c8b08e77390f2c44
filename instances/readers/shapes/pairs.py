"""Tables of pairs: two sides a row, with a winner, their points, or their numbers of wins."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankopt.errors import InputError, counted, listed, quoted
from rankopt.instances import Comparisons
from rankopt.instances.columns import column, refuse, weights
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, filled, texts, trimmed
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.outcomes import margins_of
from rankopt.instances.readers.shapes.votes import Read, described, fact_columns
from rankopt.instances.readers.side_tables import facts_from_side_tables

Twins = tuple[Hashable, Hashable]

_SIDES = "winner:loser winning:losing home:away home:visitor left:right white:black first:second a:b x:y 1:2 i:j ij:ji"
_STEMS = {"points": "score scores goal goals point points pts runs", "wins": "win wins won w"}
_RESULTS = {
    "outcome": "winner result outcome ftr choice chosen preferred preference",
    "margin": "margin diff difference",
    "ratio": "ratio",
}
_TRUTH = {"1": 1, "true": 1, "yes": 1, "y": 1, "0": 0, "false": 0, "no": 0, "n": 0}


def twins(header: pd.Index) -> dict[str, list[Twins]]:
    """Pairs of columns whose names differ in one word for a side, as "sides", "points" or "wins"."""
    by_words = {names.words(name): name for name in header}
    found: dict[str, list[Twins]] = {"sides": [], "points": [], "wins": []}
    for first, second in (each.split(":") for each in _SIDES.split()):
        for own, name in by_words.items():
            if (
                first in own
                and (twin := by_words.get(tuple(second if word == first else word for word in own))) is not None
            ):
                stem = set(own) - {first}
                found[next((kind for kind, usual in _STEMS.items() if stem & set(usual.split())), "sides")].append(
                    (name, twin)
                )
    return found


def holds_pairs(header: pd.Index) -> bool:
    """Whether the header names two sides, and something that tells who won."""
    found = twins(header)
    has_result = found["points"] or found["wins"] or any(_result_columns(header, kind) for kind in _RESULTS)
    return bool(found["sides"]) and (bool(has_result) or _says(found["sides"][0][0], "winner", "winning"))


def read_pairs(table: pd.DataFrame, asked: Asked) -> Read:
    """A row without a result, such as a game still to be played, is passed over."""
    header, notation = table.columns, Notation(asked.take("decimal"))
    found: dict[str, Any] = twins(header) | {
        kind: [tuple(names.named(header, name, kind) for name in asked.take(kind))]
        for kind in ("sides", "points", "wins")
        if kind in asked
    }
    sides = _sides(table, found["sides"])
    one, other = (trimmed(column(table, name)) for name in sides)
    facts = fact_columns(header, asked, ("judge", "judge_weight", "count"))
    free = header[~header.isin([*sides, *facts.values()])]
    for role in ("judge", "count"):
        if (
            role not in facts
            and len(fitting := names.with_role(free, role)) == 1
            and (role == "judge" or not found["wins"])
        ):
            facts[role] = fitting[0]
    results, kind, said = _results(table, free, found, one, other, asked, notation)

    frame = pd.DataFrame({one.name: one, other.name: other})
    for role, name in facts.items():
        frame[name] = trimmed(table[name]) if role == "judge" else notation.numbers(column(table, name))
    options: dict[str, Any] = {role: name for role, name in facts.items() if role != "count"}
    if asked.take("home") or _says(sides[0], "home"):
        neutral = [name for name in free if _says(name, "neutral")]
        frame["(home)"] = 1 - _truth(column(table, neutral[0])) if neutral else 1
        options["home"], said = (
            "(home)",
            f"{said}, the first at home{f' unless {quoted(neutral[0])}' if neutral else ''}",
        )
    is_played = np.any([~np.isnan(margin * count) for margin, count in results], axis=0)
    times = filled(frame[facts["count"]][is_played]) if "count" in facts else 1
    parts = [
        frame[is_played].assign(
            **{
                "(margin)": np.broadcast_to(margin, len(frame))[is_played],
                "(count)": times * np.nan_to_num(np.broadcast_to(count, len(frame))[is_played]),
            }
        )
        for margin, count in results
    ]
    records = pd.concat([part[part["(count)"] != 0] for part in parts])
    if "judge" in facts:
        side_facts, notes = facts_from_side_tables(asked, frame[facts["judge"]], None)
        options |= side_facts | (
            {"judge_weight": asked.take("judge_weight")}
            if "judge_weight" in asked and "judge_weight" not in options | side_facts
            else {}
        )
    items = [*one.dropna().unique(), *other.dropna().unique()] if len(records) != len(frame) or len(parts) > 1 else []
    pairs = Comparisons.from_frame(
        records,
        first=one.name,
        second=other.name,
        margin="(margin)",
        count="(count)",
        items=[item for item in items if not names.is_summary(item)],
        **options,
    )

    unplayed = int((~is_played & one.notna() & other.notna()).sum())
    details = [f"{counted(round(pairs.count.sum()), 'comparison')} of {counted(len(pairs.items), 'item')}"]
    details += [f"{counted(unplayed, 'row')} without a result passed over"] if unplayed else []
    shape = ", ".join(filter(None, [f"pairs: {quoted(sides[0])} against {quoted(sides[1])}", said, described(facts)]))
    return Read(replace(pairs, kind=kind), shape, details, notes if "judge" in facts else [])


def _says(name: Hashable, *words: str) -> bool:
    return any(word in names.words(name) for word in words)


def _result_columns(header: pd.Index, kind: str) -> list[Hashable]:
    usual = _RESULTS[kind].split() + ["score"] * (kind == "outcome" and not names.with_role(header, "judge"))
    return [name for name in header if " ".join(names.words(name)) in usual]


def _sides(table: pd.DataFrame, found: list[Twins]) -> Twins:
    """Where ids, ages and the like come in twins too, the sides are the twins that hold words."""
    if not found:
        raise InputError(f"Name the two sides' columns with --sides. The columns are {listed(table.columns, 20)}.")
    wordy = [pair for pair in found if not Notation().holds_numbers(column(table, pair[0]))] or found
    labels = [
        pair
        for pair in wordy
        if len(names.words(pair[0])) == 1 or _says(pair[0], "name") or names.mentions(pair[0], "item")
    ] or wordy
    if len(labels) > 1:
        each = "; ".join(f"{quoted(first)} and {quoted(second)}" for first, second in labels[:4])
        raise InputError(f"Several pairs of columns could hold the two sides: {each}. Choose with --sides.")
    return labels[0]


def _results(
    table: pd.DataFrame,
    free: pd.Index,
    found: dict[str, Any],
    one: pd.Series,
    other: pd.Series,
    asked: Asked,
    notation: Notation,
) -> tuple[list[tuple[Any, Any]], Any, str]:
    """For each row one or more records, as (margin, count); the kind of the margins; and the reading, in words."""
    columns = {
        kind: [names.named(free, asked.take(kind), kind)] if kind in asked else _result_columns(free, kind)
        for kind in _RESULTS
    }
    candidates = {
        kind: each for kind, each in ({"points": found["points"], "wins": found["wins"]} | columns).items() if each
    }
    if len(told := [kind for kind in candidates if kind in asked]) > 1:
        raise InputError(f"Give only one of --{' and --'.join(told)}.")
    kind = next(iter(told or candidates), None)
    draws = (
        [names.named(free, name, "draw_count") for name in asked.take_list("draw_count")]
        if kind in ("wins", None)
        else []
    )
    draws = draws or [
        name for name in free if _says(name, "tie", "ties", "tied", "draw", "draws") or names.words(name) == ("t", "ij")
    ]
    is_winner_first = _says(one.name, "winner", "winning")
    if kind is None or (is_winner_first and kind == "outcome" and not told):
        if not is_winner_first and "sides" not in asked:
            raise InputError("Name the column that tells who won with --outcome, or give --points, --wins or --margin.")
        is_draw = _truth(column(table, draws[0])) if draws else 0
        said = f"the first won{f' unless {quoted(draws[0])}' if draws else ''}"
        return [(np.where(one.isna() & other.isna(), np.nan, 1.0 - is_draw), 1)], "outcomes", said
    if len(candidates[kind]) > 1:
        raise InputError(f"Each of {listed(candidates[kind])} could tell who won. Choose with --{kind}.")
    name: Any = candidates[kind][0]
    if kind == "outcome":
        margin, are_points, reading = margins_of(column(table, name), one, other, asked.take("first_wins"))
        return [(margin, 1)], "margins" if are_points else "outcomes", f"outcome = {quoted(name)} ({reading})"
    if kind in ("margin", "ratio"):
        values = replace(notation, fractions=kind == "ratio").numbers(column(table, name))
        refuse(values, (values <= 0).to_numpy() & (kind == "ratio"), "is not above 0, as a ratio must be")
        return (
            [(np.log(values.to_numpy()) if kind == "ratio" else values.to_numpy(), 1)],
            f"{kind}s",
            f"{kind} = {quoted(name)}",
        )
    first, second = (notation.numbers(column(table, each)) for each in name)
    if kind == "points":
        for own, rival in ((first, second), (second, first)):
            filled(own[rival.notna()])
        return [((first - second).to_numpy(), 1)], "margins", f"points = {listed(name)}"
    counts = [first, second, *(notation.numbers(column(table, each)) for each in draws)]
    for count in counts:
        weights(count.dropna())
    said = f"wins = {listed(name)}" + (f", draws = {listed(draws)}" if draws else "")
    return (
        [(margin, count.to_numpy()) for margin, count in zip([1.0, -1.0, *[0.0] * len(draws)], counts, strict=True)],
        "outcomes",
        said,
    )


def _truth(cells: pd.Series) -> np.ndarray:
    """A column of yes and no, as 1 and 0. A blank is no."""
    distinct, code = texts(cells)
    values = np.array([*(_TRUTH.get(text.casefold().removesuffix(".0"), -1) for text in distinct), 0])[code]
    refuse(cells, values < 0, "is neither yes nor no")
    return np.asarray(values)
