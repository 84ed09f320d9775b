"""How the draws of several rounds combine into one weighted sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skactiverank._arrays import Bools, Floats, Ints


def round_shares(n_drawn: Ints, n_free: Ints) -> Floats:
    """Return how much each round's own estimate of the pool counts. They add up to 1.

    A round that draws n of F free rows has a share in proportion to n / (F (F − n)).
    With equal chances all labels then weigh the same, as in one simple random sample,
    and a round that takes every free row is the only one that counts.
    """
    if (n_drawn == n_free).any():
        return np.asarray(
            np.arange(n_drawn.size) == np.argmax(n_drawn == n_free), float
        )
    precision = n_drawn / n_free / (n_free - n_drawn)
    return np.asarray(precision / precision.sum())


@dataclass(frozen=True, eq=False)
class Sample:
    """The labels that count. Each array has one entry per label.

    Attributes
    ----------
    rows, y : ndarray
    weights : ndarray
        How many rows of the pool each stands for.
    noise : ndarray
        A weighted total of x has about the variance Σ noise x².
    drawn : ndarray
        False for a label that was owned or volunteered.
    """

    rows: Ints
    y: Ints
    weights: Floats
    noise: Floats
    drawn: Bools

    @classmethod
    def of_draws(
        cls, rows: Ints, y: Ints, rounds: Ints, chances: Floats, shares: Floats
    ) -> Self:
        """Weigh draws, whose `rounds` index `shares`. A negative y is no answer.

        In its own round a draw stands for 1 / chance rows, and in later ones for itself.
        The answered draws also stand for the others, as if those were lost at random.
        """
        later = np.cumsum(shares[::-1])[::-1] - shares
        own, answered = shares[rounds] / chances, y >= 0
        weights = own + later[rounds]
        stretch = weights.sum() / weights[answered].sum() if answered.any() else 1.0
        noise = (stretch * own) ** 2 * (1 - chances)
        noise += stretch * (stretch - 1) * weights**2
        return cls(
            rows[answered],
            y[answered],
            stretch * weights[answered],
            noise[answered],
            answered[answered],
        )

    def with_given(self, rows: Ints, y: Ints, weights: Floats) -> Self:
        """Add labels that were not drawn. None stands for more than its own row."""
        kept = weights > 0
        return type(self)(
            np.append(self.rows, rows[kept]),
            np.append(self.y, y[kept]),
            np.append(self.weights, weights[kept]),
            np.append(self.noise, np.zeros(kept.sum())),
            np.append(self.drawn, np.zeros(kept.sum(), dtype=bool)),
        )
