"""Several methods' rankings, side by side, in each format."""

import math
from functools import partial
from typing import Any

import pandas as pd

from rankopt.comparing import SideBySide
from rankopt.output.formats import Output, labelled
from rankopt.output.rankings import PLAIN_FIELDS, with_cut
from rankopt.output.text import aligned


def side_by_side_output(found: SideBySide, top: int | None = None) -> Output:
    """With ``top``, the table shows each item that any method puts there."""
    headings = tuple(ranking.heading for ranking in found.rankings.values())
    headings += () if found.held_out is None else tuple(_held_out(found.held_out))
    table, document = partial(_table, found, top), partial(_document, found)
    return Output(table, found.ranks.reset_index, document, found.notes, headings)


def _document(found: SideBySide) -> dict[str, Any]:
    methods = [
        {field: getattr(ranking, field) for field in PLAIN_FIELDS} | found.reversals.loc[name].to_dict()
        for name, ranking in found.rankings.items()
    ]
    ranks = labelled(found.ranks.reset_index())
    document = {"notes": found.notes, "methods": methods, "agreement": found.agreement.to_dict(), "ranks": ranks}
    if found.held_out is not None:
        document["held_out"] = found.held_out.reset_index(names="method").to_dict("records")
    return document


def _table(found: SideBySide, top: int | None) -> str:
    ranks, reversals, agreement = found.ranks, found.reversals, found.agreement
    shown = ranks
    if top is not None:
        is_shown = (ranks <= top).any(axis=1)
        is_shown.iloc[: top + 1] = True
        shown = ranks[is_shown]
    side_by_side = {"item": shown.index.tolist()} | {name: shown[name].tolist() for name in shown.columns}
    counts = {name.replace("_", " "): [f"{count:,}" for count in reversals[name]] for name in reversals.columns}
    taus = {name: ["-" if math.isnan(tau) else f"{tau:.3f}" for tau in agreement[name]] for name in agreement.columns}
    tables = [
        with_cut(aligned(side_by_side, left=["item"]), top, len(ranks)),
        aligned({"against the votes": reversals.index, **counts}, left=["against the votes"]),
        aligned({"Kendall tau-b": agreement.index, **taus}, left=["Kendall tau-b"]),
    ]
    tables += [] if found.held_out is None else [_held_out(found.held_out)]
    return "\n\n".join("\n".join(table) for table in tables) + "\n"


def _held_out(table: pd.DataFrame) -> list[str]:
    def with_error(name: str, error: str) -> list[str]:
        return [f"{value:.2%} ± {spread:.2%}" for value, spread in zip(table[name], table[error], strict=True)]

    columns = {
        "held out": table.index.tolist(),
        "pairs in order": with_error("in_order", "error"),
        "behind the best": with_error("behind", "behind_error"),
        "beyond chance": ["yes" if each else "no" for each in table["is_worse"]],
    }
    return aligned(columns, left=["held out"])
