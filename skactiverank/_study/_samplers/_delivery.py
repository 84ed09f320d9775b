"""Delivering a scorer that is calibrated, and judged, on scores that no label shaped."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._certificate._evidence import Goal
from skactiverank._certificate._planning import draws_to_certify
from skactiverank._certificate._summary import Certificate, unproven
from skactiverank._models._blend._groups import label_worth
from skactiverank._models._pool import Pool
from skactiverank._models._ranking import PoolScores, Ranking
from skactiverank._models._rules import ByScore, CellIndex, LearnedCells
from skactiverank._models._scorers import Calibrated, Fit, Scorer
from skactiverank._quality._assessment import Assessment, assess
from skactiverank._quality._calibration import Calibration
from skactiverank._quality._curves import TO_TEACH, Choice
from skactiverank._quality._draws import WeightedLabels, label_weights
from skactiverank._quality._held_out import INDEPENDENT, Clustering, shifted_by_group
from skactiverank._study._ledger import NO_LABEL, PENDING, Ledger, Purpose
from skactiverank._study._sampler import CellFindings, Findings
from skactiverank._study._samplers._cells import (
    cell_table,
    cells_between,
    cut_evenly,
    flat_ranking,
    over_whole_pool,
)
from skactiverank._study._settings import Settings

# In questions: so many times those about the live rows, and at least so many.
_LIVES_TO_HALVE, _FEWEST_TO_HALVE = 3, 200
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
        exhausted=not ledger.free().any()
        and pool.n_whole == pool.n_rows
        and ledger.retired is None,
        joined=0 if ledger.joined is None else ledger.joined[ledger.row],
        retired=None if ledger.retired is None else ledger.retired[ledger.row],
    )


def weighted_labels(pool: Pool, ledger: Ledger) -> WeightedLabels:
    """Return `ledger.labelled()`, in its order, with what each label may say."""
    bought, given = ledger.usable, ledger.given()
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
    if n_told_now := ledger.live[told].sum():
        n_told, n_rows = (
            np.searchsorted(np.sort(x), rounds) for x in (told_after, joined)
        )
        thinned = n_told / n_rows * (joined.size / n_told_now)
        if ledger.retired is not None:  # as if as many rows had been live then as now
            gone_after = np.maximum(ledger.retired[told], told_after)
            n_gone = np.searchsorted(np.sort(gone_after), rounds)
            thinned = (n_told - n_gone) / n_told_now
    asked = WeightedLabels.bought(
        ledger.row[bought], ledger.label[bought], weights, drawn, thinned
    )
    return asked.after_given(
        given.rows, given.y, np.append(np.ones(given.y.size - told.size), own)
    )


@dataclass(frozen=True)
class FairScores:
    """A scorer's log-odds for rows that stand for the pool, and the labels among them."""

    fit: Fit
    scores: Floats
    """Held-out where the row was trained on."""
    labels: WeightedLabels
    population: Bools
    multiplicity: Floats
    clustering: Clustering
    ledger: Ledger
    rows: Ints | slice
    """Where the scores' rows are in the pool."""

    @classmethod
    def of_pool(cls, fit: Fit, scores: Floats, pool: Pool, ledger: Ledger) -> Self:
        """Start from the scorer's log-odds for every row at hand."""
        labels = weighted_labels(pool, ledger)
        fair, clustering = _made_fair(fit, scores, labels, pool, rows := slice(None))
        stands_for = pool.rows_stood_for(ledger.by_row() == NO_LABEL)
        return cls(
            fit, fair, labels, ledger.askable, stands_for, clustering, ledger, rows
        )

    @classmethod
    def of_sample(
        cls, fit: Fit, listed: Ints, sampled: Floats, pool: Pool, ledger: Ledger
    ) -> Self:
        """Start from its log-odds for `listed`, a simple random sample of free rows."""
        labels = weighted_labels(pool, ledger)
        places, rows = np.arange(labels.y.size), labels.rows
        scores = np.append(fit.scores(pool, rows), sampled)
        askable = ledger.askable
        n_outside = np.count_nonzero(~askable) - np.count_nonzero(~askable[rows])
        stands_for = (pool.n_whole - rows.size - n_outside) / sampled.size
        labels = replace(labels, rows=places)
        scored = np.append(rows, listed)
        fair, clustering = _made_fair(fit, scores, labels, pool, scored)
        return cls(
            fit,
            fair,
            labels,
            np.append(askable[rows], np.ones(sampled.size, dtype=bool)),
            np.append(np.ones(rows.size), np.full(sampled.size, stands_for)),
            clustering,
            ledger,
            scored,
        )

    def assessment(self, choice: Choice = TO_TEACH) -> Assessment:
        """Return the estimates, given what the chosen rows were picked for."""
        ledger, rows = self.ledger, self.rows
        result = assess(
            self.scores,
            self.labels,
            trusted=self.fit.model is not None and not self.fit.model.is_code,
            population=self.population,
            multiplicity=self.multiplicity,
            choice=choice,
            clustering=self.clustering,
            ages=None if ledger.retired is None else _ages(ledger)[rows],
            values=None if ledger.values is None else ledger.values[rows],
        )
        if self.fit.held_out is not None:
            return result
        as_it_is = result.everywhere(calibration=Calibration.identity())
        return as_it_is.lacking(result.reason or _NO_FOLDS)


def _ages(ledger: Ledger) -> Floats:
    """Return how long ago each row was retired, in half-lives; NaN if it is live.

    A label's worth halves as the questions since then add up, since rates drift.
    """
    assert ledger.retired is not None
    n_since = ledger.row.size - np.searchsorted(ledger.round, ledger.retired, "right")
    half_life = max(_LIVES_TO_HALVE * ledger.live[ledger.row].sum(), _FEWEST_TO_HALVE)
    return np.where(ledger.live, np.nan, n_since / half_life)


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


def banded_findings(
    fit: Fit, choice: Choice, settings: Settings, pool: Pool, ledger: Ledger
) -> Findings:
    """Calibrate a scorer, cut it into cells and judge it on its own held-out scores."""
    scores = fit.scores(pool)
    assessment = FairScores.of_pool(fit, scores, pool, ledger).assessment(choice)
    model, delivered = fit.model, scores
    if model is not None:
        model, delivered, assessment = calibrated(model, scores, assessment, pool)
    held_out = assessment.calibration(fit.held_out_by_row(pool))
    placed = np.where(np.isnan(held_out), delivered, held_out)

    ranked = ledger.live | ~ledger.live.any()
    owned = np.where(ranked, ledger.owned, 0)  # a retired row counts in no cell either
    unowned = owned == NO_LABEL
    counted = unowned if unowned.any() else ranked
    edges = _printable_edges(delivered[counted], settings.n_cells)
    partition = LearnedCells(model, edges)
    cells = over_whole_pool(
        cells_between(partition, delivered, owned), pool.table, owned
    )
    index = CellIndex.ordered_by(cells.keys.astype(float), partition, cells.keys)
    if model is None:
        ranking = flat_ranking(pool, ledger, index, n_retired=int(np.sum(~ranked)))
        rates = np.array([ranking.mean_probability])
    else:
        stands_for = pool.rows_stood_for(unowned)
        tally = PoolScores.tally(delivered[ranked], stands_for[ranked])
        ranking = Ranking(ByScore(model), tally, index)
        rates = _means(
            cells.of_row[counted], expit(delivered[counted]), None, edges.size + 1
        )

    grades = assessment.grades(np.r_[0, expit(edges), 1])
    if not unowned[ranked].all():
        # The probabilities are of all rows, and the cells of the unowned ones.
        rates = np.where(grades["rate"].isna(), rates, grades["rate"])

    bought = ledger.bought & ledger.live[ledger.row]
    weights = np.where(bought, question_weights(pool, ledger), 0)
    if not weights[ledger.purpose == Purpose.DRAWN].any() and ledger.free().any():
        weights[:] = 0  # chosen rows alone stand for no pool
    of_label, y = partition.band_of(placed[ledger.row[bought]]), ledger.label[bought]
    table = cell_table(
        index,
        n_rows=cells.n_rows,
        n_labels=np.bincount(of_label, minlength=rates.size),
        n_events=np.bincount(of_label[y == 1], minlength=rates.size),
        observed_rate=_means(of_label, y, weights[bought], rates.size),
        event_rate=rates,
        proven=(np.zeros(rates.size), np.ones(rates.size)),
        likely=(grades["rate_low"].to_numpy(), grades["rate_high"].to_numpy()),
    )
    goal = settings.drawing_rules.goal
    return Findings(
        ranking,
        assessment.estimate(),
        assessment,
        CellFindings(
            table,
            index.numbers[cells.of_row[ledger.row]],
            np.where(weights > 0, weights, np.nan) / (weights.sum() or 1),
            np.where(ledger.bought, held_out[ledger.row], np.nan),
            _no_proof(goal, table, ledger),
        ),
    )


def _printable_edges(log_odds: Floats, n_cells: int | None) -> Floats:
    """Cut at probabilities of three digits, so that a printed range is the true one."""
    rounded = [float(f"{p:.3g}") for p in expit(cut_evenly(log_odds, n_cells))]
    edges = np.unique(logit(rounded))
    n_below = np.searchsorted(np.sort(log_odds), edges, side="right")
    return np.asarray(
        edges[(np.diff(n_below, prepend=0) > 0) & (n_below < log_odds.size)]
    )


def _means(
    cells: Ints, values: Floats | Ints, weights: Floats | None, size: int
) -> Floats:
    """Return each cell's mean value, or NaN where it has none."""
    totals = np.bincount(cells, weights, minlength=size)
    sums = np.bincount(
        cells, values if weights is None else values * weights, minlength=size
    )
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))


def _no_proof(goal: Goal, table: pd.DataFrame, ledger: Ledger) -> Certificate:
    """Say that no proof was attempted, and about what one would cost."""
    cost = draws_to_certify(
        table["n_rows"].to_numpy(), table["event_rate"].to_numpy(), goal
    )
    size = "thousands of" if cost is None else f"about {cost:,}"
    why = (
        f"No proof of the cells' order was attempted: one would take {size} labels, drawn "
        'at random under goal="certify".'
    )
    return unproven(goal, len(table), ledger.n_skipped, why, cost)
