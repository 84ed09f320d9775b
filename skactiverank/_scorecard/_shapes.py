"""The shapes that one column's effect may take, as tables indexed by its slots."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from skactiverank._arrays import Floats, Ints
from skactiverank._scorecard._characteristic import Characteristic
from skactiverank._scorer._curves import Kind

# Fitting is cubic in the number of curves, so wide tables get fewer per column.
_ALLOWANCE = 400
_MOST_WIGGLES = 12
_WALK_LENGTH = 4


@dataclass(frozen=True, eq=False)
class Shapes:
    """Centred curves, of which a column's effect is a weighted sum.

    Attributes
    ----------
    curves : ndarray of shape (n_slots, n_curves)
    kinds : ndarray of shape (n_curves,)
    n_ordered : int
        So many of the first slots have an order.
    sign : int
        1 if the effect may only rise along them, -1 if it may only fall, else 0.
    """

    curves: Floats
    kinds: Ints
    n_ordered: int
    sign: int

    @classmethod
    def of(cls, part: Characteristic, sign: int, n_columns: int) -> Self:
        """Return the shapes for one of so many columns."""
        n_ordered = part.n_bins or len(part.column.levels) * (
            part.column.kind == "ordered"
        )
        most = max(_ALLOWANCE // n_columns, 3)
        blocks = []
        if np.count_nonzero(part.shares[:n_ordered]) > 1:
            blocks = _along(part.shares[:n_ordered], min(most, _MOST_WIGGLES))
        apart = (
            n_ordered + np.argsort(-part.shares[n_ordered:], kind="stable")[: 4 * most]
        )
        apart = apart[part.shares[apart] > 0]
        own = (np.arange(part.n_slots)[:, None] == apart).astype(float)
        blocks.append((Kind.GAP if n_ordered else Kind.LEVEL, own))
        curves = np.hstack(
            [np.pad(b, [(0, part.n_slots - len(b)), (0, 0)]) for _, b in blocks]
        )
        curves -= part.shares @ curves
        # With no row to go by, a value is as risky as the average row.
        curves[n_ordered:][part.shares[n_ordered:] == 0] = 0
        kinds = np.concatenate([np.full(b.shape[1], kind) for kind, b in blocks])
        return cls(curves, kinds, n_ordered, sign)

    @property
    def rises(self) -> Floats:
        """Rows whose products with the weights must not be negative."""
        # A few smooth curves cannot turn much between this many slots.
        n_checked = min(self.n_ordered, 2 * self.kinds.size + 1) * abs(self.sign)
        checked = np.linspace(0, self.n_ordered - 1, n_checked).round().astype(np.intp)
        return self.sign * np.diff(self.curves[checked], axis=0)


def _along(shares: Floats, n_wiggles: int) -> list[tuple[Kind, Floats]]:
    """Return a trend, and the slowest components of a random walk along the bins."""
    mass = shares / shares.sum()
    trend = ndtri((np.cumsum(mass) - mass / 2).clip(1e-3, 1 - 1e-3))
    # By quantiles alone, the few bins beside a very common value could hardly differ.
    lengths = (np.diff(trend) + _WALK_LENGTH / (mass.size - 1)) / 2
    steps = np.tri(mass.size, mass.size - 1, -1) * np.sqrt(lengths)
    steps -= mass @ steps
    directions = np.linalg.eigh(steps.T @ steps)[1][:, -n_wiggles:]
    return [
        (Kind.RANK, (trend - mass @ trend)[:, None]),
        (Kind.STEP, steps @ directions),
    ]
