"""A pool's scores in a bounded number of levels, and the measures of their order.

A measure's `events` and `others` have shape (..., n_levels), from the lowest score.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank.metrics._regret import running_share

# Merging this finely moves an AUC by less than 1e-4.
_MAX_LEVELS = 256
_N_KNOTS, _N_BENDS = 24, 6
# Bends that are this share of the axis apart are about half correlated.
_BEND_LENGTH = 0.3


def _positions(scores: Floats, sizes: Floats) -> Floats:
    """Place rising scores in [0, 1], half by rank and half by value.

    Rank alone would squeeze the thin tail that holds rare events, and value alone the
    crowd of ordinary rows.
    """
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return (ranks + (scores - scores[0]) / (np.ptp(scores) or 1.0)) / 2


def bends(positions: Floats) -> Floats:
    """Return the main shapes of a smooth random curve of variance 1, one per column.

    It is a Matérn 3/2 process, linear between knots.
    """
    knots = np.linspace(0, 1, _N_KNOTS)
    hats = np.maximum(1 - np.abs(positions[:, None] - knots) * (_N_KNOTS - 1), 0)
    gaps = np.sqrt(3) * np.abs(knots[:, None] - knots) / _BEND_LENGTH
    sizes, shapes = np.linalg.eigh((1 + gaps) * np.exp(-gaps))
    # An eigenvector's sign is the library's choice, and must not move the estimates.
    return hats @ (shapes * np.sign(shapes[0]) * np.sqrt(sizes))[:, -_N_BENDS:]


@pickled_as("Levels")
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
            slots = (_positions(values, counts) * _MAX_LEVELS).astype(np.intp)
            starts = np.flatnonzero(np.diff(slots, prepend=-1))
        sizes = np.add.reduceat(counts, starts)
        low, high = values[starts], np.maximum.reduceat(values, starts)
        mean = np.add.reduceat(values * counts, starts) / sizes
        return cls(low, np.clip(mean, low, high), high, sizes)

    @property
    def positions(self) -> Floats:
        """Each level's place from 0 to 1."""
        return _positions(self.mean, self.sizes)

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


def _share_below(amounts: Floats) -> Floats:
    """Return the share below each level, counting half of the level itself."""
    total = np.cumsum(amounts, axis=-1)
    return (total - amounts / 2) / total[..., -1:]


def auc(events: Floats, others: Floats) -> Floats:
    """Return the chance that an event outranks a non-event, with ties as half."""
    return np.sum(events * _share_below(others), axis=-1) / events.sum(axis=-1)


def auc_influence(events: Floats, others: Floats) -> Floats:
    """Return the AUC's change per non-event that becomes an event, at each level.

    With F₀ and F₁ the shares of non-events and of events below the level, that is
    (F₀ − AUC) / Σ events − (1 − F₁ − AUC) / Σ others.
    """
    area = auc(events, others)
    as_event = (_share_below(others) - area) / events.sum()
    return as_event - (1 - _share_below(events) - area) / others.sum()


def average_precision(events: Floats, others: Floats) -> Floats:
    """Return the mean, over events, of the precision at the event's level."""
    found, rows = events[..., ::-1], (events + others)[..., ::-1]
    precision = np.cumsum(found, axis=-1) / np.cumsum(rows, axis=-1)
    return np.sum(found * precision, axis=-1) / events.sum(axis=-1)


def roc(events: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Return the false- and true-positive rates, of shape (..., n_levels + 1)."""
    return running_share(others[..., ::-1]), running_share(events[..., ::-1])
