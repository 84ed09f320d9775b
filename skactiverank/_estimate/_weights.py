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
        The rows that each label stands for in a fair sample of the pool. An asked label
        of weight 0 does not count yet.
    asked : ndarray of shape (n,)
        False for an owned or unasked label. Nobody knows how such rows were selected,
        so each speaks for itself and says nothing of any other row.
    drawn : ndarray of shape (n,)
        True for a row that was asked about at random, with a known chance.
    thinned : ndarray of shape (n,)
        The share of the pool's rows with unasked labels when this one was asked about,
        over that share today.
    """

    rows: Ints
    y: Ints
    weights: Floats
    asked: Bools
    drawn: Bools
    thinned: Floats

    @classmethod
    def bought(
        cls,
        rows: Ints,
        y: Ints,
        weights: Floats,
        drawn: Bools | bool = True,
        thinned: Floats | float = 0.0,
    ) -> Self:
        """Return labels that were all asked for."""
        asked = np.ones(rows.size, dtype=bool)
        return cls(rows, y, weights, asked, asked & drawn, asked * thinned)

    @property
    def n_rarer(self) -> int:
        """The count of the rarer class."""
        return int(min(self.y.sum(), self.y.size - self.y.sum()))

    @property
    def counting(self) -> Bools:
        """Which labels speak for rows that have none."""
        return self.asked & (self.weights > 0)

    def after_given(self, rows: Ints, y: Ints, weights: Floats) -> Self:
        """Return some labels that were not asked for, and then these."""
        no = np.zeros(rows.size, dtype=bool)
        given = rows, y, weights, no, no, 0.0 * no
        return type(self)(*map(np.append, given, vars(self).values()))

    def where(self, kept: Bools) -> Self:
        """Return some of the labels."""
        return type(self)(*(values[kept] for values in vars(self).values()))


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
