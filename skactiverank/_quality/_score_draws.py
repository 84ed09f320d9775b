"""Which rows to draw to judge scores that are given, and what each then weighs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._numerics import logistic_mode
from skactiverank._quality._draws import capped, draw_systematic
from skactiverank._quality._levels import auc_influence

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

# The guess is likeliest to be wrong where it is surest, so nothing may reach zero.
_LEAST_VARIANCE = 0.03
_LEAST_INFLUENCE = 0.1
_UNIFORM_SHARE = 0.2
# How much the differences count, beside the AUCs themselves.
_DIFFERENCE_WEIGHT = 0.9
# Below this share of the influence, a disagreement between scores is only rounding.
_ROUNDING = 1e-9
# Drawing from a random list this long is as good as from all rows, and spares their sorts.
_FEWEST_LISTED = 100_000
_LISTED_PER_DRAW = 50


@dataclass(frozen=True, eq=False)
class Order:
    """One score's levels, from the lowest. Equal scores share a level."""

    level: Ints
    """Of each row."""
    sizes: Ints
    """The rows at each level."""

    @property
    def normal_scores(self) -> Floats:
        """Each level's middle rank, as a quantile of the standard normal."""
        return np.asarray(
            ndtri((np.cumsum(self.sizes) - self.sizes / 2) / self.level.size)
        )

    def amounts(self, events: Floats) -> tuple[Floats, Floats]:
        """Return the events and non-events by level, from each row's share of an event."""
        by_level = np.bincount(self.level, events).astype(float)
        return by_level, np.maximum(self.sizes - by_level, 0)

    def influence(self, events: Floats) -> Floats:
        """Return the AUC's change for each row that turns from non-event to event."""
        return auc_influence(*self.amounts(events))[self.level]


@dataclass(frozen=True, eq=False)
class GivenScores:
    """Several orders of one pool."""

    orders: tuple[Order, ...]
    consensus: Floats
    """Each row's mean normal score."""

    @classmethod
    def of(cls, scores: Iterable[NDArray[Any]]) -> Self:
        """Rank arrays that have no missing value."""
        orders = tuple(
            Order(*np.unique(values, return_inverse=True, return_counts=True)[1:])
            for values in scores
        )
        total = np.zeros(orders[0].level.size)
        for order in orders:
            total += order.normal_scores[order.level]
        return cls(orders, total / len(orders))

    def axis(self, score: int) -> Floats:
        """Return each row's normal score under one of the orders."""
        order = self.orders[score]
        return order.normal_scores[order.level]


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """A Bayesian logistic regression, with a smooth curve of each normal score.

    It steers the draws and stands in for the rows that have no label. The weighted
    residuals then correct it, so a poor guess costs precision and little else.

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


def draw_for_scores(
    scores: GivenScores,
    probability: Floats,
    free: Ints,
    n: int,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Draw n of the `free` rows, and return them with the chances that they had."""
    if n == free.size:
        return free, np.ones(n)
    n_free, n_listed = free.size, max(_FEWEST_LISTED, _LISTED_PER_DRAW * n)
    if n_free > n_listed:
        free = np.sort(rng.choice(free, n_listed, replace=False, shuffle=False))
    chances = capped(_worth(scores, probability)[free], n)
    drawn = draw_systematic(_path(scores, free, chances), chances, rng)
    return free[drawn], chances[drawn] * (free.size / n_free)


def _worth(scores: GivenScores, probability: Floats) -> Floats:
    """Return what each row's label is worth, with a mean of 1.

    An AUC is pinned down best by chances in proportion to |φ| √(p(1 − p)), where φ is
    the row's influence on it. For a difference, φ is the difference of two influences.
    The mean square of those over all pairs follows from the variance of φ over the
    scores, so the work grows with the scores and not with their pairs.
    """
    total, squares, each = np.zeros((3, probability.size))
    for order in scores.orders:
        influence = order.influence(probability)
        total += influence
        squares += (square := influence**2)
        if order.sizes.size > 1:
            each += square / square.mean()
    apart = np.maximum(squares - total**2 / len(scores.orders), 0)
    apart /= apart.mean() + _ROUNDING * squares.mean()
    variance = probability * (1 - probability)
    worth = np.sqrt(
        (variance + _LEAST_VARIANCE * variance.mean())
        * (each / each.mean() + _DIFFERENCE_WEIGHT * apart + _LEAST_INFLUENCE)
    )
    return np.asarray(_UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * worth / worth.mean())


def _path(scores: GivenScores, free: Ints, chances: Floats) -> Floats:
    """Return each free row's place on a path that winds through the plane of the scores.

    It crosses strips of the consensus, back and forth by how far the first score
    departs from that. Even steps along it spread the draws in both directions.
    """
    consensus = scores.consensus[free]
    if len(scores.orders) == 1:
        return consensus
    order = np.argsort(consensus)
    strip = np.empty(free.size)
    strip[order] = np.cumsum(chances[order]) // np.ceil(np.sqrt(chances.sum() / 2))
    departure = scores.axis(0)[free] - consensus
    return np.asarray(strip + np.arctan(departure) / np.pi * (1 - 2 * (strip % 2)))


def round_shares(n_drawn: Ints, n_free: Ints) -> Floats:
    """Return how much each round's own estimate of the pool counts. They add up to 1.

    A round that draws n of F free rows has a share in proportion to n / (F (F − n)).
    With equal chances all labels then weigh the same, as in one simple random sample,
    and a round that takes every free row is the only one that counts.
    """
    if (n_drawn == n_free).any():
        return np.asarray(
            np.arange(n_drawn.size) == np.argmax(n_drawn == n_free), float
        )
    precision = n_drawn / n_free / (n_free - n_drawn)
    return np.asarray(precision / precision.sum())


@dataclass(frozen=True, eq=False)
class Sample:
    """The labels that count. Each array has one entry per label.

    Attributes
    ----------
    rows, y : ndarray
    weights : ndarray
        How many rows of the pool each stands for.
    noise : ndarray
        A weighted total of x has about the variance Σ noise x².
    drawn : ndarray
        False for a label that was owned or volunteered.
    """

    rows: Ints
    y: Ints
    weights: Floats
    noise: Floats
    drawn: Bools

    @classmethod
    def of_draws(
        cls, rows: Ints, y: Ints, rounds: Ints, chances: Floats, shares: Floats
    ) -> Self:
        """Weigh draws, whose `rounds` index `shares`. A negative y is no answer.

        In its own round a draw stands for 1 / chance rows, and in later ones for itself.
        The answered draws also stand for the others, as if those were lost at random.
        """
        later = np.cumsum(shares[::-1])[::-1] - shares
        own, answered = shares[rounds] / chances, y >= 0
        weights = own + later[rounds]
        stretch = weights.sum() / weights[answered].sum() if answered.any() else 1.0
        noise = (stretch * own) ** 2 * (1 - chances)
        noise += stretch * (stretch - 1) * weights**2
        return cls(
            rows[answered],
            y[answered],
            stretch * weights[answered],
            noise[answered],
            answered[answered],
        )

    def with_given(self, rows: Ints, y: Ints, weights: Floats) -> Self:
        """Add labels that were not drawn. None stands for more than its own row."""
        kept = weights > 0
        return type(self)(
            np.append(self.rows, rows[kept]),
            np.append(self.y, y[kept]),
            np.append(self.weights, weights[kept]),
            np.append(self.noise, np.zeros(kept.sum())),
            np.append(self.drawn, np.zeros(kept.sum(), dtype=bool)),
        )
