"""The reports' plots, as SVG images that can sit inside a page."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skactiverank import plots
from skactiverank._base._printing import shortened
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._evaluation import Evaluation
from skactiverank.plots._display import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    PALE_BLUE,
    PALE_GREY,
    ROOT_SCALE,
    ROOT_TICKS,
    as_percent,
    legend_above,
)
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
# One for each judged score. Each has a dash of its own too, for grey print.
_LOOKS = [
    (BLUE, "-"),
    (ORANGE, "--"),
    ("#2e7d5b", "-."),
    ("#8a4fa3", ":"),
    (_INK, (0, (6, 1, 1, 1, 1, 1))),
]
MOST_CURVES = len(_LOOKS)
_MOST_BANDS = 3
_LONGEST_NAME = 22


def draw_figures(
    ranker: ActiveBipartiteRanker, summary: Summary, daily: pd.DataFrame | None
) -> dict[str, str]:
    """Return a data URL for each plot that has something to show."""

    def shown(display: Any, **options: Any) -> str:
        return _data_url(display.from_estimator, ranker, **options)

    urls = {}
    if summary.estimate.reason is None:
        urls["roc"] = shown(plots.RocBandDisplay)
    if ranker.goal_ == "find" and ranker.n_labels_:
        urls["found"] = shown(plots.EventsFoundDisplay)
    elif ranker.history_["auc"].count() > 2:
        urls["learning"] = shown(plots.LearningCurveDisplay)
    if daily is not None and summary.daily is not None:
        urls["daily"] = _data_url(plots.DailyDisplay(daily).plot)
    if summary.gains is not None:
        urls["gains"] = _data_url(_draw_gains, summary.gains)
    if summary.check is not None:
        tested = summary.check[:-1].query("verdict != ''")
        if len(tested):
            urls["calibration"] = _data_url(_draw_calibration, tested)
    if summary.gains is not None and ranker.break_even is not None:
        urls["profit"] = _data_url(_draw_profit, summary.gains, ranker.break_even)
    if ranker.cells_["n_labels"].any() and not summary.omits_cells:
        urls["rates"] = shown(plots.CellRatesDisplay, describe=False)
        if has_map(ranker):
            for value in ("event_rate", "n_labels"):
                urls[f"map_{value}"] = shown(plots.GridMapDisplay, value=value)
    if ranker.certificate_.n_labels:
        urls["progress"] = shown(plots.ProgressDisplay)
    if ranker.n_labels_ and not summary.omits_cells:
        urls["allocation"] = shown(plots.AllocationDisplay, describe=False)
    return urls


def draw_score_figures(evaluation: Evaluation) -> dict[str, str]:
    """Return a data URL for each plot of an evaluation that has estimates."""
    drawings = {"roc": _draw_roc_curves, "aucs": _draw_aucs}
    return {name: _data_url(draw, evaluation) for name, draw in drawings.items()}


def draw_backtest_figures(**tables: pd.DataFrame | None) -> dict[str, str]:
    """Return a data URL for each table that a back-test has."""
    held = {name: table for name, table in tables.items() if table is not None}
    return {name: _data_url(plots.BacktestDisplay(t).plot) for name, t in held.items()}


def _data_url(draw: Callable[..., Any], *data: Any, **options: Any) -> str:
    """Call a drawing with axes in the report's style."""
    # "default" sets aside the user's own style, which may be dark or need LaTeX.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently")
        figure, svg = Figure(_INCHES, layout="constrained"), io.BytesIO()
        draw(*data, ax=figure.subplots(), **options)
        unsigned = {"Date": None, "Creator": None}
        figure.savefig(svg, format="svg", dpi=200, metadata=unsigned)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _draw_profit(cuts: pd.DataFrame, break_even: float, ax: Axes) -> None:
    accepted = 1 - cuts["share_above"]
    ax.fill_between(
        accepted, cuts["profit_low"], cuts["profit_high"], color=PALE_BLUE, lw=0
    )
    ax.plot(accepted, cuts["profit"], color=BLUE, label="Estimate, in its 95% band")
    even = np.interp(break_even, cuts["threshold"][::-1], accepted[::-1])
    ax.axvline(even, color=ORANGE, linestyle="--", label="Break-even cut")
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xlabel="Rows accepted, safest first", ylabel="Profit per row", xlim=(0, 1))
    ax.xaxis.set_major_formatter(as_percent)
    legend_above(ax, 1)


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
    top = min(1.1 * max(bands["high"].max(), predicted.max()), 1.0)
    ticks = [t for t in ROOT_TICKS if t <= top]
    for set_scale, axis in (ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis):
        set_scale("function", functions=ROOT_SCALE)
        if len(ticks) > 2:
            axis.set_ticks(ticks)
        axis.set_major_formatter(as_percent)
    ax.set(
        xlim=(0, top), ylim=(0, top), xlabel="Predicted rate", ylabel="Observed rate"
    )
    ax.legend(frameon=False, loc="lower right")


def _draw_roc_curves(evaluation: Evaluation, ax: Axes) -> None:
    """Draw the first few scores' ROC curves, with bands while those can be told apart."""
    lines, names = [], []
    for (name, estimate), (colour, dash) in zip(
        evaluation.estimates.items(), _LOOKS, strict=False
    ):
        band = estimate.roc_band
        lines += ax.plot(
            [0, *band["fpr"]], [0, *band["tpr"]], color=colour, linestyle=dash
        )
        names.append(shortened(name, _LONGEST_NAME))
        if len(evaluation.estimates) <= _MOST_BANDS:
            ends = band["lower"], band["upper"]
            ax.fill_between(band["fpr"], *ends, color=colour, alpha=0.16, linewidth=0)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    ax.set(xlabel="False-positive rate", ylabel="True-positive rate")
    ax.grid(color=PALE_GREY)
    # The names go in afterwards: Matplotlib gives "_" and "$" meanings of its own.
    legend = ax.legend(lines, [" "] * len(lines), fontsize="small", edgecolor="none")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)


def _draw_aucs(evaluation: Evaluation, ax: Axes) -> None:
    """Draw the AUC and interval of the scores whose curves are drawn."""
    table = evaluation.summary().head(MOST_CURVES)
    for place, (row, (colour, _)) in enumerate(
        zip(table.itertuples(), _LOOKS, strict=False)
    ):
        ax.plot([row.auc_low, row.auc_high], [place, place], color=colour, linewidth=2)
        ax.plot(row.auc, place, "o", color=colour, markersize=7)
    names = [shortened(name, _LONGEST_NAME) for name in table.index]
    ax.set_yticks(range(len(names)), names, fontsize="small", **LITERAL)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="AUC")
    ax.grid(axis="x", color=PALE_GREY)
