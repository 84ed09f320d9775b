"""A fitted logistic model, folded into look-up tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._pickling import pickled_as
from skactiverank._scorer._bins import N_CODES
from skactiverank._scorer._features import Features
from skactiverank._scorer._kernel import Kernel

_BLOCK_ROWS = 1024


@pickled_as("Additive")
@dataclass(frozen=True, eq=False)
class Additive:
    """A constant, plus one table per coded column, plus weighted bumps.

    Attributes
    ----------
    constant : ndarray of shape ()
    tables : ndarray of shape (n_coded, 256)
    heights : ndarray of shape (n_landmarks,)
    """

    constant: Floats
    tables: Floats
    heights: Floats

    @classmethod
    def from_coef(cls, features: Features, coef: Floats) -> Self:
        """Fold coefficients of `features.basis` into tables."""
        on_curves, on_bumps = np.split(coef[1:], [len(features.curves)])
        tables = np.zeros((len(features.counts), N_CODES))
        np.add.at(tables, features.curve_columns, features.curves * on_curves[:, None])
        heights = features.whitener @ on_bumps
        return cls(np.array(coef[0] - features.bump_means @ heights), tables, heights)

    def total(self, codes: Ints, kernel: Kernel) -> Floats:
        """Return the model's value for each coded row."""
        total = np.full(len(codes), float(self.constant))
        for table, column in zip(self.tables, codes.T, strict=True):
            total += table.take(column)
        for start in range(0, len(codes), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            bumps = kernel.bumps(kernel.points(codes[block]))
            # A matrix product would round a row according to its position.
            total[block] += (bumps * self.heights).sum(axis=1)
        return total
