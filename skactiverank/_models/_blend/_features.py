"""Everything that is learned from the pool without labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._base._pickling import pickled_as
from skactiverank._models._blend._codes import (
    MISSING,
    N_CODES,
    Bins,
    Kind,
    indicator_curves,
    rank_curve,
    step_curves,
    value_curve,
    with_contrasts,
)
from skactiverank._models._blend._trees import ORDERED
from skactiverank._tables._sentinels import sentinels

_GRID = 16
_ROWS_PER_LANDMARK = 10

_N_LANDMARKS = 100
_SAMPLE_ROWS = 5000
# Fitting is cubic in the size of the basis, so wide tables get less per column.
_STEP_ALLOWANCE = 500
_LEVEL_ALLOWANCE = 600
_MAX_STEPS = 8
_MIN_SHARE = 0.004


@pickled_as("Kernel")
@dataclass(frozen=True, eq=False)
class Kernel:
    """A Gaussian kernel between coded rows and a few landmarks.

    Attributes
    ----------
    columns : ndarray of shape (n_axes,)
        The coded column behind each axis of the space.
    positions : ndarray of shape (n_axes, 256)
        Each code's place on the axis. These are whole numbers, so distances are
        exact in any order of summation and do not depend on the other rows.
    landmarks : ndarray of shape (n_landmarks, n_axes)
        The centres of the bumps.
    spread : ndarray of shape ()
        The mean squared distance between two pool rows.
    averaged : bool
        Whether each landmark is the mean of several rows. If not, it is a row.
    """

    columns: Ints
    positions: Floats
    landmarks: Floats
    spread: Floats
    averaged: bool = False

    @classmethod
    def from_pool(
        cls, codes: Ints, columns: Ints, axes: Floats, n_landmarks: int
    ) -> Self:
        """Take the first of the shuffled, coded pool rows as landmarks."""
        positions = np.rint(axes * _GRID)
        points = _look_up(codes, columns, positions)
        spread = max(2 * points.var(axis=0).sum(), 1.0) if len(points) else 1.0
        return cls(columns, positions, points[:n_landmarks].copy(), np.array(spread))

    def averaging(self, codes: Ints) -> Self:
        """Return the kernel with each landmark moved to the mean of ten rows near it.

        No row is used twice, so that two landmarks cannot give one away between them.
        """
        points = self.points(codes)
        n_landmarks = max(len(points) // _ROWS_PER_LANDMARK, 1)
        distances = squared_distances(self.landmarks[:n_landmarks], points)
        means = np.empty((len(distances), points.shape[1]))
        for mean, away in zip(means, distances, strict=True):
            nearest = np.argsort(away, kind="stable")[:_ROWS_PER_LANDMARK]
            mean[:] = points[nearest].mean(axis=0)
            distances[:, nearest] = np.inf
        return replace(self, landmarks=np.rint(means), averaged=True)

    def points(self, codes: Ints) -> Floats:
        """Return the rows' places in the space, shape (n, n_axes)."""
        return _look_up(codes, self.columns, self.positions)

    def bumps(self, points: Floats) -> Floats:
        """Return the kernel's values, shape (n, n_landmarks)."""
        distances = squared_distances(points, self.landmarks)
        distances *= -1 / self.spread
        return np.exp(distances, out=distances)

    def whitener(self) -> Floats:
        """Return the matrix that turns bumps into Nyström features."""
        values, vectors = np.linalg.eigh(self.bumps(self.landmarks))
        kept = values > 1e-4
        return vectors[:, kept] / np.sqrt(values[kept])


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Return the squared distance from each row of `a` to each row of `b`."""
    distances = a @ (-2 * b.T)
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return distances


def _look_up(codes: Ints, columns: Ints, positions: Floats) -> Floats:
    points = np.empty((len(columns), len(codes)))
    for axis, column in enumerate(columns):
        points[axis] = positions[axis].take(codes[:, column])
    return points.T


@dataclass(frozen=True, eq=False)
class Features:
    """The representation of a pool that scorers and queries share.

    Attributes
    ----------
    bins : Bins
        Raw rows to codes.
    counts : ndarray of shape (n_coded, 256)
        How many sampled rows have each code.
    sample : ndarray of shape (n_sample, n_coded)
        The codes of a few thousand random rows.
    curves : ndarray of shape (n_curves, 256)
        The additive basis: centred functions of one coded column each.
    curve_columns, curve_kinds : ndarray of shape (n_curves,)
        Each curve's coded column and `Kind`.
    kernel : Kernel
        The basis for interactions.
    whitener, bump_means : ndarray
        They turn the kernel's bumps into centred Nyström features.
    tree_inputs : ndarray of shape (n_inputs, 2)
        What trees may split on: a coded column, and either one code to tell
        from the rest or `ORDERED`.
    prior_column : int or None
        The column that holds a score the user already has. In the basis it is a column
        like any other: a head start there would steer every query along it.
    """

    bins: Bins
    counts: Ints
    sample: Ints
    curves: Floats
    curve_columns: Ints
    curve_kinds: Ints
    kernel: Kernel
    whitener: Floats
    bump_means: Floats
    tree_inputs: Ints
    prior_column: int | None

    @classmethod
    @one_blas_thread()
    def from_pool(
        cls,
        X_sample: Floats,
        n_categories: Ints,
        prior_column: int | None,
        rng: np.random.Generator,
    ) -> Self:
        """Learn the representation from a random sample of the pool.

        Parameters
        ----------
        X_sample : ndarray of shape (n, d)
            At least one row, in any order. NaN is missing, and categories are
            codes from 0, the most frequent first.
        n_categories : ndarray of shape (d,)
            The number of levels of each column, 0 for a numeric one.
        prior_column : int or None
            A numeric column in which higher means more likely an event.
        rng : numpy.random.Generator
            Picks the landmarks.

        Returns
        -------
        Features
        """
        X = X_sample[rng.permutation(len(X_sample))]
        n_categories = np.asarray(n_categories)
        bins = Bins.from_pool(X, n_categories)
        codes = bins.codes(X)
        counts = np.array(
            [np.bincount(column, minlength=N_CODES) for column in codes.T], dtype=int
        ).reshape(-1, N_CODES)

        found = list(_curves(X, bins, codes, counts, n_categories))
        columns = np.array([column for column, _, _ in found], dtype=np.intp)
        kinds = np.array([kind for _, kind, _ in found], dtype=np.intp)
        curves = np.array([curve for _, _, curve in found]).reshape(-1, N_CODES)
        means = (curves * counts[columns]).sum(axis=1) / len(X)

        common = np.isin(kinds, [Kind.GAP, Kind.LEVEL]) & (means > _MIN_SHARE)
        axes = common | (kinds == Kind.VALUE)
        sample = np.asfortranarray(codes[:_SAMPLE_ROWS])
        n_landmarks = min(_N_LANDMARKS, len(X) // 4 + 1)
        kernel = Kernel.from_pool(sample, columns[axes], curves[axes], n_landmarks)

        ordered = np.isin(kinds, [Kind.RANK, Kind.CONTRAST_RANK])
        tests = np.where(ordered, ORDERED, curves.argmax(axis=1))
        return cls(
            bins=bins,
            counts=counts,
            sample=sample,
            curves=curves - means[:, None],
            curve_columns=columns,
            curve_kinds=kinds,
            kernel=kernel,
            whitener=kernel.whitener(),
            bump_means=kernel.bumps(kernel.points(sample)).mean(axis=0),
            tree_inputs=np.column_stack([columns, tests])[ordered | common],
            prior_column=prior_column,
        )

    @cached_property
    def final(self) -> "Features":
        """The features of a scorer that is delivered, which may hold no row of the pool."""
        kernel = self.kernel.averaging(self.sample)
        means = kernel.bumps(kernel.points(self.sample)).mean(axis=0)
        return replace(
            self, kernel=kernel, whitener=kernel.whitener(), bump_means=means
        )

    @property
    def kinds(self) -> Ints:
        """The `Kind` of each column of `basis`."""
        bumps = np.full(self.whitener.shape[1], Kind.KERNEL)
        return np.concatenate([[Kind.INTERCEPT], self.curve_kinds, bumps])

    @property
    def columns(self) -> Ints:
        """The coded column behind each column of `basis`, or -1 if not just one."""
        bumps = np.full(self.whitener.shape[1], -1)
        return np.concatenate([[-1], self.curve_columns, bumps])

    def basis(self, codes: Ints) -> Floats:
        """Return a constant, the curves and the Nyström features of coded rows."""
        n_curves = len(self.curves)
        basis = np.ones((1 + n_curves + self.whitener.shape[1], len(codes)))
        for column in np.unique(self.curve_columns):
            start, stop = np.searchsorted(self.curve_columns, [column, column + 1])
            block = self.curves[start:stop].take(codes[:, column], axis=1)
            basis[1 + start : 1 + stop] = block
        bumps = self.kernel.bumps(self.kernel.points(codes)) - self.bump_means
        basis[1 + n_curves :] = self.whitener.T @ bumps.T
        return basis.T


def _curves(
    X: Floats,
    bins: Bins,
    codes: Ints,
    counts: Ints,
    n_categories: Ints,
) -> Iterator[tuple[int, Kind, Floats]]:
    """Yield the column, kind and table of each curve, in order of column."""
    d = X.shape[1]
    n_categorical = int(np.count_nonzero(n_categories))
    n_numeric = len(counts) - n_categorical
    n_steps = int(np.clip(_STEP_ALLOWANCE // max(n_numeric, 1), 2, _MAX_STEPS))
    n_levels = max(_LEVEL_ALLOWANCE // max(n_categorical, 1), 4)

    for j, column in enumerate(with_contrasts(X, bins.pairs)):
        present = np.flatnonzero(counts[j])
        if len(present) < 2:
            continue
        if j < d and n_categories[j]:
            frequent = present[np.argsort(-counts[j, present], kind="stable")]
            for curve in indicator_curves(frequent[:n_levels]).T:
                yield j, Kind.LEVEL, curve
            continue
        if j >= d:
            yield from _along(
                j, counts[j], n_steps, Kind.CONTRAST_RANK, Kind.CONTRAST_STEP
            )
            continue
        # A number that is a code has an effect of its own, as a gap does.
        special = np.isin(column, sentinels(column[:_SAMPLE_ROWS]))
        apart = np.union1d(codes[special, j], [MISSING])
        for curve in indicator_curves(apart[counts[j, apart] > 0]).T:
            yield j, Kind.GAP, curve
        read_as = np.arange(N_CODES)
        read_as[apart] = MISSING
        amounts = np.bincount(read_as, counts[j], N_CODES).astype(int)
        for _, kind, curve in _along(j, amounts, n_steps, Kind.RANK, Kind.STEP):
            yield j, kind, curve[read_as]
            if kind == Kind.RANK:
                yield j, Kind.VALUE, value_curve(column, read_as[codes[:, j]])[read_as]


def _along(
    column: int, counts: Ints, n_steps: int, rank: Kind, step: Kind
) -> Iterator[tuple[int, Kind, Floats]]:
    """Yield the curves that follow a column's order, if it has two values or more."""
    if np.count_nonzero(np.delete(counts, MISSING)) > 1:
        yield column, rank, rank_curve(counts)
        for curve in step_curves(counts, n_steps).T:
            yield column, step, curve
