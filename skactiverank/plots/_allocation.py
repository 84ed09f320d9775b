"""Where the labels went."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from skactiverank._arrays import Floats
from skactiverank._estimators import ActiveBipartiteRanker
from skactiverank.plots import _style
from skactiverank.plots._cell_rates import descriptions_of
from skactiverank.plots._display import Display, check_ranker


class AllocationDisplay(Display):
    """The labels bought in each cell, and its share of them in proportion to its size.

    With over 60 cells, each bar is the mean of a run of neighbours.

    Parameters
    ----------
    n_training, n_draws : array-like of shape (n_cells,)
        The labels that were chosen to train the scorer, and those drawn at random.
    n_rows : array-like of shape (n_cells,)
        The size of each cell.
    descriptions : sequence of str, optional
        The cells' names. Over 20 cells, or 44 characters, they are numbered instead.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import AllocationDisplay
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = ActiveBipartiteRanker("segments", budget=300, random_state=0)
    >>> display = AllocationDisplay.from_estimator(ranker.fit(X[["purpose"]], y))
    >>> int(display.n_draws.sum())
    300
    """

    def __init__(
        self,
        *,
        n_training: ArrayLike,
        n_draws: ArrayLike,
        n_rows: ArrayLike,
        descriptions: Sequence[str] | None = None,
    ) -> None:
        self.n_training, self.n_draws = np.asarray(n_training), np.asarray(n_draws)
        self.n_rows = np.asarray(n_rows)
        self.descriptions = descriptions

    @classmethod
    def from_estimator(
        cls,
        ranker: ActiveBipartiteRanker,
        *,
        describe: bool = True,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the labelled rows of `ranker.queries_`, without skips or pending rows.

        Parameters
        ----------
        ranker : ActiveBipartiteRanker
            A fitted ranker.
        describe : bool, default=True
            Whether to name up to 20 cells by their descriptions, or to number them.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        AllocationDisplay
        """
        check_ranker(ranker)
        cells, queries = ranker.cells_, ranker.queries_
        bought = queries[queries["status"] == "labelled"]
        n_training, n_draws = (
            np.bincount(
                bought["cell"][was_drawn(bought) == drawn], minlength=len(cells)
            )
            for drawn in (False, True)
        )
        return cls(
            n_training=n_training,
            n_draws=n_draws,
            n_rows=cells["n_rows"],
            descriptions=descriptions_of(cells, describe),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n_cells = self.n_rows.size
        run = math.ceil(n_cells / _style.MOST_BARS)
        starts = np.arange(0, n_cells, run)
        sizes = np.diff(starts, append=n_cells)

        def means(values: ArrayLike) -> Floats:
            return np.add.reduceat(values, starts) / sizes

        _style.cells_down_the_side(ax, n_cells, self.descriptions)
        ax.set_xlabel(
            "Labels bought"
            if run == 1
            else f"Labels per cell, in runs of {run:,} cells"
        )
        total = self.n_training.sum() + self.n_draws.sum()
        if not total:
            ax.set_xticks([])
            _style.say(ax, "No label has been bought.")
            return
        middles, heights = starts + (sizes - 1) / 2, min(0.7, 0.15 * n_cells) * sizes
        left: Floats = np.zeros(starts.size)
        for counts, color, name in [
            (self.n_training, _style.PALE_BLUE, "Chosen"),
            (self.n_draws, _style.BLUE, "Random draws"),
        ]:
            if counts.any():
                ax.barh(middles, means(counts), heights, left, color=color, label=name)
                left = left + means(counts)
        ax.plot(
            means(total * self.n_rows / self.n_rows.sum()),
            middles,
            "D",
            color=_style.ORANGE,
            markersize=5 if n_cells <= _style.MOST_NAMED_CELLS else 2,
            label="If proportional",
        )
        ax.xaxis.set_major_locator(
            MaxNLocator(5, integer=run == 1, steps=[1, 2, 5, 10])
        )
        ax.xaxis.set_major_formatter("{x:,.10g}")
        _style.legend_above(ax, 3)


def was_drawn(queries: pd.DataFrame) -> pd.Series:
    """Return which questions were random draws, and not chosen."""
    return (queries["phase"] == "certify") | (queries["chance"] < 1)
