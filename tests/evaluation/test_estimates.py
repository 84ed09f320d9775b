"""The figures, against scikit-learn on all labels."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from skactiverank import evaluate
from skactiverank._quality._score_draws import Sample, round_shares
from skactiverank.exceptions import RankingWarning


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def challengers(scores, y, budget):
    """Judge with five seeds, since one interval in twenty is meant to miss."""
    results = [
        evaluate(scores, y, budget=budget, n_rounds=3, random_state=seed)
        for seed in range(5)
    ]
    estimates = [result.estimates["challenger"] for result in results]
    truth = roc_auc_score(y, scores["challenger"])
    assert sum(holds(e.auc_interval, truth) for e in estimates) >= 4
    return results, np.array([e.auc for e in estimates]) - truth


@pytest.mark.parametrize("n_rounds", [None, 3])
def test_a_budget_as_large_as_the_pool_gives_the_exact_figures(simulate, n_rounds):
    scores, y = simulate(400)
    scores["grade"] = np.digitize(scores["challenger"], [-1, 0, 1])
    scores["ends"] = scores["champion"].where(scores["champion"].abs() < 2, np.inf)
    result = evaluate(scores, y, budget=5000, n_rounds=n_rounds, random_state=0)
    for name, score in scores.rank().items():
        e = result.estimates[name]
        assert e.auc == pytest.approx(roc_auc_score(y, score), abs=1e-12)
        assert e.auc_interval == (e.auc, e.auc)
        assert e.average_precision == pytest.approx(average_precision_score(y, score))
        ks = ks_2samp(score[y == 0], score[y == 1], "greater", method="asymp").statistic
        assert e.ks == pytest.approx(ks)
        fpr, tpr, _ = roc_curve(y, score, drop_intermediate=False)
        curve = np.interp(e.roc_band["fpr"], fpr, tpr)
        np.testing.assert_allclose(e.roc_band["tpr"], curve, atol=1e-9)
        assert (e.event_rate, e.events_left) == pytest.approx((y.mean(), 0))
    assert "exact" in str(result)


@pytest.mark.slow
def test_intervals_cover_and_errors_beat_a_random_sample(simulate):
    scores, y = simulate(4000)
    aucs = [roc_auc_score(y, scores[name]) for name in scores]
    gap, (fpr, tpr, _) = aucs[1] - aucs[0], roc_curve(y, scores["challenger"])
    precision = average_precision_score(y, scores["challenger"])
    covered, errors, plain = [], [], []
    for seed in range(80):
        result = evaluate(scores, y, budget=300, n_rounds=3, random_state=seed)
        value, ends = result.difference("challenger", "champion")
        e = result.estimates["challenger"]
        covered.append(
            [
                holds(ends, gap),
                holds(e.auc_interval, aucs[1]),
                holds(e.ks_interval, max(tpr - fpr)),
                holds(e.average_precision_interval, precision),
                holds(e.event_rate_interval, y.mean()),
                holds(e.events_left_interval, y.sum() - result.labels.sum()),
                holds(e.roc_band.iloc[20, 2:].tolist(), np.interp(0.2, fpr, tpr)),
            ]
        )
        errors.append((value - gap, np.ptp(ends) / 3.92))
        rows = np.random.default_rng(seed).choice(y.size, 300, replace=False)
        old, new = (roc_auc_score(y[rows], s[rows]) for s in scores.to_numpy().T)
        plain.append(new - old - gap)
    assert np.mean(covered, axis=0).min() >= 0.9
    error, stated = np.sqrt(np.mean(np.square(errors), axis=0))
    assert error < 0.9 * np.sqrt(np.mean(np.square(plain)))
    assert stated < 1.5 * error


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No score could be judged")
def test_intervals_cover_with_a_handful_of_events():
    covered = []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        y = rng.random(3000) < 0.02
        score = rng.normal(size=y.size) + rng.uniform(0.3, 2.5) * y
        e = evaluate(score, y, budget=250, n_rounds=2, random_state=seed).estimates[
            "score"
        ]
        if 2 <= e.n_events < 20:
            covered.append(holds(e.auc_interval, roc_auc_score(y, score)))
    assert len(covered) > 60
    assert np.mean(covered) >= 0.93


def test_scores_are_judged_as_given(scored):
    scores, y = scored
    good = scores["challenger"]
    given = {"good": good, "same": np.exp(good), "reversed": -good, "flat": good * 0}
    result = evaluate(given, y, budget=300, random_state=0)
    estimates = result.estimates
    assert holds(estimates["good"].auc_interval, roc_auc_score(y, good))
    assert estimates["reversed"].auc == pytest.approx(1 - estimates["good"].auc)
    assert estimates["reversed"].auc_interval[1] < 0.5
    assert "'reversed' points the wrong way" in " ".join(str(result).split())
    assert estimates["flat"].auc_interval == pytest.approx((0.5, 0.5))
    assert result.difference("same", "good") == (0, (0, 0))


def test_a_lone_reversed_score_comes_out_below_a_half(scored):
    scores, y = scored
    results, errors = challengers(-scores[["challenger"]], y, 300)
    assert all(r.estimates["challenger"].auc_interval[1] < 0.5 for r in results)
    assert abs(errors.mean()) < 0.03


def test_a_score_that_is_noise_has_room_in_its_ks_interval(scored):
    noise = np.random.default_rng(1).integers(2, size=2000)
    for score in (noise, -noise):
        result = evaluate(score, scored[1], budget=200, random_state=0)
        assert result.estimates["score"].ks_interval[1] > 0.02


@pytest.mark.slow
def test_weights_add_up_in_a_large_pool(simulate):
    scores, y = simulate(250_000)
    result = evaluate(scores, y, budget=1000, n_rounds=2, random_state=0)
    assert result.queries["weight"].sum() == pytest.approx(1, abs=0.05)
    assert holds(result.estimates["champion"].event_rate_interval, y.mean())


def test_a_rate_that_no_smooth_curve_follows_is_still_measured():
    rng = np.random.default_rng(0)
    score = rng.random(20_000)
    y = rng.random(score.size) < np.where(score * 40 % 2 < 1, 0.02, 0.6 * score)
    other = np.floor(score * 40) % 2 + rng.normal(size=score.size)
    result = evaluate(
        {"a": score, "b": other}, y, budget=4000, n_rounds=3, random_state=0
    )
    value, ends = result.difference("a", "b")
    assert holds(ends, roc_auc_score(y, score) - roc_auc_score(y, other))
    assert result.difference("b", "a") == (-value, (-ends[1], -ends[0]))


def test_a_validator_can_check_it_by_hand(simulate):
    scores, y = simulate(20_000)
    result = evaluate(scores, y, budget=3000, n_rounds=3, random_state=0)
    asked = result.queries
    assert (asked["label"] == y[asked["id"]]).all()
    assert asked["weight"].sum() == pytest.approx(1, abs=0.03)
    for name, estimate in result.estimates.items():
        assert (result.scores[name] == scores[name].to_numpy()[asked["id"]]).all()
        by_hand = roc_auc_score(
            asked["label"], result.scores[name], sample_weight=asked["weight"]
        )
        assert by_hand == pytest.approx(estimate.auc, abs=0.005)


def test_rounds_of_equal_chances_weigh_as_one_random_sample():
    n_drawn, n_free = np.array([10, 50, 25]), np.array([100, 90, 40])
    rounds = np.repeat(np.arange(3), n_drawn)
    sample = Sample.of_draws(
        np.arange(85),
        np.zeros(85, int),
        rounds,
        (n_drawn / n_free)[rounds],
        round_shares(n_drawn, n_free),
    )
    np.testing.assert_allclose(sample.weights, 100 / 85)
    assert sample.noise.sum() == pytest.approx(100**2 * (1 / 85 - 1 / 100), rel=0.25)


def test_owned_labels_stand_only_for_themselves(simulate):
    scores, y = simulate(4000)
    owned = np.where((y == 1) & (scores["champion"] < 0.5), 1, np.nan)
    result = evaluate(scores, owned, oracle=lambda i: y[i], budget=600, random_state=0)
    assert result.labels.size == 600
    assert np.isnan(owned[result.labels.index]).all()
    estimate = result.estimates["champion"]
    assert holds(estimate.auc_interval, roc_auc_score(y, scores["champion"]))
    assert holds(estimate.event_rate_interval, y.mean())
    assert (result.queries["status"] == "owned").sum() == np.nansum(owned)


@pytest.mark.slow
def test_with_groups_the_interval_is_that_of_resampled_customers():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 10)
    risk, hidden = rng.normal(size=(2, 150))[:, groups]
    y = rng.random(groups.size) < expit(risk + 3 * hidden - 1)
    resampled = [
        roc_auc_score(y, risk, sample_weight=rng.poisson(size=150)[groups])
        for _ in range(150)
    ]

    def width(**options):
        result = evaluate(risk, y, random_state=0, **options)
        return np.ptp(result.estimates["score"].auc_interval)

    whole = width(groups=groups, budget=None)
    assert whole == pytest.approx(3.92 * np.std(resampled), rel=0.2)
    assert width(groups=groups, budget=500) > 1.5 * width(budget=500)


def test_with_no_event_there_is_no_estimate_and_the_labels_are_kept(scored):
    with pytest.warns(RankingWarning, match="held 0 events"):
        result = evaluate(scored[0], oracle=np.zeros_like, budget=50, random_state=0)
    assert result.labels.size == 50
    assert result.summary().isna().all(axis=None)
    assert np.isnan(result.difference("champion", "challenger")[0])
    assert "no AUC estimate" in str(result)


@pytest.mark.slow
def test_rare_events_are_sought_out(simulate):
    scores, y = simulate(30_000, level=-6.0)
    results = [evaluate(scores, y, budget=1000, random_state=k) for k in range(10)]
    assert np.mean([r.labels.mean() for r in results]) > 1.2 * y.mean()
    truth = roc_auc_score(y, scores["challenger"])
    assert (
        sum(holds(r.estimates["challenger"].auc_interval, truth) for r in results) >= 8
    )
    # The interval itself says how little a few events tell.
    assert np.ptp(results[0].estimates["champion"].auc_interval) > 0.3


@pytest.mark.slow
def test_scores_beyond_those_modelled_are_judged_as_well(scored):
    scores, y = scored
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(y.size, 9)))
    results, errors = challengers(noise.join(scores["challenger"]), y, 500)
    assert abs(errors.mean()) < 0.03
    assert results[0].differences()["against"].tolist() == [0] * 9
