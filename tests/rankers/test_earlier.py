"""Labelled rows of another pool train the scorer, and count nowhere else."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, PassiveRanker


def quarter(n, shift, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 8)), columns=list("abcdefgh"))
    return X, (X.sum(axis=1) / 2 + shift > rng.logistic(size=n)).to_numpy().astype(int)


OLD, NEW, TEST = quarter(600, 1.0, 0), quarter(1000, -1.5, 1), quarter(3000, -1.5, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranker",
    [
        ActiveBipartiteRanker(),
        ActiveBipartiteRanker(goal="find"),
        ActiveBipartiteRanker(holdout=0.5),
        ActiveBipartiteRanker(estimator=LogisticRegression()),
        PassiveRanker(),
    ],
    ids=repr,
)
def test_earlier_rows_improve_the_order_and_are_in_no_rank(ranker):
    ranker.set_params(budget=40, random_state=0)
    alone = ranker.fit(*NEW).score(*TEST)
    helped = np.mean(
        [
            ranker.set_params(random_state=seed).fit(*NEW, earlier=OLD).score(*TEST)
            for seed in range(3)
        ]
    )
    best = roc_auc_score(TEST[1], TEST[0].sum(axis=1))
    assert helped > max(alone, best - 0.03)
    assert ranker.n_labels_ == 40
    assert ranker.predict_rank(NEW[0]).max() == 1000


@pytest.mark.slow
def test_the_estimate_and_the_probabilities_follow_the_new_pool():
    (X, y), groups = NEW, np.arange(1000) // 2
    ranker = ActiveBipartiteRanker(budget=200, random_state=0)
    estimate = ranker.fit(X, y, earlier=OLD, groups=groups).estimate_
    low, high = estimate.event_rate_interval
    assert low < y.mean() < high < OLD[1].mean()
    assert (estimate.n_labels, estimate.population) == (200, "all rows")
    assert ranker.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.07)


@pytest.mark.slow
def test_labels_column_order_gaps_and_containers_do_not_matter():
    def scores(X, X_old, y, y_old, **more):
        ranker = ActiveBipartiteRanker(
            budget=30, estimator=LogisticRegression(), random_state=0, **more
        )
        ranker.fit(X, oracle=y.take, earlier=(X_old, y_old))
        return ranker.predict_rank(X)

    plain, words = scores(NEW[0], OLD[0], NEW[1], OLD[1]), np.array(["good", "bad"])
    X_old = pd.concat([OLD[0], TEST[0][:5]]).iloc[:, ::-1]
    y_old = [*words[OLD[1]], *[None] * 5]
    spelled = scores(NEW[0], X_old, words[NEW[1]], y_old, pos_label="bad")
    in_polars = scores(pl.from_pandas(NEW[0]), pl.from_pandas(OLD[0]), NEW[1], OLD[1])
    np.testing.assert_array_equal(spelled, plain)
    np.testing.assert_array_equal(in_polars, plain)


@pytest.mark.parametrize(
    ("earlier", "settings", "message"),
    [
        (OLD[0], {}, "must be a pair"),
        ((OLD[0].drop(columns="c"), OLD[1]), {}, r"earlier cannot.*lack \['c'\]"),
        ((OLD[0], OLD[1][:5]), {}, "earlier cannot.*5 labels"),
        ((OLD[0], np.array(["good", "bad"])[OLD[1]]), {}, "pos_label"),
        ((OLD[0], [None] * 600), {}, "no labels"),
        (OLD, {"partition": "uniform", "n_cells": 2}, "fixed cells have none"),
    ],
)
def test_bad_earlier_rows_are_refused_before_any_label(
    recorder, earlier, settings, message
):
    oracle = recorder(NEW[1])
    with pytest.raises(ValueError, match=message):
        ActiveBipartiteRanker(**settings).fit(NEW[0], oracle=oracle, earlier=earlier)
    assert not oracle.calls
