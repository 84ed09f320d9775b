"""Draws from a posterior in a few dimensions, by sequential Monte Carlo."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from skactiverank._arrays import Floats

_N_PARTICLES = 128
_MOVES_PER_STEP = 3
_N_SWEEPS_KEPT = 8
_STEPS = 0.7 ** np.arange(100)


def sample_posterior(
    log_likelihood: Callable[[Floats], Floats], n_dims: int, rng: np.random.Generator
) -> Floats:
    """Return points, one per row, from a standard normal prior times the likelihood.

    The likelihood's power rises from 0 to 1 in steps that each keep about half of the
    particles useful, so separate modes get their right shares with no tuning.
    """
    points = rng.standard_normal((_N_PARTICLES, n_dims))
    fits, power = log_likelihood(points), 0.0

    def move() -> None:
        # The gap between two other particles has the scale of the target itself.
        first, second = rng.integers(_N_PARTICLES, size=(2, _N_PARTICLES))
        reach = np.exp(rng.uniform(-1.5, 0.2, (_N_PARTICLES, 1)))
        varied = rng.random(points.shape) < 0.5
        gaps = points[first] - points[second] + 1e-4 * rng.normal(size=points.shape)
        offers = points + reach * varied * gaps
        offered = log_likelihood(offers)
        gain = power * (offered - fits) + (points**2 - offers**2).sum(axis=1) / 2
        taken = gain > -rng.exponential(size=_N_PARTICLES)
        points[taken], fits[taken] = offers[taken], offered[taken]

    while power < 1:
        weights = softmax(np.outer((1 - power) * _STEPS, fits), axis=1)
        longest = np.argmax((weights**2).sum(axis=1) <= 2 / _N_PARTICLES)
        power = 1 - (1 - power) * (1 - _STEPS[longest])
        marks = (np.arange(_N_PARTICLES) + rng.random()) / _N_PARTICLES
        kept = np.searchsorted(np.cumsum(weights[longest])[:-1], marks)
        points, fits = points[kept], fits[kept]
        for _ in range(_MOVES_PER_STEP):
            move()

    sweeps = []
    for _ in range(_N_SWEEPS_KEPT):
        move()
        sweeps.append(points.copy())
    return np.concatenate(sweeps)
