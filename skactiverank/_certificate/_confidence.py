"""Confidence sequences for one cell's rate. docs/methods/guarantees.md has the proofs."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, digamma, expit, rel_entr, xlogy

from skactiverank._base._arrays import Floats, Ints

_NEWTON_STEPS = 40


def kl_interval(mean: Floats, radius: Floats | float) -> tuple[Floats, Floats]:
    """Return the ends of {q : d(mean, q) <= radius}, for a finite radius above 0."""
    lower, flipped = _lower_end(np.stack([mean, 1 - mean]), radius)
    return lower, 1 - flipped


def _lower_end(mean: Floats, radius: Floats | float) -> Floats:
    """Solve d(mean, q) = radius for q below the mean.

    The divergence is convex and falling in u = ln q, so Newton's steps from the left
    never cross the root: stopping early can only widen the interval.
    """
    m = np.where(mean > 0, mean, 0.5)
    log_m = np.log(m)
    # Both starts lie left of the root: the first drops a term of the divergence
    # that is at least (1 - m) ln(1 - m), and the second is Pinsker's inequality.
    u = log_m + (rel_entr(1 - m, 1) - radius) / m
    with np.errstate(divide="ignore"):
        u = np.maximum(u, np.log(np.maximum(m - np.sqrt(radius / 2), 0)))
    for _ in range(_NEWTON_STEPS):
        rest = -np.expm1(u)
        excess = m * (log_m - u) + rel_entr(1 - m, rest) - radius
        step = np.maximum(excess, 0) * rest / np.maximum(m - np.exp(u), 1e-300)
        u = u + step
        if (step < 1e-10).all():
            break
    return np.where(mean > 0, np.minimum(np.exp(u), m), 0.0)


def rate_interval(
    n_events: Floats | Ints, n_labels: Floats | Ints, allowance: Floats | float
) -> tuple[Floats, Floats]:
    """Return the ends of {q : N d(S / N, q) <= allowance}; 0 and 1 with no label."""
    divisor = np.maximum(n_labels, 1)
    lower, upper = kl_interval(n_events / divisor, allowance / divisor)
    return np.where(n_labels > 0, lower, 0.0), np.where(n_labels > 0, upper, 1.0)


def mixture_cost(n_events: ArrayLike, n_labels: ArrayLike) -> Floats:
    """Return R(S, N), the log of the best likelihood over the mixture's.

    It is the price of not knowing the rate beforehand, about ln(N) / 2.
    """
    events, labels = np.asarray(n_events, float), np.asarray(n_labels, float)
    others, divisor = labels - events, np.maximum(labels, 1)
    best = xlogy(events, events / divisor) + xlogy(others, others / divisor)
    return np.asarray(best - betaln(events + 0.5, others + 0.5) + np.log(np.pi))


def jeffreys_interval(
    n_events: ArrayLike, n_labels: ArrayLike, alpha: float
) -> tuple[Floats, Floats]:
    """Return ends that hold each rate at all times, with probability 1 - alpha."""
    events, labels = np.asarray(n_events, float), np.asarray(n_labels, float)
    return rate_interval(events, labels, mixture_cost(events, labels) - np.log(alpha))


STAKE = 0.3
_N_TANGENTS = 14
_EDGE = 1e-15


def local_evidence(
    q: Floats, n_events: Floats, n_labels: Floats, strength: Floats
) -> tuple[Floats, Floats]:
    """Return the log wealth against each q in (0, 1), and its slope in q.

    Against the candidate q, a cell bets the share `STAKE` of its wealth on rates drawn
    from Beta(r q, r (1 - q)) and keeps the rest. The product over cells is a martingale
    under the true rates, and a cell that shows nothing costs at most -ln(1 - STAKE).
    The log wealth is convex in q.
    """
    others = n_labels - n_events
    a, b = strength * q, strength * (1 - q)
    bet = (
        betaln(n_events + a, others + b)
        - betaln(a, b)
        - n_events * np.log(q)
        - others * np.log1p(-q)
    )
    # Each side is summed apart: near 0 and 1 its terms are huge and cancel.
    slope = (strength * (digamma(n_events + a) - digamma(a)) - n_events / q) - (
        strength * (digamma(others + b) - digamma(b)) - others / (1 - q)
    )
    staked, kept = bet + np.log(STAKE), np.log1p(-STAKE)
    return np.logaddexp(staked, kept), slope * expit(staked - kept)


def local_evidence_floor(
    lower: Floats, upper: Floats, n_events: Floats, n_labels: Floats, strength: Floats
) -> tuple[Floats, Floats]:
    """Return the corners of a broken line under each cell's log wealth.

    Inputs have shape (n_cells,). The results, x and y, have shape (n_corners,
    n_cells), and x runs from `lower` to `upper`. The line follows tangents, which
    lie under a convex function.
    """
    shares = (np.arange(_N_TANGENTS)[:, None] + 0.5) / _N_TANGENTS
    q = np.clip(lower + (upper - lower) * shares, _EDGE, 1 - _EDGE)
    value, slope = local_evidence(q, n_events, n_labels, strength)
    step, turn = np.diff(q, axis=0), np.diff(slope, axis=0)
    reach = (slope[1:] * step - np.diff(value, axis=0)) / np.maximum(turn, 1e-12)
    x = np.vstack([lower, q[:-1] + np.clip(reach, 0, step), upper])
    from_left = value + slope * (x[1:] - q)
    from_right = value + slope * (x[:-1] - q)
    # Where two tangents meet, the lower one keeps the line under both.
    y = np.vstack(
        [from_right[0], np.minimum(from_left[:-1], from_right[1:]), from_left[-1]]
    )
    # The log-gamma terms are of size N ln N; this covers their rounding error.
    return x, y - 1e-13 * (n_labels + strength)
