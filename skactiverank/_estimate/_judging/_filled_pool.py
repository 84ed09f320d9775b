"""The pool with every missing label filled in, and the correction for doing so."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._judging._figure import Figure
from skactiverank._estimate._judging._given import GivenScores
from skactiverank._estimate._judging._rounds import Sample
from skactiverank._estimate._judging._working_model import WorkingModel

Slopes = Callable[[Ints | slice], tuple[Floats, Floats]]
"""For some rows, a figure's change per event and per non-event added beside each."""

# Even where the labels find no fault with the model, this much of the correction is made.
_LEAST_CORRECTION = 0.5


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
