"""How far the labels bear out a score that the user already has."""

import numpy as np
from scipy.special import expit, log_expit, logit, logsumexp

from skactiverank._arrays import Floats, Ints

# The log-odds that a useful score adds per standard deviation, and the doubt about it.
USEFUL_SLOPE, USEFUL_VARIANCE = 1.0, 0.25
# The chance that a score is useful, before any label.
_FAITH = 0.8
_SLOPES = np.linspace(0.5, 2.5, 9)
_LEVEL_STEPS = 30


def trust_in(scores: Floats, y: Ints) -> float:
    """Return the chance that a score is useful, rather than idle or backward.

    `scores` are the labelled rows' normal scores within the pool.
    """
    values, where = np.unique(scores, return_inverse=True)
    events, rows = np.bincount(where, y).astype(float), np.bincount(where)
    fits = _best_log_likelihoods(np.append(0, _SLOPES), values, events, rows)
    belief = -((_SLOPES - USEFUL_SLOPE) ** 2) / (2 * USEFUL_VARIANCE)
    useful = logsumexp(fits[1:] + belief) - logsumexp(belief)
    return float(expit(logit(_FAITH) + useful - fits[0]))


def _best_log_likelihoods(
    slopes: Floats, values: Floats, events: Floats, rows: Ints
) -> Floats:
    """Return each slope's log-likelihood at its best intercept, found by bisection."""
    tilts = slopes[:, None] * values
    levels, reach = np.zeros((len(slopes), 1)), 16.0
    for _ in range(_LEVEL_STEPS):
        levels += reach * np.sign(events.sum() - expit(levels + tilts) @ rows)[:, None]
        reach /= 2
    return log_expit(levels + tilts) @ events + log_expit(-levels - tilts) @ (
        rows - events
    )
