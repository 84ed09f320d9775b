"""The event rate of the unlabelled rows, as plausible curves of the score.

Every asked label shapes the curves. Chosen rows may differ from other rows of their
score, and an unseen kind of event may lie at any score, so both are in the model. Only
the draws can rule them out.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri
from scipy.stats import rankdata

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import logistic_mode
from skactiverank._quality._draws import WeightedLabels
from skactiverank._quality._levels import Levels, bends
from skactiverank._quality._tempering import sample_smooth_posterior


class Choice(NamedTuple):
    """What it does to the labels that their rows were chosen."""

    mean: float
    spread: float
    """How far above a typical row of their score chosen rows lie, in log-odds."""
    redundancy: float
    """How many labels it takes to tell what one independent label does."""


TO_TEACH = Choice(0.0, 0.0, 1.0)
# A search goes back to the neighbours of what it has found.
TO_FIND = Choice(0.8, 1.0, 1.7)


class _Doubt(NamedTuple):
    """What is known of a scorer before the labels, in log-odds."""

    level: float
    trend: float
    bend: float
    choice: float
    """Standard deviations. A trend is per deviation of the score."""
    tail: float
    """The log of how much faster than the score the rate falls, below most events."""


# Our scorer's log-odds are about right, though its smoothed votes flatten the lowest.
# Any other score may point either way, and miss much that sets chosen rows apart.
_OF_OURS = _Doubt(1.0, 0.35, 0.4, 0.15, 0.3)
_OF_OTHERS = _Doubt(2.0, 1.5, 1.2, 0.5, 0.0)
# The standard deviation of the log of the slope, where the labels hardly show it: below
# nearly all events, and everywhere while the rarer class has under about this many.
_STEEPNESS, _FEW_EVENTS = 0.7, 20
_LOWEST_EVENTS = 0.2
# Half of all pools have no unseen kind. In one of six it holds over this share of the
# events, divided by the root of the number seen.
_UNSEEN = 0.4
# The labels are summed in this many bins, and their weights compared within these bands.
_N_BINS, _N_BANDS = 48, 5
_EDGE = 1e-12
CURVE_STEP = 1 / 64
"""Plausible log-odds are multiples of this, so a model file holds them in few bytes."""


def plausible_curves(
    levels: Levels,
    scores: Floats,
    labels: WeightedLabels,
    unlabelled: Floats,
    told: tuple[Floats, float],
    *,
    trusted: bool,
    choice: Choice,
    redundancy: Floats | float,
) -> Floats:
    """Return the unlabelled rows' log-odds: the estimate, then plausible ones.

    Parameters
    ----------
    levels : Levels
    scores : ndarray of shape (n_labels,)
        The labels' held-out scores.
    labels : WeightedLabels
    unlabelled : ndarray of shape (n_levels,)
        The rows with no label.
    told : (ndarray of shape (n_levels,), float)
        The rows that were among those until a label came that does not count, and the
        events among them. These come out of what the asked labels expect.
    trusted : bool
        Whether the scores are our own scorer's log-odds.
    choice : Choice
    redundancy : float or ndarray of shape (n_labels,)
        How many labels it takes to tell what one independent label does.

    Returns
    -------
    ndarray of shape (1 + n, n_levels)
    """
    told_rows, told_events = told
    open_rows = unlabelled + told_rows
    used = labels.counting
    worth = (used / redundancy)[used]
    prior = _Prior.of(levels, scores, labels, open_rows, trusted, choice, worth)
    bins = np.unique((levels.positions * _N_BINS).astype(int), return_inverse=True)[1]
    coarse = prior.averaged(bins, levels.sizes)
    n_unlabelled, n_told = (np.bincount(bins, n) for n in (unlabelled, told_rows))
    of_label, asked = bins[levels.of(scores[used])], labels.where(used)
    worth[asked.drawn] *= _evened(of_label[asked.drawn], asked.weights[asked.drawn])
    samples = [
        _Sample.of(of_label, asked, kind * worth, bins[-1] + 1)
        for kind in (asked.drawn, ~asked.drawn)
    ]

    # These were without a label too, when the others were told.
    n_then = (
        n_unlabelled
        + n_told
        + np.bincount(of_label, asked.thinned.clip(max=1), n_told.size)
    )

    def gone(rates: Floats) -> Floats:
        """Return the share of those rows' events that was told, beyond chance."""
        share = (told_events - rates @ n_told) / (rates * (1 - rates) @ n_then + _EDGE)
        # A count that is known to reach n passes it by about √n at the least.
        return np.asarray(
            np.minimum(share, 1 - 1 / (1 + np.sqrt(told_events)))[:, None]
        )

    def log_likelihood(points: Floats) -> Floats:
        rates = coarse.rates(points)
        share = gone(rates[0])
        fit = sum(
            s.log_likelihood(p, share) for s, p in zip(samples, rates, strict=True)
        )
        if not told_events:
            return np.asarray(fit)
        # The rows held at least the events told. Roots make a count's spread one half.
        return np.asarray(
            fit + log_ndtr(2 * (np.sqrt(rates[0] @ n_then) - np.sqrt(told_events)))
        )

    points = sample_smooth_posterior(
        log_likelihood, prior.n_dims, np.random.default_rng(0)
    )
    rates = _without(gone(coarse.rates(points)[0]), prior.rates(points)[0])
    totals = rates @ open_rows
    low, high = np.quantile(totals, [0.25, 0.75])
    # The mean of all curves would be that of the few with a large unseen kind.
    typical = rates[(low <= totals) & (totals <= high)].mean(axis=0)
    curves = logit(np.vstack([typical, rates]).clip(_EDGE, 1 - _EDGE))
    return np.vstack([curves[0], np.round(curves[1:] / CURVE_STEP) * CURVE_STEP])


def expected_log_odds(
    levels: Levels, scores: Floats, labels: WeightedLabels, trusted: bool
) -> Floats:
    """Return the log-odds at each level that the scorer itself expects.

    Another scorer's scale is the line that the labels it was trained on make of it.
    """
    if trusted:
        return levels.mean
    axis, y = _standard(levels.mean, levels.sizes), labels.y
    basis = _OF_OTHERS.level * np.column_stack([np.ones_like(axis), axis])
    level = np.full(axis.size, logit((y.sum() + 0.5) / (y.size + 1)))
    counts, events = levels.total(scores, 1 + 0 * y), levels.total(scores, y)
    return np.asarray(level + basis @ logistic_mode(level, basis, counts, events))


@dataclass(frozen=True, eq=False)
class _Prior:
    """Turns standard normal points into curves. Arrays have one entry per level."""

    centre: Floats
    slopes: Floats
    """Two parts of the centre, each of which may be steeper or flatter by some factor."""
    steepness: Floats
    """The means of the logs of those factors, above their standard deviations."""
    basis: Floats
    depth: Floats
    """How far below the top a level lies. A typical unlabelled row has 1."""
    shares: Floats
    """Of the unlabelled rows."""
    choice: tuple[float, float]
    unseen: float
    seen_rate: float
    """The events among the asked labels, per unlabelled row."""

    @classmethod
    def of(
        cls,
        levels: Levels,
        scores: Floats,
        labels: WeightedLabels,
        n_rows: Floats,
        trusted: bool,
        choice: Choice,
        worth: Floats,
    ) -> Self:
        """Return the prior of these rows, around the scorer's own log-odds."""
        doubt, axis = _OF_OURS if trusted else _OF_OTHERS, levels.positions
        centre = expected_log_odds(levels, scores, labels, trusted)
        sizes = n_rows if n_rows.any() else levels.sizes
        shares = sizes / sizes.sum()
        trends = [_standard(levels.mean, sizes)]
        if not trusted:
            trends.append(
                ndtri((np.cumsum(levels.sizes) - levels.sizes / 2) / levels.sizes.sum())
            )
        basis = [np.full(axis.size, doubt.level), *(doubt.trend * t for t in trends)]
        used = labels.where(labels.counting)
        at = centre[levels.of(scores[labels.counting])]
        events = at[used.y == 1]
        middle = at.mean() if at.size else shares @ centre
        knee = np.quantile(events, _LOWEST_EVENTS) if events.size else middle
        n_events = worth @ used.y
        few = _FEW_EVENTS / (_FEW_EVENTS + min(n_events, worth.sum() - n_events))
        return cls(
            centre,
            np.array([centre - middle, np.minimum(centre - knee, 0)]),
            np.array([[0, doubt.tail], [_STEEPNESS * few, _STEEPNESS]]),
            np.vstack([*basis, doubt.bend * bends(axis).T]),
            (1 - axis) / (shares @ (1 - axis)),
            shares,
            (0, 0)
            if used.drawn.all()
            else (choice.mean, max(choice.spread, doubt.choice)),
            _UNSEEN / np.sqrt(max(float(n_events), 1)),
            events.size / sizes.sum(),
        )

    @property
    def n_dims(self) -> int:
        """The length of a point."""
        return 5 + len(self.basis)

    def averaged(self, bins: Ints, sizes: Floats) -> Self:
        """Return the same over runs of levels."""
        member = bins[:, None] == np.arange(bins[-1] + 1)
        mean = member * sizes[:, None] / (sizes @ member)
        return replace(
            self,
            centre=self.centre @ mean,
            slopes=self.slopes @ mean,
            basis=self.basis @ mean,
            depth=self.depth @ mean,
            shares=self.shares @ member,
        )

    def rates(self, points: Floats) -> tuple[Floats, Floats]:
        """Return each point's rates for a typical row, and for a chosen one."""
        steeper, (shift, tilt, unseen), weights = (
            points[:, :2],
            points.T[2:5, :, None],
            points[:, 5:],
        )
        chosen = (
            self.centre
            + np.expm1(self.steepness[0] + steeper * self.steepness[1]) @ self.slopes
            + np.column_stack([_heavy(weights[:, 0]), weights[:, 1:]]) @ self.basis
        )
        mean, spread = self.choice
        bias = (mean + spread * _heavy(tilt)) * self.depth + spread * _heavy(shift) / 2
        typical = expit(chosen - bias)
        pool_rate = (typical @ self.shares)[:, None] + self.seen_rate
        floor = -np.expm1(-self.unseen * np.maximum(unseen, 0) ** 3 * pool_rate)
        return floor + (1 - floor) * typical, floor + (1 - floor) * expit(chosen)


class _Sample(NamedTuple):
    """Labels of one kind, by bin."""

    events: Floats
    others: Floats
    thinned: Floats

    @classmethod
    def of(cls, bins: Ints, labels: WeightedLabels, worth: Floats, size: int) -> Self:
        events, others, thinned = (
            np.bincount(bins, worth * x, size).astype(float)
            for x in (labels.y, 1 - labels.y, labels.thinned)
        )
        return cls(events, others, thinned / np.maximum(events + others, _EDGE))

    def log_likelihood(self, rates: Floats, gone: Floats) -> Floats:
        """`gone` is the share of the events that has since been taken out unasked."""
        if self.thinned.any():
            rates = _without(np.minimum(gone * self.thinned, 0.95), rates)
        rates = rates.clip(_EDGE, 1 - _EDGE)
        return np.asarray(np.log(rates) @ self.events + np.log1p(-rates) @ self.others)


def _standard(scores: Floats, sizes: Floats) -> Floats:
    centred = scores - np.average(scores, weights=sizes)
    return np.asarray(centred / (np.sqrt(np.average(centred**2, weights=sizes)) or 1.0))


def _heavy(normal: Floats) -> Floats:
    """Lengthen a normal's tails, so that enough labels can overrule it."""
    return np.asarray(normal * np.sqrt(1 + normal**2 / 4))


def _evened(bins: Ints, weights: Floats) -> Floats:
    """Weigh draws of like score by the rows they stand for, to their effective number.

    A draw's chance followed the scorer of its round, which may have known something
    that the last one does not.
    """
    bands = (rankdata(bins, "min").astype(int) - 1) * _N_BANDS // max(bins.size, 1)
    totals, squares = (np.bincount(bands, w)[bands] for w in (weights, weights**2))
    return np.asarray(weights * totals / squares)


def _without(share: Floats, rates: Floats) -> Floats:
    """Return the rates of rows from which this share of the events is taken out."""
    return np.asarray(rates * (1 - share) / (1 - rates * share))
