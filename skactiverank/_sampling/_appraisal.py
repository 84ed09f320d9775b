"""Judging a scorer on all its labels, each by a score that the label did not shape."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skactiverank._arrays import Bools, Floats, Ints
from skactiverank._estimate import (
    INDEPENDENT,
    Assessment,
    Calibration,
    Clustering,
    WeightedLabels,
    assess,
    label_weights,
    shifted_by_group,
    with_held_out,
)
from skactiverank._ranking import DefaultModel
from skactiverank._sampling._trainer import HeldOutFit
from skactiverank._scorecard import ScorecardModel
from skactiverank._study import NO_LABEL, PENDING, Ledger, Pool

_NO_FOLDS = (
    "the estimator could not be fitted on parts of the labels, so they cannot judge it. "
    "More labels of the rarer class would help."
)


def question_weights(pool: Pool, ledger: Ledger) -> Floats:
    """Return how many rows of the pool each question's label stands for."""
    return label_weights(
        ledger.round,
        ledger.chance,
        ledger.label >= 0,
        ledger.label == PENDING,
        exhausted=not ledger.free().any() and pool.n_whole == pool.n_rows,
        joined=0 if ledger.joined is None else ledger.joined[ledger.row],
    )


def weighted_labels(ledger: Ledger, weights: Floats) -> WeightedLabels:
    """Return `ledger.labelled()`, in its order, with a weight for each question."""
    known, n_given = ledger.labelled(), ledger.given().y.size
    return WeightedLabels(
        known.rows,
        known.y,
        np.append(np.ones(n_given), weights[ledger.bought]),
        np.arange(known.y.size) >= n_given,
    )


@dataclass(frozen=True)
class Appraisal:
    """A scorer's log-odds for rows that stand for the pool, and the labels among them."""

    fit: HeldOutFit
    scores: Floats
    """Held-out where the row is labelled."""
    labels: WeightedLabels
    population: Bools
    multiplicity: Floats
    clustering: Clustering

    @classmethod
    def of_pool(
        cls, fit: HeldOutFit, scores: Floats, pool: Pool, ledger: Ledger
    ) -> Self:
        """Appraise from the scorer's log-odds for every row at hand."""
        labels = weighted_labels(ledger, question_weights(pool, ledger))
        fair, clustering = _made_fair(fit, scores, labels, pool, slice(None))
        stands_for = pool.rows_stood_for(ledger.by_row() == NO_LABEL)
        return cls(fit, fair, labels, ledger.askable, stands_for, clustering)

    @classmethod
    def of_sample(
        cls, fit: HeldOutFit, listed: Ints, sampled: Floats, pool: Pool, ledger: Ledger
    ) -> Self:
        """Appraise from its log-odds for `listed`, a simple random sample of free rows."""
        labels = weighted_labels(ledger, question_weights(pool, ledger))
        places, rows = np.arange(labels.y.size), labels.rows
        scores = np.append(fit.scores(pool, rows), sampled)
        askable = ledger.askable
        n_outside = np.count_nonzero(~askable) - np.count_nonzero(~askable[rows])
        stands_for = (pool.n_whole - rows.size - n_outside) / sampled.size
        labels = replace(labels, rows=places)
        fair, clustering = _made_fair(
            fit, scores, labels, pool, np.append(rows, listed)
        )
        return cls(
            fit,
            fair,
            labels,
            np.append(askable[rows], np.ones(sampled.size, dtype=bool)),
            np.append(np.ones(rows.size), np.full(sampled.size, stands_for)),
            clustering,
        )

    def calibration(self) -> Calibration:
        """Return the map from the scorer's log-odds to the pool's, in the same order."""
        if self.fit.held_out is None:
            return Calibration.identity()
        return Calibration.fit(
            self.scores,
            self.labels,
            trusted=self._trusted,
            population=self.population,
            clustering=self.clustering,
        )

    def assessment(self, calibration: Calibration | None = None) -> Assessment:
        """Return the estimates, for log-odds that are delivered through `calibration`."""
        result = assess(
            self.scores,
            self.labels,
            trusted=self._trusted,
            calibration=calibration,
            population=self.population,
            multiplicity=self.multiplicity,
            clustering=self.clustering,
        )
        return result.lacking(
            result.reason or _NO_FOLDS if self.fit.held_out is None else None
        )

    @property
    def _trusted(self) -> bool:
        return isinstance(self.fit.model, DefaultModel | ScorecardModel)


def _made_fair(
    fit: HeldOutFit,
    scores: Floats,
    labels: WeightedLabels,
    pool: Pool,
    rows: Ints | slice,
) -> tuple[Floats, Clustering]:
    """Take the labels' own influence out of the scores of these rows of the pool."""
    if fit.held_out is None:
        return scores, INDEPENDENT
    if pool.group_codes is not None:
        groups, sizes = pool.group_codes[rows], np.bincount(pool.group_codes)
        fair = shifted_by_group(scores, labels.rows, fit.held_out, groups)
        return fair, Clustering.measure(
            fair, labels, groups, sizes @ sizes / sizes.sum()
        )
    if isinstance(fit.model, DefaultModel):
        return with_held_out(scores, labels.rows, fit.held_out), INDEPENDENT
    fair = scores.copy()
    fair[labels.rows] = fit.held_out
    return fair, INDEPENDENT
