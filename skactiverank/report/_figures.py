"""The report's plots, as SVG images that can sit inside the page."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skactiverank import plots
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.plots._display import BLUE, ORANGE, as_percent
from skactiverank.plots._grid_map import has_map
from skactiverank.plots._roc import draw_curve
from skactiverank.report._summary import Summary

# Half of a page or all of a phone, so that one drawing is legible on both.
_INCHES = (4.4, 3.2)
_INK = "#38424e"
_STYLE = {
    "font.size": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa3ad",
    "svg.hashsalt": "skactiverank",
    # The browser sets the text, since its fonts cover more scripts than Matplotlib's.
    "svg.fonttype": "none",
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    **dict.fromkeys(
        ["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _INK
    ),
}


def draw_figures(ranker: ActiveBipartiteRanker, summary: Summary) -> dict[str, str]:
    """Return a data URL for each plot that has something to show."""
    drawings: dict[str, Callable[..., Any]] = {}
    if summary.estimate.reason is None:
        drawings["roc"] = partial(plots.RocBandDisplay.from_estimator, ranker)
    if ranker.goal == "find" and ranker.n_labels_:
        drawings["found"] = partial(plots.EventsFoundDisplay.from_estimator, ranker)
    elif ranker.history_["auc"].count() > 1:
        drawings["learning"] = partial(
            plots.LearningCurveDisplay.from_estimator, ranker
        )
    if summary.gains is not None:
        drawings["gains"] = partial(_draw_gains, summary.gains)
    if summary.check is not None:
        tested = summary.check[:-1].query("verdict != ''")
        if len(tested):
            drawings["calibration"] = partial(_draw_calibration, tested)
    if ranker.cells_["n_labels"].any():
        rates = plots.CellRatesDisplay.from_estimator
        drawings["rates"] = partial(rates, ranker, describe=False)
        if has_map(ranker):
            for value in ("event_rate", "n_labels"):
                grid = plots.GridMapDisplay.from_estimator
                drawings[f"map_{value}"] = partial(grid, ranker, value=value)
    if ranker.certificate_.n_labels:
        drawings["progress"] = partial(plots.ProgressDisplay.from_estimator, ranker)
    if ranker.n_labels_:
        allocation = plots.AllocationDisplay.from_estimator
        drawings["allocation"] = partial(allocation, ranker, describe=False)
    return as_data_urls(drawings)


def as_data_urls(drawings: dict[str, Callable[..., Any]]) -> dict[str, str]:
    """Call each drawing with axes in the report's style."""
    # "default" sets aside the user's own style, which may be dark or need LaTeX.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently")
        return {name: _data_url(draw) for name, draw in drawings.items()}


def _draw_gains(gains: pd.DataFrame, ax: Axes) -> None:
    start = pd.DataFrame(0.0, [0], gains.columns)
    curve = pd.concat([start, gains])
    band = curve["recall_low"], curve["recall_high"]
    draw_curve(ax, curve["share_above"], curve["recall"], band, "Estimate")
    ax.set(xlabel="Share of the rows, from the top", ylabel="Share of all events")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(as_percent)


def _draw_calibration(bands: pd.DataFrame, ax: Axes) -> None:
    predicted, agrees = bands["predicted"], bands["verdict"] == "agrees"
    ax.plot([0, 1], [0, 1], color="#9aa3ad", linestyle="--", label="As predicted")
    ax.vlines(predicted, bands["low"], bands["high"], color=BLUE, label="95% interval")
    for rows, marker, color, name in [
        (bands[agrees], "o", BLUE, "Agrees"),
        (bands[~agrees], "D", ORANGE, "Fails"),
    ]:
        if len(rows):
            ax.plot(
                rows["predicted"], rows["observed"], marker, color=color, label=name
            )
    # Roots keep the safe bands apart, and unlike logarithms they allow a rate of 0.
    top = min(1.1 * max(bands["high"].max(), predicted.max()), 1.0)
    root = (lambda x: np.sqrt(np.abs(x)), np.square)
    ticks = [t for t in (0, 0.01, 0.05, 0.15, 0.3, 0.5, 0.75, 1) if t <= top]
    for set_scale, axis in (ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis):
        set_scale("function", functions=root)
        if len(ticks) > 2:
            axis.set_ticks(ticks)
        axis.set_major_formatter(as_percent)
    ax.set(
        xlim=(0, top), ylim=(0, top), xlabel="Predicted rate", ylabel="Observed rate"
    )
    ax.legend(frameon=False, loc="lower right")


def _data_url(draw: Callable[..., Any]) -> str:
    figure = Figure(_INCHES, layout="constrained")
    draw(ax=figure.subplots())
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
