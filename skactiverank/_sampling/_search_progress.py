"""How far a search has come: the events left, and those that more labels would find."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from skactiverank._estimate import Assessment, Estimate, RandomDraws, count_events
from skactiverank._sampling._appraisal import question_weights
from skactiverank._study import NO_LABEL, Findings, Ledger, Pool, Purpose

LABELS_AHEAD = 100
# The top rows' probabilities forecast too few finds, since the scorer goes on learning.
# The latest labels forecast too many, since events run out. This is the latter's share.
_ON_RECENT, _RECENT_LABELS = 0.3, 30
# Coverage was measured with this many draws.
_ENOUGH_DRAWS = 30
_NO_DRAWS = (
    "no label of a row drawn at random counts yet, and chosen rows would flatter the "
    "ranking. With holdout=0 none is drawn."
)


def with_events_left(findings: Findings, pool: Pool, ledger: Ledger) -> Findings:
    """Restate the events left, and so the event rate, from the random draws."""
    assessment, cells = findings.assessment, findings.cells
    assert assessment is not None
    assert cells is not None
    assert findings.estimate is not None
    if assessment.reason is not None or not ledger.free().any():
        return findings
    drawn = (ledger.purpose == Purpose.DRAWN) & (question_weights(pool, ledger) > 0)
    if not drawn.any():
        assessment = assessment.lacking(_NO_DRAWS)
        return replace(
            findings,
            estimate=assessment.estimate(),
            assessment=assessment,
            cells=replace(
                cells,
                table=cells.table.assign(rate_low=np.nan, rate_high=np.nan),
                weights=np.full(ledger.row.size, np.nan),
            ),
        )
    population, calibration = assessment.population, assessment.calibration
    assert population is not None
    rounds = ledger.round[drawn]
    draws = RandomDraws(
        population.levels.of(calibration.inverse(cells.held_out[drawn])),
        ledger.label[drawn],
        # A larger round gives every row a larger chance, and no draw less weight.
        np.bincount(rounds)[rounds] / ledger.chance[drawn],
    )
    hidden = count_events(
        calibration(population.levels.mean), population.unknown, draws
    )
    waiting = population.found_events - population.counted_events
    left = np.clip(hidden - waiting, 0, population.n_unlabelled).tolist()
    return replace(findings, estimate=_restated(findings.estimate, assessment, left))


def _restated(
    estimate: Estimate, assessment: Assessment, left: list[float]
) -> Estimate:
    """Return the estimate with a count of events left and the ends of its interval.

    The measures of ranking get no upper end. Most labels are hard cases from the top,
    so the curve understates a good ranking by more than so few draws can show.
    """
    population, whole = assessment.population, estimate.whole_pool
    assert population is not None
    if whole is not None and assessment.whole_pool is not None:
        whole = _restated(whole, assessment.whole_pool, left)
    n_rows = float(population.levels.sizes.sum())
    rate, low, high = ((population.found_events + count) / n_rows for count in left)
    return replace(
        estimate,
        auc_interval=(estimate.auc_interval[0], 1.0),
        gini_interval=(estimate.gini_interval[0], 1.0),
        ks_interval=(estimate.ks_interval[0], 1.0),
        average_precision_interval=(estimate.average_precision_interval[0], 1.0),
        roc_band=estimate.roc_band.assign(upper=1.0),
        events_left=left[0],
        events_left_interval=(left[1], left[2]),
        event_rate=rate,
        event_rate_interval=(low, high),
        whole_pool=whole,
    )


def events_ahead(findings: Findings, ledger: Ledger, drawn_share: float) -> float:
    """Forecast the events in the next `LABELS_AHEAD` labels, or in all rows if fewer."""
    assessment, estimate = findings.assessment, findings.estimate
    recent = ledger.label[ledger.bought][-_RECENT_LABELS:]
    if assessment is None or assessment.population is None or not recent.size:
        return np.nan
    assert estimate is not None
    population = assessment.population
    n = min(LABELS_AHEAD, population.n_unlabelled)
    rates = expit(assessment.calibration(population.levels.mean))[::-1]
    # Labels that do not count yet took their rows from the top too.
    n_gone = population.unknown.sum() - population.n_unlabelled
    reached = np.cumsum(population.unknown[::-1]) - n_gone
    chosen = np.diff(reached.clip(0, n * (1 - drawn_share)), prepend=0)
    by_rates = chosen @ rates + n * drawn_share * np.average(
        rates, weights=population.levels.sizes[::-1]
    )
    ahead = (1 - _ON_RECENT) * by_rates + _ON_RECENT * n * recent.mean()
    return float(np.fmin(ahead, estimate.events_left))


def progress_in_words(findings: Findings, ledger: Ledger, drawn_share: float) -> str:
    """Say what share of the events is found, and what more labels should find."""
    estimate = findings.estimate
    assert estimate is not None
    # As in the estimate, rows that were owned from the start are left out.
    n_unasked = sum(ledger.unasked.values())
    n_found = int(ledger.label[ledger.bought].sum()) + n_unasked
    told = f", of which {n_unasked:,} were told unasked" if n_unasked else ""
    words = f"Events found: {n_found:,}{told}."
    if np.isnan(left := estimate.events_left):
        words += " There is no estimate of how many are left."
    else:
        low, high = estimate.events_left_interval
        share, least, most = (n_found / max(n_found + x, 1) for x in (left, high, low))
        words += (
            f" About {left:,.0f} are left ({low:,.0f} to {high:,.0f}), so about "
            f"{share:.0%} are found ({least:.0%} to {most:.0%})."
        )
        n_draws = int(np.sum(ledger.bought & (ledger.purpose == Purpose.DRAWN)))
        if n_draws < _ENOUGH_DRAWS and ledger.free().any():
            words += (
                f" That is little more than a guess. Rows drawn at random: {n_draws}."
            )
    if not np.isnan(ahead := events_ahead(findings, ledger, drawn_share)):
        n = min(LABELS_AHEAD, int((ledger.by_row() == NO_LABEL).sum()))
        words += f" Forecast: the next {n} labels should find about {ahead:.0f} more."
    if estimate.reason is None:
        words += " With this goal the AUC is bounded from below only."
    return words
