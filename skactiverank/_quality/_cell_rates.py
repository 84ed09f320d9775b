"""The event rates of frozen cells, under a prior that is learned with its doubt.

A policy's choices and the delivered order depend only on labels already seen, so they
leave the likelihood as it is. The posterior therefore needs no correction for either,
where an average of each cell's labels keeps the luck that made the policy look away.

A cell's rate comes from one of two Beta distributions, whose log-odds move with what
is known of the cell besides its labels. `Evidence.posterior` would not do: it
takes its fitted prior as certain, and cannot believe that all cells are alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv, expit, gammaln, logit, ndtri
from scipy.stats import rankdata

from skactiverank._base._arrays import Floats, Ints
from skactiverank._certificate._evidence import Evidence
from skactiverank._quality._tempering import sample_posterior

Rank = Callable[[Ints, Ints, dict[str, Any]], Any]

_N_FOLDS = 5
_N_REPEATS = 6

QUANTILES = (0.01, 0.5, 0.99)
"""A 95% interval's ends and its middle. The ends leave room for a prior that is off."""

_N_SHAPE_PARAMETERS = 5
# These keep the Beta parameters small enough for differences of log-gammas.
_LEAST_SPREAD = 1e-3
_EXTREME_LOG_ODDS = 12.0
# As a rule, a cell's size and a score's square say less than the score does.
_SIZE_SCALE = 0.3
_BEND_SCALE = 0.3
_TRAIT_STEP = 0.05
_MOST_KINDS_OF_CELL = 500
_MAX_DRAWN_RATES = 2_000_000
_FEWEST_DRAWS = 200
_EDGE = 1e-12

_OWN_QUANTILES = np.array([[0.05], [0.95]])


def blind_scores(
    rank: Rank, n_labels: Ints, n_events: Ints, rng: np.random.Generator
) -> Floats:
    """Return a normal score per cell, from orders made with its labels hidden.

    Cells are compared only with others hidden at the same time. So a `rank` that
    judges each cell by its own labels gives all zeros, and one that brings a score of
    its own, or borrows from neighbouring cells, gives the order that this implies.
    """
    n_cells = n_labels.size
    n_folds = min(_N_FOLDS, max(n_cells // 3, 1))
    total = np.zeros(n_cells)
    for _ in range(_N_REPEATS):
        for hidden in np.array_split(rng.permutation(n_cells), n_folds):
            shown = np.ones_like(n_labels)
            shown[hidden] = 0
            scores = _scores(rank, shown * n_labels, shown * n_events)[hidden]
            if not np.isnan(scores).any():
                total[hidden] += ndtri((rankdata(scores) - 0.5) / hidden.size)
    return total / _N_REPEATS


def _scores(rank: Rank, n_labels: Ints, n_events: Ints) -> Floats:
    """Call `rank` with an empty memory, since the real one may hold hidden labels."""
    with np.errstate(all="ignore"):
        try:
            return np.asarray(rank(n_labels, n_events, {}), float)
        except KeyError:
            # Every run starts with this call, so any policy can answer it.
            return np.asarray(rank(0 * n_labels, 0 * n_events, {}), float)


def draw_rates(
    evidence: Evidence, rng: np.random.Generator, rank: Rank | None = None
) -> Floats:
    """Return posterior draws of the rates, with shape (n_draws, n_cells).

    `rank` is the policy's own, if it has one. It lets the prior use what that policy
    knows of a cell from elsewhere.
    """
    events, labels = evidence.n_events, evidence.n_labels
    blind = (
        None if rank is None else blind_scores(rank, labels, events, rng.spawn(1)[0])
    )
    traits = _traits(evidence, blind)
    centre = float(logit((events.sum() + 0.5) / (labels.sum() + 1)))
    kinds, n_alike = _kinds(np.column_stack([events, labels, traits])[labels > 0], rng)
    sorts, of_kind = np.unique(kinds[:, 2:], axis=0, return_inverse=True)

    def log_likelihood(points: Floats) -> Floats:
        prior = _Prior.at(points, centre, sorts).of(of_kind)
        return np.logaddexp(*prior.log_joint(kinds[:, 0], kinds[:, 1])) @ n_alike

    points = sample_posterior(
        log_likelihood, _N_SHAPE_PARAMETERS + traits.shape[1], rng
    )
    n_draws = max(_MAX_DRAWN_RATES // labels.size, _FEWEST_DRAWS)
    every_sort, of_cell = np.unique(traits, axis=0, return_inverse=True)
    prior = _Prior.at(rng.permutation(points)[:n_draws], centre, every_sort).of(of_cell)
    usual, unusual = prior.log_joint(events, labels)
    is_unusual = rng.random(usual.shape) < expit(unusual - usual)
    a, b = (np.where(is_unusual, part[1], part[0]) for part in (prior.a, prior.b))
    return np.clip(rng.beta(a + events, b + labels - events), _EDGE, 1 - _EDGE)


@dataclass(frozen=True)
class _Prior:
    """Beta mixtures; each array broadcasts to (2, n_points, n_cells)."""

    a: Floats
    b: Floats
    log_scale: Floats
    """The log of each group's share, less that of its Beta function."""

    @classmethod
    def at(cls, points: Floats, centre: float, traits: Floats) -> Self:
        """Turn standard normal points into priors.

        The clips give real weight to "no spread" and to "no second group", without
        which pure noise would always seem to hold some signal.
        """
        level, offset, share, *spreads = points.T[:_N_SHAPE_PARAMETERS, :, None]
        log_odds = centre + 4 * level + np.stack([0 * offset, 4 * offset])
        if traits.size:
            slopes = points[:, _N_SHAPE_PARAMETERS:]
            log_odds = log_odds + (slopes * np.abs(slopes)) @ traits.T
        mean = expit(np.clip(log_odds, -_EXTREME_LOG_ODDS, _EXTREME_LOG_ODDS))
        # About the standard deviation of the log-odds within a group.
        spread = _LEAST_SPREAD + 0.6 * np.maximum(np.stack(spreads) + 0.8, 0) ** 1.5
        second = np.clip((share + 0.4) / 2.4, _EDGE, 1) ** 2 / 2
        a, b = 1 / (spread**2 * (1 - mean)), 1 / (spread**2 * mean)
        beta = gammaln(a) + gammaln(b) - gammaln(a + b)
        return cls(a, b, np.log([1 - second, second]) - beta)

    def of(self, sorts: Ints) -> Self:
        """Return the priors of cells, given which of the traits each one has."""
        if self.a.shape[2] == 1:
            return self
        return type(self)(*(x.take(sorts, 2) for x in (self.a, self.b, self.log_scale)))

    def log_joint(self, events: Floats | Ints, labels: Floats | Ints) -> Floats:
        """Return the log chance of each group together with a cell's labels."""
        a, b = self.a, self.b
        after = gammaln(a + events) + gammaln(b + (labels - events))
        return np.asarray(self.log_scale + after - gammaln(a + b + labels))


def _traits(evidence: Evidence, blind: Floats | None) -> Floats:
    """Return what tells cells apart besides their own labels, one centred column each."""
    sizes = np.log(evidence.weights)
    columns = [_SIZE_SCALE * sizes / max(sizes.std(), 1)]
    if evidence.hint is not None:
        columns += _line_and_bend(evidence.hint.log_odds, evidence.weights)
    if blind is not None:
        columns += _line_and_bend(blind, evidence.weights)
    traits = np.column_stack(columns)
    # Rounded, so that many cells fall into few kinds.
    traits = _TRAIT_STEP * np.round((traits - evidence.weights @ traits) / _TRAIT_STEP)
    return traits[:, np.ptp(traits, axis=0) > 0]


def _line_and_bend(score: Floats, weights: Floats) -> list[Floats]:
    """Return a score, and a term that lets the rates turn at its ends."""
    centred = score - weights @ score
    return [centred, _BEND_SCALE * centred**2 / max(float(weights @ centred**2), 1)]


def _kinds(cells: Floats, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Merge equal rows. If too many differ, a random part of them fits the prior."""
    cells = rng.permutation(cells)
    firsts = np.sort(np.unique(cells, axis=0, return_index=True)[1])
    if firsts.size > _MOST_KINDS_OF_CELL:
        cells = cells[: firsts[_MOST_KINDS_OF_CELL]]
    return np.unique(cells, axis=0, return_counts=True)


def likely_rates(evidence: Evidence, rates: Floats) -> tuple[Floats, Floats]:
    """Return the ends of each cell's approximate 95% interval, from `draw_rates`."""
    events, others = evidence.n_events, evidence.n_labels - evidence.n_events
    lower, _, upper = np.quantile(rates, QUANTILES, axis=0)
    # The posterior is right on average over cells, but often misses the most unusual
    # one. So each interval also holds what the cell's own labels suggest.
    own_lower, own_upper = betaincinv(events + 0.5, others + 0.5, _OWN_QUANTILES)
    return (
        np.where(events > 0, np.minimum(lower, own_lower), 0.0),
        np.where(others > 0, np.maximum(upper, own_upper), 1.0),
    )
