"""A Bayesian logistic regression on counts."""

import numpy as np
from scipy.special import expit

from skactiverank._arrays import Floats

_MAX_STEPS = 50


def logistic_mode(
    offset: Floats, basis: Floats, counts: Floats, events: Floats
) -> tuple[Floats, Floats]:
    """Return the likeliest log-odds, and factors of their covariance.

    They are `offset + basis @ coef`, and each coefficient is standard normal.
    """

    def loss(coef: Floats) -> float:
        fitted = offset + basis @ coef
        return float(
            counts @ np.logaddexp(0, fitted) - events @ fitted + coef @ coef / 2
        )

    coef = np.zeros(basis.shape[1])
    for _ in range(_MAX_STEPS):
        p = expit(offset + basis @ coef)
        precision = (basis.T * (counts * p * (1 - p))) @ basis + np.eye(coef.size)
        gradient = (events - counts * p) @ basis - coef
        step = np.linalg.solve(precision, gradient)
        if gradient @ step < 1e-8:
            break
        current = loss(coef)
        while loss(coef + step) > current:
            step /= 2
        coef += step
    factors = np.linalg.solve(np.linalg.cholesky(precision), basis.T).T
    return offset + basis @ coef, factors
