"""The report's long tables. Their rows are joined here, since a template takes seconds for each 10,000."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankopt.defence.report_rows import MISSING, OWN_COLUMNS, exact_chance
from rankopt.defence.report_words import Words
from rankopt.defence.uncertainty import has_intervals, standings
from rankopt.findings import Judges, Selection
from rankopt.models import Ranking
from rankopt.output.rankings import score_style

#: A longer word may be broken anywhere. A shorter one widens its column.
LONGEST_WORD = 24


class Column(NamedTuple):
    heading: str
    kind: str  #: the classes of its heading, which its cells have too
    cells: list[str]  #: as HTML, with all of the user's text escaped


class Table(NamedTuple):
    columns: list[Column]
    body: str  #: the rows, as HTML
    size: int


def ranking_table(
    ranking: Ranking, words: Words, top: int | None, cut: int | None, selection: Selection | None
) -> Table:
    rows, style = ranking.to_frame(), score_style(ranking.scores, digits=4, least=0)
    names = [f'<button type="button" aria-expanded="false">{escape(str(item))}</button>' for item in ranking.order]
    if selection is not None:
        names = [name + title for name, title in zip(names, _titles(selection.table), strict=True)]
    columns = [_counts("Rank", rows["rank"], "rank"), _names("Item", ranking.order, names)]
    if selection is not None:
        columns += _decision_columns(selection.table)
    columns += [
        _numbers("Score", rows["score"], f"{{:{style}}}".format),
        _counts(f"{words.vote.title()}s", rows["votes"]),
    ]
    standing = ["in"] * len(rows)
    if has_intervals(ranking):
        ends = zip(rows["rank_low"].tolist(), rows["rank_high"].tolist(), strict=True)
        columns.append(Column("Interval", "", [f'<td data-v="{low + high}">{low}–{high}</td>' for low, high in ends]))
        if top is not None:
            standing, order = standings(ranking, top).tolist(), {"in": 0, "contested": 1, "out": 2}
            columns += [_numbers(f"Chance of top {top}", rows["p_top"], sampled_chance)] if "p_top" in rows else []
            cells = [f'<td class="text standing" data-v="{order[each]}">{each}</td>' for each in standing]
            columns.append(Column("Standing", "text standing", cells))
    return _table(columns, standing, cut)


def judge_table(judges: Judges, words: Words) -> Table:
    """A column with no figure at all is left out."""
    table = judges.table
    styles = {"leniency": "{:+z.2f}", "spread": "{:.2f}", "agreement": "{:.2f}", "top_changes": "{:.0f}"}
    columns = [_names(words.judge.title(), table.index.tolist()), _counts(words.cast, table["votes"])]
    for name, style in styles.items():
        if name in table and table[name].notna().any():
            columns.append(_numbers(name.removeprefix("top_").title(), table[name], style.format))
    return _table(columns, [""] * len(table), None)


def method_table(ranks: pd.DataFrame, top: int | None, cut: int | None) -> Table | None:
    if ranks.shape[1] < 2:
        return None
    columns, is_in = [_names("Item", ranks.index.tolist())], ranks <= (top or 0)
    for name, own in ranks.items():
        marks = np.where(is_in[name] != is_in.iloc[:, 0], ' class="differs"', "").tolist()
        cells = [f"<td{mark}>{rank}</td>" for mark, rank in zip(marks, own.tolist(), strict=True)]
        columns.append(Column(str(name), "", cells))
    return _table(columns, [""] * len(ranks), cut)


def sampled_chance(chance: float) -> str:
    """Samples prove no certainty."""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


def _decision_columns(table: pd.DataFrame) -> list[Column]:
    cells = []
    for decision, reserve in zip(table["decision"], table["reserve"], strict=True):
        order = reserve if decision == "reserve" else 0 if decision == "selected" else len(table) + 1
        text = f"reserve {reserve}" if decision == "reserve" else decision
        cells.append(f'<td class="text decision {escape(decision)}" data-v="{order}">{escape(text)}</td>')
    columns = [Column("Decision", "text decision", cells)]
    if table["chance"].between(0, 1, inclusive="neither").any():
        columns.append(_numbers("Chance of selection", table["chance"], exact_chance))
    return columns


def _titles(table: pd.DataFrame) -> list[str]:
    """Where items go by a number, the title from the user's table stands below it."""
    for name, cells in table.items():
        if name not in OWN_COLUMNS and str(name).strip().casefold() == "title":
            return ["" if pd.isna(cell) or cell == "" else f"<small>{escape(str(cell))}</small>" for cell in cells]
    return [""] * len(table)


def _names(heading: str, labels: list[Any], contents: list[str] | None = None) -> Column:
    texts, cells = list(map(str, labels)), []
    for text, content in zip(texts, contents or map(escape, texts), strict=True):
        is_long = max(map(len, text.split()), default=0) > LONGEST_WORD
        cells.append(f'<td class="text name{" long" * is_long}">{content}</td>')
    return Column(heading, "text name", cells)


def _counts(heading: str, values: pd.Series, kind: str = "") -> Column:
    opening = f'<td class="{kind}">' if kind else "<td>"
    return Column(heading, kind, [f"{opening}{value}</td>" for value in values.tolist()])


def _numbers(heading: str, values: pd.Series, write: Callable[[float], str]) -> Column:
    cells = [
        f'<td data-v="{value}">{escape(write(value))}</td>' if value == value else f'<td data-v="">{MISSING}</td>'
        for value in values.tolist()
    ]
    return Column(heading, "", cells)


def _table(columns: list[Column], classes: Iterable[str], cut: int | None) -> Table:
    rows = []
    for number, (own, *cells) in enumerate(zip(classes, *(each.cells for each in columns), strict=True), start=1):
        named = f"{own} cut".strip() if number == cut else own
        rows.append((f'<tr class="{named}">' if named else "<tr>") + "".join(cells) + "</tr>")
    return Table(columns, "\n".join(rows), len(rows))
