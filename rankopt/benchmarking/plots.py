"""The two pictures of a comparison. Each takes times by instance and route, infinite where unsolved."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from rankopt.output.figures import as_text, new_figure

_DASHES, _MARKERS = ("-", "--", "-.", ":"), "osD^v<>"


def profile(multiples: pd.DataFrame) -> Figure:
    figure, axes = new_figure(8.5, 4.5)
    ratios = multiples.to_numpy()
    end = 1.5 * ratios[np.isfinite(ratios)].max(initial=2)
    for place, route in enumerate(multiples.columns):
        solved = np.sort(ratios[np.isfinite(ratios[:, place]), place])
        share = np.r_[0, np.arange(1, len(solved) + 1), len(solved)] / len(multiples)
        axes.step(np.r_[1, solved, end], share, where="post", label=as_text(route), **_style(place))
    axes.set(xscale="log", xlim=(0.97, end), ylim=(-0.02, 1.02), title="Performance profile")
    axes.set(xlabel="Time, as a multiple of the fastest route's", ylabel="Instances solved")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _plain_ticks(axes.xaxis, end)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def scaling(seconds: pd.DataFrame, items: pd.Series) -> Figure:
    """Instances of one size make one point, their median, where more than half were solved."""
    figure, axes = new_figure(8.5, 4.5)
    medians = seconds.groupby(items.reindex(seconds.index)).median().replace(np.inf, np.nan)
    for place, (route, times) in enumerate(medians.items()):
        marker = _MARKERS[place % len(_MARKERS)]
        axes.plot(times.index.astype(float), times, marker=marker, markersize=4, label=as_text(route), **_style(place))
    axes.set(xlabel="Items", ylabel="Seconds to build and solve", title="Scaling")
    if medians.notna().any(axis=None):
        axes.set(xscale="log", yscale="log")
        _plain_ticks(axes.xaxis, medians.index.max() / medians.index.min())
        if len(medians) <= 10:
            axes.set_xticks(medians.index.to_numpy(dtype=float))
        _plain_ticks(axes.yaxis, np.nanmax(medians) / np.nanmin(medians))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _style(place: int) -> dict[str, Any]:
    """Colours repeat after ten routes, and lines often lie on each other, so the dashes differ too."""
    return {"color": f"C{place % 10}", "linestyle": _DASHES[place % len(_DASHES)], "linewidth": 1.8}


def _plain_ticks(axis: Any, span: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 2000 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())
