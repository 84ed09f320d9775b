"""What every display does apart from drawing its own data."""

from typing import Any, Self

from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from skactiverank._estimators import ActiveBipartiteRanker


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
