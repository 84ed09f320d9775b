"""A posterior over the cells' rates, and a ranking's regret under it.

The prior is a mixture of Beta distributions whose weights are learned from all cells
(empirical Bayes). It orders cells and steers policies. No guarantee rests on it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit, logit, softmax

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import logistic_mode
from skactiverank.metrics._regret import area, roc_corners, running_share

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


@dataclass(frozen=True)
class Hint:
    """What is known of the cells before their first random draw."""

    log_odds: Floats
    """A guess at each cell's log-odds, up to a shift and a scale."""
    trusted: bool
    """Whether that shift and scale are already about right."""
    learned: bool = False
    """Whether it comes from a trained scorer, whose AUC the draws must also measure."""


_EDGE = 1e-12


@dataclass(frozen=True)
class Posterior:
    """Independent Beta mixtures; each array has shape (n_cells, n_components)."""

    a: Floats
    b: Floats
    shares: Floats

    @cached_property
    def mean(self) -> Floats:
        """The expected rate of each cell."""
        return np.asarray((self.shares * self.a / (self.a + self.b)).sum(axis=1))

    def sample(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Draw rates strictly inside (0, 1), with shape (n_draws, n_cells)."""
        n_cells, n_components = self.shares.shape
        cells = np.arange(n_cells)
        ladder = (self.shares.cumsum(axis=1) + cells[:, None]).ravel()
        picks = np.searchsorted(ladder, cells[:, None] + rng.random((n_cells, n_draws)))
        first = cells[:, None] * n_components
        picks = np.clip(picks, first, first + n_components - 1).T
        draws = rng.beta(self.a.ravel()[picks], self.b.ravel()[picks])
        return np.asarray(np.clip(draws, _EDGE, 1 - _EDGE))


# Bumps of equal width on the arcsine scale, closer together near 0 for rare events.
_BUMP_A = np.array([0.5, 0.5, 0.5, 0.5, 1.5, 3, 5.5, 8.5, 11.5, 14, 15.5, 16.5, 0.5])
_BUMP_B = np.array([3000, 400, 70, 16.5, 15.5, 14, 11.5, 8.5, 5.5, 3, 1.5, 0.5, 0.5])
_BUMP_COUNTS = np.array(
    [0.05, 0.1, 0.2, 0.4, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.4, 0.3, 1]
)
_TILTS = np.linspace(-0.8, 1.6, 49)
# How many labels a hint about a cell is worth, and how often we expect each.
_HINT_WORTH = np.array([4.0, 30.0, 200.0, 1500.0])
_HINT_COUNTS = np.array([0.2, 1.0, 4.0, 3.0])
_LEAST_LEARNED_SCALE = 0.4
_EM_STEPS = 25


def fit_posterior(
    n_events: Ints, n_labels: Ints, hint: Hint | None = None
) -> Posterior:
    """Learn the prior from all cells, and update it with each cell's own labels."""
    if hint is None:
        a, b, counts = _BUMP_A, _BUMP_B, _bump_counts(n_events, n_labels)
    else:
        # A user's score may point either way, but a few draws must not flip a scorer.
        least = _LEAST_LEARNED_SCALE if hint.learned else -np.inf
        shift, scale = fit_line(hint.log_odds, n_events, n_labels, hint.trusted, least)
        centre = np.clip(expit(shift + scale * hint.log_odds), 1e-9, 1 - 1e-9)[:, None]
        # Near 0 and 1 a hint's error shrinks with the rate, so it is worth more.
        worth = _HINT_WORTH / (2 * np.sqrt(centre * (1 - centre)))
        a, b, counts = worth * centre, worth * (1 - centre), _HINT_COUNTS
    new_a, new_b = a + n_events[:, None], b + (n_labels - n_events)[:, None]
    likelihood = softmax(betaln(new_a, new_b) - betaln(a, b), axis=1)
    seen = likelihood[n_labels > 0]
    mix = counts / counts.sum()
    for _ in range(_EM_STEPS):
        mix = counts + mix * (seen / (seen @ mix)[:, None]).sum(axis=0)
        mix /= mix.sum()
    shares = likelihood * mix
    return Posterior(new_a, new_b, shares / shares.sum(axis=1, keepdims=True))


def _bump_counts(n_events: Ints, n_labels: Ints) -> Floats:
    """Tilt the bumps toward the cells' mean rate, or unseen cells would rank first."""
    seen = n_labels > 0
    doubt = 1 / n_labels[seen].mean() if seen.any() else 1.0
    rate = ((n_events[seen] / n_labels[seen]).sum() + doubt / 2) / (seen.sum() + doubt)
    means = _BUMP_A / (_BUMP_A + _BUMP_B)
    tilted = softmax(np.log(_BUMP_COUNTS) + np.outer(_TILTS, logit(means)), axis=1)
    return np.asarray(
        _BUMP_COUNTS.sum() * tilted[np.abs(tilted @ means - rate).argmin()]
    )


class BestCurves(NamedTuple):
    """The ROC curve of the true order, one row per draw."""

    rates: Floats
    fpr: Floats
    tpr: Floats


def best_curves(draws: Floats, weights: Floats) -> BestCurves:
    """Sort each draw of the rates and trace its curve."""
    order = np.argsort(-draws, axis=1)
    rates, masses = np.take_along_axis(draws, order, axis=1), weights[order]
    return BestCurves(
        rates, running_share(masses * (1 - rates)), running_share(masses * rates)
    )


def heights(at: Floats, fpr: Floats, tpr: Floats) -> Floats:
    """Read each row's curve at that row's false-positive rates."""
    # Laid side by side, all the curves go through one call of `interp`.
    offset = 2.0 * np.arange(len(at))[:, None]
    return np.interp(at + offset, (fpr + offset).ravel(), tpr.ravel())


def regret_of_draws(
    scores: Floats, draws: Floats, weights: Floats, target: str
) -> Floats:
    """Return the regret for each row of `draws`, whose rates lie inside (0, 1)."""
    fpr, tpr = roc_corners(scores, draws, weights)
    best = best_curves(draws, weights)
    if target == "auc":
        return np.maximum(area(best.fpr, best.tpr) - area(fpr, tpr), 0)
    # Both curves start at 0 and end at 1, so the outer corners add only rounding.
    at_own = heights(fpr[:, 1:-1], best.fpr, best.tpr) - tpr[:, 1:-1]
    at_best = best.tpr[:, 1:-1] - heights(best.fpr[:, 1:-1], fpr, tpr)
    return np.asarray(np.hstack([at_own, at_best]).max(axis=1, initial=0.0))
