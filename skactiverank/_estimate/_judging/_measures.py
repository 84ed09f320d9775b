"""One score's measures on a filled pool, each with the slopes that correct it."""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate import _measures
from skactiverank._estimate._estimate import _FPR_GRID
from skactiverank._estimate._judging._figure import Figure, share_interval
from skactiverank._estimate._judging._filled_pool import FilledPool
from skactiverank._estimate._judging._given import Order


class Measures:
    """The measures of one order. P and N are all events and all non-events."""

    def __init__(self, order: Order, pool: FilledPool) -> None:
        self._level, self._pool = order.level, pool
        self._events, self._others = order.amounts(pool.events)
        self._p, self._n = self._events.sum(), self._others.sum()
        self._fpr, self._tpr = _measures.roc(self._events, self._others)

    def auc(self) -> Figure:
        """Return the area under the ROC curve, with ties as half."""
        area = float(_measures.auc(self._events, self._others))
        fpr, tpr = ((x[1:] + x[:-1])[::-1] / 2 for x in (self._fpr, self._tpr))
        return self._figure(area, (1 - fpr - area) / self._p, (tpr - area) / self._n)

    def ks(self) -> Figure:
        """Return TPR − FPR at the cut that is best on the filled pool.

        The best cut of the corrected curve would be the one with the luckiest noise.
        """
        cut = int(np.argmax(self._tpr - self._fpr))
        tpr, fpr = self._tpr[cut], self._fpr[cut]
        above = np.arange(self._events.size)[::-1] < cut
        return self._figure(tpr - fpr, (above - tpr) / self._p, (fpr - above) / self._n)

    def average_precision(self) -> Figure:
        """Return the mean, over events, of the precision at the event's level."""
        events = self._events
        rows = np.cumsum((events + self._others)[::-1])[::-1]
        precision = np.cumsum(events[::-1])[::-1] / rows
        mean = events @ precision / self._p
        # A row is among those flagged at its own level and at every lower one.
        per_other = -np.cumsum(events * precision / rows)
        per_event = precision - mean + np.cumsum(events / rows) + per_other
        return self._figure(mean, per_event / self._p, per_other / self._p)

    def roc_band(self) -> pd.DataFrame:
        """Return the ROC curve on a grid, with a pointwise band."""
        heights = np.interp(_FPR_GRID, self._fpr, self._tpr)
        rises = np.gradient(heights, _FPR_GRID)
        points = [
            (figure.value, figure.reach)
            for figure in map(self._height, _FPR_GRID, heights, rises)
        ]
        values, reaches = np.transpose(points)
        tpr = isotonic_regression(values).x
        lower, upper = np.transpose(list(map(share_interval, tpr, reaches)))
        return pd.DataFrame(
            {"fpr": _FPR_GRID, "tpr": tpr, "lower": lower, "upper": upper}
        )

    def _height(self, fpr: float, tpr: float, rise: float) -> Figure:
        """Return the curve's height at `fpr`. The cut may fall among tied rows."""
        n_levels = self._events.size
        from_top = np.interp(fpr, self._fpr, np.arange(n_levels + 1))

        def slopes(rows: Ints | slice) -> tuple[Floats, Floats]:
            above = np.clip(from_top - (n_levels - 1 - self._level[rows]), 0, 1)
            return (above - tpr) / self._p, rise * (fpr - above) / self._n

        return self._pool.figure(tpr, slopes)

    def _figure(self, value: float, per_event: Floats, per_other: Floats) -> Figure:
        level = self._level
        return self._pool.figure(
            value, lambda rows: (per_event[level[rows]], per_other[level[rows]])
        )
