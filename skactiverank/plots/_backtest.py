"""Predicted against observed rates, on matured outcomes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from skactiverank._base._printing import shortened
from skactiverank._rankers._backtest_result import grade_name
from skactiverank.plots import _display
from skactiverank.plots._display import (
    BLUE,
    ORANGE,
    PALE_GREY,
    ROOT_SCALE,
    ROOT_TICKS,
    Display,
)

_MOST_LINES, _LONGEST_NAME = 20, 22
_AXIS = "Event rate, 90% interval"


class BacktestDisplay(Display):
    """Each grade's or segment's predicted rate, beside the observed one and its interval.

    A line fails where the predicted rate lies to the left of the 90% interval.

    Parameters
    ----------
    table : pandas.DataFrame
        The `grades` or the `segments` of a `Backtest`. Up to 20 lines with outcomes are
        drawn: those that fail, then the largest.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import backtest
    >>> from skactiverank.plots import BacktestDisplay
    >>> result = backtest([0.1, 0.2, 0.6, 0.9], [0, 1, 0, 1], edges=[0.5])
    >>> display = BacktestDisplay(result.grades).plot()
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['0% to 50%', '50% to 100%']
    """

    def __init__(self, table: pd.DataFrame) -> None:
        if "p_value" not in getattr(table, "columns", ()):
            raise TypeError(
                "table must be the grades of a back-test, or the segments of one with by=, "
                f"as in BacktestDisplay(result.grades); got {type(table).__name__}."
            )
        self.table = table

    def _draw(self, ax: Axes) -> None:
        tested = self.table[self.table["n_rows"] > 0]
        if tested.empty:
            _display.say(ax, "No row has an outcome.")
            return
        fails = (tested["verdict"] == "too low").to_numpy()
        kept = np.sort(np.lexsort((-tested["n_rows"], ~fails))[:_MOST_LINES])
        shown, fails, places = tested.iloc[kept], fails[kept], np.arange(kept.size)
        for chosen, marker, color, label in [
            (~fails, "o", BLUE, "Observed"),
            (fails, "D", ORANGE, "Observed, fails"),
        ]:
            if len(rows := shown[chosen]):
                at = places[chosen]
                ax.hlines(at, rows["low"], rows["high"], color=color, linewidth=2)
                ax.plot(
                    rows["observed"],
                    at,
                    marker,
                    color=color,
                    ms=5,
                    label=label,
                    clip_on=False,
                )
        ax.plot(
            shown["predicted"],
            places,
            "k|",
            markersize=10,
            markeredgewidth=1.5,
            label="Predicted",
        )

        top = min(1.1 * shown[["high", "predicted"]].max(axis=None), 1.0)
        names = shown.index
        if "probability_from" in shown:
            names = list(map(grade_name, shown.to_dict("records")))
        if top > 20 * shown["predicted"].min() and top > ROOT_TICKS[2]:
            ax.set_xscale("function", functions=ROOT_SCALE)
            ax.set_xticks([t for t in ROOT_TICKS if t != 0.01 or top < 0.6])
            ax.set_xlabel(f"{_AXIS} (root scale)")
        else:
            ax.locator_params(axis="x", nbins=5)
            ax.set_xlabel(_AXIS)
        ax.xaxis.set_major_formatter(_display.as_percent)
        names = [shortened(name, _LONGEST_NAME) for name in names]
        ax.set_yticks(places, names, fontsize="small", **_display.LITERAL)
        ax.set(xlim=(0, top), ylim=(len(shown) - 0.5, -0.5))
        if len(shown) < len(tested):
            ax.set_ylabel(f"{len(shown)} of {len(tested):,}: failing or largest")
        ax.grid(axis="x", color=PALE_GREY)
        _display.legend_above(ax, 3)
