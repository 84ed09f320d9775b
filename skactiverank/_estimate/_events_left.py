"""How many events a search has left, judged from its random draws.

The chosen rows come from the top of the ranking, so a curve fitted to them says little
of the crowd below, and nothing of a kind of event that was never found. The curve is
therefore only the centre of a wide prior, which the draws alone update.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import qmc, rankdata

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._chances import capped

# An unseen kind of event may lie at any score, so no chance falls below this share of
# the mean.
_UNIFORM_SHARE = 0.3
# The tilt is flat over this many top rows, and one more for every two events found.
_FLAT_TOP = 20

# Each prior is a mean and a standard deviation. The first two are in log-odds: at the
# top of the ranking, and further at a typical row's distance below it. The means are
# negative because chosen rows hold more events than others of their score.
_SHIFT = (-0.2, 0.8)
_TILT = (-0.4, 0.8)
# The log of the events of unseen kinds over those that the curve expects: usually a
# tenth, but five times as many in one search of forty.
_UNSEEN = (np.log(0.1), 2.0)
_TOP_ROWS = 20
# Enough for thousands of draws to leave about a hundred plausible ones.
_N_CURVES = 2**13
# Weights are compared within this many bands, since the curve allows for the score.
_N_BANDS = 5
_RATE_LIMIT = 1e-12
_QUANTILES = (0.5, 0.025, 0.975)


@dataclass(frozen=True, eq=False)
class RandomDraws:
    """Answered draws: each one's level of held-out score, label and inverse chance."""

    levels: Ints
    y: Ints
    weights: Floats


def chances_to_count(log_odds: Floats, n: int, n_found: int) -> Floats:
    """Return each free row's chance of being among n draws, in (0, 1] and summing to n.

    Most of the chance falls as 1 / rank, so each doubling of the depth gets as many
    draws. The events left lie mostly near the top, but a scorer that is trained on its
    own top rows cannot say how near. Equal scores give equal chances.
    """
    if n == log_odds.size:
        return np.ones(n)
    tilt = 1 / (rankdata(-log_odds) + _FLAT_TOP + n_found / 2)
    return capped(_UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * tilt / tilt.mean(), n)


def count_events(log_odds: Floats, n_rows: Floats, draws: RandomDraws) -> Floats:
    """Return the median count of events in some rows, and its approximate 95% interval.

    Parameters
    ----------
    log_odds : ndarray of shape (n_levels,)
        The curve's log-odds at each level of the score, rising.
    n_rows : ndarray of shape (n_levels,)
        The rows to count in.
    draws : RandomDraws
        At least one.

    Returns
    -------
    ndarray of shape (3,)
    """
    if not (total := round(float(n_rows.sum()))):
        return np.zeros(3)
    rates = _plausible_rates(log_odds, n_rows)
    weights = _relative_weights(draws)
    events, others = (
        np.bincount(draws.levels, weights * y, log_odds.size)
        for y in (draws.y, 1 - draws.y)
    )
    fit = np.log(rates) @ events + np.log1p(-rates) @ others
    counts = np.random.default_rng(0).binomial(total, rates @ n_rows / n_rows.sum())
    ends = np.quantile(
        counts, _QUANTILES, weights=np.exp(fit - fit.max()), method="inverted_cdf"
    )
    return np.asarray(ends, dtype=float)


def _plausible_rates(log_odds: Floats, n_rows: Floats) -> Floats:
    """Return curves from the prior, of shape (n_curves, n_levels)."""
    from_top = np.cumsum(n_rows[::-1])
    top = log_odds[::-1][np.searchsorted(from_top, min(_TOP_ROWS, from_top[-1]))]
    depth = np.maximum(top - log_odds, 0)
    depth /= np.sqrt(np.average(depth**2, weights=n_rows)) or 1.0
    normal = ndtri(qmc.Sobol(3, scramble=False).random(_N_CURVES) + 0.5 / _N_CURVES)
    mean, spread = np.transpose([_SHIFT, _TILT, _UNSEEN])
    shift, tilt, unseen = (mean + spread * normal).T[..., None]
    known = expit(log_odds + shift + tilt * depth)
    hidden = -np.expm1(-np.exp(unseen) * np.average(expit(log_odds), weights=n_rows))
    return np.asarray(
        np.clip(known + (1 - known) * hidden, _RATE_LIMIT, 1 - _RATE_LIMIT)
    )


def _relative_weights(draws: RandomDraws) -> Floats:
    """Weigh draws of like score by their inverse chances, to their effective number.

    A draw's chance followed the scorer of its round, which may have known something
    that the last one does not.
    """
    bands = (rankdata(draws.levels, "min") - 1) * _N_BANDS // draws.levels.size
    bands = np.unique(bands, return_inverse=True)[1]
    means = np.bincount(bands, draws.weights) / np.bincount(bands)
    weights = draws.weights / means[bands]
    return np.asarray(weights * weights.sum() / (weights @ weights))
