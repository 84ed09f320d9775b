"""Estimates from weighted labels, against pools whose every label is known."""

import pickle
from dataclasses import fields

import numpy as np
import pytest
from scipy.special import expit, ndtr
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from skactiverank._quality._assessment import HELD_OUT_SPREAD, assess
from skactiverank._quality._curves import TO_TEACH
from skactiverank._quality._draws import (
    WeightedLabels,
    draw_chances,
    draw_systematic,
    label_weights,
)
from skactiverank._quality._estimate import Estimate, forecast


def pool(rng, n=5000, slope=1.0):
    scores = rng.normal(-2, 1.5, n)
    return scores, (rng.random(n) < expit(slope * (scores + 2) - 2)).astype(int)


def drawn(scores, y, n, rng):
    chances = draw_chances(scores, n)
    rows = draw_systematic(scores, chances, rng)
    return WeightedLabels.bought(rows, y[rows], 1 / chances[rows])


def with_given(labels, rows, y):
    return labels.after_given(rows, y[rows], np.ones(rows.size))


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


@pytest.mark.parametrize("trusted", [True, False])
def test_many_labels_give_the_pools_own_figures(trusted):
    rng = np.random.default_rng(0)
    scores, y = pool(rng, 60_000, slope=0.7)
    labels = drawn(scores, y, 40_000, rng)
    assessment = assess(scores, labels, trusted=trusted)
    estimate = assessment.estimate()
    fpr, tpr, _ = roc_curve(y, scores)
    assert estimate.auc == pytest.approx(roc_auc_score(y, scores), abs=0.005)
    assert (estimate.auc, *estimate.auc_interval) == assessment.auc()
    assert estimate.ks == pytest.approx((tpr - fpr).max(), abs=0.01)
    assert estimate.average_precision == pytest.approx(
        average_precision_score(y, scores), abs=0.01
    )
    assert estimate.events_left == pytest.approx(y.sum() - labels.y.sum(), rel=0.05)
    band = estimate.roc_band
    np.testing.assert_allclose(band.tpr, np.interp(band.fpr, fpr, tpr), atol=0.015)

    edges = [0, 0.05, 0.2, 1]
    grade = np.digitize(expit(assessment.calibration(scores)), edges) - 1
    np.testing.assert_allclose(
        assessment.grades(edges).rate,
        np.bincount(grade, y) / np.bincount(grade),
        atol=0.005,
    )
    for share, cut in zip(
        [0.05, 0.5], assessment.cutoffs([0.05, 0.5]).itertuples(), strict=True
    ):
        above = scores >= np.quantile(scores, 1 - share)
        assert (cut.precision, cut.recall, cut.rate_below) == pytest.approx(
            (y[above].mean(), above[y == 1].mean(), y[~above].mean()), abs=0.015
        )


@pytest.mark.slow
def test_intervals_cover_and_are_not_idly_wide():
    rng = np.random.default_rng(0)
    # No label has shaped these scores, so the allowance for that is taken back.
    independent = TO_TEACH._replace(redundancy=1 / HELD_OUT_SPREAD)
    hits, errors, widths = [], [], []
    for _ in range(100):
        scores, y = pool(rng, slope=0.8)
        labels = drawn(scores, y, 400, rng)
        assessment = assess(scores, labels, trusted=True, choice=independent)
        estimate, auc = assessment.estimate(), roc_auc_score(y, scores)
        top = assessment.grades([0.3, 1]).iloc[0]
        hits.append(
            [
                holds(estimate.auc_interval, auc),
                holds(estimate.event_rate_interval, y.mean()),
                holds(estimate.events_left_interval, y.sum() - labels.y.sum()),
                holds(
                    estimate.average_precision_interval,
                    average_precision_score(y, scores),
                ),
                holds(
                    (top.rate_low, top.rate_high),
                    y[expit(assessment.calibration(scores)) >= 0.3].mean(),
                ),
            ]
        )
        errors.append(estimate.auc - auc)
        widths.append(np.ptp(estimate.auc_interval))
    assert np.mean(hits, axis=0).min() >= 0.9
    assert np.mean(widths) < 5.5 * np.std(errors)


@pytest.mark.slow
def test_the_interval_covers_a_ranking_that_is_nearly_perfect():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        y = (rng.random(24_000) < 0.05).astype(int)
        # The scorer's log-odds are a little flatter than the truth, as smoothed ones are.
        scores = 0.8 * (3.6 * rng.normal(3.6 * y) - 9.4)
        labels = drawn(scores[:4000], y[:4000], 600, rng)
        interval = assess(scores[:4000], labels, trusted=True).auc()[1:]
        covered.append(holds(interval, ndtr(3.6 / np.sqrt(2))))
    assert np.mean(covered) >= 0.93


def test_draws_overrule_chosen_rows_that_mislead():
    rng = np.random.default_rng(0)
    scores, y = pool(rng, 20_000)
    chosen = np.flatnonzero((y == 1) & (scores < -2))[:150]
    rest = np.setdiff1d(np.arange(20_000), chosen)
    rows = np.r_[chosen, rng.choice(rest, 1500, replace=False)]
    weights = np.r_[np.ones(150), np.full(1500, rest.size / 1500)]
    weighted, plain = (
        assess(
            scores, WeightedLabels.bought(rows, y[rows], w, by_lot), trusted=True
        ).auc()
        for w, by_lot in [(weights, weights > 1), (np.ones(1650), True)]
    )
    assert holds(weighted[1:], roc_auc_score(y, scores))
    assert plain[2] < weighted[1]


@pytest.mark.slow
@pytest.mark.parametrize(("slope", "scale"), [(0, 1), (-1, 1), (-1, 1e-6), (-1, 1e6)])
def test_a_useless_or_reversed_score_is_not_flattered(slope, scale):
    rng = np.random.default_rng(0)
    errors = []
    for _ in range(30):
        scores, y = pool(rng, slope=slope)
        labels = drawn(0 * scores, y, 500, rng)
        auc = assess(scale * scores, labels, trusted=False).auc()[0]
        errors.append(auc - roc_auc_score(y, scores))
    assert abs(np.mean(errors)) < 0.015


def test_owned_labels_count_only_for_the_whole_pool():
    rng = np.random.default_rng(0)
    scores, y = pool(rng, 20_000)
    owned = rng.random(20_000) < np.where(y == 1, 0.05, 0.6)
    rows = rng.choice(np.flatnonzero(~owned), 2000, replace=False)
    bought = WeightedLabels.bought(rows, y[rows], np.full(2000, (~owned).sum() / 2000))
    labels = with_given(bought, np.flatnonzero(owned), y)
    estimate = assess(scores, labels, trusted=True, population=~owned).estimate()
    alone = assess(scores, bought, trusted=True, population=~owned).estimate()
    assert estimate.auc_interval == pytest.approx(alone.auc_interval, abs=0.005)
    assert alone.whole_pool is None
    assert "rows that had no label" in " ".join(str(estimate).split())
    assert estimate.event_rate == pytest.approx(y[~owned].mean(), abs=0.02)
    whole = estimate.whole_pool
    assert whole.event_rate == pytest.approx(y.mean(), abs=0.01)
    assert whole.auc == pytest.approx(roc_auc_score(y, scores), abs=0.02)


def test_events_that_come_back_first_do_not_inflate_the_rate():
    rng = np.random.default_rng(0)
    scores, y = pool(rng)
    rows, rounds = rng.permutation(5000)[:2000], np.arange(2000) // 1000
    pending = (rounds == 1) & (y[rows] == 0)
    weights = label_weights(rounds, np.full(2000, 0.2), ~pending, pending)
    labels = WeightedLabels.bought(rows, y[rows], weights).where(~pending)
    estimate = assess(scores, labels, trusted=True).estimate()
    assert estimate.n_labels == 1000
    assert estimate.event_rate == pytest.approx(y.mean(), abs=0.025)
    assert estimate.events_left + labels.y.sum() == pytest.approx(
        5000 * estimate.event_rate
    )


def test_a_pool_labelled_in_full_has_an_exact_rate_and_an_uncertain_auc():
    scores, y = pool(np.random.default_rng(0), 400)
    labels = WeightedLabels.bought(np.arange(400), y, np.ones(400))
    estimate = assess(scores, labels, trusted=True).estimate()
    assert estimate.event_rate_interval == (y.mean(), y.mean())
    assert estimate.events_left_interval == (0, 0)
    assert np.ptp(estimate.auc_interval) > 0.05


def test_cells_with_sizes_equal_their_rows():
    rng = np.random.default_rng(0)
    cell_scores, cell = np.array([-3.0, -1, 0, 2]), rng.integers(4, size=4000)
    y = (rng.random(4000) < np.array([0.05, 0.4, 0.2, 0.7])[cell]).astype(int)
    rows, weights = np.arange(1000), np.full(1000, 4.0)
    by_row = assess(
        cell_scores[cell], WeightedLabels.bought(rows, y[rows], weights), trusted=False
    )
    by_cell = assess(
        cell_scores,
        WeightedLabels.bought(cell[rows], y[rows], weights),
        trusted=False,
        multiplicity=np.bincount(cell),
    )
    assert str(by_cell.estimate()) == str(by_row.estimate())
    # Rates need not rise with the score, and a cut cannot split a cell.
    rates = expit(by_cell.account.log_odds[0])
    seen = np.bincount(cell[rows], y[rows]) / np.bincount(cell[rows])
    np.testing.assert_allclose(rates, seen, atol=0.02)
    assert by_cell.cutoffs(0.01).recall[0] == pytest.approx(
        np.mean(cell[y == 1] == 3), abs=0.03
    )


def test_a_constant_score_has_an_auc_of_one_half():
    y = np.arange(100) % 4 // 3
    labels = WeightedLabels.bought(np.arange(100), y, np.full(100, 10.0))
    estimate = assess(np.zeros(1000), labels, trusted=False).estimate()
    assert estimate.auc_interval == pytest.approx((0.5, 0.5))
    assert (estimate.ks, estimate.event_rate) == pytest.approx((0, 0.25), abs=0.01)


@pytest.mark.parametrize("y", [[], [0] * 30, [1] + [0] * 30])
def test_too_few_labels_give_a_reason_and_no_figures(y):
    y = np.array(y, dtype=int)
    labels = WeightedLabels.bought(np.arange(y.size), y, np.full(y.size, 3.0))
    assessment = assess(np.linspace(-3, 1, 100), labels, trusted=True)
    assert "takes 2 of each class" in assessment.estimate().reason
    assert np.isnan(assessment.auc()).all()
    assert forecast(assessment.estimate()) is None
    assert assessment.grades([0, 0.5, 1]).rate.isna().all()


def test_bad_bands_and_shares_are_refused():
    rng = np.random.default_rng(0)
    scores, y = pool(rng, 500)
    assessment = assess(scores, drawn(scores, y, 100, rng), trusted=True)
    for edges in ([0.5], [0, 0.5, 0.5], [0, 5], [0, np.nan, 1]):
        with pytest.raises(ValueError, match="rising probabilities"):
            assessment.grades(edges)
    for shares in ([], [0], [10]):
        with pytest.raises(ValueError, match="shares of the rows"):
            assessment.cutoffs(shares)


def test_an_assessment_stays_small_and_survives_pickling():
    rng = np.random.default_rng(0)
    scores, y = pool(rng, 300_000)
    assessment = assess(scores, drawn(scores, y, 300, rng), trusted=True)
    stored = pickle.dumps(assessment)
    assert len(stored) < 1_000_000
    assert pickle.loads(stored).auc() == assessment.auc()


def test_an_estimate_pickled_before_the_new_fields_still_prints():
    old = object.__new__(Estimate)
    values = [0.8, (0.7, 0.9), 0.6, (0.4, 0.8), 0.5, (0.3, 0.6), None, 150, 20, None]
    vars(old).update(zip((f.name for f in fields(Estimate)), values, strict=False))
    assert old.whole_pool is None
    assert "AUC 0.800 (0.700 to 0.900)" in " ".join(str(old).split())
    assert "Event rate" not in str(old)


def test_the_forecast_width_is_that_of_twice_the_labels():
    rng = np.random.default_rng(0)
    scores, y = pool(rng, 50_000)
    now, then = (
        assess(scores, drawn(scores, y, n, rng), trusted=True).estimate()
        for n in (2000, 4000)
    )
    ahead = forecast(now)
    assert ahead.width == pytest.approx(np.ptp(then.auc_interval), rel=0.15)
    assert now.auc < ahead.auc < now.auc + ahead.gain_range[1] < 1
    assert forecast(now, n_owned=20_000).gain < ahead.gain / 5


@pytest.mark.parametrize(
    "distort", [lambda s: s, lambda s: 40 * s, np.exp, lambda s: s.round().clip(-3, 0)]
)
def test_calibration_recovers_the_rates_from_any_scale(distort):
    rng = np.random.default_rng(0)
    truth, y = pool(rng, 20_000)
    scores = distort(truth)
    calibration = assess(scores, drawn(truth, y, 3000, rng), trusted=False).calibration
    delivered = expit(calibration(scores))
    group = np.digitize(scores, np.unique(np.quantile(scores, [0.3, 0.6, 0.9])))
    gaps = np.bincount(group, delivered - y) / np.bincount(group).clip(1)
    assert np.abs(gaps).max() < 0.035


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("slope", [1, 0, -1])
def test_calibration_keeps_the_order_whatever_the_labels_say(slope, trusted):
    rng = np.random.default_rng(0)
    scores, y = pool(rng, slope=slope)
    calibration = assess(
        scores, drawn(scores, y, 1000, rng), trusted=trusted
    ).calibration
    grid = np.linspace(-20, 20, 5000)
    assert np.all(np.diff(calibration(grid)) > 0)
    np.testing.assert_allclose(calibration.inverse(calibration(grid)), grid, atol=1e-8)
    assert expit(calibration(scores)).mean() == pytest.approx(y.mean(), abs=0.03)


def test_owned_labels_calibrate_until_enough_are_asked():
    rng = np.random.default_rng(0)
    scores, y = pool(rng)
    owned, rows = np.arange(5000) < 3000, np.arange(3000, 3003)
    labels = WeightedLabels.bought(rows, y[rows], np.full(3, 667.0))
    labels = with_given(labels, np.arange(3000), y)
    calibration = assess(
        5 * scores, labels, trusted=False, population=~owned
    ).calibration
    assert np.abs(expit(calibration(5 * scores)) - expit(scores)).mean() < 0.02


def test_a_pool_owned_in_full_has_no_estimate():
    scores, y = pool(np.random.default_rng(0), 200)
    labels = with_given(
        WeightedLabels.bought(y[:0], y[:0], np.zeros(0)), np.arange(200), y
    )
    nobody = np.zeros(200, dtype=bool)
    estimate = assess(scores, labels, trusted=True, population=nobody).estimate()
    assert estimate.reason == "every row had a label already."
    assert estimate.whole_pool.auc == pytest.approx(roc_auc_score(y, scores))
    assert estimate.whole_pool.event_rate == y.mean()
