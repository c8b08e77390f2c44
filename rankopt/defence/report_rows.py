"""What the rows of the report's ranking show when they are opened. The page's script lays it out."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.defence.accounts import accounts_of
from rankopt.defence.item_records import OUTCOMES
from rankopt.defence.item_votes import Votes, figure_writer
from rankopt.findings import Selection
from rankopt.instances import Instance, Ratings
from rankopt.models import Ranking
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError

#: A row lists its share of so many votes or rivals, within these bounds. That keeps the page small enough to mail.
ALL_LISTED, FEWEST_LISTED, MOST_LISTED = 100_000, 5, 100
#: Any other column of a selection is from the user's table of items.
OWN_COLUMNS = """item rank score decision chance reason reserve standing votes rank_low rank_high expected_rank
    lottery_low lottery_high""".split()  # noqa: SIM905
MISSING = "–"


def opened_rows(data: Instance, ranking: Ranking, options: Mapping[str, Any], budget: TimeBudget) -> dict[str, Any]:
    """``rows`` follows the ranking, as far as the time allows. Each has its sentences, its lines and a remark on them.

    A line begins with a place in ``names``, so that long names are written once.
    """
    rows: list[Any] = []
    most = min(max(ALL_LISTED // len(ranking), FEWEST_LISTED), MOST_LISTED)
    lines = _Votes(data, ranking, most) if isinstance(data, Ratings) else _Rivals(ranking, most)
    try:
        if budget.spent:
            raise OutOfTimeError
        accounts = accounts_of(data, ranking, options, budget)
        for place, item in enumerate(ranking.order):
            progress.info("Listing each item's votes: %d of %d", place, len(ranking))
            account = accounts[item]
            rows.append([" ".join(account.sentences), *lines.of(place, account.columns)])
            if budget.spent:
                break
    except OutOfTimeError:
        pass
    return {"headings": lines.headings, "legend": lines.legend, "names": list(lines.names), "rows": rows}


class _Votes:
    def __init__(self, data: Ratings, ranking: Ranking, most: int) -> None:
        self.most, self.names, write = most, dict[Hashable, int](), figure_writer(data)
        self.criteria: list[np.ndarray] = []
        headings = ["Judge"]
        if (criteria := data._criteria) is not None:
            own = criteria.reindex(pd.MultiIndex.from_arrays([data.judges[data.judge], data.items[data.item]]))
            self.criteria = [cells.to_numpy() for _, cells in own.items()]
            headings += map(str, criteria.columns)

        def signed(value: float) -> str:
            return MISSING if value != value else "+" * (float(text := write(value)) > 0) + text

        self.figures: list[tuple[str, str, Callable[[float], str]]] = [("Vote", "score", _mark)]
        self.legend = ""
        if data.lower_is_better:
            self.figures = [("Given", "score", lambda score: _mark(sum(data.scale) - score)), *self.figures]
            self.legend = "Lower is better as given, so each vote is turned round. "
        if np.diff(data.starts).max() > 1:
            is_close = ranking.method == "close-rankings"
            self.figures += [("Leniency", "leniency", signed), *[("Shift", "shift", signed)] * is_close]
            self.figures.append(("Adjusted", "adjusted", write))
            self.legend += "Adjusted is the vote less its judge's leniency"
            self.legend += ", plus the shift that the model gives it. " if is_close else ". "
        self.figures.append(("Share", "share", "{:.1%}".format))
        self.legend += "Share is the vote's part of the item's weight."
        self.headings = headings + [heading for heading, _, _ in self.figures]

    def of(self, _: int, votes: Votes) -> tuple[list[Any], str]:
        # By value, since the order of the judges' names would give hidden ones away.
        order, remark = np.lexsort((-votes["adjusted"], -votes["score"])), ""
        if len(order) > self.most:
            remark = f"These are {self.most} of its {len(order):,} votes, spread evenly from the highest to the lowest."
            order = order[np.linspace(0, len(order) - 1, self.most).round().astype(int)]
        judges = [self.names.setdefault(judge, len(self.names)) for judge in votes["judge"].take(order).tolist()]
        columns = [map(_mark, cells[votes["at"][order]].tolist()) for cells in self.criteria]
        columns += [
            map(write, votes[name][order].tolist() if name in votes else [np.nan] * len(order))
            for _, name, write in self.figures
        ]
        return list(zip(judges, *columns, strict=True)), remark


class _Rivals:
    headings, legend = ("Rival", "Won", "Drew", "Lost"), ""

    def __init__(self, ranking: Ranking, most: int) -> None:
        self.most, self.names = most, [f"{item} (rank {rank})" for item, rank in ranking.ranks.items()]

    def of(self, place: int, record: Votes) -> tuple[list[Any], str]:
        at: Codes = record["at"]
        first = max(min(int(at.searchsorted(place)) - self.most // 2, len(at) - self.most), 0)
        shown = slice(first, first + self.most)
        remark = f"These are the {self.most} of its {len(at):,} rivals that rank next to it." * (len(at) > self.most)
        columns = (map(_mark, record[name][shown].tolist()) for name in OUTCOMES)
        return list(zip(at[shown].tolist(), *columns, strict=True)), remark


def decision_facts(selection: Selection, hidden: set[str]) -> dict[str, Any]:
    """For each row, its reason and the cells of the user's table of items. A cell that is ``hidden`` is not shown."""
    table = selection.table
    carried = table.drop(columns=OWN_COLUMNS, errors="ignore")
    cells = [["(hidden)" if cell in hidden else _cell(cell) for cell in own.tolist()] for _, own in carried.items()]
    reasons = [
        f"{_decision(decision, reserve)} {reason}"
        for decision, reserve, reason in zip(table["decision"], table["reserve"], table["reason"], strict=True)
    ]
    chances = ["" if chance != chance else exact_chance(chance) for chance in table["chance"].tolist()]
    return {
        "labels": ["Decision", "Chance of selection", *map(str, carried.columns)],
        "facts": list(zip(reasons, chances, *cells, strict=True)),
    }


def exact_chance(chance: float) -> str:
    """Rounding must not turn a chance into a certainty."""
    if chance in (0, 1):
        return f"{chance:.0%}"
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"


def _decision(decision: str, reserve: Any) -> str:
    return f"Number {reserve} on the reserve list." if decision == "reserve" else f"{decision.capitalize()}."


def _mark(value: Any) -> str:
    if isinstance(value, float) and value == value:
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.5g}"
    return _cell(value) or MISSING


def _cell(value: Any) -> str:
    """A year or a number of a file must read as it was typed, so no thousands are marked."""
    return "" if pd.isna(value) else f"{value:.15g}" if isinstance(value, float) else str(value)
