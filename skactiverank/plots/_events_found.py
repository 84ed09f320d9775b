"""The events found as labels come in."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skactiverank._quality._estimate import has_useful_middle
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._graded import events_found
from skactiverank.plots import _display
from skactiverank.plots._display import Display, check_ranker

# The axis ends a little above the total, since the interval's end would flatten the curve.
_ABOVE_TOTAL = 1.25


class EventsFoundDisplay(Display):
    """The events found against the labels bought, and how many there may be in all.

    A curve that levels off far below the estimated total has run out of the kinds of
    event that it knows, and not out of events.

    Parameters
    ----------
    n_labels, n_events : array-like of shape (n_rounds,)
        The labels bought by the end of each round, and the events among them.
    event_rate : float, default=NaN
        The share of random labels that would be events. NaN draws no such line.
    events_left : float, default=NaN
        The estimated events among the unlabelled rows. NaN draws no total.
    events_left_interval : (float, float), default=(NaN, NaN)
        Its approximate 95% interval. A very wide one is drawn without its middle.
    events_given : int, default=0
        The events that were owned or told unasked. They are part of the total.

    Attributes
    ----------
    ax_, figure_
        The Matplotlib axes and figure, once plotted.

    Examples
    --------
    >>> from skactiverank import ActiveBipartiteRanker, datasets
    >>> from skactiverank.plots import EventsFoundDisplay
    >>> X, y = datasets.make_anomalies(3000, event_rate=0.03, random_state=0)
    >>> ranker = ActiveBipartiteRanker(goal="find", budget=100, random_state=0)
    >>> display = EventsFoundDisplay.from_estimator(ranker.fit(X, y))
    >>> bool(display.n_events[-1] == ranker.labels_.sum())
    True
    """

    def __init__(
        self,
        *,
        n_labels: ArrayLike,
        n_events: ArrayLike,
        event_rate: float = np.nan,
        events_left: float = np.nan,
        events_left_interval: tuple[float, float] = (np.nan, np.nan),
        events_given: int = 0,
    ) -> None:
        self.n_labels = np.asarray(n_labels, dtype=np.int64)
        self.n_events = np.asarray(n_events, dtype=np.int64)
        self.event_rate, self.events_left = event_rate, events_left
        self.events_left_interval = events_left_interval
        self.events_given = events_given

    @classmethod
    def from_estimator(
        cls, ranker: ActiveBipartiteRanker, *, ax: Axes | None = None
    ) -> Self:
        """Plot `ranker.history_` and `ranker.estimate_.events_left`.

        Parameters
        ----------
        ranker : ActiveBipartiteRanker
            A fitted ranker, with any goal.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        EventsFoundDisplay
        """
        check_ranker(ranker)
        estimate = ranker.estimate_
        whole = estimate.whole_pool or estimate
        return cls(
            **ranker.history_[["n_labels", "n_events"]],
            event_rate=estimate.event_rate,
            events_left=whole.events_left,
            events_left_interval=whole.events_left_interval,
            events_given=events_found(ranker).n_given,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n, found = np.append(0, self.n_labels), np.append(0, self.n_events)
        _display.labels_along_the_bottom(ax, n)
        ax.plot(
            n, found, "o-", color=_display.BLUE, markersize=3, label="Found when asked"
        )
        known = found[-1] + self.events_given
        top = max(known, 1)
        if not np.isnan(self.event_rate):
            at_random = self.event_rate * n
            ax.plot(
                n, at_random, ":", color=_display.GREY, label="At random, estimated"
            )
            top = max(top, at_random[-1])
        if self.events_given:
            label = f"With those owned or told unasked: {known:,}"
            ax.axhline(
                known, color=_display.BLUE, linestyle="-.", linewidth=1, label=label
            )
        if not np.isnan(self.events_left):
            low, high = known + np.array(self.events_left_interval)
            total = known + self.events_left
            band = ax.axhspan(low, high, color=_display.ORANGE, alpha=0.12, linewidth=0)
            ends = f"{low:,.0f} to {high:,.0f}"
            if has_useful_middle(*self.events_left_interval):
                label = f"With those left: about {total:,.0f} ({ends})"
                ax.axhline(total, color=_display.ORANGE, linestyle="--", label=label)
            else:
                band.set_label(f"With those left: {ends}")
            top = max(top, min(high, _ABOVE_TOTAL * total))
        ax.set(ylabel="Events", ylim=(0, 1.05 * top))
        _display.as_counts(ax.yaxis)
        ax.grid(axis="y", color=_display.PALE_GREY)
        _display.legend_above(ax, 1)
