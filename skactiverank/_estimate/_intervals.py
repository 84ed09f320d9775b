"""Approximate 95% intervals from a figure and its values in plausible pools."""

import numpy as np

from skactiverank._arrays import Floats

_Z = 1.96
_TAILS = (0.025, 0.975)
# Enough for the ends of a count's interval to be steady to about 1% of its width.
_N_COUNTS = 4000


def share_interval(value: Floats, plausible: Floats) -> tuple[Floats, Floats]:
    """Return the interval of a measure of ranking, such as the AUC.

    What a strong ranking lacks of 1 comes from a handful of misplaced events, so it
    varies like a small count. The interval is therefore 1.96 standard deviations each
    way on the arcsine scale, which steadies a count's spread, and it reaches further
    where the plausible values have a long tail. These have one more axis, in front.
    """
    middle, reach = _angle(value), _Z * _angle(plausible).std(axis=0)
    low, high = np.sin(np.clip([middle - reach, middle + reach], 0, np.pi / 2)) ** 2
    least, most = np.quantile(plausible, _TAILS, axis=0)
    return np.min([low, least, value], axis=0), np.max([high, most, value], axis=0)


def observed_interval(
    value: Floats, plausible: Floats, n_trials: Floats
) -> tuple[Floats, Floats]:
    """Return the interval of a share as it would be seen among so many rows.

    `value` and `n_trials` have shape (k,), and `plausible` (n_pools, k).
    """
    shares = np.tile(plausible.clip(0, 1), (-(-_N_COUNTS // len(plausible)), 1))
    trials = np.maximum(np.round(n_trials), 1).astype(np.int64)
    seen = np.random.default_rng(0).binomial(trials, shares) / trials
    low, high = np.quantile(seen, _TAILS, axis=0, method="inverted_cdf")
    # Where less than one event is expected, the count alone would rule out the rate.
    least, most = np.quantile(plausible, _TAILS, axis=0)
    return np.min([low, least, value], axis=0), np.max([high, most, value], axis=0)


def _angle(shares: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(np.clip(shares, 0, 1))))
