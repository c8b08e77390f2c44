"""The two pictures of a comparison. Each takes every method's times by instance and route, infinite where unsolved."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from rankopt.output.figures import as_text, stacked_figure

_DASHES, _MARKERS = ("-", "--", "-.", ":"), "osD^v<>"


def profile(seconds: Mapping[str, pd.DataFrame]) -> Figure:
    return _by_method(seconds, "Performance profile", _draw_profile)


def scaling(seconds: Mapping[str, pd.DataFrame], items: pd.Series) -> Figure:
    return _by_method(seconds, "Scaling", partial(_draw_scaling, items=items))


def _by_method(seconds: Mapping[str, pd.DataFrame], title: str, draw: Callable[[Axes, pd.DataFrame], None]) -> Figure:
    """Routes compete only within a method, so each method has a panel."""
    most_routes = max((len(times.columns) for times in seconds.values()), default=0)
    figure, panels = stacked_figure(8.5, max(4.2, 0.8 + 0.22 * most_routes), max(len(seconds), 1))
    for axes, (method, times) in zip(panels, seconds.items(), strict=False):
        draw(axes, times)
        axes.set_title(f"{title}: {as_text(method)}")
        axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return figure


def _draw_profile(axes: Axes, seconds: pd.DataFrame) -> None:
    ratios = seconds.div(seconds.min(axis=1).replace(np.inf, np.nan), axis=0).to_numpy()
    end = 1.5 * ratios[np.isfinite(ratios)].max(initial=2)
    for place, route in enumerate(seconds.columns):
        solved = np.sort(ratios[np.isfinite(ratios[:, place]), place])
        share = np.r_[0, np.arange(1, len(solved) + 1), len(solved)] / len(seconds)
        axes.step(np.r_[1, solved, end], share, where="post", label=as_text(route), **_style(place))
    axes.set(xscale="log", xlim=(0.97, end), ylim=(-0.02, 1.02))
    axes.set(xlabel="Time, as a multiple of the fastest route's", ylabel="Instances solved")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _plain_ticks(axes.xaxis, end)


def _draw_scaling(axes: Axes, seconds: pd.DataFrame, items: pd.Series) -> None:
    """Instances of one size make one point, their median, where more than half were solved."""
    medians = seconds.groupby(items.reindex(seconds.index)).median().replace(np.inf, np.nan)
    for place, (route, times) in enumerate(medians.items()):
        marker = _MARKERS[place % len(_MARKERS)]
        axes.plot(times.index.astype(float), times, marker=marker, markersize=4, label=as_text(route), **_style(place))
    axes.set(xlabel="Items", ylabel="Seconds to build and solve")
    if medians.notna().any(axis=None):
        axes.set(xscale="log", yscale="log")
        _plain_ticks(axes.xaxis, medians.index.max() / medians.index.min())
        if len(medians) <= 10:
            axes.set_xticks(medians.index.to_numpy(dtype=float))
        _plain_ticks(axes.yaxis, np.nanmax(medians) / np.nanmin(medians))


def _style(place: int) -> dict[str, Any]:
    """Colours repeat after ten routes, and lines often lie on each other, so the dashes differ too."""
    return {"color": f"C{place % 10}", "linestyle": _DASHES[place % len(_DASHES)], "linewidth": 1.8}


def _plain_ticks(axis: Any, span: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 2000 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())
