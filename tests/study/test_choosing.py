import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from skactiverank._models._blend._features import Features
from skactiverank._models._blend._fit import fit_blend
from skactiverank._study._choosing._candidates import batch_sizes
from skactiverank._study._choosing._cold_start import cold_start_rows
from skactiverank._study._choosing._to_teach import choose_rows

NO_LABELS = np.empty(0, dtype=int)


def numeric_features(X, rng, prior_column=None):
    return Features.from_pool(X, np.zeros(X.shape[1], dtype=int), prior_column, rng)


def scorer_of(features, X, y, rng, final):
    return fit_blend(features, features.bins.codes(X), y, rng, final=final).scorer


def chosen(features, X, scores, X_labelled, *rest):
    codes, labelled = features.bins.codes(X), features.bins.codes(X_labelled)
    return choose_rows(features, codes.__getitem__, scores, labelled, *rest)


def buy_labels(features, X, y, budget, rng):
    bought = NO_LABELS
    for n in batch_sizes(budget):
        free = np.setdiff1d(np.arange(len(X)), bought)
        known = X[bought], y[bought]
        if len(set(y[bought])) < 2:
            rows = cold_start_rows(features, X[free], *known, n, rng)
        else:
            scores = scorer_of(features, *known, rng, final=False).log_odds(X[free])
            rows = chosen(features, X[free], scores, *known, n, rng)
        bought = np.r_[bought, free[rows]]
    return bought


@pytest.mark.parametrize("n_labels", [0, 1, 14, 15, 45, 850, 1_000_000])
def test_batches_spend_exactly_the_budget_in_few_rounds(n_labels):
    sizes = batch_sizes(n_labels)
    assert sum(sizes) == n_labels
    assert all(size > 0 for size in sizes)
    assert len(sizes) <= 35


@pytest.mark.slow
def test_queries_find_rare_events_and_beat_the_prior_score():
    gains, lifts = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(12_000, 5))
        truth = 1.5 * X[:, 0] - 1.5 * X[:, 1] - 6.5
        y = (rng.random(len(X)) < expit(truth)).astype(int)
        X[:, 4] = truth + 3 * X[:, 4]
        features = numeric_features(X, rng, prior_column=4)
        bought = buy_labels(features, X, y, 150, rng)
        lifts.append(y[bought].mean() / y.mean())
        scorer = scorer_of(features, X[bought], y[bought], rng, final=True)
        gains.append(roc_auc_score(y, scorer.log_odds(X)) - roc_auc_score(y, X[:, 4]))
    assert np.mean(lifts) > 5
    assert np.mean(gains) > 0.05


def test_the_same_seed_asks_the_same_rows_and_spares_the_global_state():
    X = np.random.default_rng(0).normal(size=(500, 3))
    y = (X[:, 0] > 0.5).astype(int)
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, second = (
        buy_labels(numeric_features(X, rng), X, y, 60, rng)
        for rng in (np.random.default_rng(1), np.random.default_rng(1))
    )
    np.testing.assert_array_equal(first, second)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_queries_go_to_a_category_that_has_no_labels():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=2000), rng.random(2000) < 0.2])
    features = Features.from_pool(X, np.array([0, 2]), None, rng)
    labelled = X[X[:, 1] == 0][:300]
    y = rng.integers(2, size=300)
    rows = chosen(features, X, np.zeros(2000), labelled, y, 20, rng)
    assert X[rows, 1].mean() > 0.6


def test_infinite_log_odds_and_big_batches_are_accepted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = (X[:, 0] > 0).astype(int)
    certain = np.where(y, np.inf, -np.inf)
    rows = chosen(numeric_features(X, rng), X, certain, X[:50], y[:50], 2000, rng)
    assert len(set(rows)) == 2000


def test_the_first_batch_gives_each_cluster_its_share_of_a_sorted_pool():
    rng = np.random.default_rng(0)
    cluster = np.repeat([0, 1, 2], [1200, 600, 200])
    X = 20 * np.eye(3)[cluster] + rng.normal(size=(2000, 3))
    features = numeric_features(X, rng)
    counts = [
        np.bincount(cluster[cold_start_rows(features, X, X[:0], NO_LABELS, 50, rng)])
        for _ in range(40)
    ]
    np.testing.assert_allclose(np.mean(counts, axis=0), [30, 15, 5], atol=1)
    binomial_sd = np.sqrt(50 * 0.6 * 0.4)
    assert np.std(counts, axis=0)[0] < 0.75 * binomial_sd


def test_a_long_run_of_one_class_turns_to_unusual_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 8))
    X[:20, :3] += 4
    features = numeric_features(X, rng)
    first = cold_start_rows(features, X, X[:0], NO_LABELS, 60, rng)
    later = cold_start_rows(features, X, X[-300:], np.zeros(300, dtype=int), 60, rng)
    assert np.sum(first < 20) <= 2
    assert np.sum(later < 20) >= 8


@pytest.mark.parametrize(("label", "side"), [(0, 1), (1, -1)])
def test_the_prior_score_points_to_the_unseen_class(label, side):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    X[::10, 2] = np.nan
    features = numeric_features(X, rng, prior_column=2)
    rows = cold_start_rows(features, X, X[:10], np.full(10, label), 40, rng)
    assert np.mean(side * X[rows, 2] > 1.5) > 0.3


def test_a_prior_score_whose_top_found_nothing_gets_fewer_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 8))
    X = X[np.argsort(X[:, 2])]
    features, y = numeric_features(X, rng, prior_column=2), np.zeros(30, dtype=int)
    untried, tried = (
        np.mean(
            X[30:-30][cold_start_rows(features, X[30:-30], seen, y, 100, rng), 2] > 1.3
        )
        for seen in (X[:30], X[-30:])
    )
    assert tried < untried - 0.1
