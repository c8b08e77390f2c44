"""A ranking in each format."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankopt.errors import counted, listed
from rankopt.models import Ranking
from rankopt.models.rules.lock import lock_sentence
from rankopt.models.rules.locks import KEPT_RANKING
from rankopt.output.formats import Output, labelled
from rankopt.output.text import aligned, printable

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
MOST_RULES_SHOWN = 30
MOST_OPTIMA_SHOWN = 30


def ranking_output(ranking: Ranking, top: int | None = None) -> Output:
    """``top`` shortens only the table."""
    return Output(
        partial(_ranking_table, ranking, top),
        ranking.to_frame,
        partial(_document, ranking),
        ranking.notes,
        (ranking.heading, *rule_sentences(ranking)),
    )


def tie_notes(ranking: Ranking, top: int) -> list[str]:
    """A note on the items that are tied across the line, if any are."""
    if not (tied := ranking.tied_across(top)):
        return []
    places = counted(top - int(ranking.ranks[tied[0]]) + 1, "place")  # type: ignore[call-overload]
    note, locks = f"{len(tied):,} items are tied for {places} in the top {top}: {listed(tied, 20)}.", ranking.locks
    if locks is not None and (locks["binding"] & locks["above"].isin(tied) & locks["below"].isin(tied)).any():
        note += " A lock holds them level, where one with a gap (--lock-gap) would part them."
    return [note]


def rule_sentences(ranking: Ranking) -> list[str]:
    """How the ranking stands to each rule and lock, in words."""

    def room(slack: float, binding: bool) -> str:
        return "met exactly" if binding else "met" if math.isnan(slack) else f"met with {slack:,.9g} to spare"

    rows = [] if ranking.constraints is None else ranking.constraints[["name", "slack", "binding"]].to_numpy().tolist()
    return [f"Rule: {name}: {room(slack, binding)}." for name, slack, binding in rows]


def other_rules(ranking: Ranking) -> pd.DataFrame:
    """The rows of ``constraints`` but those of unnamed locks, which have a table of their own."""
    if ranking.constraints is None:
        return pd.DataFrame()
    # Those that were given one by one come before a kept ranking's, which may be millions.
    locks = (
        []
        if ranking.locks is None
        else ranking.locks[["above", "below", "gap"]].head(len(ranking.constraints)).itertuples(index=False)
    )
    return ranking.constraints[
        ~ranking.constraints["name"].isin({KEPT_RANKING, *(lock_sentence(*lock) for lock in locks)})
    ]


def _ranking_table(ranking: Ranking, top: int | None) -> str:
    frame = ranking.to_frame().iloc[: _rows_shown(ranking, top)]
    columns = {name: frame[name].tolist() for name in frame.columns} | {"score": _figures(frame["score"])}
    columns |= {str(name): _figures(cells) for name, cells in frame.iloc[:, 4:].items() if cells.dtype.kind == "f"}
    if "p_top" in frame:
        columns["p_top"] = ["-" if math.isnan(chance) else f"{chance:.2f}" for chance in frame["p_top"]]
    for name in frame.columns.intersection(pd.Index(["elo", "elo_low", "elo_high"])):
        if name != "elo":  # it says the same as the score's
            del columns[name.replace("elo", "score")]
        del columns[name]
        columns[name] = ["-" if math.isnan(rating) else f"{rating:.1f}" for rating in frame[name]]
    if ranking.groups is not None:
        columns["group"] = [f"{group:.0f}" if group > 0 else "-" for group in ranking.groups.reindex(frame["item"])]
    table = with_cut(aligned(columns, left=["item"]), top, len(ranking))
    return (
        "\n".join(
            [ranking.heading, "", *table, *_binding_locks(ranking.locks), *_rules(ranking), *_optima(ranking.optima)]
        )
        + "\n"
    )


def _document(ranking: Ranking) -> dict[str, Any]:
    document = {field: getattr(ranking, field) for field in (*PLAIN_FIELDS, "claim", "scale", "notes")}
    document["ranking"] = labelled(ranking.to_frame())
    if ranking.locks is not None:
        document["locks"] = labelled(ranking.locks)
    if ranking.constraints is not None:
        document["constraints"] = ranking.constraints
    if ranking.groups is not None:
        document["groups"] = labelled(ranking.groups.rename_axis("item").reset_index(name="group"))
    if ranking.judge_scores is not None:
        document["judges"] = labelled(ranking.judge_scores.rename_axis("judge").reset_index(name="score"))
    if ranking.optima is not None:
        document["optima"] = ranking.optima.rename(columns=str)
    if ranking.details:
        document["details"] = ranking.details
    return document


def _rows_shown(ranking: Ranking, top: int | None) -> int:
    """The top, the first item out, and all that are tied across the line or whose interval reaches it."""
    if top is None:
        return len(ranking)
    best = ranking.ranks if ranking.extra is None else ranking.extra.get("rank_low", ranking.ranks)
    return max(top + 1, int(np.flatnonzero(best <= top).max(initial=0)) + 1)


def with_cut(lines: list[str], top: int | None, total: int) -> list[str]:
    """A table's lines, with the cut line drawn and the items that are not shown counted."""
    if top is None or top >= total:
        return lines
    hidden = total - (len(lines) - 1)
    rest = [f"... and {counted(hidden, 'more item')}"] if hidden else []
    return [*lines[: top + 1], f" top {top} ".center(len(lines[0]), "-"), *lines[top + 1 :], *rest]


def score_style(scores: pd.Series, *, digits: int = 5, least: int = 6) -> str:
    """One format for all: ``digits`` for the largest, at ``least`` so many decimals, but none where all are whole."""
    largest = scores.abs().max()
    decimals = max(least, digits - 1 - math.floor(math.log10(largest))) if largest > 0 else least
    decimals *= bool((scores.dropna() % 1).any())
    return f"z.{decimals}f" if decimals <= 12 and not largest >= 1e12 else ".6e"


def _figures(scores: pd.Series) -> list[str]:
    style = score_style(scores)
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


def _rules(ranking: Ranking) -> list[str]:
    if (rules := other_rules(ranking)).empty:
        return []
    shown = rules.head(MOST_RULES_SHOWN)
    columns = {
        "rule": shown["name"].tolist(),
        "slack": ["-" if math.isnan(each) else f"{each:z,.9g}" for each in shown["slack"]],
    }
    if shown["shadow_price"].notna().any():
        columns["shadow price"] = ["-" if math.isnan(price) else f"{price:z.6g}" for price in shown["shadow_price"]]
    lines = ["", *aligned(columns, left=["rule"])]
    if len(rules) > MOST_RULES_SHOWN:
        lines.append(f"... and {len(rules) - MOST_RULES_SHOWN:,} more, which --format json lists")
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
