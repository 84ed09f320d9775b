"""One ranking, the calibrated scorer, with cells that are bands of its probability."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from skactiverank._arrays import Floats, Ints
from skactiverank._certificate import Certificate, Goal, draws_to_certify, unproven
from skactiverank._estimate import Choice
from skactiverank._models._scorers import Fit
from skactiverank._ranking import (
    ByScore,
    CellIndex,
    LearnedCells,
    PoolScores,
    Ranking,
)
from skactiverank._sampling._appraisal import Appraisal, calibrated, question_weights
from skactiverank._sampling._cells import cells_between, cut_evenly, over_whole_pool
from skactiverank._sampling._rankings import cell_table, flat_ranking
from skactiverank._study import (
    NO_LABEL,
    CellFindings,
    Findings,
    Ledger,
    Pool,
    Purpose,
    Settings,
)


def banded_findings(
    fit: Fit, choice: Choice, settings: Settings, pool: Pool, ledger: Ledger
) -> Findings:
    """Calibrate a scorer, cut it into cells and judge it on its own held-out scores."""
    scores = fit.scores(pool)
    assessment = Appraisal.of_pool(fit, scores, pool, ledger).assessment(choice)
    model, delivered = fit.model, scores
    if model is not None:
        model, delivered, assessment = calibrated(model, scores, assessment, pool)
    held_out = assessment.calibration(fit.held_out_by_row(pool))
    placed = np.where(np.isnan(held_out), delivered, held_out)

    unowned = ledger.owned == NO_LABEL
    edges = _printable_edges(delivered[unowned | ~unowned.any()], settings.n_cells)
    partition = LearnedCells(model, edges)
    cells = over_whole_pool(
        cells_between(partition, delivered, ledger.owned), pool.table, ledger.owned
    )
    index = CellIndex.ordered_by(cells.keys.astype(float), partition, cells.keys)
    if model is None:
        ranking = flat_ranking(pool, ledger, index)
        rates = np.array([ranking.mean_probability])
    else:
        tally = PoolScores.tally(delivered, pool.rows_stood_for(unowned))
        ranking = Ranking(ByScore(model), tally, index)
        counted = unowned | ~unowned.any()
        rates = _means(
            cells.of_row[counted], expit(delivered[counted]), None, edges.size + 1
        )

    grades = assessment.grades(np.r_[0, expit(edges), 1])
    if (
        not unowned.all()
    ):  # the probabilities are of all rows, and the cells of the unowned
        rates = np.where(grades["rate"].isna(), rates, grades["rate"])

    weights = np.where(ledger.bought, question_weights(pool, ledger), 0)
    if not weights[ledger.purpose == Purpose.DRAWN].any() and ledger.free().any():
        weights[:] = 0  # chosen rows alone stand for no pool
    of_label, y = (
        partition.band_of(placed[ledger.row[ledger.bought]]),
        ledger.label[ledger.bought],
    )
    table = cell_table(
        index,
        n_rows=cells.n_rows,
        n_labels=np.bincount(of_label, minlength=rates.size),
        n_events=np.bincount(of_label[y == 1], minlength=rates.size),
        observed_rate=_means(of_label, y, weights[ledger.bought], rates.size),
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
