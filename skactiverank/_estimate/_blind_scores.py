"""What a policy's own `rank` knows about a cell apart from that cell's labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from skactiverank._arrays import Floats, Ints

Rank = Callable[[Ints, Ints, dict[str, Any]], Any]

_N_FOLDS = 5
_N_REPEATS = 6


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
