"""The pictures of the report."""

from typing import Literal, get_args

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankopt.defence.uncertainty import standings
from rankopt.errors import InputError, TooLargeError
from rankopt.findings import Judges
from rankopt.models import Ranking
from rankopt.models.options import one_of, whole_number
from rankopt.output.figures import as_text, new_figure

#: Blue, orange and grey stay apart for colour-blind readers, and on paper.
COLOURS = {"in": "#1f5fa8", "contested": "#d9730d", "out": "#8a8f98"}
MOST_ITEMS = 40
#: A taller picture would pass the 65,536 pixels that matplotlib can draw.
MAX_ITEMS = 2_500

Plotted = Literal["ranks", "scores"]


def plot_intervals(
    ranking: Ranking, top: int | None = None, *, of: Plotted = "ranks", items: int = MOST_ITEMS
) -> Figure:
    """Each item's rank or score, with its interval.

    Args:
        ranking: A result of ``rankopt.intervals``.
        top: Where to draw the cut line.
        of: ``"ranks"`` or ``"scores"``. Scores are drawn on the Elo scale where the ranking has it.
        items: How many to show: those around the cut line, or else the first.
    """
    if not isinstance(ranking, Ranking) or ranking.extra is None or "rank_low" not in ranking.extra:
        raise InputError("This ranking has no intervals. Get one from rankopt.intervals.")
    one_of(of, "What is plotted", get_args(Plotted))
    top = None if top is None else whole_number(top, "The number of top items", least=1)
    if (items := min(whole_number(items, "The number of items to plot", least=1), len(ranking))) > MAX_ITEMS:
        raise TooLargeError(f"A picture takes at most {MAX_ITEMS:,} items, not {items:,}.")
    name = "rank" if of == "ranks" else "elo" if "elo_low" in ranking.extra else "score"
    if f"{name}_low" not in ranking.extra:
        raise InputError(
            f"These intervals are not in the units of {ranking.method}'s scores. Plot the ranks, add --resample, "
            "or use calibrated, bradley-terry or plackett-luce."
        )
    first = int(np.clip((top or 0) - items // 2, 0, len(ranking) - items))
    rows = ranking.to_frame().assign(standing="in" if top is None else standings(ranking, top).to_numpy())
    rows = rows.iloc[first : first + items]
    figure, axes = new_figure(6.5, 1.4 + 0.17 * len(rows))
    for standing, label in {"in": "surely in", "contested": "contested", "out": "surely out"}.items():
        if len(own := rows[rows["standing"] == standing]):
            colour = COLOURS[standing]
            axes.hlines(own.index, own[f"{name}_low"], own[f"{name}_high"], color=colour, linewidth=2, alpha=0.55)
            axes.plot(own[name], own.index, "o", color=colour, markersize=4, label=label)
    axes.set_yticks(rows.index, [as_text(f"{row.rank}. {row.item}", 42) for row in rows.itertuples()], fontsize=8)
    axes.set(xlabel=f"{name.capitalize()}, with its 95% interval", ylim=(rows.index[-1] + 0.8, first - 0.8))
    axes.tick_params(labeltop=len(rows) > MOST_ITEMS)
    if name == "rank":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlim(left=max(rows["rank_low"].min() - 1, 0.3))
    if top is not None and top < len(ranking):
        if name == "rank":
            axes.axvline(top + 0.5, color="black", linestyle="--", linewidth=1)
        axes.axhline(top - 0.5, color="black", linestyle="--", linewidth=1, label=f"top {top}")
        figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def plot_judges(judges: Judges) -> Figure:
    """Agreement against leniency, or against the number of votes where there is no leniency. Outliers are named."""
    if not isinstance(judges, Judges):
        raise InputError("plot_judges takes the whole result of rankopt.judges.")
    table = judges.table.dropna(subset="agreement")
    across = "leniency" if table["leniency"].notna().any() else "votes"
    figure, axes = new_figure(6.5, 3.8)
    axes.scatter(
        table[across], table["agreement"], s=28 if len(table) < 200 else 8, color=COLOURS["in"], alpha=0.7, linewidths=0
    )
    if len(table):
        for place in {0, int(table[across].argmin()), int(table[across].argmax())}:
            point = table[across].iloc[place], table["agreement"].iloc[place]
            side = "right" if point[0] > table[across].mean() else "left"
            axes.annotate(
                as_text(table.index[place], 24), point, (0, 5), textcoords="offset points", fontsize=8, ha=side
            )
    axes.margins(0.08)
    axes.set(
        xlabel="Leniency (harsh to generous)" if across == "leniency" else "Votes", ylabel="Agreement with the others"
    )
    return figure
