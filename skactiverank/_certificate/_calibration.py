"""A straight line from a score to log-odds, fitted on random draws."""

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._newton import logistic_mode

# Prior standard deviations of the shift and of the scale.
_TRUSTED = np.array([0.25, 0.15])
_UNTRUSTED = np.array([3.0, 1.5])


def fit_line(
    score: Floats,
    n_events: Ints,
    n_labels: Ints,
    trusted: bool,
    least_scale: float = -np.inf,
) -> tuple[float, float]:
    """Return the shift and scale of a logistic fit, pulled toward 0 and 1."""

    def pulled_to(scale: float, spread: Floats) -> tuple[float, float]:
        basis = np.column_stack([np.ones_like(score), score]) * spread
        shift, more = spread * logistic_mode(scale * score, basis, n_labels, n_events)
        return float(shift), float(scale + more)

    spread = _TRUSTED if trusted else _UNTRUSTED
    line = pulled_to(1.0, spread)
    return line if line[1] >= least_scale else pulled_to(least_scale, spread * [1, 0])
