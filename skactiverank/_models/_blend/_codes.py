"""Columns as small integer codes, and basis functions as tables indexed by those.

Codes make the models blind to units, skew and huge values, and let a fitted
model be evaluated by table look-up.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from scipy.special import expit, ndtri

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._numerics import n_below
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._rounding import cuts

N_CODES = 256
MISSING = 0

_N_EDGES = N_CODES - 2
# Cosine spacing gives narrow bins in both tails, where rare events live.
_LEVELS = (1 - np.cos(np.pi * np.arange(1, _N_EDGES + 1) / (_N_EDGES + 1))) / 2

_MAX_CONTRASTS = 64
_MIN_CORRELATION = 0.7
_CORRELATION_ROWS = 2000
# Single precision moves a contrast by less than this, so no edge may be that near one.
_CONTRAST_NOISE = 3e-7

_STEP_CENTRES = np.r_[0.005, 0.02, np.linspace(0.06, 0.94, 14), 0.98, 0.995]
_STEP_WIDTHS = np.minimum(0.03, np.minimum(_STEP_CENTRES, 1 - _STEP_CENTRES) / 2)


@pickled_as("Bins")
@dataclass(frozen=True, eq=False)
class Bins:
    """The map from raw rows to codes.

    The coded table has the d raw columns, then one contrast per row of `pairs`.

    Attributes
    ----------
    pairs : ndarray of shape (n_contrasts, 2)
        Related numeric columns whose relative difference is a further column.
    edges : ndarray of shape (d + n_contrasts, 254)
        Rising bin edges, padded with infinity. A value's code is 1 plus the
        number of edges below it, and `MISSING` for NaN.
    """

    pairs: Ints
    edges: Floats

    @classmethod
    def from_pool(cls, X: Floats, n_categories: Ints) -> Self:
        """Place the edges at quantiles of a random sample of the pool."""
        pairs = _related_pairs(X[:_CORRELATION_ROWS], n_categories == 0)
        edges = np.full((X.shape[1] + len(pairs), _N_EDGES), np.inf)
        for j, column in enumerate(with_contrasts(X, pairs)):
            if j < X.shape[1] and n_categories[j]:
                found: Floats = np.arange(min(n_categories[j] - 1, _N_EDGES)) + 0.5
            else:
                found = _quantile_edges(column) + _CONTRAST_NOISE * (j >= X.shape[1])
            edges[j, : len(found)] = found
        return cls(pairs, edges)

    def codes(self, X: Floats) -> Ints:
        """Return the codes, shape (n, d + n_contrasts), each column contiguous."""
        codes = np.empty((len(X), len(self.edges)), dtype=np.uint8, order="F")
        for j, column in enumerate(with_contrasts(X, self.pairs)):
            found = n_below(self.edges[j], column) + 1
            codes[:, j] = np.where(np.isnan(column), MISSING, found)
        return codes


def with_contrasts(X: Floats, pairs: Ints) -> list[Floats]:
    """Return the columns of X, then (a − b) / (|a| + |b|) for each pair.

    What sets two nearly equal columns apart (this month's bill and last
    month's, gross and net profit) is lost once each is scaled by its own
    quantiles, and trees would need many splits to find it.
    """
    columns = list(np.ascontiguousarray(X.T))
    for first, second in pairs:
        # Halving keeps the sum of two huge values finite.
        a, b = columns[first] / 2, columns[second] / 2
        size = np.abs(a) + np.abs(b)
        columns.append((a - b) / np.where(size == 0, 1.0, size))
    return columns


def _quantile_edges(column: Floats) -> Floats:
    """Return round edges that lie between distinct values, near the target quantiles."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    gaps = np.arange(max(len(values) - 1, 0))
    if len(gaps) > _N_EDGES:
        below = np.cumsum(counts)[:-1] / counts.sum()
        # Taking the nearest gap puts an edge on both sides of a common value.
        gaps = np.unique(np.rint(np.interp(_LEVELS, below, gaps)).astype(np.intp))
    return cuts(values, counts, gaps)


def _related_pairs(X: Floats, numeric: Bools) -> Ints:
    """Pair each numeric column with the one it follows most closely, if any."""
    columns, ranks = [], []
    for j in np.flatnonzero(numeric):
        seen = ~np.isnan(X[:, j])
        _, level, counts = np.unique(
            X[seen, j], return_inverse=True, return_counts=True
        )
        if len(counts) > 2:
            rank = np.zeros(len(X))
            rank[seen] = (np.cumsum(counts) - counts / 2)[level] - seen.sum() / 2
            columns.append(j)
            ranks.append(rank / np.linalg.norm(rank))
    if len(columns) < 2:
        return np.empty((0, 2), dtype=np.intp)
    scaled = np.array(ranks)
    # Rounding lets ties fall the same way whichever BLAS computed them.
    closeness = np.abs(scaled @ scaled.T).round(10)
    np.fill_diagonal(closeness, 0)
    nearest = np.column_stack([np.arange(len(columns)), closeness.argmax(axis=1)])
    pairs = np.unique(np.sort(nearest, axis=1), axis=0)
    strength = closeness[pairs[:, 0], pairs[:, 1]]
    best = np.argsort(-strength, kind="stable")[:_MAX_CONTRASTS]
    return np.array(columns)[pairs[best[strength[best] > _MIN_CORRELATION]]]


class Kind(IntEnum):
    """Families of basis functions; the members of one share a prior variance."""

    INTERCEPT = 0
    PRIOR = 1
    RANK = 2
    VALUE = 3
    STEP = 4
    GAP = 5
    LEVEL = 6
    CONTRAST_RANK = 7
    CONTRAST_STEP = 8
    KERNEL = 9


def mid_quantiles(counts: Ints) -> Floats:
    """Return the quantile at the middle of each bin, and 1/2 for missing."""
    seen = np.where(np.arange(N_CODES) == MISSING, 0, counts)
    quantiles = (np.cumsum(seen) - seen / 2 + 0.5) / (seen.sum() + 1)
    quantiles[MISSING] = 0.5
    return quantiles


def rank_curve(counts: Ints) -> Floats:
    """Return each bin's normal score: the column as if it were Gaussian."""
    return ndtri(mid_quantiles(counts))


def value_curve(column: Floats, codes: Ints) -> Floats:
    """Return each bin's standardised value, softly limited to ±3."""
    seen = codes != MISSING
    values = column[seen]
    if not values.any():
        return np.zeros(N_CODES)
    low, middle, high = np.quantile(values, [0.01, 0.5, 0.99], method="nearest")
    if low == high:
        low, high = values.min(), values.max()
    if low == high:
        return np.zeros(N_CODES)
    # Work in units of the bulk, so that squares neither overflow nor vanish.
    unit = max(abs(low), abs(high))
    with np.errstate(over="ignore"):
        values = np.clip(values / unit, -1e6, 1e6) - middle / unit
    spread = np.clip(values, low / unit - middle / unit, high / unit - middle / unit)
    z = values / max(spread.std(), 1e-16)
    totals = np.bincount(codes[seen], z / np.hypot(1, z / 3), N_CODES)
    return totals / np.maximum(np.bincount(codes[seen], minlength=N_CODES), 1)


def step_curves(counts: Ints, limit: int) -> Floats:
    """Return up to `limit` curves, shape (256, k), that span smooth steps.

    They are the principal components of steps spread over the quantiles, so
    equal prior variances on them favour slow change over fast.
    """
    steps = expit((mid_quantiles(counts)[:, None] - _STEP_CENTRES) / _STEP_WIDTHS)
    mass = counts / max(counts.sum(), 1)
    steps -= mass @ steps
    variances, directions = np.linalg.eigh((steps.T * mass) @ steps)
    kept = np.flatnonzero(variances > max(2e-3 * variances[-1], 1e-9))[-limit:]
    return steps @ directions[:, kept] / np.sqrt(max(variances.sum(), 0.5))


def indicator_curves(codes: Ints) -> Floats:
    """Return one indicator per given code, shape (256, len(codes))."""
    return (np.arange(N_CODES)[:, None] == codes).astype(float)
