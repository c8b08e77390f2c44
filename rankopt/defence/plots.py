"""The pictures of the report."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankopt.defence.uncertainty import standings
from rankopt.errors import InputError
from rankopt.findings import Judges
from rankopt.models import Ranking
from rankopt.models.options import whole_number
from rankopt.output.figures import as_text, new_figure

#: Blue, orange and grey stay apart for colour-blind readers, and on paper.
COLOURS = {"in": "#1f5fa8", "contested": "#d9730d", "out": "#8a8f98"}
MOST_ITEMS = 40


def plot_intervals(ranking: Ranking, top: int | None = None) -> Figure:
    """Each item's rank and its interval, for the 40 items around the cut line, or else the first 40."""
    if not isinstance(ranking, Ranking) or ranking.extra is None or "rank_low" not in ranking.extra:
        raise InputError("This ranking has no intervals. Get one from rankopt.intervals.")
    top = None if top is None else whole_number(top, "The number of top items", least=1)
    first = int(np.clip((top or 0) - MOST_ITEMS // 2, 0, max(len(ranking) - MOST_ITEMS, 0)))
    rows = ranking.to_frame().assign(standing="in" if top is None else standings(ranking, top).to_numpy())
    rows = rows.iloc[first : first + MOST_ITEMS]
    figure, axes = new_figure(6.5, 1.4 + 0.17 * len(rows))
    for standing, label in {"in": "surely in", "contested": "contested", "out": "surely out"}.items():
        if len(own := rows[rows["standing"] == standing]):
            axes.hlines(own.index, own["rank_low"], own["rank_high"], color=COLOURS[standing], linewidth=2, alpha=0.55)
            axes.plot(own["rank"], own.index, "o", color=COLOURS[standing], markersize=4, label=label)
    axes.set_yticks(rows.index, [as_text(f"{row.rank}. {row.item}", 42) for row in rows.itertuples()], fontsize=8)
    axes.set(xlabel="Rank, with its 95% interval", ylim=(rows.index[-1] + 0.8, first - 0.8))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlim(left=max(rows["rank_low"].min() - 1, 0.3))
    if top is not None and top < len(ranking):
        axes.axvline(top + 0.5, color="black", linestyle="--", linewidth=1, label=f"top {top}")
        axes.axhline(top - 0.5, color="black", linestyle="--", linewidth=1)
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
