"""Newton's method, and the Bayesian logistic regression that most callers want of it."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from skactiverank._arrays import Floats, Ints

_MOST_STEPS, _MOST_HALVINGS = 50, 40


def downhill(
    loss: Callable[[Floats], float], start: Floats, step: Floats
) -> tuple[Floats, float]:
    """Take a step, halved until it does not overshoot. Also return what it gained."""
    before = loss(start)
    for _ in range(_MOST_HALVINGS):
        if (after := loss(start + step)) <= before:
            return start + step, before - after
        step = step / 2
    return start, 0.0


def descend(
    loss: Callable[[Floats], float],
    step_at: Callable[[Floats], Floats],
    point: Floats,
    settled: float,
) -> Floats:
    """Go downhill until a step gains less than `settled`."""
    for _ in range(_MOST_STEPS):
        point, gain = downhill(loss, point, step_at(point))
        if gain < settled:
            break
    return point


def logistic_mode(
    offset: Floats, basis: Floats, counts: Floats | Ints, events: Floats | Ints
) -> Floats:
    """Return the likeliest coefficients, if each is standard normal beforehand.

    The log-odds are `offset + basis @ coef`. scikit-learn's regression takes no offset,
    and its penalty would flatten a good score whenever labels are few.
    """

    def loss(coef: Floats) -> float:
        fitted = offset + basis @ coef
        return float(
            counts @ np.logaddexp(0, fitted) - events @ fitted + coef @ coef / 2
        )

    def step_at(coef: Floats) -> Floats:
        p = expit(offset + basis @ coef)
        precision = (basis.T * (counts * p * (1 - p))) @ basis + np.eye(coef.size)
        return np.linalg.solve(precision, (events - counts * p) @ basis - coef)

    return descend(loss, step_at, np.zeros(basis.shape[1]), settled=1e-10)
