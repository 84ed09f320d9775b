"""How many rows of the pool each label stands for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skactiverank._arrays import Bools, Floats, Ints

# If every awaited answer is a non-event, the event rate is overstated by this share
# of itself, a third of its standard error. Zero would let one lost row block all.
_MOST_PENDING = 0.02


@dataclass(frozen=True, eq=False)
class WeightedLabels:
    """Labels, each with its row and its weight.

    Attributes
    ----------
    rows, y : ndarray of shape (n,)
        Positions in the pool, which may repeat, and 1 for an event.
    weights : ndarray of shape (n,)
        The rows each label stands for. A label of weight 0 does not count yet.
    asked : ndarray of shape (n,)
        False for an owned or volunteered label. Nobody knows how such rows were
        selected, so each stands for itself and says nothing of any other row.
    """

    rows: Ints
    y: Ints
    weights: Floats
    asked: Bools

    @classmethod
    def bought(cls, rows: Ints, y: Ints, weights: Floats) -> Self:
        """Return labels that were all asked for."""
        return cls(rows, y, weights, np.ones(rows.size, dtype=bool))

    @property
    def n_rarer(self) -> int:
        """The count of the rarer class."""
        return int(min(self.y.sum(), self.y.size - self.y.sum()))

    def with_given(self, rows: Ints, y: Ints) -> Self:
        """Return these labels and some that were not asked for."""
        return type(self)(
            np.append(self.rows, rows),
            np.append(self.y, y),
            np.append(self.weights, np.ones(rows.size)),
            np.append(self.asked, np.zeros(rows.size, dtype=bool)),
        )

    def where(self, kept: Bools) -> Self:
        """Return some of the labels."""
        return type(self)(
            self.rows[kept], self.y[kept], self.weights[kept], self.asked[kept]
        )


def label_weights(
    rounds: Ints,
    chances: Floats,
    labelled: Bools,
    pending: Bools,
    *,
    exhausted: bool = False,
    joined: Ints | int = 0,
) -> Floats:
    """Return each question's weight, 0 unless its label may count.

    Every round with draws estimates the whole pool: its drawn rows stand for 1/π rows
    each, and its chosen rows and all earlier ones for themselves. With aₜ the share of
    all answered draws that round t holds, a label of that round weighs

        aₜ / π + Σ over later rounds of a.

    Answered draws also stand for their round's skipped ones. Events often come back
    sooner than other answers, so rounds count only up to the last one by which 98% of
    all questions are settled. Later rounds cannot count even when complete, since
    small rounds are completed sooner if they hold events.

    Parameters
    ----------
    rounds : ndarray of shape (n_questions,)
        Rising with time, in any order.
    chances : ndarray of shape (n_questions,)
        π, the chance that the row had in its round; 1 for a chosen row.
    labelled, pending : ndarray of shape (n_questions,)
        A question that is neither was skipped.
    exhausted : bool
        Whether every row has been asked. Once they are settled, all weigh 1.
    joined : int or ndarray of shape (n_questions,)
        The last round before the row was in the pool. Only later rounds estimate such
        rows, so their shares a are scaled to add up to 1.

    Returns
    -------
    ndarray of shape (n_questions,)
    """
    numbers, rounds = np.unique(rounds, return_inverse=True)
    n_pending = np.cumsum(np.bincount(rounds, pending))
    settled = n_pending <= _MOST_PENDING * np.cumsum(np.bincount(rounds))
    counted = labelled & (rounds <= np.flatnonzero(settled).max(initial=-1))
    drawn = chances < 1
    n_answered = np.bincount(rounds, drawn & counted)
    if not n_answered.any() or (exhausted and settled[-1]):
        return counted.astype(float)
    shares = n_answered / n_answered.sum()
    later = np.cumsum(shares[::-1])[::-1] - shares
    with_skips = np.bincount(rounds, drawn) / n_answered.sum()
    own = np.where(drawn, with_skips[rounds] / chances, shares[rounds])
    # A chosen row that no draw has followed yet would otherwise weigh nothing.
    total = own + later[rounds]
    since = np.searchsorted(numbers, joined, side="right") if np.any(joined) else None
    reach = 1.0 if since is None else np.where(total > 0, (shares + later)[since], 1.0)
    weights = np.where(total > 0, total / reach, 1.0)
    return np.where(counted, weights, 0.0)
