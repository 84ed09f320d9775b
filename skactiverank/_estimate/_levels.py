"""A pool's scores, summarised in a bounded number of levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skactiverank._arrays import Floats, Ints

# Merging this finely moves an AUC by less than 1e-4.
_MAX_LEVELS = 256


def positions(scores: Floats, sizes: Floats) -> Floats:
    """Place rising scores in [0, 1], half by rank and half by value.

    Rank alone would squeeze the thin tail that holds rare events, and value alone the
    crowd of ordinary rows.
    """
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return (ranks + (scores - scores[0]) / (np.ptp(scores) or 1.0)) / 2


@dataclass(frozen=True, eq=False)
class Levels:
    """Runs of neighbouring scores, from the lowest. Equal scores share a level.

    Attributes
    ----------
    low, mean, high : ndarray of shape (n_levels,)
        Each level's scores.
    sizes : ndarray of shape (n_levels,)
        How many rows each holds.
    """

    low: Floats
    mean: Floats
    high: Floats
    sizes: Floats

    @classmethod
    def from_scores(cls, scores: Floats, multiplicity: Floats) -> Self:
        """Summarise finite scores, each standing for a positive number of rows."""
        values, index = np.unique(scores, return_inverse=True)
        counts = np.bincount(index, multiplicity).astype(float)
        starts = np.arange(values.size)
        if values.size > _MAX_LEVELS:
            slots = (positions(values, counts) * _MAX_LEVELS).astype(np.intp)
            starts = np.flatnonzero(np.diff(slots, prepend=-1))
        sizes = np.add.reduceat(counts, starts)
        low, high = values[starts], np.maximum.reduceat(values, starts)
        mean = np.add.reduceat(values * counts, starts) / sizes
        return cls(low, np.clip(mean, low, high), high, sizes)

    def of(self, scores: Floats) -> Ints:
        """Return the level of each score."""
        return np.maximum(np.searchsorted(self.low, scores, side="right") - 1, 0)

    def total(self, scores: Floats, amounts: Floats | Ints) -> Floats:
        """Sum some rows' amounts by the level of their scores."""
        return np.bincount(self.of(scores), amounts, self.sizes.size).astype(float)

    def share_from(self, thresholds: Floats) -> Floats:
        """Return the share of each level at or above each threshold.

        The shape is (n_thresholds, n_levels). Rows are taken to lie evenly in a level.
        """
        cuts = thresholds[:, None]
        width = np.where(self.high > self.low, self.high - self.low, 1.0)
        return np.where(
            cuts <= self.low, 1.0, np.clip((self.high - cuts) / width, 0, 1)
        )

    def thresholds(self, shares: Floats) -> Floats:
        """Return the highest scores with at least these shares of rows at or above."""
        above = np.cumsum(self.sizes[::-1])
        # Rounding must not push a cut that ends a level into the next one.
        wanted = shares * above[-1] * (1 - 1e-12)
        place = np.searchsorted(above, wanted)
        level = self.sizes.size - 1 - place
        spare = (above[place] - shares * above[-1]) / self.sizes[level]
        return self.low[level] + spare.clip(0) * (self.high - self.low)[level]
