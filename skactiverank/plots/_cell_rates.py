"""Event rates by cell."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skactiverank._arguments import check_flag
from skactiverank._estimators import ActiveBipartiteRanker
from skactiverank.plots import _style
from skactiverank.plots._display import Display, check_ranker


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
            descriptions=descriptions_of(cells, describe),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        cell = np.arange(self.event_rate.size)
        unobserved = np.isnan(self.observed_rate).all()
        many = cell.size > _style.MOST_BARS
        band: dict[str, Any] = {
            "color": _style.PALE_BLUE,
            "linewidth": 0,
            "label": "Guaranteed range" if self.guaranteed else "95% interval",
        }
        size = 2 if many else 6 if cell.size <= _style.MOST_NAMED_CELLS else 3
        ax.plot(
            self.event_rate,
            cell,
            "-" if many else "o",
            color=_style.BLUE,
            markersize=size,
            zorder=3,
            label="Estimate",
        )
        ax.plot(
            self.observed_rate,
            cell,
            "." if many else "|",
            color=_style.ORANGE,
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
        ax.xaxis.set_major_formatter(_style.as_percent)
        _style.cells_down_the_side(ax, cell.size, self.descriptions)
        _style.legend_above(ax, 3)
        if unobserved and self.guaranteed:
            ax.set_xlabel("Event rate: no random draws")


def informed_rates(cells: pd.DataFrame) -> pd.Series:
    """Return the smoothed rates, or NaN if they only repeat a flat prior."""
    rates = cells["event_rate"]
    informed = cells["n_labels"].any() or not np.allclose(rates, rates.iloc[0])
    return rates if informed else rates * np.nan


def descriptions_of(cells: pd.DataFrame, describe: bool) -> list[str] | None:
    """Return the cells' descriptions, if they are wanted."""
    return list(cells["description"]) if check_flag("describe", describe) else None
