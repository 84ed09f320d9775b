"""Gaussian bumps around landmark rows, which let a linear model see interactions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._pickling import pickled_as

_GRID = 16
_ROWS_PER_LANDMARK = 10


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
