"""The estimated AUC, and the regret, as labels come in."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.plots import _display
from skactiverank.plots._display import Display, check_ranker

_MOST_MARKERS = 30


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
        _display.labels_along_the_bottom(ax, self.n_labels)
        ax.set_ylabel("AUC of the unowned rows" if self.unowned else "AUC")
        known = ~np.isnan(self.auc)
        if not known.any():
            _display.say(ax, "No round has an estimate of the AUC.")
            return
        n, low, high = self.n_labels[known], self.auc_low[known], self.auc_high[known]
        ax.plot(
            n,
            self.auc[known],
            "o-",
            color=_display.BLUE,
            markersize=3.5,
            label="Estimate",
        )
        # The bar keeps the interval visible where there is only one point.
        ax.vlines(n[-1], low[-1], high[-1], color=_display.BLUE, linewidth=1)
        ax.fill_between(
            n,
            low,
            high,
            color=_display.PALE_BLUE,
            linewidth=0,
            label="95% interval, approximate",
        )
        # The first intervals span most of the scale, and would flatten the rest.
        floor = min(self.auc[known].min(), np.median(low), low[-1])
        ax.set_ylim(
            floor - 0.15 * (1 - floor), min(1.0, high.max()) + 0.02 * (1 - floor)
        )
        ax.grid(axis="y", color=_display.PALE_GREY)
        _display.legend_above(ax, 2)


class ProgressDisplay(Display):
    """The proven bound on the regret, and its estimate, against the labels bought.

    Parameters
    ----------
    n_labels : array-like of shape (n_rounds,)
        The labels bought by the end of each round.
    regret_bound, regret_estimate : array-like of shape (n_rounds,)
        NaN for the rounds that trained the scorer, which are shaded.
    epsilon : float, optional
        The regret to certify.
    target : {"roc", "auc"}, default="roc"
        The kind of regret.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import ProgressDisplay
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = ActiveBipartiteRanker("segments", budget=300, random_state=0)
    >>> display = ProgressDisplay.from_estimator(ranker.fit(X[["purpose"]], y))
    >>> int(display.n_labels[-1])
    300
    """

    def __init__(
        self,
        *,
        n_labels: ArrayLike,
        regret_bound: ArrayLike,
        regret_estimate: ArrayLike,
        epsilon: float | None = None,
        target: str = "roc",
    ) -> None:
        self.n_labels = np.asarray(n_labels, dtype=np.int64)
        self.regret_bound = np.asarray(regret_bound, dtype=float)
        self.regret_estimate = np.asarray(regret_estimate, dtype=float)
        self.epsilon, self.target = epsilon, target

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
        ProgressDisplay
        """
        check_ranker(ranker)
        history = ranker.history_[["n_labels", "regret_bound", "regret_estimate"]]
        goal = ranker.certificate_
        if goal.n_labels:  # also where the draws went out before the cells were frozen
            history = history.copy()
            history.iloc[-1, 1:] = goal.regret_bound, goal.regret_estimate
        return cls(**history, epsilon=goal.epsilon, target=goal.target).plot(ax)

    def _draw(self, ax: Axes) -> None:
        _display.labels_along_the_bottom(ax, self.n_labels)
        ax.set(ylabel=f"{self.target.upper()} regret", ylim=(-0.02, 1.03))
        if not self.n_labels.any():
            _display.say(ax, "No label has been bought.")
            return
        training = np.isnan(self.regret_bound)
        if training.all():
            _display.say(
                ax, "No label was drawn within frozen cells, so there is no bound."
            )
        else:
            self._draw_regret(ax, markers=(~training).sum() <= _MOST_MARKERS)
        if training.any():
            end = self.n_labels[training].max()
            ax.axvspan(
                0, end, color=_display.PALE_GREY, alpha=0.6, lw=0, label="Training"
            )
        _display.legend_above(ax, 4)

    def _draw_regret(self, ax: Axes, markers: bool) -> None:
        ax.grid(axis="y", color=_display.PALE_GREY)
        for regret, color, marker, name in [
            (self.regret_bound, _display.BLUE, "o", "Proven bound"),
            (self.regret_estimate, _display.ORANGE, "s", "Estimate"),
        ]:
            ax.plot(
                self.n_labels,
                regret,
                color=color,
                marker=marker if markers else "",
                markersize=3.5,
                label=name,
            )
        if self.epsilon is not None:
            ax.axhline(self.epsilon, color=_display.GREY, ls="--", lw=1, label="Goal")
