"""Choose rows while the labels do not yet show both classes."""

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._models._blend._codes import MISSING, Kind
from skactiverank._models._blend._features import Features, squared_distances

# Events found at a score's top are often all of one kind, so most labels go elsewhere.
_PRIOR_SHARE = 0.35
# That share is halved once this many labels at the score's top have found nothing.
_TOP, _HALF_FAITH = 0.05, 10
_MAX_UNUSUAL_SHARE = 0.75
# The unusual share reaches half its maximum after this many labels of one class.
_HALF_PATIENCE = 50
_MAX_ISOLATED = 200
_MAX_REFERENCE_ROWS = 500
# A value counts as rare only beyond about one row in twenty.
_COMMON_SURPRISE = 3.0
_MAX_CLUSTERS = 200
_ROWS_PER_CLUSTER = 20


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


@one_blas_thread()
def cold_start_rows(
    features: Features,
    X_candidates: Floats,
    X_labelled: Floats,
    y: Ints,
    n: int,
    rng: np.random.Generator,
) -> Ints:
    """Choose a batch when there are no labels, or all are of one class.

    A share that grows with the labels already spent goes to unusual rows, and the
    others are spread evenly over the pool. With a prior score, a third of the first batch
    comes from the end of it where the unseen class should be. Once that end has
    disappointed, it keeps only half of the unusual rows' share.

    Parameters
    ----------
    features : Features
    X_candidates : ndarray of shape (n_candidates, d)
    X_labelled : ndarray of shape (n_labelled, d)
    y : ndarray of shape (n_labelled,)
        Empty, all 0 or all 1.
    n : int
        At most `n_candidates`.
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of shape (n,)
        Distinct positions in `X_candidates`.
    """
    picked: Ints = np.empty(0, dtype=np.intp)
    if n == 0:
        return picked
    # Shuffling breaks every tie below at random, even in a sorted pool.
    order = rng.permutation(len(X_candidates))
    X = X_candidates[order]
    share = _MAX_UNUSUAL_SHARE * len(y) / (len(y) + _HALF_PATIENCE)
    if (column := features.prior_column) is not None:
        side = -1 if np.any(y) else 1
        prior = side * X[:, column]
        faith = _prior_share(prior, side * X_labelled[:, column])
        n_top = int(np.ceil(max(faith, share / 2) * n))
        # The longer the very top has disappointed, the further down to look.
        picked = top_rows(prior, n_top, n_top + len(y), picked, rng)

    codes = features.bins.codes(X)
    points = features.kernel.points(codes)
    # The score's rows come out of the unusual ones, so a bad score costs few of the rest.
    n_unusual = max(round(share * n) - len(picked), 0)
    if n_unusual:
        n_isolated = min(n_unusual // 2, _MAX_ISOLATED)
        rarity = _rarity(features, codes)
        rarity[picked] = -np.inf
        rarest = np.argsort(-rarity, kind="stable")[: n_unusual - n_isolated]
        picked = np.concatenate([picked, rarest])
        seen = features.bins.codes(X_labelled[-_MAX_REFERENCE_ROWS:])
        known = np.vstack([features.kernel.landmarks, features.kernel.points(seen)])
        picked = _add_isolated(points, known, n_isolated, picked)
    return order[_add_spread(points, n - len(picked), picked, rng)]


def _prior_share(candidates: Floats, labelled: Floats) -> float:
    """Return the share for the score's top, which falls with each label lost there."""
    ordered = np.sort(candidates[~np.isnan(candidates)])
    if not ordered.size:
        return 0.0
    n_lost = np.sum(labelled >= ordered[int((1 - _TOP) * ordered.size)])
    return float(_PRIOR_SHARE / (1 + (n_lost / _HALF_FAITH) ** 2))


def _rarity(features: Features, codes: Ints) -> Floats:
    """Return how far each row's values lie in their columns' tails, summed."""
    categorical = features.curve_columns[features.curve_kinds == Kind.LEVEL]
    rarity = np.zeros(len(codes))
    for column, counts in enumerate(features.counts):
        as_rare = counts.copy()
        if column not in categorical:
            seen = counts[MISSING + 1 :]
            tail = np.minimum(np.cumsum(seen), np.cumsum(seen[::-1])[::-1])
            as_rare[MISSING + 1 :] = 2 * tail
        surprise = np.log((counts.sum() + 1) / (as_rare + 1))
        rarity += np.maximum(surprise - _COMMON_SURPRISE, 0)[codes[:, column]]
    return rarity


def _add_isolated(points: Floats, known: Floats, n: int, picked: Ints) -> Ints:
    """Add `n` rows, each the farthest from the known points and those added."""
    nearest = np.concatenate(
        [
            squared_distances(block, known).min(axis=1)
            for block in np.array_split(points, len(points) // 4096 + 1)
        ]
    )
    nearest[picked] = -np.inf
    added = np.empty(n, dtype=np.intp)
    for k in range(n):
        row = added[k] = nearest.argmax()
        np.minimum(nearest, squared_distances(points, points[[row]])[:, 0], out=nearest)
        nearest[row] = -np.inf
    return np.concatenate([picked, added])


def _add_spread(points: Floats, n: int, picked: Ints, rng: np.random.Generator) -> Ints:
    """Add `n` of the shuffled rows as a sample stratified by cluster.

    Every free row has the same chance, so the sample is representative, and
    no cluster gets much more or less than its share.
    """
    if n == 0:
        return picked
    n_clusters = min(n, _MAX_CLUSTERS)
    free = np.setdiff1d(np.arange(len(points)), picked)
    free = free[: max(_ROWS_PER_CLUSTER * n_clusters, 2 * n)]
    clusters = squared_distances(points[free], points[free[:n_clusters]]).argmin(axis=1)
    in_line = free[np.lexsort((rng.random(len(free)), clusters))]
    stops = (np.arange(n) * len(free) + rng.integers(len(free))) // n
    return np.concatenate([picked, in_line[stops]])
