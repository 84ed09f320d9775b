"""From a scorer's output to delivered log-odds, in the same order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from skactiverank._base._arrays import Floats
from skactiverank._base._numerics import logistic_mode
from skactiverank._base._pickling import pickled_as
from skactiverank._certificate._posterior import fit_line
from skactiverank._quality._levels import Levels, bends

_N_KNOTS = 32
# Prior standard deviations in log-odds, of the level and the trend, and of the bends.
_LINE, _BEND = 5.0, 0.5
# Where the labels show no rise, this much over the whole axis keeps the order.
_LEAST_RISE = 0.05
# Past this, a user's log-odds say more about rounding than about the rate.
_RATE_LIMIT = 1e-9
FLATTEST_SCALE = 0.05
# So many that `fit_line`'s prior has no say.
_MANY_ROWS = 1e6


@pickled_as("Calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """A strictly increasing broken line, continued straight at both ends.

    Attributes
    ----------
    scores, log_odds : ndarray of shape (n_knots,)
        At least two knots. Both rise strictly.
    """

    scores: Floats
    log_odds: Floats

    @classmethod
    def identity(cls) -> Self:
        """Return the calibration that changes nothing."""
        return cls(np.array([0.0, 1.0]), np.array([0.0, 1.0]))

    @classmethod
    def fit(cls, levels: Levels, events: Floats, n_rows: Floats, guess: Floats) -> Self:
        """Fit a smooth, rising curve to the events among some rows at each level.

        It keeps their sum. Where they are too few to say, it follows the log-odds `guess`.
        """
        axis = levels.positions
        basis = np.column_stack(
            [_LINE + 0 * axis, _LINE * (axis - 0.5), _BEND * bends(axis)]
        )
        smooth = expit(guess + basis @ logistic_mode(guess, basis, n_rows, events))
        rates = isotonic_regression(smooth, weights=levels.sizes).x
        log_odds = logit(rates.clip(_RATE_LIMIT, 1 - _RATE_LIMIT))
        if log_odds.size == 1:
            steps = np.array([0.0, 1.0])
            return cls(levels.mean + steps, log_odds + _LEAST_RISE * steps)
        # Both sides of a wide gap are knots, so a heavy tie keeps its own rate.
        after = np.searchsorted(axis, np.linspace(axis[0], axis[-1], _N_KNOTS))
        knots = np.unique(np.clip([after - 1, after], 0, axis.size - 1))
        rise = _LEAST_RISE * (axis - np.average(axis, weights=levels.sizes))
        return cls(levels.mean[knots], (log_odds + rise)[knots])

    @classmethod
    def line(cls, shift: float, scale: float) -> Self:
        """Return the straight one, `shift + scale * scores`."""
        return cls(np.array([0.0, 1.0]), np.array([shift, shift + scale]))

    def nearest_line(self, levels: Levels) -> tuple[float, float]:
        """Return the shift and scale that best give these rows the same probabilities.

        The scale is positive, and the rows' mean probability stays as it is.
        """
        sizes = np.ceil(levels.sizes * _MANY_ROWS / levels.sizes.sum()).astype(np.int64)
        events = sizes * expit(self(levels.mean))
        return fit_line(levels.mean, events, sizes, False, FLATTEST_SCALE)

    def __call__(self, scores: Floats) -> Floats:
        """Return the delivered log-odds of scores."""
        return _broken_line(scores, self.scores, self.log_odds)

    def inverse(self, log_odds: Floats) -> Floats:
        """Return the scores that are delivered as these log-odds."""
        return _broken_line(log_odds, self.log_odds, self.scores)


def _broken_line(x: Floats, knots: Floats, values: Floats) -> Floats:
    """Interpolate. Outside, follow the overall slope: an end piece may be steep."""
    slope = (values[-1] - values[0]) / (knots[-1] - knots[0])
    return np.interp(x, knots, values) + slope * (x - np.clip(x, knots[0], knots[-1]))
