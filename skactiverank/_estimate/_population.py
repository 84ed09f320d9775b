"""What the labels say of a set of rows: the events and non-events at each score."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from skactiverank._arrays import Bools, Floats
from skactiverank._estimate._clustering import Clustering
from skactiverank._estimate._intervals import observed_interval
from skactiverank._estimate._levels import Levels
from skactiverank._estimate._measures import auc, auc_influence
from skactiverank._estimate._rate_curve import RateCurve
from skactiverank._estimate._weights import WeightedLabels

# Pairs of opposite curves. Their covariance is made exact, so few are enough.
_N_PAIRS = 48
# Where a scorer has mostly fitted noise, two labels that agree flatter each other's
# held-out scores, and the AUC's variance is larger by this share. That fades as the
# AUC rises this many standard errors clear of one half.
_NOISE_SPREAD = 0.6
_CLEAR_OF_NOISE = 3.0


@dataclass(frozen=True, eq=False)
class Population:
    """A set of rows by level of the score. Its size does not grow with theirs.

    Attributes
    ----------
    levels : Levels
    curve : RateCurve
        The event rate of the rows whose labels were not given.
    given_events, given_others : ndarray of shape (n_levels,)
        Rows whose labels were given, which stand for themselves.
    unknown : ndarray of shape (n_levels,)
        Rows with no label that counts.
    counted_events, found_events : float
        The events among the labels that count, and among all labels.
    n_unlabelled : float
    rows_per_group : float
        How many rows come and go together from one pool to the next.
    """

    levels: Levels
    curve: RateCurve
    given_events: Floats
    given_others: Floats
    unknown: Floats
    counted_events: float
    found_events: float
    n_unlabelled: float
    rows_per_group: float

    @classmethod
    def fit(
        cls,
        scores: Floats,
        multiplicity: Floats,
        inside: Bools,
        labels: WeightedLabels,
        *,
        trusted: bool,
        spread: float,
        clustering: Clustering,
    ) -> Self:
        """Describe the rows `inside`, from labels that all belong to them."""
        levels = Levels.from_scores(scores[inside], multiplicity[inside])
        own, y, counted = scores[labels.rows], labels.y, labels.weights > 0
        used = labels.asked & counted
        curve = RateCurve.fit(
            levels,
            own[used],
            y[used],
            labels.weights[used],
            trusted=trusted,
            spread=spread,
            redundancy=clustering.of_labels,
        )
        if spread > 1:
            curve = _wary_of_noise(curve, levels.sizes)
        # Repeated labels of a row share it, and cannot use up more than it holds.
        _, index, repeats = np.unique(
            labels.rows, return_inverse=True, return_counts=True
        )
        rows = np.minimum(multiplicity[labels.rows] / repeats[index], 1)
        given = rows * ~labels.asked
        return cls(
            levels,
            curve,
            given_events=levels.total(own, given * y),
            given_others=levels.total(own, given * (1 - y)),
            unknown=np.maximum(levels.sizes - levels.total(own, rows * counted), 0),
            counted_events=float(np.sum(rows * y * counted)),
            found_events=float(rows @ y),
            n_unlabelled=max(float(levels.sizes.sum() - rows.sum()), 0.0),
            rows_per_group=clustering.of_rows,
        )

    def log_odds(self) -> Floats:
        """Return the estimated curve and then plausible ones, (1 + n, n_levels)."""
        factors = self.curve.factors
        n_pairs = max(_N_PAIRS, factors.shape[1])
        normal = np.random.default_rng(0).normal(size=(n_pairs, factors.shape[1]))
        errors = np.sqrt(n_pairs) * np.linalg.qr(normal)[0] @ factors.T
        return self.curve.log_odds + np.vstack([0 * errors[:1], errors, -errors])

    def amounts(self) -> tuple[Floats, Floats]:
        """Return the events and the non-events per level, shaped as `log_odds`.

        The first row is the estimate. The others vary as the curve may, and as the
        rows themselves would in another pool from the same source.
        """
        log_odds, rng = self.log_odds(), np.random.default_rng(1)
        sizes = self.levels.sizes - self.given_events - self.given_others
        m = self.rows_per_group
        rest, events, others = (
            np.vstack([mean, rng.gamma(mean / m, m, size=log_odds[1:].shape)])
            for mean in (sizes.clip(0), self.given_events, self.given_others)
        )
        return events + rest * expit(log_odds), others + rest * expit(-log_odds)

    def rate_and_events_left(self) -> tuple[Floats, Floats]:
        """Return these two for these very rows, each as (estimate, low, high)."""
        n_unknown = self.unknown.sum(keepdims=True)
        hidden = np.zeros(3)
        if n_unknown[0] > 0:
            rates = expit(self.log_odds()) @ self.unknown[:, None] / n_unknown
            ends = observed_interval(rates[0], rates[1:], n_unknown)
            hidden = n_unknown * np.concatenate([rates[0], *ends])
        waiting = self.found_events - self.counted_events
        left = np.clip(hidden - waiting, 0, self.n_unlabelled)
        return (self.found_events + left) / self.levels.sizes.sum(), left


def _wary_of_noise(curve: RateCurve, sizes: Floats) -> RateCurve:
    """Widen the doubt along the one direction that moves the AUC, if that is near ½."""
    p, q = expit(curve.log_odds), expit(-curve.log_odds)
    gradient = (sizes * p * q * auc_influence(sizes * p, sizes * q)) @ curve.factors
    variance = gradient @ gradient
    if variance == 0:
        return curve
    z_squared = (auc(sizes * p, sizes * q) - 0.5) ** 2 / variance
    extra = _NOISE_SPREAD * np.exp(-z_squared / (2 * _CLEAR_OF_NOISE**2))
    along = np.outer(curve.factors @ gradient, gradient) / variance
    return RateCurve(curve.log_odds, curve.factors + (np.sqrt(1 + extra) - 1) * along)
