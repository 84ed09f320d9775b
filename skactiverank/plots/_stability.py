"""How far the score and each column have moved from the pool."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from skactiverank._base._printing import shortened
from skactiverank._rankers._predictor import Predictor
from skactiverank._tables._drift import MOVED_PSI, SHIFTING_PSI
from skactiverank.plots import _display
from skactiverank.plots._display import Display

_MOST_COLUMNS, _LONGEST_NAME = 20, 32
# Longer bars are cut here, or one broken column would hide the marks.
_WIDEST = 1.0
_OVER_MARKS = {"color": "white", "pad": 0.5}
_LOOKS: dict[str, dict[str, Any]] = {
    "stable": {"color": _display.PALE_BLUE},
    "shifting": {"color": _display.BLUE},
    "moved": {"color": _display.ORANGE},
    "too few rows": {"color": "white", "edgecolor": _display.GREY, "hatch": "///"},
}


class StabilityDisplay(Display):
    """The population stability index of the score, then of the columns that moved most.

    Parameters
    ----------
    stability : pandas.DataFrame
        What a ranker's `stability` returns. Up to 20 columns are drawn.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import StabilityDisplay
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = ActiveBipartiteRanker(budget=60, random_state=0).fit(X, y)
    >>> display = StabilityDisplay.from_estimator(ranker, X.assign(age=X["age"] + 10))
    >>> [label.get_text() for label in display.ax_.get_yticklabels()[:2]]
    ['(score)', 'age']
    """

    def __init__(self, stability: pd.DataFrame) -> None:
        self.stability = stability

    @classmethod
    def from_estimator(
        cls, ranker: Predictor, X: Any, *, ax: Axes | None = None
    ) -> Self:
        """Plot `ranker.stability(X)`.

        Parameters
        ----------
        ranker : ranker
            Any fitted ranker, or a model from `skactiverank.load`.
        X : table of shape (n_rows, n_columns)
            Later rows with the pool's columns.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        StabilityDisplay
        """
        if not isinstance(ranker, Predictor):
            raise TypeError(
                f"ranker must be a fitted ranker or a loaded model; got "
                f"{type(ranker).__name__}. From a pipeline, pass its last step; from a "
                "campaign, pass campaign.ranker()."
            )
        return cls(ranker.stability(X)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        score, columns = self.stability.iloc[:1], self.stability.iloc[1:]
        shown = pd.concat([score, columns.nlargest(_MOST_COLUMNS, "psi")])
        psi, places = shown["psi"].to_numpy(), np.arange(len(shown))
        widths = psi.clip(max=_WIDEST)
        for verdict, look in _LOOKS.items():
            if (chosen := (shown["verdict"] == verdict).to_numpy()).any():
                label = verdict.capitalize()
                bars = ax.barh(places[chosen], widths[chosen], 0.7, label=label, **look)
                figures = [f"{value:.2f}" for value in psi[chosen]]
                ax.bar_label(
                    bars, figures, padding=3, fontsize="small", bbox=_OVER_MARKS
                )
        for mark in (SHIFTING_PSI, MOVED_PSI):
            ax.axvline(mark, color=_display.GREY, linestyle=":", linewidth=1, zorder=0)
        ax.axhline(0.5, color=_display.PALE_GREY)
        names = [shortened(name, _LONGEST_NAME) for name in shown.index]
        ax.set_yticks(places, names, fontsize="small", **_display.LITERAL)
        ax.set(
            xlabel=f"PSI, with marks at {SHIFTING_PSI} and {MOVED_PSI}",
            xlim=(0, 1.12 * max(widths.max(), MOVED_PSI)),
            ylim=(len(shown) - 0.5, -0.5),
        )
        if len(columns) > _MOST_COLUMNS:
            ax.set_ylabel(
                f"The {_MOST_COLUMNS} of {len(columns):,} columns that moved most"
            )
        _display.legend_above(ax, len(_LOOKS))
