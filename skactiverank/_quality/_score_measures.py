"""Each given score's measures: a model fills the pool in, and the draws correct it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import stdtrit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._quality import _levels
from skactiverank._quality._estimate import (
    FEWEST_OF_A_CLASS,
    FPR_GRID,
    Estimate,
    no_estimate,
    too_few_of_a_class,
)
from skactiverank._quality._score_draws import GivenScores, Order, Sample, WorkingModel

_Z = 1.96

Slopes = Callable[[Ints | slice], tuple[Floats, Floats]]
"""For some rows, a figure's change per event and per non-event added beside each."""

# Even where the labels find no fault with the model, this much of the correction is made.
_LEAST_CORRECTION = 0.5


@pickled_as("Figure")
@dataclass(frozen=True, eq=False)
class Figure:
    """Figures from the same labels subtract term by term, which pairs them.

    Attributes
    ----------
    value : float
    seen, expected : ndarray of shape (n_labels,)
        Two sets of terms whose squares add up to the variance from drawing rows: by the
        residuals that were seen, and by those that the working model expects.
    by_group : ndarray of shape (n_groups,)
        Each group's pull on the figure. Empty if rows have no groups.
    """

    value: float
    seen: Floats
    expected: Floats
    by_group: Floats

    def __sub__(self, other: Self) -> Self:
        return type(self)(
            self.value - other.value,
            self.seen - other.seen,
            self.expected - other.expected,
            self.by_group - other.by_group,
        )

    def within_pool(self) -> Self:
        """Return the figure for these very rows, and not for new groups."""
        return replace(self, by_group=self.by_group[:0])

    @property
    def reach(self) -> float:
        """Half the width of a symmetric 95% interval."""
        # A sample that missed the rare, heavy residuals looks surest, hence the larger.
        seen = self.seen @ self.seen
        drawing = max(seen, self.expected @ self.expected)
        squares, n_groups = self.by_group**2, self.by_group.size
        if not (squares**2).any():
            return float(_Z * np.sqrt(drawing))
        # The groups' pulls hold the noise of drawing too. A few may carry most of it.
        between = max(squares.sum() * n_groups / (n_groups - 1) - seen, 0)
        freedom = min(n_groups - 1, 3 * squares.sum() ** 2 / (squares @ squares))
        return float(np.sqrt(_Z**2 * drawing + stdtrit(freedom, 0.975) ** 2 * between))

    def interval(self) -> tuple[float, float]:
        """Return a symmetric 95% interval, for a figure from −1 to 1."""
        reach = self.reach
        return max(self.value - reach, -1.0), min(self.value + reach, 1.0)

    def share_interval(self) -> tuple[float, float]:
        """Return a 95% interval for a figure from 0 to 1."""
        return _wilson_interval(self.value, self.reach)


def _wilson_interval(share: float, reach: float) -> tuple[float, float]:
    """Return share ± reach, stretched toward one half as Wilson's interval is.

    Unlike one on the logit scale, it can reach 0 or 1, and keeps a width there.
    """
    if reach == 0:
        return share, share
    error = min(reach / _Z, 0.5)
    inner = min(max(share, error), 1 - error)
    pull = reach**2 / (inner * (1 - inner))
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return max(float(min(low, share - reach)), 0.0), min(
        float(max(high, share + reach)), 1.0
    )


@dataclass(frozen=True, eq=False)
class FilledPool:
    """Any figure is worked out on `events`, then moved by the weighted residuals.

    Attributes
    ----------
    events : ndarray of shape (n_rows,)
        Each row's label, or else its probability under the working model.
    rows : ndarray of shape (n_drawn,)
    residuals : ndarray of shape (n_drawn,)
        Each drawn label's residual, times the rows that it stands for besides its own.
    seen, expected : ndarray of shape (n_drawn,)
        The terms of `Figure`, for a slope of 1.
    correction : float
        The share of the residuals' correction that is made.
    groups : ndarray of shape (n_rows,) or None
    """

    events: Floats
    rows: Ints
    residuals: Floats
    seen: Floats
    expected: Floats
    correction: float
    groups: Ints | None

    @classmethod
    def of(cls, scores: GivenScores, sample: Sample, groups: Ints | None) -> Self:
        """Fit the working model to the draws. Given labels may have been picked anyhow."""
        drawn = sample.drawn
        rows, y = sample.rows[drawn], sample.y[drawn]
        model = WorkingModel.fit(scores, rows, y, may_be_steep=True)
        events = model.probability.copy()
        misses = sample.y - events[sample.rows]
        events[sample.rows] += misses * sample.weights
        whole = drawn | (sample.weights == 1)
        events[sample.rows[whole]] = sample.y[whole]
        residuals = (sample.weights[drawn] - 1) * misses[drawn]
        scale = np.sqrt(sample.noise[drawn])
        seen = scale * misses[drawn] / (1 - np.minimum(model.leverage, 0.5))
        expected = scale * np.sqrt(model.spread)
        influence = np.array([order.influence(events)[rows] for order in scores.orders])
        correction = _correction(influence, residuals, expected)
        return cls(events, rows, residuals, seen, expected, correction, groups)

    def figure(self, value: float, slopes: Slopes) -> Figure:
        """Correct a figure that was worked out on `events`, within 0 and 1."""
        per_event, per_other = slopes(self.rows)
        influence = per_event - per_other
        value += self.correction * float(influence @ self.residuals)
        return Figure(
            float(np.clip(value, 0, 1)),
            influence * self.seen,
            influence * self.expected,
            self._by_group(slopes, influence),
        )

    def _by_group(self, slopes: Slopes, influence: Floats) -> Floats:
        """Estimate how far each group, with all its rows, pulls the figure."""
        if self.groups is None:
            return np.zeros(0)
        per_event, per_other = slopes(slice(None))
        pulls = per_other + (per_event - per_other) * self.events
        pulls[self.rows] += influence * self.residuals
        return np.bincount(self.groups, pulls - pulls.mean()).astype(float)


def _correction(influence: Floats, residuals: Floats, expected: Floats) -> float:
    """Return the share of the correction to make, by the evidence against the model.

    The whole of it leaves no bias to speak of, but is noisy. With z the most standard
    errors by which it would move any AUC, or any AUC against their mean, the share is
    1 − 1 / z². It is one for all scores, so that their differences stay paired.
    """
    contrasts = np.vstack([influence, influence - influence.mean(axis=0)])
    variances = contrasts**2 @ expected**2
    telling = variances > 1e-12 * variances.max()
    z_squared = ((contrasts @ residuals)[telling] ** 2 / variances[telling]).max(
        initial=1
    )
    return float(max(1 - 1 / z_squared, _LEAST_CORRECTION))


class Measures:
    """The measures of one order. P and N are all events and all non-events."""

    def __init__(self, order: Order, pool: FilledPool) -> None:
        self._level, self._pool = order.level, pool
        self._events, self._others = order.amounts(pool.events)
        self._p, self._n = self._events.sum(), self._others.sum()
        self._fpr, self._tpr = _levels.roc(self._events, self._others)

    def auc(self) -> Figure:
        """Return the area under the ROC curve, with ties as half."""
        area = float(_levels.auc(self._events, self._others))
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
        heights = np.interp(FPR_GRID, self._fpr, self._tpr)
        rises = np.gradient(heights, FPR_GRID)
        points = [
            (figure.value, figure.reach)
            for figure in map(self._height, FPR_GRID, heights, rises)
        ]
        values, reaches = np.transpose(points)
        tpr = isotonic_regression(values).x
        lower, upper = np.transpose(list(map(_wilson_interval, tpr, reaches)))
        return pd.DataFrame(
            {"fpr": FPR_GRID, "tpr": tpr, "lower": lower, "upper": upper}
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


@dataclass(frozen=True, eq=False)
class Verdict:
    """An estimate for each score, in the order given."""

    estimates: tuple[Estimate, ...]
    aucs: tuple[Figure, ...]
    """For paired differences. Empty if the labels support no estimate."""


def judge(
    scores: GivenScores, sample: Sample, held: Ints, groups: Ints | None, waiting: bool
) -> Verdict:
    """Judge every score on the same sample.

    `held` has each row's label, whether or not it counts yet, and is negative for none.
    """
    population = "all rows" if groups is None else "new groups like the pool's"
    if (reason := _why_no_estimate(sample, held.size, waiting)) is not None:
        estimate = replace(no_estimate(sample.y, reason), population=population)
        return Verdict((estimate,) * len(scores.orders), ())
    pool = FilledPool.of(scores, sample, groups)
    rate = _event_rate(pool)
    left, least, most = np.clip(
        held.size * np.array([rate.value, *rate.within_pool().share_interval()])
        - np.sum(held == 1),
        0,
        np.sum(held < 0),
    ).tolist()
    estimates, aucs = [], []
    for order in scores.orders:
        measures = Measures(order, pool)
        auc, ks, precision = measures.auc(), measures.ks(), measures.average_precision()
        low, high = auc.share_interval()
        band = measures.roc_band()
        aucs.append(auc)
        estimates.append(
            Estimate(
                auc=auc.value,
                auc_interval=(low, high),
                gini=2 * auc.value - 1,
                gini_interval=(2 * low - 1, 2 * high - 1),
                ks=ks.value,
                ks_interval=_ks_interval(ks, band),
                roc_band=band,
                n_labels=sample.y.size,
                n_events=int(sample.y.sum()),
                event_rate=rate.value,
                event_rate_interval=rate.share_interval(),
                average_precision=precision.value,
                average_precision_interval=precision.share_interval(),
                events_left=left,
                events_left_interval=(least, most),
                population=population,
            )
        )
    return Verdict(tuple(estimates), tuple(aucs))


def _ks_interval(ks: Figure, band: pd.DataFrame) -> tuple[float, float]:
    """Return the best cut's interval. If no cut shows a gap, any could be the best."""
    low, high = ks.share_interval()
    if low > 0:
        return low, high
    return low, max(high, float((band["upper"] - band["fpr"]).max()))


def _event_rate(pool: FilledPool) -> Figure:
    rate, n_rows = float(pool.events.mean()), pool.events.size
    ones = np.ones(n_rows)
    return pool.figure(
        rate,
        lambda rows: (ones[rows] * (1 - rate) / n_rows, -ones[rows] * rate / n_rows),
    )


def _why_no_estimate(sample: Sample, n_rows: int, waiting: bool) -> str | None:
    """Say why the sample supports no estimate, if it does not."""
    whole = sample.y.size == n_rows
    y = sample.y if whole else sample.y[sample.drawn]
    if min(y.sum(), y.size - y.sum()) >= (1 if whole else FEWEST_OF_A_CLASS):
        return None
    if whole:
        return f"{'every' if y.any() else 'no'} row of the pool is an event."
    if not y.size and not waiting:
        return "no row has been drawn and labelled yet."
    return too_few_of_a_class(y, "drawn labels", waiting)
