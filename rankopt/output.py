"""Results as a table, as CSV, as JSON or as a workbook."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from rankopt.comparison import SideBySide
from rankopt.errors import counted, quoted
from rankopt.models import Ranking
from rankopt.text import aligned, csv_text, json_text, printable

Format: TypeAlias = Literal["table", "csv", "json", "xlsx"]

#: The version of the JSON. It rises when a key changes its meaning or goes.
FORMAT = 1
#: The fields of a Ranking that JSON holds as they are.
PLAIN_FIELDS = (
    "method",
    "backend",
    "solver",
    "status",
    "sense",
    "objective",
    "bound",
    "seconds",
    "build_seconds",
    "iterations",
)
#: A table shows this many of the binding locks, the dearest first.
MOST_LOCKS_SHOWN = 20
MOST_OPTIMA_SHOWN = 30


@dataclass(frozen=True)
class Output:
    """One result in each of its shapes, of which only the one that is asked for gets built."""

    table: Callable[[], str]
    frame: Callable[[], pd.DataFrame]
    document: Callable[[], dict[str, Any]]
    notes: tuple[str, ...]
    headings: tuple[str, ...] = ()

    def content(self, format: Format) -> str | bytes:
        if format == "xlsx":
            from rankopt.workbook import xlsx_bytes

            return xlsx_bytes(
                {"Result": self.frame(), "Notes": pd.DataFrame({"notes": [*self.headings, *self.notes]}, dtype=str)}
            )
        if format == "json":
            return json_text({"format": FORMAT} | self.document())
        return csv_text(self.frame()) if format == "csv" else self.table()


def ranking_output(ranking: Ranking, top: int | None = None) -> Output:
    """``top`` shortens only the table."""
    return Output(
        partial(_ranking_table, ranking, top),
        ranking.to_frame,
        partial(_document, ranking),
        ranking.notes,
        (_heading(ranking),),
    )


def comparison_output(comparison: SideBySide, top: int | None = None) -> Output:
    """With ``top``, the table shows each item that any method puts there."""
    headings = tuple(map(_heading, comparison.rankings.values()))
    table, document = partial(_comparison_table, comparison, top), partial(_comparison_document, comparison)
    return Output(table, comparison.ranks.reset_index, document, comparison.notes, headings)


def panels_output(by: str, panels: Mapping[Hashable, Output]) -> Output:
    """One result for each value of the column ``by``."""

    def each_panel(lines: Callable[[Output], tuple[str, ...]]) -> tuple[str, ...]:
        return tuple(f"{by} {quoted(panel)}: {line}" for panel, output in panels.items() for line in lines(output))

    def frame() -> pd.DataFrame:
        frames = {panel: output.frame() for panel, output in panels.items()}
        return pd.concat(frames, names=["panel"]).reset_index("panel").reset_index(drop=True)

    return Output(
        lambda: "\n".join(f"{printable(f'{by}: {panel}')}\n{output.table()}" for panel, output in panels.items()),
        frame,
        lambda: {"by": by, "panels": [{"panel": str(panel)} | output.document() for panel, output in panels.items()]},
        each_panel(lambda output: output.notes),
        each_panel(lambda output: output.headings),
    )


def _ranking_table(ranking: Ranking, top: int | None) -> str:
    frame = ranking.to_frame().iloc[: _rows_shown(ranking, top)]
    columns = {name: frame[name].tolist() for name in frame.columns} | {"score": _figures(frame["score"])}
    columns |= {str(name): _figures(cells) for name, cells in frame.iloc[:, 4:].items() if cells.dtype.kind == "f"}
    if "p_top" in frame:
        columns["p_top"] = ["-" if math.isnan(chance) else f"{chance:.2f}" for chance in frame["p_top"]]
    if ranking.groups is not None:
        columns["group"] = [f"{group:.0f}" if group > 0 else "-" for group in ranking.groups.reindex(frame["item"])]
    table = _with_cut(aligned(columns, left=["item"]), top, len(ranking))
    return "\n".join([_heading(ranking), "", *table, *_binding_locks(ranking.locks), *_optima(ranking.optima)]) + "\n"


def _comparison_document(comparison: SideBySide) -> dict[str, Any]:
    methods = [
        {field: getattr(ranking, field) for field in PLAIN_FIELDS} | comparison.reversals.loc[name].to_dict()
        for name, ranking in comparison.rankings.items()
    ]
    ranks = _labelled(comparison.ranks.reset_index(), "item")
    return {"notes": comparison.notes, "methods": methods, "agreement": comparison.agreement.to_dict(), "ranks": ranks}


def _comparison_table(comparison: SideBySide, top: int | None) -> str:
    ranks, reversals, agreement = comparison.ranks, comparison.reversals, comparison.agreement
    shown = ranks
    if top is not None:
        is_shown = (ranks <= top).any(axis=1)
        is_shown.iloc[: top + 1] = True
        shown = ranks[is_shown]
    side_by_side = {"item": shown.index.tolist()} | {name: shown[name].tolist() for name in shown.columns}
    counts = {name.replace("_", " "): [f"{count:,}" for count in reversals[name]] for name in reversals.columns}
    taus = {name: ["-" if math.isnan(tau) else f"{tau:.3f}" for tau in agreement[name]] for name in agreement.columns}
    tables = [
        _with_cut(aligned(side_by_side, left=["item"]), top, len(ranks)),
        aligned({"against the votes": reversals.index, **counts}, left=["against the votes"]),
        aligned({"Kendall tau-b": agreement.index, **taus}, left=["Kendall tau-b"]),
    ]
    return "\n\n".join("\n".join(table) for table in tables) + "\n"


def _document(ranking: Ranking) -> dict[str, Any]:
    document = {field: getattr(ranking, field) for field in (*PLAIN_FIELDS, "scale", "notes")}
    document["ranking"] = _labelled(ranking.to_frame(), "item")
    if ranking.locks is not None:
        document["locks"] = _labelled(ranking.locks, "above", "below")
    if ranking.groups is not None:
        document["groups"] = _labelled(ranking.groups.rename_axis("item").reset_index(name="group"), "item")
    if ranking.judge_scores is not None:
        document["judges"] = _labelled(ranking.judge_scores.rename_axis("judge").reset_index(name="score"), "judge")
    if ranking.optima is not None:
        document["optima"] = ranking.optima.rename(columns=str)
    if ranking.details:
        document["details"] = ranking.details
    return document


def _labelled(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].map(str) for name in names})


def _heading(ranking: Ranking) -> str:
    parts = [f"{ranking.method} by {ranking.backend}/{ranking.solver}: {ranking.status}"]
    if ranking.objective is not None:
        parts.append(f"objective {ranking.objective:.10g}")
    if ranking.bound is not None and ranking.status != "optimal" and (ranking.bound or ranking.sense == "min"):
        parts.append(f"bound {ranking.bound:.10g}")
    return ", ".join(parts)


def _rows_shown(ranking: Ranking, top: int | None) -> int:
    """The top, the first item out, and all that are tied across the line or whose interval reaches it."""
    if top is None:
        return len(ranking)
    best = ranking.ranks if ranking.extra is None else ranking.extra.get("rank_low", ranking.ranks)
    return max(top + 1, int(np.flatnonzero(best <= top).max(initial=0)) + 1)


def _with_cut(lines: list[str], top: int | None, total: int) -> list[str]:
    if top is None or top >= total:
        return lines
    hidden = total - (len(lines) - 1)
    rest = [f"... and {counted(hidden, 'more item')}"] if hidden else []
    return [*lines[: top + 1], f" top {top} ".center(len(lines[0]), "-"), *lines[top + 1 :], *rest]


def _figures(scores: pd.Series) -> list[str]:
    """Scores with the same number of decimals: six, more where all are small, none where all are whole."""
    largest = scores.abs().max()
    decimals = max(6, 4 - math.floor(math.log10(largest))) if largest > 0 else 6
    decimals *= bool((scores.dropna() % 1).any())
    style = f"z.{decimals}f" if decimals <= 12 and not largest >= 1e12 else ".6e"
    return ["-" if math.isnan(score) else format(score, style) for score in scores.tolist()]


def _optima(optima: pd.DataFrame | None) -> list[str]:
    """The first few optima, each as one line."""
    if optima is None or len(optima) < 2:
        return []
    lines = ["", f"Optima listed: {len(optima):,}"]
    for _, ranks in optima.head(MOST_OPTIMA_SHOWN).iterrows():
        lines.append(" > ".join(" = ".join(map(printable, tier.index)) for _, tier in ranks.groupby(ranks)))
    if len(optima) > MOST_OPTIMA_SHOWN:
        lines.append(f"... and {len(optima) - MOST_OPTIMA_SHOWN:,} more, which --format json lists")
    return lines


def _binding_locks(locks: pd.DataFrame | None) -> list[str]:
    if locks is None:
        return []
    binding = locks[locks["binding"]].sort_values("shadow_price", ascending=False, kind="stable")
    lines = ["", f"Binding locks: {len(binding):,} of {len(locks):,}"]
    if shown := binding.head(MOST_LOCKS_SHOWN).to_dict("list") if len(binding) else None:
        columns = {"above": shown["above"], "below": shown["below"], "gap": [f"{gap:g}" for gap in shown["gap"]]}
        columns["shadow price"] = ["-" if math.isnan(price) else f"{price:z.6g}" for price in shown["shadow_price"]]
        lines += aligned(columns, left=["above", "below"])
    if len(binding) > MOST_LOCKS_SHOWN:
        lines.append(f"... and {len(binding) - MOST_LOCKS_SHOWN:,} more, which --format json lists")
    return lines
