"""Judging a scorer on all its labels, each by a score that the label did not shape."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skactiverank._arrays import Bools, Floats, Ints
from skactiverank._estimate import (
    INDEPENDENT,
    TO_TEACH,
    Assessment,
    Calibration,
    Choice,
    Clustering,
    WeightedLabels,
    assess,
    label_weights,
    shifted_by_group,
)
from skactiverank._models._scorers import Fit
from skactiverank._ranking import Calibrated, Scorer
from skactiverank._scorer import label_worth
from skactiverank._study import NO_LABEL, PENDING, Ledger, Pool, Purpose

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


def weighted_labels(pool: Pool, ledger: Ledger) -> WeightedLabels:
    """Return `ledger.labelled()`, in its order, with what each label may say."""
    bought, given = ledger.bought, ledger.given()
    rounds, weights = ledger.round[bought], question_weights(pool, ledger)[bought]
    drawn = ledger.purpose[bought] == Purpose.DRAWN
    joined = 0 * ledger.owned if ledger.joined is None else ledger.joined
    told = given.rows[ledger.owned[given.rows] == NO_LABEL]
    told_after = ledger.rounds_before_telling(told)

    # Until a row's label came, the draws stood for that row like any other.
    of_draws = rounds[drawn & (weights > 0)]
    since_told, since_joined = (
        of_draws.size - np.searchsorted(of_draws, after, side="right")
        for after in (told_after, joined[told])
    )
    own = np.where(since_joined > 0, since_told / np.maximum(since_joined, 1), 1.0)
    thinned = np.zeros(rounds.size)
    if told.size:
        n_told, n_rows = (
            np.searchsorted(np.sort(x), rounds) for x in (told_after, joined)
        )
        thinned = n_told / n_rows * (joined.size / told.size)
    asked = WeightedLabels.bought(
        ledger.row[bought], ledger.label[bought], weights, drawn, thinned
    )
    return asked.after_given(
        given.rows, given.y, np.append(np.ones(given.y.size - told.size), own)
    )


@dataclass(frozen=True)
class Appraisal:
    """A scorer's log-odds for rows that stand for the pool, and the labels among them."""

    fit: Fit
    scores: Floats
    """Held-out where the row was trained on."""
    labels: WeightedLabels
    population: Bools
    multiplicity: Floats
    clustering: Clustering

    @classmethod
    def of_pool(cls, fit: Fit, scores: Floats, pool: Pool, ledger: Ledger) -> Self:
        """Appraise from the scorer's log-odds for every row at hand."""
        labels = weighted_labels(pool, ledger)
        fair, clustering = _made_fair(fit, scores, labels, pool, slice(None))
        stands_for = pool.rows_stood_for(ledger.by_row() == NO_LABEL)
        return cls(fit, fair, labels, ledger.askable, stands_for, clustering)

    @classmethod
    def of_sample(
        cls, fit: Fit, listed: Ints, sampled: Floats, pool: Pool, ledger: Ledger
    ) -> Self:
        """Appraise from its log-odds for `listed`, a simple random sample of free rows."""
        labels = weighted_labels(pool, ledger)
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

    def assessment(self, choice: Choice = TO_TEACH) -> Assessment:
        """Return the estimates, given what the chosen rows were picked for."""
        result = assess(
            self.scores,
            self.labels,
            trusted=self.fit.model is not None and not self.fit.model.is_code,
            population=self.population,
            multiplicity=self.multiplicity,
            choice=choice,
            clustering=self.clustering,
        )
        if self.fit.held_out is not None:
            return result
        as_it_is = result.everywhere(calibration=Calibration.identity())
        return as_it_is.lacking(result.reason or _NO_FOLDS)


def calibrated(
    model: Scorer, scores: Floats, assessment: Assessment, pool: Pool
) -> tuple[Scorer, Floats, Assessment]:
    """Return the scorer to deliver, its log-odds for the pool, and their assessment."""
    if not model.is_points:
        model = Calibrated(model, assessment.calibration)
        return model, model.calibrated(scores), assessment
    # Only a straight line can be folded into the points.
    line = assessment.nearest_line()
    card = model.along(*line)
    straight = assessment.everywhere(calibration=Calibration.line(*line))
    return card, card.decision_function(pool.table), straight


def _made_fair(
    fit: Fit,
    scores: Floats,
    labels: WeightedLabels,
    pool: Pool,
    rows: Ints | slice,
) -> tuple[Floats, Clustering]:
    """Take the labels' own influence out of the scores of these rows of the pool."""
    if fit.model is None or fit.held_out is None:
        return scores, INDEPENDENT
    by_row = fit.held_out_by_row(pool)[rows]
    seen = np.flatnonzero(~np.isnan(by_row))
    fair = fit.model.with_held_out(scores, seen, by_row[seen])
    if pool.group_codes is None:
        return fair, INDEPENDENT
    groups, sizes = pool.group_codes[rows], np.bincount(pool.group_codes)
    return shifted_by_group(scores, seen, fair[seen], groups), Clustering(
        1 / label_worth(labels.y, groups[labels.rows]), sizes @ sizes / sizes.sum()
    )
