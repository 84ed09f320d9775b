"""Estimates on fixed cells, against the truth of simulated ones."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

from skactiverank import ActiveBipartiteRanker
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._posterior import Hint
from skactiverank._quality._cell_order import Draws, estimate_cell_order
from skactiverank._quality._cell_rates import draw_rates, likely_rates
from skactiverank._quality._tempering import sample_posterior
from skactiverank.benchmarks._coverage import CASES, measure
from skactiverank.partitions import ScoreBins
from skactiverank.policies import ActiveRank, Passive

GOAL = Goal(0.05, 0.05, "roc")
BANDS = stats.norm.ppf((np.arange(40) + 0.5) / 40)


def judge(evidence, n_rows, rng, within=None):
    return estimate_cell_order(evidence, draw_rates(evidence, rng), n_rows, rng, within)


def as_rows(scores, rates, weights=1.0):
    """Each cell as one event and one other row, for scikit-learn's metrics."""
    return {
        "y_true": np.repeat([1, 0], rates.size),
        "y_score": np.tile(scores, 2),
        "sample_weight": np.r_[weights * rates, weights * (1 - rates)],
    }


def test_the_sampler_finds_a_known_posterior_with_two_modes():
    def log_likelihood(z):
        modes = [stats.norm.logpdf(z[:, 0], at, 0.1) for at in (-0.5, 1.5)]
        return np.logaddexp(*modes) + stats.norm.logpdf(z[:, 1], 2, 0.5)

    rng = np.random.default_rng(0)
    points = np.vstack([sample_posterior(log_likelihood, 2, rng) for _ in range(20)])
    left, right = stats.norm.pdf([-0.5, 1.5], scale=np.sqrt(1.01))
    assert (points[:, 0] > 0.5).mean() == pytest.approx(
        right / (left + right), abs=0.04
    )
    assert points[:, 1].mean() == pytest.approx(1.6, abs=0.04)
    assert points[:, 1].var() == pytest.approx(0.2, rel=0.12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "widest"),
    [("noise, 16 cells", 0.08), ("weak signal, 16 cells", 0.1), ("credit", 0.13)],
)
def test_intervals_cover_under_the_adaptive_policy(name, widest):
    means = pd.DataFrame(measure(CASES[name], seed) for seed in range(200, 240)).mean()
    assert (means.filter(like="coverage") >= 0.9).all()
    assert abs(means["signed error"]) < 0.018
    assert means["width"] < widest


@pytest.mark.slow
@pytest.mark.parametrize("n_cells", [5, 700])
def test_with_many_labels_it_is_the_curve_of_the_given_order(n_cells):
    rng = np.random.default_rng(0)
    rates, n_rows = rng.random(n_cells), rng.integers(10**6, 10**7, n_cells)
    scores, labels = (rates + rng.random(n_cells)).round(1), np.full(n_cells, 10**4)
    weights, events = n_rows / n_rows.sum(), (labels * rates).round().astype(int)
    evidence = Evidence(weights, labels, events, GOAL, own_scores=scores)
    result = judge(evidence, n_rows, rng)
    fpr, tpr, _ = roc_curve(**(rows := as_rows(scores, rates, weights)))
    assert result.auc == pytest.approx(roc_auc_score(**rows), abs=0.002)
    assert result.ks == pytest.approx((tpr - fpr).max(), abs=0.003)
    band = result.roc_band
    assert band["tpr"].to_numpy() == pytest.approx(
        np.interp(band["fpr"], fpr, tpr), abs=0.005
    )
    assert band["tpr"].between(band["lower"], band["upper"]).all()
    assert (result.n_labels, result.n_events) == (labels.sum(), events.sum())


class Backwards(Passive):
    def rank(self, n_labels, n_events, memory):
        return -(n_events + 1) / (n_labels + 2)


class Informed(Passive):
    """Knows the true order from elsewhere, and ignores the labels."""

    def rank(self, n_labels, n_events, memory):
        return np.arange(n_labels.size)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "bins", "budget"),
    [("active-rank", True, 500), (Backwards(), True, 500), (Informed(), False, 150)],
)
def test_a_policys_own_order_is_the_one_judged(policy, bins, budget):
    X, rates = pd.DataFrame({"s": np.repeat(BANDS, 200)}), expit(BANDS - 1.5)
    errors, covered = [], []
    for seed in range(15):
        y = np.random.default_rng(seed).random(len(X)) < np.repeat(rates, 200)
        ranker = ActiveBipartiteRanker(
            ScoreBins("s", quantiles=40) if bins else "segments",
            policy=policy,
            budget=budget,
            stop="budget",
            random_state=seed,
        ).fit(X if bins else X.rank(method="dense").astype(int), y)
        cells = pd.DataFrame({"s": BANDS if bins else np.arange(1, 41)})
        truth = roc_auc_score(**as_rows(ranker.decision_function(cells), rates))
        low, high = ranker.estimate_.auc_interval
        errors.append(ranker.estimate_.auc - truth)
        covered.append(low <= truth <= high)
    assert abs(np.mean(errors)) < 0.025
    assert np.mean(covered) >= 0.85


@pytest.mark.slow
def test_a_rank_that_borrows_from_neighbours_gets_the_credit():
    case = CASES["a wave, own smoothing rank"]
    means = pd.DataFrame(measure(case, seed) for seed in range(200, 220)).mean()
    assert abs(means["signed error"]) < 0.04
    assert means["AUC coverage"] >= 0.85


@pytest.mark.parametrize(
    "rank",
    [
        ActiveRank().rank,
        lambda labels, events, memory: events / labels,
        lambda labels, events, memory: memory["rates"] if labels.any() else labels,
    ],
    ids=["observed rates", "undefined without labels", "needs its memory"],
)
def test_a_cells_own_labels_never_reach_its_prior(rank):
    evidence = CASES["noise, 16 cells"].sample(0)
    with_rank, without = (
        draw_rates(evidence, np.random.default_rng(0), given) for given in (rank, None)
    )
    assert np.array_equal(with_rank, without)


def binormal_draws(rng, n_per_cell):
    """Three bands of a score, and the AUC once the top two have changed places."""
    y = (rng.random(40_000) < 0.2).astype(int)
    scores = rng.normal(1.5 * y)
    cells, places = np.searchsorted([0.5, 1.2], scores), np.array([0.0, 2, 1])
    rows = np.concatenate([np.flatnonzero(cells == c)[:n_per_cell] for c in range(3)])
    n_rows = np.bincount(cells)
    evidence = Evidence(
        n_rows / n_rows.sum(),
        np.bincount(cells[rows]),
        np.bincount(cells[rows], y[rows]).astype(int),
        GOAL,
        hint=Hint(np.array([-3.0, -1.2, 0.5]), trusted=True, learned=True),
        own_scores=places,
    )
    draws = Draws(cells[rows], scores[rows], y[rows])
    return evidence, n_rows, draws, roc_auc_score(y, 100 * places[cells] + scores)


@pytest.mark.slow
def test_a_score_within_cells_is_judged_with_their_order():
    rng = np.random.default_rng(0)
    evidence, n_rows, draws, truth = binormal_draws(rng, 5000)
    both = judge(evidence, n_rows, rng, within=draws)
    assert both.auc == pytest.approx(truth, abs=0.01)
    assert judge(evidence, n_rows, rng).auc < truth - 0.02

    covered = []
    for _ in range(30):
        evidence, n_rows, few, truth = binormal_draws(rng, 50)
        low, high = judge(evidence, n_rows, rng, within=few).auc_interval
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.9
    with pytest.raises(ValueError, match="the draws that the evidence counts"):
        judge(evidence, n_rows, rng, within=draws)


def test_a_small_cell_with_no_draw_keeps_its_mass():
    n_rows, labels = np.array([47_500, 5_000, 47_500]), np.array([40, 0, 40])
    evidence = Evidence(n_rows / n_rows.sum(), labels, np.array([4, 0, 20]), GOAL)
    y = np.repeat([1, 0, 1, 0], [4, 36, 20, 20])
    tied = Draws(np.repeat([0, 2], 40), np.zeros(80), y)
    plain, within = (
        judge(evidence, n_rows, np.random.default_rng(0), within=draws)
        for draws in (None, tied)
    )
    assert within.auc_interval == pytest.approx(plain.auc_interval)


@pytest.mark.parametrize("n_labels", [0, 100])
def test_rates_before_any_event(n_labels):
    evidence = Evidence(np.full(3, 1 / 3), np.full(3, n_labels), np.zeros(3, int), GOAL)
    rng = np.random.default_rng(0)
    lower, upper = likely_rates(evidence, draw_rates(evidence, rng))
    assert lower.max() == 0
    assert (upper >= stats.beta.ppf(0.95, 0.5, n_labels + 0.5) - 1e-9).all()
    assert "0 events" in judge(evidence, np.full(3, 500), rng).reason
