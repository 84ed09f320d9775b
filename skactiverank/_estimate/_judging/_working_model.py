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
from skactiverank._estimate._rate_curve import _posterior

# Before any label: about one row in eight is an event, and the scores know a little.
_PRIOR_LOG_ODDS = -2.0
_PRIOR_SLOPE = 0.5
# Prior standard deviations in log-odds, wide enough for a perfect or a reversed score.
_INTERCEPT = 2.0
_SLOPE = 2.5
_BEND = 0.6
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
    def fit(cls, scores: GivenScores, rows: Ints, y: Ints) -> Self:
        """Fit to rows that were drawn by their scores, which need no weights for that."""
        n_modelled = min(len(scores.orders), _MOST_MODELLED)
        axes = [scores.consensus, *map(scores.axis, range(n_modelled))]
        log_odds = _PRIOR_LOG_ODDS + _PRIOR_SLOPE * scores.consensus
        basis = np.column_stack(
            [np.full(rows.size, _INTERCEPT), *(_curves(axis[rows]) for axis in axes)]
        )
        fitted, factors = _posterior(
            log_odds[rows], basis, np.ones(rows.size), y.astype(float)
        )
        # At the mode, the prior's pull on the coefficients balances the residuals'.
        p = expit(fitted)
        coefficients = _coefficients(basis, fitted - log_odds[rows], y - p)
        log_odds += _INTERCEPT * coefficients[0]
        for axis, own in zip(axes, np.split(coefficients[1:], len(axes)), strict=True):
            log_odds += _along_grid(axis, _curves(_GRID) @ own)
        doubt = np.sum(factors**2, axis=1)
        wary = expit(fitted / np.sqrt(1 + np.pi / 8 * doubt))
        return cls(
            expit(log_odds.clip(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT)),
            wary * (1 - wary),
            p * (1 - p) * doubt,
        )


def _curves(axis: Floats) -> Floats:
    """Return a line and some bumps, whose coefficients are standard normal."""
    bumps = np.exp(-(((axis[:, None] - _BEND_CENTRES) / _BEND_WIDTH) ** 2) / 2)
    return np.column_stack([_SLOPE * axis, _BEND * bumps])


def _coefficients(basis: Floats, shift: Floats, residuals: Floats) -> Floats:
    """Return c with basis @ c = shift and c = residuals @ basis, as nearly as both hold."""
    gram = basis.T @ basis + np.eye(basis.shape[1])
    return np.linalg.solve(gram, (shift + residuals) @ basis)


def _along_grid(axis: Floats, curve: Floats) -> Floats:
    """Interpolate on the even grid, which needs no search."""
    place = (axis - _GRID[0]) / (_GRID[1] - _GRID[0])
    left = place.astype(np.intp).clip(0, _GRID.size - 2)
    return np.asarray(curve[left] + (place - left) * np.diff(curve)[left])
