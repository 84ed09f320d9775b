"""Holding rows out group by group, since a customer's rows give each other away."""

import numpy as np
from scipy.special import expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._blend._logistic import LogisticFit, posterior_coordinates


def label_worth(y: Ints, groups: Ints | None) -> Floats | float:
    """Return how much of an independent label each one is.

    If labels of one group have a correlation r, m of them are worth m / (1 + (m - 1) r).
    Counted in full, they would pass a customer's quirks off as a pattern.
    """
    if groups is None:
        return 1.0
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centred = y - y.sum() / max(y.size, 1)
    # Rows that were asked about more often must not set the correlation alone.
    products = np.bincount(group, centred) ** 2 - np.bincount(group, centred**2)
    shared = sizes > 1
    most = np.bincount(group, centred**2)[shared].sum()
    alike = (products[shared] / (sizes[shared] - 1)).sum() / most if most else 0.0
    return np.asarray(1 / (1 + (sizes[group] - 1) * max(alike, 0)))


def make_folds(
    y: Ints, groups: Ints | None, n_folds: int, rng: np.random.Generator
) -> Ints:
    """Return each row's fold. Events are spread evenly, and no group is split."""
    if groups is not None:
        group = np.unique(groups, return_inverse=True)[1]
        return make_folds(np.bincount(group, y), None, n_folds, rng)[group]
    folds = np.empty(len(y), dtype=np.intp)
    folds[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % n_folds
    return folds


def bootstrap(n: int, groups: Ints | None, most: int, rng: np.random.Generator) -> Ints:
    """Return how often each of n rows is in a bag of about `most` rows or fewer."""
    if groups is None:
        return np.bincount(rng.integers(n, size=min(n, most)), None, n)
    group = np.unique(groups, return_inverse=True)[1]
    n_groups = int(group.max()) + 1
    return bootstrap(n_groups, None, max(n_groups * most // n, 1), rng)[group]


def without_own_group(
    fit: LogisticFit, basis: Floats, y: Ints, groups: Ints, worth: Floats | float = 1.0
) -> Floats:
    """Return each row's log-odds had its whole group been left out, to one Newton step."""
    fitted = basis @ fit.coef
    residuals = worth * (y - expit(fitted))
    weights = worth * expit(fitted) * expit(-fitted)
    roots = posterior_coordinates(basis, basis, weights, fit.variances)
    order = np.argsort(groups, kind="stable")
    held_out = fitted.copy()
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        # U S gives these rows the same covariance, with no more columns than rows.
        u, s, _ = np.linalg.svd(roots[rows], full_matrices=False)
        root = u * s
        rest = np.eye(s.size) - (root.T * weights[rows]) @ root
        held_out[rows] -= root @ np.linalg.solve(rest, residuals[rows] @ root)
    return held_out
