"""Giving each boosted tree a few of a wide table's columns, so that it grows quickly."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._arrays import Floats, Ints

# A tree gets the columns that follow its residuals best, along a line or a V, and those
# that its booster has split on most. Random ones find what matters only together.
_N_ALIGNED, _N_PROVEN, _N_RANDOM = 8, 24, 48


@dataclass
class Screen:
    """The columns for one booster's trees. It sees no label that the booster does not."""

    matrix: Floats
    shapes: Floats | None
    """Each column standardised, and then its size. None if the table is not wide."""
    credit: Floats

    @classmethod
    def for_boosters(cls, matrix: Floats, n_boosters: int, is_wide: bool) -> list[Self]:
        """Return a screen for each booster."""
        shapes = None
        if is_wide:
            line = _standardised(matrix)
            shapes = np.hstack([line, _standardised(np.abs(line))], dtype=np.float32)
        return [
            cls(matrix, shapes, np.zeros(matrix.shape[1])) for _ in range(n_boosters)
        ]

    def columns(
        self, rows: Ints, residuals: Floats, rng: np.random.Generator
    ) -> tuple[Ints | slice, Floats]:
        """Return the columns for a tree on some rows, and all rows of those columns."""
        if self.shapes is None:
            return slice(None), self.matrix
        pulls = np.zeros(len(self.matrix), dtype=np.float32)
        pulls[rows] = residuals - residuals.mean()
        fit = np.square(pulls @ self.shapes).reshape(2, -1).sum(axis=0)
        aligned, rest = np.split(np.argsort(-fit, kind="stable"), [_N_ALIGNED])
        rest = rest[np.argsort(-self.credit[rest], kind="stable")]
        others = rng.choice(rest[_N_PROVEN:], _N_RANDOM, replace=False)
        columns = np.concatenate([aligned, rest[:_N_PROVEN], others])
        return columns, self.matrix.take(columns, axis=1)

    def learn(self, columns: Ints | slice, tree: Any) -> None:
        """Credit the columns that a scikit-learn `tree_` split on."""
        if self.shapes is not None:
            self.credit[columns] += tree.compute_feature_importances() ** 2


def _standardised(matrix: Floats) -> Floats:
    centred = matrix - matrix.mean(axis=0, dtype=float)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-9))
