"""How far the means must move for an arm to be the highest."""

import numpy as np

from skactiverank._arrays import Floats
from skactiverank.exploration._family import Family


def distances_to_top(
    family: Family, means: Floats, counts: Floats, floor: float = -np.inf
) -> Floats:
    """Return, per arm, the least Σ N_k d(μ_k, λ_k) that makes it the highest.

    The arm must also reach `floor`. It meets the arms above it at their pooled mean,
    as in isotonic regression.
    """
    order = np.argsort(-means)
    m, n = means[order], np.maximum(counts[order], 1e-300)
    # Entry (k, l) pools arm k with the l highest arms, all of which must precede it.
    pooled = ((m * n)[:, None] + np.r_[0, np.cumsum(m * n)[:-1]]) / (
        n[:, None] + np.r_[0, np.cumsum(n)[:-1]]
    )
    level = pooled.max(axis=1, where=np.tri(m.size, dtype=bool), initial=floor)
    level = np.clip(level, *family._mean_range)[:, None]
    moves = (m > level) | np.eye(m.size, dtype=bool)
    distances = np.empty(m.size)
    distances[order] = np.where(moves, family._divergence(m, level), 0) @ n
    return distances
