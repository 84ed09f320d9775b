"""The fitted scorer: a blend of a logistic model, a forest and boosted trees."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import one_blas_thread
from skactiverank._base._pickling import pickled_as
from skactiverank._models._blend._codes import N_CODES, Bins, Kind, rank_curve
from skactiverank._models._blend._ensembles import forest_log_odds
from skactiverank._models._blend._features import Features, Kernel
from skactiverank._models._blend._logistic import fit_logistic, trust_in
from skactiverank._models._blend._trees import Trees

_BLOCK_ROWS = 1024

_MAX_SHARE = 0.7
# The share is halved once the rarer class has this many labels.
_HALF_LIFE = 50
# It is halved too once it has promised this many events among rows that held none.
_HALF_REFUTED = 2.0

_CHUNK_ROWS = 50_000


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


@pickled_as("Fallback")
@dataclass(frozen=True, eq=False)
class Fallback:
    """A model of the prior score alone, and its share of the probability.

    A model that has met one kind of event declares every other kind safe. Mixing its
    probability with one based on the prior score alone keeps high-scoring rows of
    unseen kinds near the top, and leaves the kinds already found above them. The labels
    decide how much: they show whether the score rises with the event rate, and how many
    events there can still be that the model does not know.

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

    def alone(self, codes: Ints) -> Floats:
        """Return the log-odds by the prior score alone."""
        return self.table.take(codes[:, int(self.column)])

    def mixed(self, log_odds: Floats, own: Floats) -> Floats:
        """Return the log-odds of the mixed probability, given those from `alone`."""
        if self.share == 0:
            return log_odds
        ratio = np.log(self.share / (1 - self.share))
        event = np.logaddexp(log_expit(log_odds), ratio + log_expit(own))
        return event - np.logaddexp(log_expit(-log_odds), ratio + log_expit(-own))


@pickled_as("Blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """A model of the log-odds of an event, made of plain arrays.

    Attributes
    ----------
    bins, kernel
        As in `Features`.
    additive, boosted
        Terms of the log-odds, with their weights in the blend folded in.
    forest, forest_weight
        Trees that add up to a mean vote, and the weight of its log-odds.
    fallback
        Mixes in the user's own score, if any.
    """

    bins: Bins
    kernel: Kernel
    additive: Additive
    boosted: Trees
    forest: Trees
    forest_weight: Floats
    fallback: Fallback

    def log_odds(self, X: Floats, added: Floats | float = 0.0) -> Floats:
        """Return each row's log-odds of being an event.

        Parameters
        ----------
        X : ndarray of shape (n, d)
        added : float or ndarray of shape (n,)
            What the rows' categories and words add.

        Returns
        -------
        ndarray of shape (n,)
            Finite, and the same to the last bit whatever the other rows are.
        """
        log_odds, added = np.empty(len(X)), np.broadcast_to(added, len(X))
        for start in range(0, len(X), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            log_odds[chunk] = self.coded_log_odds(
                self.bins.codes(X[chunk]), added[chunk]
            )
        return log_odds

    @one_blas_thread()
    def coded_log_odds(self, codes: Ints, added: Floats | float = 0.0) -> Floats:
        """Return `log_odds` of rows that `bins` has already coded."""
        blended = (
            self.additive.total(codes, self.kernel)
            + self.boosted.total(codes)
            + self.forest_weight * forest_log_odds(self.forest.total(codes))
        )
        if not self.fallback.share:
            return blended + added
        return self.fallback.mixed(blended + added, self.fallback.alone(codes))
