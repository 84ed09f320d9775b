"""A queue's work, day by day."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from skactiverank.plots import _display
from skactiverank.plots._display import Display


class DailyDisplay(Display):
    """Each day's reviews, and the events that they and others found.

    Parameters
    ----------
    daily : pandas.DataFrame
        From `Campaign.daily`, or some of its days.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skactiverank import Campaign, datasets
    >>> from skactiverank.plots import DailyDisplay
    >>> X, y = datasets.make_credit(600, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     campaign = Campaign.create(pathlib.Path(folder, "loans.db"), X)
    ...     n_told = campaign.tell(y[campaign.ask(20).index])
    ...     DailyDisplay.from_campaign(campaign).daily["n_reviews"].tolist()
    [20]
    """

    def __init__(self, daily: pd.DataFrame) -> None:
        self.daily = daily

    @classmethod
    def from_campaign(cls, campaign: Any, *, ax: Axes | None = None) -> Self:
        """Plot `campaign.daily()`.

        Parameters
        ----------
        campaign : Campaign
            With any goal.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        DailyDisplay
        """
        return cls(campaign.daily()).plot(ax)

    def _draw(self, ax: Axes) -> None:
        work = self.daily[["n_reviews", "n_events", "n_unasked"]]
        # The first table may hold a long history, from before any work.
        work = work.iloc[int(np.argmax(work.any(axis=1))) :]
        days, found = work.index, work["n_events"] - work["n_unasked"]
        tops = work["n_reviews"] + work["n_unasked"]
        ax.bar(days, work["n_reviews"], color=_display.PALE_BLUE, label="Reviews")
        ax.bar(days, found, color=_display.BLUE, label="Events among them")
        if work["n_unasked"].any():
            above = {"bottom": work["n_reviews"], "color": _display.ORANGE}
            ax.bar(days, work["n_unasked"], label="Events told unasked", **above)
        if isinstance(days, pd.DatetimeIndex):
            ticks = AutoDateLocator(minticks=1, maxticks=7)
            ax.xaxis.set_major_locator(ticks)
            ax.xaxis.set_major_formatter(ConciseDateFormatter(ticks))
        else:
            _display.as_counts(ax.xaxis)
            ax.set_xlabel(str(days.name).capitalize())
        ax.set(ylabel="Rows", ylim=(0, 1.05 * max(tops.max(), 1)))
        _display.as_counts(ax.yaxis)
        ax.grid(axis="y", color=_display.PALE_GREY)
        _display.legend_above(ax, 2)
