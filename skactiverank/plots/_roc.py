"""The estimated ROC curves of a ranking, and of given scores."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._evaluation import Evaluation
from skactiverank.plots._display import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    PALE_BLUE,
    PALE_GREY,
    Display,
    check_ranker,
    one_line,
    say,
)

# Each has a dash of its own too, for grey print.
_LOOKS = [
    (BLUE, "-"),
    (ORANGE, "--"),
    ("#2e7d5b", "-."),
    ("#8a4fa3", ":"),
    ("#38424e", (0, (6, 1, 1, 1, 1, 1))),
]
MOST_CURVES = len(_LOOKS)
_MOST_BANDS = 3
_LONGEST_NAME = 22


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
        check_ranker(ranker)
        estimate = ranker.estimate_.whole_pool or ranker.estimate_
        band = estimate.roc_band[["fpr", "tpr", "lower", "upper"]]
        return cls(**band, auc=estimate.auc, reason=estimate.reason).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.set(xlabel="False-positive rate", ylabel="True-positive rate")
        if self.reason is None:
            name = "Estimate" if self.auc is None else f"Estimate, AUC {self.auc:.3f}"
            draw_curve(ax, self.fpr, self.tpr, (self.lower, self.upper), name)
        else:
            say(ax, f"There is no estimate: {self.reason}")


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


def draw_roc_curves(evaluation: Evaluation, ax: Axes) -> None:
    """Draw the first few scores' ROC curves, with bands while those can be told apart."""
    lines, names = [], []
    for (name, estimate), (colour, dash) in zip(
        evaluation.estimates.items(), _LOOKS, strict=False
    ):
        band = estimate.roc_band
        lines += ax.plot(
            [0, *band["fpr"]], [0, *band["tpr"]], color=colour, linestyle=dash
        )
        names.append(one_line(name, _LONGEST_NAME))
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


def draw_aucs(evaluation: Evaluation, ax: Axes) -> None:
    """Draw the AUC and interval of the scores whose curves are drawn."""
    table = evaluation.summary().head(MOST_CURVES)
    for place, (row, (colour, _)) in enumerate(
        zip(table.itertuples(), _LOOKS, strict=False)
    ):
        ax.plot([row.auc_low, row.auc_high], [place, place], color=colour, linewidth=2)
        ax.plot(row.auc, place, "o", color=colour, markersize=7)
    names = [one_line(name, _LONGEST_NAME) for name in table.index]
    ax.set_yticks(range(len(names)), names, fontsize="small", **LITERAL)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="AUC")
    ax.grid(axis="x", color=PALE_GREY)
