"""Approximate 95% intervals from a figure and its values in plausible pools."""

import numpy as np
from scipy.special import expit, logit, ndtri

from skactiverank._arrays import Floats

_Z = 1.96
_TAILS = (0.025, 0.975)
# Keeps the logit finite, and far below any share that a pool can show.
_EDGE = 1e-9
# Enough for the ends of a count's interval to be steady to about 1% of its width.
_N_COUNTS = 4000


def _logit(shares: Floats) -> Floats:
    return np.asarray(logit(np.clip(shares, _EDGE, 1 - _EDGE)))


def share_interval(value: Floats, plausible: Floats) -> tuple[Floats, Floats]:
    """Return logit(value) ± 1.96 standard deviations, as shares.

    `plausible` has one more axis than `value`, in front.
    """
    reach = _Z * _logit(plausible).std(axis=0)
    low, high = expit(_logit(value) - reach), expit(_logit(value) + reach)
    return np.minimum(low, value), np.maximum(high, value)


def observed_interval(
    value: Floats, plausible: Floats, n_trials: Floats
) -> tuple[Floats, Floats]:
    """Return the interval of a share as it would be seen among so many rows.

    It adds binomial noise to `share_interval`. `value` and `n_trials` have shape (k,)
    and `plausible` (n_pools, k).
    """
    normal = ndtri((np.arange(_N_COUNTS) + 0.5) / _N_COUNTS)[:, None]
    shares = expit(_logit(value) + normal * _logit(plausible).std(axis=0))
    trials = np.maximum(np.round(n_trials), 1).astype(np.int64)
    seen = np.random.default_rng(0).binomial(trials, shares) / trials
    low, high = np.quantile(seen, _TAILS, axis=0, method="inverted_cdf")
    # Where less than one event is expected, the count alone would rule out the rate.
    rate_low, rate_high = share_interval(value, plausible)
    return np.minimum(low, rate_low), np.maximum(high, rate_high)
