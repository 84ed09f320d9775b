"""The estimated ROC curve of a ranking."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.plots import _display
from skactiverank.plots._display import BLUE, GREY, PALE_BLUE, PALE_GREY, Display


class RocBandDisplay(Display):
    """The estimated ROC curve, with its approximate pointwise 95% band.

    Parameters
    ----------
    fpr, tpr : array-like of shape (n_points,)
        The curve.
    lower, upper : array-like of shape (n_points,)
        The band around `tpr`.
    auc : float, optional
        Shown in the legend.
    reason : str, optional
        Why there is no estimate. It is shown in place of the curve.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import RocBandDisplay
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = ActiveBipartiteRanker("segments", budget=300, random_state=0)
    >>> display = RocBandDisplay.from_estimator(ranker.fit(X[["purpose"]], y))
    >>> display.ax_.get_xlabel()
    'False-positive rate'
    """

    def __init__(
        self,
        *,
        fpr: ArrayLike,
        tpr: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        auc: float | None = None,
        reason: str | None = None,
    ) -> None:
        self.fpr, self.tpr = np.asarray(fpr), np.asarray(tpr)
        self.lower, self.upper = np.asarray(lower), np.asarray(upper)
        self.auc, self.reason = auc, reason

    @classmethod
    def from_estimator(
        cls, ranker: ActiveBipartiteRanker, *, ax: Axes | None = None
    ) -> Self:
        """Plot the `roc_band` of all rows.

        It is that of `ranker.estimate_`, or with owned labels that of its `whole_pool`.

        Parameters
        ----------
        ranker : ActiveBipartiteRanker
            A fitted ranker.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        RocBandDisplay
        """
        _display.check_ranker(ranker)
        estimate = ranker.estimate_.whole_pool or ranker.estimate_
        band = estimate.roc_band[["fpr", "tpr", "lower", "upper"]]
        return cls(**band, auc=estimate.auc, reason=estimate.reason).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.set(xlabel="False-positive rate", ylabel="True-positive rate")
        if self.reason is None:
            name = "Estimate" if self.auc is None else f"Estimate, AUC {self.auc:.3f}"
            draw_curve(ax, self.fpr, self.tpr, (self.lower, self.upper), name)
        else:
            _display.say(ax, f"There is no estimate: {self.reason}")


def draw_curve(
    ax: Axes, x: ArrayLike, y: ArrayLike, band: tuple[ArrayLike, ArrayLike], name: str
) -> None:
    """Draw a curve across the unit square, with its band and the diagonal."""
    ax.plot(np.append(0, x), np.append(0, y), color=BLUE, linewidth=2, label=name)
    ax.fill_between(
        x, *band, color=PALE_BLUE, linewidth=0, label="95% band, approximate"
    )
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="Random order")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    ax.grid(color=PALE_GREY)
    ax.legend(loc="lower right", fontsize="small", edgecolor="none", framealpha=0.9)
