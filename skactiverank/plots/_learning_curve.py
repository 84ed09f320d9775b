"""The estimated AUC as labels come in."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skactiverank._estimators import ActiveBipartiteRanker
from skactiverank.plots import _style
from skactiverank.plots._display import Display, check_ranker


class LearningCurveDisplay(Display):
    """The estimated AUC against the labels bought, with its approximate 95% interval.

    Parameters
    ----------
    n_labels : array-like of shape (n_rounds,)
        The labels bought by the end of each round.
    auc, auc_low, auc_high : array-like of shape (n_rounds,)
        The estimate and its interval; NaN for a round that has none.
    unowned : bool, default=False
        Whether they leave out rows whose labels were owned. The axis then says so.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import LearningCurveDisplay
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = ActiveBipartiteRanker(budget=200, random_state=0).fit(X, y)
    >>> display = LearningCurveDisplay.from_estimator(ranker)
    >>> bool(display.auc[-1] == ranker.estimate_.auc)
    True
    """

    def __init__(
        self,
        *,
        n_labels: ArrayLike,
        auc: ArrayLike,
        auc_low: ArrayLike,
        auc_high: ArrayLike,
        unowned: bool = False,
    ) -> None:
        self.n_labels = np.asarray(n_labels, dtype=np.int64)
        self.auc = np.asarray(auc, dtype=float)
        self.auc_low = np.asarray(auc_low, dtype=float)
        self.auc_high = np.asarray(auc_high, dtype=float)
        self.unowned = unowned

    @classmethod
    def from_estimator(
        cls, ranker: ActiveBipartiteRanker, *, ax: Axes | None = None
    ) -> Self:
        """Plot `ranker.history_`.

        Parameters
        ----------
        ranker : ActiveBipartiteRanker
            A fitted ranker.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        LearningCurveDisplay
        """
        check_ranker(ranker)
        curve = ranker.history_[["n_labels", "auc", "auc_low", "auc_high"]]
        return cls(**curve, unowned=ranker.estimate_.whole_pool is not None).plot(ax)

    def _draw(self, ax: Axes) -> None:
        _style.labels_along_the_bottom(ax, self.n_labels)
        ax.set_ylabel("AUC of the unowned rows" if self.unowned else "AUC")
        known = ~np.isnan(self.auc)
        if not known.any():
            _style.say(ax, "No round has an estimate of the AUC.")
            return
        n, low, high = self.n_labels[known], self.auc_low[known], self.auc_high[known]
        ax.plot(
            n,
            self.auc[known],
            "o-",
            color=_style.BLUE,
            markersize=3.5,
            label="Estimate",
        )
        # The bar keeps the interval visible where there is only one point.
        ax.vlines(n[-1], low[-1], high[-1], color=_style.BLUE, linewidth=1)
        ax.fill_between(
            n,
            low,
            high,
            color=_style.PALE_BLUE,
            linewidth=0,
            label="95% interval, approximate",
        )
        # The first intervals span most of the scale, and would flatten the rest.
        floor = min(self.auc[known].min(), np.median(low), low[-1])
        ax.set_ylim(
            floor - 0.15 * (1 - floor), min(1.0, high.max()) + 0.02 * (1 - floor)
        )
        ax.grid(axis="y", color=_style.PALE_GREY)
        _style.legend_above(ax, 2)
