"""Draws from a posterior in a few dimensions, by sequential Monte Carlo."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from skactiverank._base._arrays import Floats

_N_PARTICLES = 128
_STEPS = 0.7 ** np.arange(100)


LogLikelihood = Callable[[Floats], Floats]
Offer = Callable[[Floats, np.random.Generator], tuple[Floats, Floats | float]]
"""From the particles to where each might move, and the log-odds of the way back."""


def sample_posterior(
    log_likelihood: LogLikelihood, n_dims: int, rng: np.random.Generator
) -> Floats:
    """Return points, one per row, from a standard normal prior times the likelihood."""
    return _tempered(log_likelihood, n_dims, rng, _by_gaps, n_moves=3, n_kept=8)


def sample_smooth_posterior(
    log_likelihood: LogLikelihood, n_dims: int, rng: np.random.Generator
) -> Floats:
    """Do the same in more dimensions, for a posterior with one mode."""
    return _tempered(log_likelihood, n_dims, rng, _by_ellipse, n_moves=4, n_kept=3)


def _by_gaps(points: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
    """Move by the gap between two other particles, which has the target's own scale."""
    first, second = rng.integers(_N_PARTICLES, size=(2, _N_PARTICLES))
    reach = np.exp(rng.uniform(-1.5, 0.2, (_N_PARTICLES, 1)))
    varied = rng.random(points.shape) < 0.5
    gaps = points[first] - points[second] + 1e-4 * rng.normal(size=points.shape)
    return points + reach * varied * gaps, 0.0


def _by_ellipse(points: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Move part of the way to a fresh draw from the Gaussian that the particles fit.

    Each half moves by the other half's Gaussian. Its own would pull it together.
    """
    offers, back = np.empty_like(points), np.empty(_N_PARTICLES)
    halves = np.split(np.arange(_N_PARTICLES), 2)
    for own, other in (halves, halves[::-1]):
        mean, spread = points[other].mean(axis=0), np.cov(points[other].T)
        root = np.linalg.cholesky(
            spread + 0.05 * np.diag(spread.diagonal()) + 1e-12 * np.eye(mean.size)
        )
        here = np.linalg.solve(root, (points[own] - mean).T).T
        way = rng.uniform(0.3, 1, (own.size, 1))
        there = np.sqrt(1 - way**2) * here + way * rng.standard_normal(here.shape)
        offers[own], back[own] = (
            mean + there @ root.T,
            (there**2 - here**2).sum(axis=1) / 2,
        )
    return offers, back


def _tempered(
    log_likelihood: LogLikelihood,
    n_dims: int,
    rng: np.random.Generator,
    offer: Offer,
    n_moves: int,
    n_kept: int,
) -> Floats:
    """Raise the likelihood's power from 0 to 1, and keep the last sweeps.

    Each step keeps about half of the particles useful, so separate modes get their
    right shares with no tuning.
    """
    points = rng.standard_normal((_N_PARTICLES, n_dims))
    fits, power = log_likelihood(points), 0.0

    def move() -> Floats:
        offers, back = offer(points, rng)
        offered = log_likelihood(offers)
        gain = power * (offered - fits) + (points**2 - offers**2).sum(axis=1) / 2
        taken = gain + back > -rng.exponential(size=_N_PARTICLES)
        points[taken], fits[taken] = offers[taken], offered[taken]
        return points.copy()

    while power < 1:
        weights = softmax(np.outer((1 - power) * _STEPS, fits), axis=1)
        longest = np.argmax((weights**2).sum(axis=1) <= 2 / _N_PARTICLES)
        power = 1 - (1 - power) * (1 - _STEPS[longest])
        marks = (np.arange(_N_PARTICLES) + rng.random()) / _N_PARTICLES
        kept = np.searchsorted(np.cumsum(weights[longest])[:-1], marks)
        points, fits = points[kept], fits[kept]
        for _ in range(n_moves):
            move()
    return np.concatenate([move() for _ in range(n_kept)])
