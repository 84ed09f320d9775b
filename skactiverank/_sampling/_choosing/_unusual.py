"""Rows that are unlike the pool, and unlike every row that was asked about."""

import numpy as np
from scipy.special import digamma
from scipy.stats import rankdata

from skactiverank._arrays import Floats, Ints
from skactiverank._scorer._ensembles import Shapes, grower
from skactiverank._scorer._kernel import squared_distances
from skactiverank._scorer._threads import one_blas_thread

# Only the order of the top rows matters, and that is steady by this many trees.
_N_TREES = 50
# An isolation forest's usual trees: random splits, as deep as a balanced tree would be.
_ROWS_PER_TREE = 256
_ISOLATING: Shapes = [{"splitter": "random", "max_features": 1, "max_depth": 8}]
# These bound a round's time, whatever the labels so far and the size of the batch.
_MOST_SEEN_ROWS = 1000
_MOST_SPREAD_PICKS = 200
_BLOCK_ROWS = 4096
# The squared distance to no row at all: finite, so that appeal still decides.
_FAR = 1e12


def oddness(points: Floats, rng: np.random.Generator) -> Floats:
    """Return, for each point, the share that an isolation forest finds no more unusual."""
    if not points.size:
        return np.ones(len(points))
    matrix, depths = points.astype(np.float32), np.zeros(len(points))
    size = min(len(points), _ROWS_PER_TREE)
    # scikit-learn's own forest takes several times as long, and this runs in each round.
    with grower(rng, _ISOLATING) as grow:
        for turn in range(_N_TREES):
            sample = matrix[rng.choice(len(points), size, replace=False)]
            tree = grow(turn, sample, rng.random(size), None)
            # A leaf of n rows would take 2 (Hₙ − 1) more splits, on average.
            harmonic = digamma(tree.n_node_samples + 1) + np.euler_gamma
            depths += (tree.compute_node_depths() + 2 * harmonic)[tree.apply(matrix)]
    return np.asarray(rankdata(-depths) / len(points))


@one_blas_thread()
def far_rows(points: Floats, seen: Floats, appeal: Floats, n: int) -> Ints:
    """Return n positions, each the best by `appeal` times its distance from the rest.

    The distance is to the nearest of the `seen` points and the earlier picks, so a
    clump of near copies gets one label. Ties go to the earlier position.
    """
    seen = seen[-_MOST_SEEN_ROWS:]
    blocks = np.array_split(points, len(points) // _BLOCK_ROWS + 1)
    nearest = np.concatenate(
        [squared_distances(block, seen).min(axis=1, initial=_FAR) for block in blocks]
    )
    appeal, picked = appeal.copy(), []
    for _ in range(min(n, _MOST_SPREAD_PICKS)):
        picked.append(row := int(np.argmax(appeal * np.sqrt(1 + nearest))))
        appeal[row] = -np.inf
        np.minimum(nearest, squared_distances(points, points[[row]])[:, 0], out=nearest)
    rest = np.argsort(-appeal * np.sqrt(1 + nearest), kind="stable")
    return np.append(picked, rest[: n - len(picked)]).astype(np.intp)
