"""The event rate as a smooth curve of the score, with its uncertainty."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtri

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._levels import Levels, positions

_N_KNOTS = 24
# Prior standard deviations, in log-odds. The level is left to the labels.
_INTERCEPT = 2.0
# Our scorer's log-odds are about right: their slope is near 1 and they bend little.
_TRUSTED_SLOPE = 0.3
_TRUSTED_BEND = 0.35
# Fitted to few events they bend more: the events are found close together, and the
# order among them is mostly noise. The bend is doubled at this many of the rarer class.
_FEW_EVENTS = 28
_MOST_BEND = 1.2
# Per standard deviation of the score. It lets the labels overrule a scorer that has
# only fitted noise, whose log-odds are too close together to show a slope.
_TRUSTED_TREND = 0.15
# Any other score may point either way, on any scale.
_UNTRUSTED_TREND = 1.5
_UNTRUSTED_BEND = 0.8
# Bends that are this share of the axis apart are about half correlated.
_BEND_LENGTH = 0.3
# A score shared by this many of the rows is a segment, with a rate of its own.
_SEGMENT_SHARE = 1 / 64
_SEGMENT = 0.4
# The variance of the bias from unequal chances, over that of the fit. The first is
# assumed, and each further one must be this many times likelier to be preferred.
_BIAS_RATIOS = np.array([1.0, 4.0, 16.0, 64.0, 256.0])
_EVIDENCE_NEEDED = 20.0
# The chooser knows things that another score does not, so its rows mislead more.
_UNTRUSTED_BIAS = 4.0
# Residuals with no event in them would otherwise take a rate all the way to zero.
_MOST_FALL = 0.75
_MAX_STEPS = 50


@dataclass(frozen=True, eq=False)
class RateCurve:
    """A Gaussian belief about the log-odds of an event at each level.

    Attributes
    ----------
    log_odds : ndarray of shape (n_levels,)
    factors : ndarray of shape (n_levels, m)
        The covariance is `factors @ factors.T`.
    """

    log_odds: Floats
    factors: Floats

    @classmethod
    def fit(
        cls,
        levels: Levels,
        scores: Floats,
        y: Ints,
        weights: Floats,
        *,
        trusted: bool,
        spread: float = 1.0,
        redundancy: float = 1.0,
    ) -> Self:
        """Fit to labels with their held-out scores and weights, each of shape (n,).

        A Bayesian logistic regression on all labels alike is precise, but biased if
        rows of one score differ by how they were picked. The weighted residuals are
        noisy but unbiased. The curve moves toward them as far as their noise allows.
        `spread` is how much more the labels vary than independent ones would.
        `redundancy` is how many labels, repeating each other, count as one.
        """
        counts = levels.total(scores, np.ones(y.size)) / redundancy
        n_rarer = int(min(y.sum(), y.size - y.sum()) / redundancy)
        offset, basis = _prior(levels, trusted, n_rarer)
        rate = (y.sum() + 0.5) / (y.size + 1)
        if not trusted:
            offset = offset + logit(rate)
        log_odds, factors = _posterior(
            offset, basis, counts, levels.total(scores, y) / redundancy
        )
        if not y.size:
            return cls(log_odds, factors)
        p, q = expit(log_odds), expit(-log_odds)
        mass = levels.total(scores, weights)
        shift, factors = _debias(
            factors,
            residuals=levels.total(scores, weights * y) - mass * p,
            response=mass * p * q,
            noise=redundancy * levels.total(scores, weights**2) * p * q,
            trusted=trusted,
            spread=spread,
        )
        return cls(log_odds + _damped(q * shift) - _damped(-p * shift), factors)


def _prior(levels: Levels, trusted: bool, n_rarer: int) -> tuple[Floats, Floats]:
    """Return the prior mean, and a basis whose coefficients are standard normal."""
    x, shares = levels.mean, levels.sizes / levels.sizes.sum()
    centred = x - shares @ x
    standard = centred / (np.sqrt(shares @ centred**2) or 1.0)
    columns = [np.full(x.size, _INTERCEPT)]
    bends = _bends(positions(x, levels.sizes))
    if trusted:
        columns += [_TRUSTED_SLOPE * centred, _TRUSTED_TREND * standard]
        bend = _TRUSTED_BEND * (1 + (_FEW_EVENTS / max(n_rarer, 1)) ** 2)
        return x, np.column_stack([*columns, min(bend, _MOST_BEND) * bends])
    normal_scores = ndtri(np.cumsum(shares) - shares / 2)
    columns += [_UNTRUSTED_TREND * standard, _UNTRUSTED_TREND * normal_scores]
    segments = np.flatnonzero((shares >= _SEGMENT_SHARE) & (levels.low == levels.high))
    own = _SEGMENT * (np.arange(x.size)[:, None] == segments)
    return np.zeros(x.size), np.column_stack([*columns, _UNTRUSTED_BEND * bends, own])


def _bends(axis: Floats) -> Floats:
    """Return a basis for a Matérn 3/2 process of variance 1, linear between knots."""
    knots = np.linspace(0, 1, _N_KNOTS)
    hats = np.maximum(1 - np.abs(axis[:, None] - knots) * (_N_KNOTS - 1), 0)
    gaps = np.sqrt(3) * np.abs(knots[:, None] - knots) / _BEND_LENGTH
    return hats @ np.linalg.cholesky((1 + gaps) * np.exp(-gaps))


def _posterior(
    offset: Floats, basis: Floats, counts: Floats, events: Floats
) -> tuple[Floats, Floats]:
    """Return the posterior mode of the log-odds, and factors of its covariance."""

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


def _debias(
    factors: Floats,
    residuals: Floats,
    response: Floats,
    noise: Floats,
    *,
    trusted: bool,
    spread: float,
) -> tuple[Floats, Floats]:
    """Return the shift of the log-odds that the residuals call for, and new factors.

    The three sums are each level's Σ w(y − p), Σ w p(1 − p) and Σ w² p(1 − p).
    Along each of some independent directions, the fit has variance 1 and a bias of
    variance τ. The standardised residual u there is s × bias, plus noise of variance
    1 − s², where s ≤ 1 is the weighted fit's relative precision. So the bias has

        mean τ s u / d and variance τ (1 − s²) / d,    d = 1 + (τ − 1) s².

    With equal weights s is 1 wherever labels decide the fit, and there is no bias.
    """
    values, vectors = np.linalg.eigh((factors.T * noise) @ factors)
    whiten = vectors / np.sqrt(np.maximum(values, 1e-9 * values[-1]))
    left, s, right = np.linalg.svd(whiten.T @ (factors.T * response) @ factors)
    s, u = np.minimum(s, 1), residuals @ factors @ whiten @ left
    ratios = _BIAS_RATIOS * (1 if trusted else _UNTRUSTED_BIAS)
    totals = 1 + (ratios[:, None] - 1) * s**2
    misfit = np.sum(np.log(totals) + u**2 / totals, axis=1) / 2
    best = np.argmin(misfit + np.log(_EVIDENCE_NEEDED) * np.arange(misfit.size))
    gain = ratios[best] / totals[best]
    directions = factors @ right.T
    variances = 1 + gain * (1 - s**2)
    # For our scorer, the allowance for bias already covers most of the spread.
    variances += (spread - 1) * (s**4 if trusted else variances)
    return directions @ (gain * s * u), directions * np.sqrt(variances)


def _damped(growth: Floats) -> Floats:
    """Return log(1 + growth), continued straight before it can reach minus infinity.

    Residuals are linear in the rate. Read as log-odds, one heavy event among low
    scores would multiply their rate many times over.
    """
    linear = np.maximum(growth, -_MOST_FALL)
    return np.log1p(linear) + growth - linear
