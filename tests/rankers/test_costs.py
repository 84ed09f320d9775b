"""Prices, the cap on their sum, and rows that may never be asked."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactiverank import ActiveBipartiteRanker, PassiveRanker
from skactiverank._study._ledger import Budget, Ledger, Proposal, Purpose
from skactiverank._study._study import within_cap


@pytest.fixture(scope="module")
def priced():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    y = (rng.random(1500) < 1 / (1 + np.exp(1 - 2 * X[:, 0]))).astype(int)
    return X, y, np.exp(rng.normal(3, 0.8, 1500)).round(2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"budget": None},
        {"n_rounds": 2},
        {"goal": "find", "budget": None},
        {"holdout": 0},
        {"holdout": 0.4},
        {"holdout": 0.4, "n_rounds": 2},
        {"partition": "uniform", "n_cells": 3, "policy": "active-rank"},
        {"partition": "quantile", "n_cells": 3, "n_rounds": 3},
    ],
    ids=str,
)
def test_the_cap_is_never_passed_and_nearly_reached(priced, recorder, settings):
    X, y, costs = priced
    oracle, cap = recorder(y), 2500
    ranker = ActiveBipartiteRanker(max_cost=cap, random_state=0, **settings)
    ranker.fit(X, oracle=oracle, costs=costs)
    assert ranker.cost_ == pytest.approx(costs[oracle.asked].sum())
    assert cap - 1.5 * costs.max() < ranker.cost_ <= cap
    assert ranker.stop_reason_ == "budget" or len(oracle.calls) == ranker.n_rounds
    assert ranker.queries_["cost"].tolist() == costs[oracle.asked].tolist()


def test_repeated_queries_keep_to_the_cap(priced):
    X, _, costs = priced
    rng = np.random.default_rng(0)
    ranker = ActiveBipartiteRanker(
        "uniform", n_cells=2, budget=None, repeat_queries=True, max_cost=9000
    ).fit(X, oracle=lambda rows: (rng.random(rows.size) < 0.3) * 1, costs=costs)
    assert 9000 - costs.max() < ranker.cost_ <= 9000
    assert ranker.stop_reason_ == "budget"


@pytest.mark.slow
def test_money_goes_to_cheaper_rows_only_where_it_is_the_tighter_limit(priced):
    X, y, costs = priced
    tight = ActiveBipartiteRanker(max_cost=3000, random_state=0).fit(X, y, costs=costs)
    random = PassiveRanker(max_cost=3000, random_state=0).fit(X, y, costs=costs)
    assert random.cost_ <= 3000
    assert tight.n_labels_ > 1.3 * random.n_labels_
    loose = ActiveBipartiteRanker(budget=60, max_cost=1e6, random_state=0)
    plain = ActiveBipartiteRanker(budget=60, random_state=0).fit(X, y)
    pd.testing.assert_series_equal(loose.fit(X, y, costs=costs).labels_, plain.labels_)
    assert plain.cost_ is None


@pytest.mark.slow
def test_a_skipped_row_costs_nothing(priced):
    X, y, costs = priced
    ranker = ActiveBipartiteRanker(max_cost=1200, random_state=0).fit(
        X, oracle=lambda rows: np.where(rows % 4, y[rows], np.nan), costs=costs
    )
    assert ranker.cost_ == pytest.approx(costs[ranker.labels_.index].sum())
    assert 1150 < ranker.cost_ <= 1200 < ranker.queries_["cost"].sum()


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["rank", "find"])
def test_rows_that_may_not_be_asked_are_ranked_and_left_out(priced, recorder, goal):
    X, y, _ = priced
    barred, oracle = X[:, 0] > 0.7, recorder(y)
    draws = {"find": {"holdout": 100}}.get(goal, {})
    ranker = ActiveBipartiteRanker(budget=200, goal=goal, random_state=0, **draws)
    ranker.fit(X, oracle=oracle, costs=np.where(barred, np.inf, 1))
    assert not barred[oracle.asked].any()
    assert ranker.predict_rank(X).max() > (~barred).sum()
    low, high = ranker.estimate_.event_rate_interval
    assert low < y[~barred].mean() < high < y.mean()
    assert f"leaves out {barred.sum()} that may not" in ranker.estimate_.population
    assert ranker.grades()["n_rows"].sum() == (~barred).sum()


@pytest.mark.slow
def test_draws_cut_short_by_the_cap_still_stand_for_the_pool():
    """Dear rows are the events, so keeping whatever fits would count too few."""
    rng = np.random.default_rng(0)
    prices = np.where(np.arange(200) < 50, 10.0, 1.0)
    ledger = Ledger(
        np.full(200, -1), Budget(None, None, None, False, 45), prices=prices
    )
    totals = []
    for _ in range(4000):
        drawn = Proposal.of(rng.choice(200, 30, replace=False), Purpose.DRAWN, 0.15)
        drawn, kept = within_cap(drawn, rng.permutation(30), ledger, 0.0)
        assert prices[drawn.rows[kept]].sum() <= 45
        totals.append(((drawn.rows < 50) / drawn.chance)[kept].sum())
    assert np.mean(totals) == pytest.approx(50, abs=1.2)


@pytest.mark.parametrize(
    ("settings", "costs", "message"),
    [
        ({"max_cost": 10}, None, "give each row's price as costs"),
        ({"max_cost": -1}, [1] * 4, "max_cost"),
        ({}, "amount", r"one price for each of the 4 rows.*got 'amount'"),
        ({}, [1, np.nan, 1, 1], "such as nan at position 1"),
        ({}, [1, 1, -2, 1], "such as -2 at position 2"),
        ({}, [1, 1, "$5", 1], r"such as '\$5'"),
        ({"max_cost": 1}, [5] * 4, "same unit"),
        ({"partition": "uniform"}, [1, 1, np.inf, 1], "Leave them out of X"),
    ],
)
def test_bad_prices_are_refused_before_any_label(recorder, settings, costs, message):
    oracle = recorder([0, 1, 0, 1])
    with pytest.raises(ValueError, match=message):
        ActiveBipartiteRanker(**settings).fit(np.eye(4), oracle=oracle, costs=costs)
    assert not oracle.calls


@pytest.mark.slow
def test_owned_rows_need_no_price_and_costs_are_routed(priced):
    X, y, costs = priced
    owned = np.arange(y.size) < 100
    ranker = ActiveBipartiteRanker(max_cost=500, n_rounds=1, random_state=0)
    with config_context(enable_metadata_routing=True):
        make_pipeline(StandardScaler(), ranker).fit(
            X,
            np.where(owned, y, np.nan),
            oracle=y.take,
            costs=np.where(owned, np.nan, costs),
        )
    assert 0 < pickle.loads(pickle.dumps(ranker)).cost_ <= 500
