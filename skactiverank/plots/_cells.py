"""Each cell's event rate, and the labels that went to it."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_flag
from skactiverank._base._arrays import Floats
from skactiverank._base._printing import shortened
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.plots import _display
from skactiverank.plots._display import Display, check_ranker

_MOST_NAMED_CELLS, _MOST_BARS = 20, 60
_LONGEST_DESCRIPTION = 44


class CellRatesDisplay(Display):
    """Each cell's event rate within its guaranteed range, or else its 95% interval.

    Parameters
    ----------
    event_rate : array-like of shape (n_cells,)
        The smoothed estimates, from the top of the plot down.
    lower, upper : array-like of shape (n_cells,)
        The intervals.
    observed_rate : array-like of shape (n_cells,)
        The share of events among each cell's random draws; NaN where it had none.
    descriptions : sequence of str, optional
        The cells' names. Over 20 cells, or 44 characters, they are numbered instead.
    guaranteed : bool, default=True
        Whether the intervals are proven, or approximate.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import CellRatesDisplay
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> ranker = ActiveBipartiteRanker("segments", budget=300, random_state=0)
    >>> display = CellRatesDisplay.from_estimator(ranker.fit(X[["housing"]], y))
    >>> sorted(display.descriptions)
    ['housing = owner', 'housing = tenant']
    """

    def __init__(
        self,
        *,
        event_rate: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        observed_rate: ArrayLike,
        descriptions: Sequence[str] | None = None,
        guaranteed: bool = True,
    ) -> None:
        self.event_rate = np.asarray(event_rate, dtype=float)
        self.lower, self.upper = np.asarray(lower), np.asarray(upper)
        self.observed_rate = np.asarray(observed_rate, dtype=float)
        self.descriptions, self.guaranteed = descriptions, guaranteed

    @classmethod
    def from_estimator(
        cls,
        ranker: ActiveBipartiteRanker,
        *,
        describe: bool = True,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the rates in `ranker.cells_`.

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
        CellRatesDisplay
        """
        check_ranker(ranker)
        cells = ranker.cells_
        guaranteed = bool(
            ranker.certificate_.n_labels or cells["rate_low"].isna().all()
        )
        return cls(
            lower=cells["lower" if guaranteed else "rate_low"],
            upper=cells["upper" if guaranteed else "rate_high"],
            guaranteed=guaranteed,
            # Only draws within frozen cells give a band a rate of its own.
            observed_rate=cells["observed_rate"] * (1 if guaranteed else np.nan),
            event_rate=informed_rates(cells),
            descriptions=_descriptions_of(cells, describe),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        cell = np.arange(self.event_rate.size)
        unobserved = np.isnan(self.observed_rate).all()
        many = cell.size > _MOST_BARS
        band: dict[str, Any] = {
            "color": _display.PALE_BLUE,
            "linewidth": 0,
            "label": "Guaranteed range" if self.guaranteed else "95% interval",
        }
        size = 2 if many else 6 if cell.size <= _MOST_NAMED_CELLS else 3
        ax.plot(
            self.event_rate,
            cell,
            "-" if many else "o",
            color=_display.BLUE,
            markersize=size,
            zorder=3,
            label="Estimate",
        )
        ax.plot(
            self.observed_rate,
            cell,
            "." if many else "|",
            color=_display.ORANGE,
            markersize=size if many else 2 * size,
            markeredgewidth=0.5 if many else 1.6,
            rasterized=many,
            label=None if unobserved else "Observed",
        )
        if many:
            ax.fill_betweenx(
                cell, self.lower, self.upper, step="mid", rasterized=True, **band
            )
        else:
            height = min(0.6, 0.12 * cell.size)
            ax.barh(cell, self.upper - self.lower, height, self.lower, **band)
        widest = float(np.fmax.reduce(np.append(self.upper, self.event_rate)))
        ax.set(xlabel="Event rate", xlim=(-0.02 * widest, 1.02 * widest))
        ax.xaxis.set_major_formatter(_display.as_percent)
        _cells_down_the_side(ax, cell.size, self.descriptions)
        _display.legend_above(ax, 3)
        if unobserved and self.guaranteed:
            ax.set_xlabel("Event rate: no random draws")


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
            descriptions=_descriptions_of(cells, describe),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n_cells = self.n_rows.size
        run = math.ceil(n_cells / _MOST_BARS)
        starts = np.arange(0, n_cells, run)
        sizes = np.diff(starts, append=n_cells)

        def means(values: ArrayLike) -> Floats:
            return np.add.reduceat(values, starts) / sizes

        _cells_down_the_side(ax, n_cells, self.descriptions)
        ax.set_xlabel(
            "Labels bought"
            if run == 1
            else f"Labels per cell, in runs of {run:,} cells"
        )
        total = self.n_training.sum() + self.n_draws.sum()
        if not total:
            ax.set_xticks([])
            _display.say(ax, "No label has been bought.")
            return
        middles, heights = starts + (sizes - 1) / 2, min(0.7, 0.15 * n_cells) * sizes
        left: Floats = np.zeros(starts.size)
        for counts, color, name in [
            (self.n_training, _display.PALE_BLUE, "Chosen"),
            (self.n_draws, _display.BLUE, "Random draws"),
        ]:
            if counts.any():
                ax.barh(middles, means(counts), heights, left, color=color, label=name)
                left = left + means(counts)
        ax.plot(
            means(total * self.n_rows / self.n_rows.sum()),
            middles,
            "D",
            color=_display.ORANGE,
            markersize=5 if n_cells <= _MOST_NAMED_CELLS else 2,
            label="If proportional",
        )
        ax.xaxis.set_major_locator(
            MaxNLocator(5, integer=run == 1, steps=[1, 2, 5, 10])
        )
        ax.xaxis.set_major_formatter("{x:,.10g}")
        _display.legend_above(ax, 3)


def was_drawn(queries: pd.DataFrame) -> pd.Series:
    """Return which questions were random draws, and not chosen."""
    return (queries["phase"] == "certify") | (queries["chance"] < 1)


def informed_rates(cells: pd.DataFrame) -> pd.Series:
    """Return the smoothed rates, or NaN if they only repeat a flat prior."""
    rates = cells["event_rate"]
    informed = cells["n_labels"].any() or not np.allclose(rates, rates.iloc[0])
    return rates if informed else rates * np.nan


def _descriptions_of(cells: pd.DataFrame, describe: bool) -> list[str] | None:
    """Return the cells' descriptions, if they are wanted."""
    return list(cells["description"]) if check_flag("describe", describe) else None


def _cells_down_the_side(
    ax: Axes, n_cells: int, descriptions: Sequence[str] | None
) -> None:
    """Lay the cells along the y axis in the order of `cells_`."""
    ax.set_ylim(n_cells - 0.5, -0.5)
    ax.grid(axis="x", color=_display.PALE_GREY)
    # A description cut short could read as that of another cell, so long ones give way.
    if (
        descriptions is not None
        and n_cells <= _MOST_NAMED_CELLS
        and max(map(len, descriptions)) <= _LONGEST_DESCRIPTION
    ):
        names = [shortened(text, _LONGEST_DESCRIPTION) for text in descriptions]
        ax.set_yticks(range(n_cells), names, fontsize="small", **_display.LITERAL)
        return
    ax.set_ylabel("Cell, highest event rate first")
    ax.yaxis.set_major_locator(
        MaxNLocator(10, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    )
    ax.yaxis.set_major_formatter("{x:,.0f}")
