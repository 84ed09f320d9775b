"""Weigh the scorer's members by their held-out predictions."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from skactiverank._arrays import Floats, Ints

# Precisions of the priors on the balance between members, on the sum of their
# weights and on the intercept.
_BALANCE = 40.0
_SLOPE = 10.0
_INTERCEPT = 1.0
_MIN_WEIGHT = 0.02


def blend(
    held_out: Floats, y: Ints, default: Floats, worth: Floats | float = 1.0
) -> tuple[float, Floats]:
    """Return the intercept and positive weights of the blended log-odds.

    `held_out` has one column per member. A few hundred labels say little about
    which member is best, so the weights are shrunk towards `default`.
    """

    def loss(parameters: Floats) -> tuple[float, Floats]:
        intercept, weights = parameters[0], parameters[1:]
        log_odds = intercept + held_out @ weights
        residuals = worth * (expit(log_odds) - y)
        excess = weights.sum() - default.sum()
        imbalance = weights - default * weights.sum() / default.sum()
        penalty = (
            _BALANCE * imbalance @ imbalance
            + _SLOPE * excess**2
            + _INTERCEPT * intercept**2
        )
        pull = _BALANCE * (imbalance - imbalance @ default / default.sum())
        gradient = np.r_[
            residuals.sum() + _INTERCEPT * intercept,
            residuals @ held_out + pull + _SLOPE * excess,
        ]
        misfit = worth * (np.logaddexp(0, log_odds) - y * log_odds)
        return misfit.sum() + penalty / 2, gradient

    bounds = [(None, None)] + [(_MIN_WEIGHT, None)] * len(default)
    best = minimize(loss, np.r_[0, default], jac=True, method="L-BFGS-B", bounds=bounds)
    return float(best.x[0]), best.x[1:]
