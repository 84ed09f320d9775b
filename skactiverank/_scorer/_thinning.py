"""Fewer labelled rows, for the fits whose cost grows fastest."""

import numpy as np

from skactiverank._arrays import Ints


def thin(y: Ints, limit: int, rng: np.random.Generator) -> tuple[Ints, float]:
    """Keep at most `limit` rows, dropping the commoner class first.

    Returns
    -------
    rows : ndarray
        Rising positions.
    shift : float
        How much higher the log-odds of an event are among these rows.
    """
    if len(y) <= limit:
        return np.arange(len(y)), 0.0
    others, events = np.flatnonzero(y == 0), np.flatnonzero(y == 1)
    n_events = min(len(events), max(limit // 2, limit - len(others)))
    n_others = limit - n_events
    rows = np.r_[rng.permutation(events)[:n_events], rng.permutation(others)[:n_others]]
    shift = np.log(n_events / len(events)) - np.log(n_others / len(others))
    return np.sort(rows), float(shift)
