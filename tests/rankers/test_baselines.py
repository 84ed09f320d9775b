import sys

import numpy as np
import pytest
from modAL.uncertainty import margin_sampling
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from skactiverank import PassiveRanker, UncertaintySamplingRanker


@pytest.fixture
def pool():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    return X, (X[:, 0] + rng.normal(size=600) > 0.5).astype(int)


def test_passive_is_its_estimator_on_random_rows(pool, recorder):
    X, y = pool
    oracle = recorder(y)
    ranker = PassiveRanker(LogisticRegression(), budget=100, random_state=0).fit(
        X, oracle=oracle
    )
    (rows,) = oracle.calls
    by_hand = LogisticRegression().fit(X[rows], y[rows])
    assert np.array_equal(
        ranker.decision_function(X).argsort(), by_hand.decision_function(X).argsort()
    )
    assert rows.mean() == pytest.approx(300, abs=50)


@pytest.mark.parametrize("strategy", [None, margin_sampling])
def test_uncertainty_sampling_asks_the_rows_nearest_one_half(strategy, pool, recorder):
    X, y = pool
    oracle = recorder(y)
    ranker = UncertaintySamplingRanker(
        LogisticRegression(), budget=100, query_strategy=strategy
    )
    ranker.fit(X, oracle=oracle)
    first, second = oracle.calls
    doubt = np.abs(LogisticRegression().fit(X[first], y[first]).decision_function(X))
    doubt[first] = np.inf
    assert set(second) == set(np.argsort(doubt)[:50])


def test_ties_give_no_contiguous_block_and_the_global_state_is_kept(pool):
    def breaking_ties(classifier, X, n_instances):
        return margin_sampling(classifier, X, n_instances, random_tie_break=True)

    before = np.random.get_state()[1:3]  # noqa: NPY002
    for strategy in (None, breaking_ties):
        ranker = UncertaintySamplingRanker(
            DummyClassifier(), budget=100, query_strategy=strategy, random_state=0
        )
        asked = ranker.fit(*pool).labels_.index
        assert np.ptp(asked[50:]) > 400
        assert asked.equals(ranker.fit(*pool).labels_.index)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_a_batch_larger_than_what_is_left(pool):
    ranker = UncertaintySamplingRanker(batch_size=400).fit(*pool)
    assert (ranker.n_labels_, ranker.stop_reason_) == (600, "pool_exhausted")


@pytest.mark.parametrize(
    "settings",
    [
        {"estimator": LinearSVC()},
        {"query_strategy": "entropy"},
        {"query_strategy": lambda c, X, n_instances: [0, 0]},
    ],
)
def test_a_strategy_that_cannot_work_costs_no_label(settings, pool, recorder):
    oracle = recorder(pool[1])
    with pytest.raises(ValueError, match="no label was bought"):
        UncertaintySamplingRanker(**settings).fit(pool[0], oracle=oracle)
    assert not oracle.calls


def test_without_the_extra_the_error_says_how_to_install_it(pool, monkeypatch):
    monkeypatch.setitem(sys.modules, "modAL.uncertainty", None)
    with pytest.raises(ImportError, match="pip install modAL-python"):
        UncertaintySamplingRanker().fit(*pool)
