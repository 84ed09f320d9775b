"""What every display does apart from drawing its own data, and the look they share."""

import textwrap
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from skactiverank._base._arrays import Ints
from skactiverank._rankers._active import ActiveBipartiteRanker

# These differ in lightness too, so they survive grey print and colour blindness.
BLUE, PALE_BLUE, ORANGE = "#1d5a96", "#c5daee", "#d9730d"
GREY, PALE_GREY = "#66707c", "#e6e9ed"

# Without these, "$5 to $9" is set as a formula and "$\\x$" raises.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# Roots keep the safe grades apart, and unlike logarithms they allow a rate of 0.
ROOT_SCALE = (lambda x: np.sqrt(np.abs(x)), np.square)
ROOT_TICKS = (0, 0.01, 0.05, 0.15, 0.3, 0.5, 0.75, 1)


def as_percent(share: float, position: float) -> str:
    """Label a tick, with no trailing zeros."""
    return f"{100 * share:.6g}%"


def say(ax: Axes, message: str) -> None:
    """Explain, in the middle of the axes, why something is not drawn."""
    ax.text(
        0.5,
        0.5,
        textwrap.fill(message, 32),
        transform=ax.transAxes,
        ha="center",
        va="center",
        color=GREY,
        bbox={
            "facecolor": "white",
            "edgecolor": PALE_GREY,
            "boxstyle": "round,pad=0.6",
        },
        **LITERAL,
    )


def legend_above(ax: Axes, n_columns: int) -> None:
    """Put the legend where it can hide no data."""
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=n_columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
        columnspacing=1.2,
        handlelength=1.5,
        handletextpad=0.5,
    )


def as_counts(axis: Axis) -> None:
    """Tick an axis at round whole numbers."""
    axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def labels_along_the_bottom(ax: Axes, n_labels: Ints) -> None:
    """Lay the labels bought along the x axis."""
    ax.set(xlabel="Labels bought", xlim=(0, 1.02 * n_labels.max(initial=1)))
    as_counts(ax.xaxis)


class Display:
    """Holds plain data, and draws it on request."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the data, and set `ax_` and `figure_`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        self
        """
        if ax is None:
            # pyplot picks a backend, which a caller with its own axes may not want.
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def check_ranker(ranker: Any) -> None:
    """Refuse anything but a fitted `ActiveBipartiteRanker`."""
    if not isinstance(ranker, ActiveBipartiteRanker):
        raise TypeError(
            "ranker must be a fitted ActiveBipartiteRanker, since only that has cells "
            f"and a history; got {type(ranker).__name__}. From a pipeline, pass its "
            "last step; from a campaign, pass campaign.ranker()."
        )
    check_is_fitted(ranker)
