"""Pools and labels that trip active learners up."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.model_selection import train_test_split

from skactiverank import ActiveBipartiteRanker, datasets
from skactiverank.exceptions import RankingWarning


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 150, "random_state": 0, **settings})


@pytest.mark.slow
def test_a_real_credit_pool(shared_data):
    X = pd.read_csv(shared_data / "taiwan_credit.csv.gz")
    y, aucs = X.pop("label"), []
    for seed in range(5):
        pool, X_test, labels, y_test = train_test_split(
            X, y, test_size=0.3, stratify=y, random_state=seed
        )
        fitted = ranker(budget=1000, random_state=seed)
        fitted.fit(pool[:10_000], oracle=lambda ids, labels=labels: labels.iloc[ids])
        aucs.append(fitted.score(X_test, y_test))
    assert np.mean(aucs) >= 0.745


def test_after_hundreds_of_non_events_it_keeps_looking_and_prefers_unusual_rows(
    recorder,
):
    X = np.random.default_rng(0).normal(size=(8000, 4))
    oracle, distance = recorder(np.zeros(8000, int)), np.linalg.norm(X, axis=1)
    with pytest.warns(RankingWarning, match="No event was found in 500 labels"):
        ranker(budget=500).fit(X, oracle=oracle)
    assert len(oracle.asked) == 500
    assert np.mean(distance[oracle.asked[250:]] > np.quantile(distance, 0.9)) > 0.25


@pytest.mark.parametrize("partition", ["learned", "quantile"])
def test_no_event_gives_constant_scores_and_no_certificate(partition, credit):
    X = credit[0][["age", "amount"]]
    with pytest.warns(RankingWarning, match="No event was found"):
        fitted = ranker(partition=partition).fit(X, oracle=lambda ids: 0 * ids)
    assert np.ptp(fitted.decision_function(X)) == 0
    assert (fitted.predict(X) == 0).all()
    assert (fitted.certificate_.certified, fitted.certificate_.regret_bound) == (
        False,
        1,
    )
    assert np.isnan(fitted.estimate_.auc)
    assert "0 events" in fitted.estimate_.reason


@pytest.mark.slow
def test_three_events_in_a_thousand():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 5))
    y = (rng.random(40_000) < expit(-8.6 + 2 * X[:, 0] + 1.5 * X[:, 1])).astype(int)
    assert y.mean() == pytest.approx(0.003, abs=0.001)
    assert (
        ranker(budget=1000).fit(X[:20_000], y[:20_000]).score(X[20_000:], y[20_000:])
        > 0.9
    )


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["learned", "segments"])
def test_identical_rows_are_each_bought_at_most_once(partition, grades, recorder):
    X, y = grades
    oracle = recorder(y[:400])
    ranker(partition=partition, budget=300, stop="budget").fit(X[:400], oracle=oracle)
    assert len(set(oracle.asked)) == len(oracle.asked) == 300


@pytest.mark.slow
def test_a_pool_sorted_by_label_ranks_as_well(credit):
    X, y, X_test, y_test = credit
    order = np.argsort(y, kind="stable")
    shuffled, ordered = (
        np.mean(
            [
                ranker(budget=300, random_state=s).fit(*pool).score(X_test, y_test)
                for s in range(3)
            ]
        )
        for pool in [(X, y), (X.iloc[order], y[order])]
    )
    assert ordered == pytest.approx(shuffled, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["learned", "quantile"])
@pytest.mark.parametrize(
    "settings",
    [{"budget": 10**6}, {"budget": None}, {"budget": 999, "batch_size": 5000}],
)
def test_a_budget_or_batch_larger_than_the_pool(partition, settings, credit):
    X, y = credit[0][["age", "amount"]][:200], credit[1][:200]
    fitted = ranker(partition=partition, **settings).fit(X, y)
    assert (fitted.n_labels_, fitted.stop_reason_) == (200, "pool_exhausted")


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["auto", "segments"])
def test_every_row_already_labelled(partition, grades, recorder):
    X, y = grades
    oracle = recorder(y)
    fitted = ranker(partition=partition).fit(X, y, oracle=oracle)
    assert (fitted.n_labels_, fitted.stop_reason_, oracle.calls) == (
        0,
        "pool_exhausted",
        [],
    )
    assert fitted.score(X, y) > 0.75
    assert not fitted.certificate_.certified


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "settings"),
    [
        ([-1, 1], {}),
        ([False, True], {}),
        (["good", "bad"], {"classes": ["good", "bad"], "pos_label": "bad"}),
        (["no", "yes"], {"pos_label": "yes"}),
        ([1, 0], {"pos_label": 0}),
    ],
)
def test_the_spelling_of_labels_makes_no_difference(values, settings, credit):
    X, y, X_test, y_test = credit
    values = np.array(values)
    plain = ranker(budget=80).fit(X, y)
    fitted = ranker(budget=80, **settings).fit(X, oracle=lambda ids: values[y[ids]])
    event = fitted.classes_.tolist().index(values[1])
    assert fitted.classes_.tolist() == sorted(values)
    assert fitted.classes_.dtype.kind == values.dtype.kind
    assert np.array_equal(fitted.predict_rank(X_test), plain.predict_rank(X_test))
    assert np.array_equal(
        fitted.predict_proba(X_test)[:, event], plain.predict_proba(X_test)[:, 1]
    )
    assert np.array_equal(fitted.labels_, values[plain.labels_])
    assert fitted.score(X_test, values[y_test]) == plain.score(X_test, y_test)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, None])
def test_seeds_repeat_and_the_global_state_is_untouched(seed, credit):
    before = np.random.get_state()[1:3]  # noqa: NPY002
    first, second = (
        ranker(budget=80, random_state=seed).fit(*credit[:2]) for _ in range(2)
    )
    assert first.queries_.equals(second.queries_) == (seed is not None)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.mark.slow
def test_batches_of_8000_from_two_million_rows(recorder):
    rng = np.random.default_rng(0)
    X = rng.random((2_000_000, 2), dtype=np.float32)
    oracle = recorder(rng.random(2_000_000) < X[:, 0] / 2)
    ranker(partition="uniform", budget=16_000, batch_size=8000, stop="budget").fit(
        X, oracle=oracle
    )
    assert [call.size for call in oracle.calls] == [8000, 8000]
    assert np.unique(oracle.asked).size == 16_000


@pytest.mark.slow
def test_learned_cells_certify_on_a_large_pool():
    X, y = datasets.make_credit(30_000, random_state=1)
    fitted = ranker(budget=None, epsilon=0.1).fit(X, y)
    assert fitted.stop_reason_ == "order_certified"
    assert fitted.certificate_.regret_bound <= 0.1
    assert 2000 < fitted.n_labels_ < 15_000
