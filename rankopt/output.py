"""Results as a table, as CSV or as JSON."""

import math
from typing import Any, Literal, TypeAlias

import pandas as pd

from rankopt.comparison import SideBySide
from rankopt.errors import counted
from rankopt.models import Ranking
from rankopt.text import aligned, csv_text, json_text, printable

Format: TypeAlias = Literal["table", "csv", "json"]

#: The version of the JSON. It rises when a key changes its meaning or goes.
FORMAT = 1
#: The fields of a Ranking that JSON holds as they are.
PLAIN_FIELDS = ("method", "backend", "solver", "status", "sense", "objective", "bound", "seconds", "iterations")
#: A table shows this many of the binding locks, the dearest first.
MOST_LOCKS_SHOWN = 20
MOST_OPTIMA_SHOWN = 30


def ranking_text(ranking: Ranking, format: Format, top: int | None = None) -> str:
    """A ranking in one of the formats. ``top`` shortens only the table."""
    if format == "csv":
        return csv_text(ranking.to_frame())
    if format == "json":
        return json_text(_document(ranking))
    frame = ranking.to_frame().iloc[: _rows_shown(ranking, top)]
    columns = {name: frame[name].tolist() for name in frame.columns} | {"score": _figures(frame["score"])}
    if ranking.groups is not None:
        columns["group"] = ranking.groups.reindex(frame["item"]).tolist()
    table = _with_cut(aligned(columns, left=["item"]), top, len(ranking))
    return "\n".join([_heading(ranking), "", *table, *_binding_locks(ranking.locks), *_optima(ranking.optima)]) + "\n"


def comparison_text(comparison: SideBySide, format: Format, top: int | None = None) -> str:
    """A comparison in one of the formats. With ``top``, the table shows each item that any method puts there."""
    ranks, reversals, agreement = comparison.ranks, comparison.reversals, comparison.agreement
    if format == "csv":
        return csv_text(ranks.reset_index())
    if format == "json":
        methods = [
            {field: getattr(ranking, field) for field in PLAIN_FIELDS} | reversals.loc[name].to_dict()
            for name, ranking in comparison.rankings.items()
        ]
        document = {"format": FORMAT, "notes": comparison.notes, "methods": methods, "agreement": agreement.to_dict()}
        return json_text(document | {"ranks": _labelled(ranks.reset_index(), "item")})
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
    document = {"format": FORMAT} | {field: getattr(ranking, field) for field in (*PLAIN_FIELDS, "scale", "notes")}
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
    if ranking.bound is not None and ranking.status != "optimal":
        parts.append(f"bound {ranking.bound:.10g}")
    return ", ".join(parts)


def _rows_shown(ranking: Ranking, top: int | None) -> int:
    """The top, the first item out, and all that are tied across the line."""
    return len(ranking) if top is None else max(top + 1, int((ranking.ranks <= top).sum()))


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
