"""Keep some faith in the user's own score while events are few.

A model that has met one kind of event declares every other kind safe. Mixing
its probability with one based on the prior score alone keeps high-scoring rows
of unseen kinds near the top, and leaves the kinds already found above them.
The labels decide how much: they show whether the score rises with the event rate,
and how many events there can still be that the model does not know.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from skactiverank._arrays import Floats, Ints
from skactiverank._pickling import pickled_as
from skactiverank._scorer._bins import N_CODES
from skactiverank._scorer._curves import Kind, rank_curve
from skactiverank._scorer._logistic import fit_logistic
from skactiverank._scorer._trust import trust_in

_MAX_SHARE = 0.7
# The share is halved once the rarer class has this many labels.
_HALF_LIFE = 50
# It is halved too once it has promised this many events among rows that held none.
_HALF_REFUTED = 2.0


@pickled_as("Fallback")
@dataclass(frozen=True, eq=False)
class Fallback:
    """A model of the prior score alone, and its share of the probability.

    Attributes
    ----------
    column : ndarray of shape ()
        The prior score's column.
    table : ndarray of shape (256,)
        The log-odds for each of its codes.
    share : ndarray of shape ()
        Zero when there is no prior score.
    """

    column: Ints
    table: Floats
    share: Floats

    @classmethod
    def none(cls) -> Self:
        """Return the fallback that changes nothing."""
        return cls(np.array(0), np.zeros(N_CODES), np.array(0.0))

    @classmethod
    def fit(
        cls, column: int, counts: Ints, codes: Ints, y: Ints, event_rate: float
    ) -> Self:
        """Fit the slope to the labels, and the level to the pool's event rate.

        `counts` and `codes` are the column's, in the pool and the labelled rows.
        A useless score gets a flat slope and no share, which leaves the ranking alone.
        """
        curve = rank_curve(counts)
        basis = np.column_stack([np.ones(len(y)), curve[codes]])
        kinds = np.array([Kind.INTERCEPT, Kind.PRIOR])
        slope = fit_logistic(basis, y, kinds, np.array([-1, -1]), 0).coef[1]
        trust = trust_in(curve[codes], y)
        table = trust * slope * curve
        target = np.clip(event_rate, 1e-9, 1 - 1e-9)
        reach = np.abs(table).max() + 25
        level = brentq(
            lambda x: np.average(expit(table + x), weights=counts) - target,
            -reach,
            reach,
        )
        n_rare = min(y.sum(), len(y) - y.sum())
        # Only the rarer class can have kinds that the labels have missed.
        rare = int(event_rate < 0.5)
        chances = expit((2 * rare - 1) * (table + level))[codes]
        n_refuted = chances[y != rare].sum()
        share = (
            _MAX_SHARE
            * trust
            / (1 + (n_rare / _HALF_LIFE) ** 2)
            / (1 + (n_refuted / _HALF_REFUTED) ** 2)
        )
        return cls(np.array(column), table + level, np.array(share))

    def mix(self, codes: Ints, log_odds: Floats) -> Floats:
        """Return the log-odds of the mixed probability."""
        return self.mixed(log_odds, self.alone(codes)) if self.share else log_odds

    def alone(self, codes: Ints) -> Floats:
        """Return the log-odds by the prior score alone."""
        return self.table.take(codes[:, int(self.column)])

    def mixed(self, log_odds: Floats, own: Floats) -> Floats:
        """Return what `mix` does, given the log-odds from `alone`."""
        if self.share == 0:
            return log_odds
        ratio = np.log(self.share / (1 - self.share))
        event = np.logaddexp(log_expit(log_odds), ratio + log_expit(own))
        return event - np.logaddexp(log_expit(-log_odds), ratio + log_expit(-own))
