"""Random choices of rows that lean toward some of them."""

import numpy as np

from skactiverank._arrays import Floats, Ints


def weighted_rows(
    weights: Floats, n: int, taken: Ints, rng: np.random.Generator
) -> Ints:
    """Return `taken`, then `n` other rows drawn in proportion to positive weights."""
    keys = rng.exponential(size=len(weights)) / weights
    keys[taken] = np.inf
    low = np.argpartition(keys, n)[:n] if n < keys.size else np.arange(keys.size)
    return np.concatenate([taken, low[np.lexsort((low, keys[low]))]])


def top_rows(
    score: Floats, n: int, depth: float, taken: Ints, rng: np.random.Generator
) -> Ints:
    """Return `taken`, then `n` rows of high score, about half from the top `depth`.

    The very top is often a clump of near copies, so some picks go further down.
    """
    ranks, tie_breaks = np.zeros(len(score)), rng.random(len(score))
    if n:
        ranks[np.lexsort((tie_breaks, -score))] = np.arange(len(score))
    return weighted_rows((ranks + max(depth, 1)) ** -2.0, n, taken, rng)
