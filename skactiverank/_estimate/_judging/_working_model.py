"""A guess at each row's chance of an event, from its scores alone.

It steers the draws and stands in for the rows that have no label. The weighted
residuals then correct it, so a poor guess costs precision and little else.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._judging._given import GivenScores
from skactiverank._newton import logistic_mode

# Before any label: about one row in eight is an event, and the scores know a little.
_PRIOR_LOG_ODDS = -2.0
_PRIOR_SLOPE = 0.5
# Prior standard deviations in log-odds, wide enough for a reversed score.
_INTERCEPT = 2.0
_SLOPE = 2.5
_BEND = 0.6
# Factors on the first two, for a score whose event rate rises almost in one step.
_STEEPNESS = (1.0, 3.0, 9.0)
_BEND_CENTRES = np.linspace(-2.5, 2.5, 6)
_BEND_WIDTH = 0.8
_GRID = np.linspace(-6, 6, 241)
# Further scores enter through the consensus only, which keeps the fit's size fixed.
_MOST_MODELLED = 8
_LOG_ODDS_LIMIT = 15.0


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """A Bayesian logistic regression, with a smooth curve of each normal score.

    Attributes
    ----------
    probability : ndarray of shape (n_rows,)
    spread : ndarray of shape (n_labels,)
        The variance that a label of each fitted row has, with the model's own doubt.
    leverage : ndarray of shape (n_labels,)
        The share of its own residual that each label has removed from the fit.
    """

    probability: Floats
    spread: Floats
    leverage: Floats

    @classmethod
    def fit(
        cls, scores: GivenScores, rows: Ints, y: Ints, *, may_be_steep: bool
    ) -> Self:
        """Fit to rows that were drawn by their scores, which need no weights for that.

        With `may_be_steep`, the labels choose among priors that allow steeper lines.
        That fills in a pool better. It would steer draws away from rare surprises.
        """
        n_modelled = min(len(scores.orders), _MOST_MODELLED)
        axes = [scores.consensus, *map(scores.axis, range(n_modelled))]
        log_odds = _PRIOR_LOG_ODDS + _PRIOR_SLOPE * scores.consensus
        fits = [
            _Fit.of(log_odds[rows], [axis[rows] for axis in axes], y, steepness)
            for steepness in _STEEPNESS[: None if may_be_steep else 1]
        ]
        best = max(fits, key=lambda fit: fit.log_evidence)
        log_odds += best.steepness * _INTERCEPT * best.coefficients[0]
        curves = _curves(_GRID, best.steepness)
        for axis, own in zip(
            axes, np.split(best.coefficients[1:], len(axes)), strict=True
        ):
            log_odds += _along_grid(axis, curves @ own)
        return cls(
            expit(log_odds.clip(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT)),
            best.spread,
            best.leverage,
        )


@dataclass(frozen=True, eq=False)
class _Fit:
    """The posterior mode under one prior, and Laplace's approximation around it."""

    steepness: float
    coefficients: Floats
    log_evidence: float
    spread: Floats
    leverage: Floats

    @classmethod
    def of(cls, offset: Floats, axes: list[Floats], y: Ints, steepness: float) -> Self:
        level = np.full(y.size, steepness * _INTERCEPT)
        basis = np.column_stack([level, *(_curves(axis, steepness) for axis in axes)])
        c = logistic_mode(offset, basis, np.ones(y.size), y)
        p = expit(fitted := offset + basis @ c)
        precision = (basis.T * (p * (1 - p))) @ basis + np.eye(c.size)
        volume = np.linalg.slogdet(precision)[1]
        evidence = y @ fitted - np.logaddexp(0, fitted).sum() - (c @ c + volume) / 2
        doubt = np.sum(basis * np.linalg.solve(precision, basis.T).T, axis=1)
        # Without the doubt, intervals miss the rare events among the lowest scores.
        wary = expit(fitted / np.sqrt(1 + np.pi / 8 * doubt))
        return cls(
            steepness, c, float(evidence), wary * (1 - wary), p * (1 - p) * doubt
        )


def _curves(axis: Floats, steepness: float) -> Floats:
    """Return a line and some bumps, whose coefficients are standard normal."""
    bumps = np.exp(-(((axis[:, None] - _BEND_CENTRES) / _BEND_WIDTH) ** 2) / 2)
    return np.column_stack([steepness * _SLOPE * axis, _BEND * bumps])


def _along_grid(axis: Floats, curve: Floats) -> Floats:
    """Interpolate on the even grid, which needs no search."""
    place = (axis - _GRID[0]) / (_GRID[1] - _GRID[0])
    left = place.astype(np.intp).clip(0, _GRID.size - 2)
    return np.asarray(curve[left] + (place - left) * np.diff(curve)[left])
