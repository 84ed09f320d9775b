"""Whether the labels contradict the order in which a score puts its bands."""

from itertools import combinations

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import betaln, logsumexp, xlogy

from skactiverank._arrays import Ints

_MOST_EDGES = 21


def rates_fall_somewhere(n_events: Ints, n_labels: Ints, alpha: float = 0.05) -> bool:
    """Say whether the counts rule out rates that never fall from band to band.

    Bands come in the order of the score, lowest first. If their rates never fall, the
    chance that this ever returns True is at most `alpha`, under any policy.

    Take a run of bands cut in two, and its likelihood averaged over one Beta(½, ½)
    rate for each part. Over the likelihood at the true rates, that is a martingale,
    and so is its mean over runs and cuts. The best rising rates fit at least as well
    as the true ones, so Ville's inequality also bounds the ratio to theirs.
    """
    counts = np.stack([n_events, n_labels - n_events])
    edges = np.unique(np.linspace(0, n_labels.size, _MOST_EDGES).round().astype(int))
    totals = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))[:, edges]
    averaged = betaln(*(totals[:, None] - totals[..., None]).clip(0) + 0.5)
    averaged -= betaln(0.5, 0.5)
    ratios = [
        averaged[i, i + 1 : j]
        + averaged[i + 1 : j, j]
        - _best_rising_fit(counts[:, edges[i] : edges[j]])
        for i, j in combinations(range(edges.size), 2)
        if j > i + 1
    ]
    if not ratios:
        return False
    every = np.concatenate(ratios)
    return bool(logsumexp(every) >= np.log(every.size / alpha))


def _best_rising_fit(counts: Ints) -> float:
    """Return the largest log-likelihood of (events, others) under rising rates."""
    events, others = counts[:, counts.any(axis=0)]
    if not events.size:
        return 0.0
    labels = events + others
    rates = isotonic_regression(events / labels, weights=labels).x
    return float((xlogy(events, rates) + xlogy(others, 1 - rates)).sum())
