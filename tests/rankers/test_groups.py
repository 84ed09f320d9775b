"""Rows of one customer are held out together."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier

from skactiverank import ActiveBipartiteRanker, Campaign, PassiveRanker
from skactiverank._models._blend._codes import Kind
from skactiverank._models._blend._groups import (
    bootstrap,
    label_worth,
    make_folds,
    without_own_group,
)
from skactiverank._models._blend._logistic import fit_logistic
from skactiverank.benchmarks._groups import simulated_customers


@pytest.fixture(scope="module")
def customers():
    return simulated_customers(80, 20, 3.0, np.random.default_rng(0))


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranker",
    [
        ActiveBipartiteRanker(),
        ActiveBipartiteRanker(estimator=KNeighborsClassifier(5)),
        PassiveRanker(),
    ],
    ids=["default", "neighbours", "passive"],
)
def test_the_estimate_describes_new_customers(ranker, customers):
    X, y, groups = customers
    new = simulated_customers(5000, 1, 3.0, np.random.default_rng(9))[:2]
    ranker.set_params(budget=500, random_state=0)
    assert ranker.fit(X, y).estimate_.auc_interval[0] > ranker.score(*new)
    # Any one pool may be the one in twenty that an interval misses.
    n_covered = 0
    for seed in range(3):
        X, y, groups = simulated_customers(80, 20, 3.0, np.random.default_rng(seed))
        low, high = ranker.fit(X, y, groups=groups).estimate_.auc_interval
        n_covered += low <= ranker.score(*new) <= high < low + 0.5
    assert n_covered >= 2


@pytest.mark.slow
def test_chosen_rows_are_spread_over_customers_and_a_campaign_agrees(
    customers, tmp_path
):
    X, y, groups = customers
    names = [f"c{group}" for group in groups]
    ranker = ActiveBipartiteRanker(budget=160, random_state=0)
    plain, spread = (
        np.bincount(groups[ranker.fit(X, y, groups=given).labels_.index], minlength=80)
        for given in (None, names)
    )
    assert spread.std() < 0.85 * plain.std()
    campaign = Campaign.create(tmp_path / "c.db", X, groups=names, ranker=ranker)
    while len(ids := Campaign.open(campaign.path).ask().index):
        campaign.tell(pd.Series(y[ids], ids))
    assert campaign.status().estimate.auc_interval == ranker.estimate_.auc_interval


@pytest.mark.slow
def test_the_estimate_is_right_on_average_when_rows_are_nearly_copies():
    rng, errors = np.random.default_rng(0), []
    for seed in range(8):
        X = rng.normal(size=(5250, 8))
        y = (X[:, :3] @ [1.2, 0.8, -0.5] - 1.5 > rng.logistic(size=5250)).astype(int)
        groups = np.arange(5000) // 20
        pool = X[groups] + rng.normal(0, 0.02, (5000, 8))
        ranker = ActiveBipartiteRanker(budget=600, n_rounds=3, random_state=seed)
        estimate = ranker.fit(pool, y[groups], groups=groups).estimate_
        errors.append(estimate.auc - ranker.score(X[250:], y[250:]))
    assert abs(np.mean(errors)) < 0.02


def test_copies_of_a_label_are_worth_one_together():
    groups, rng = np.arange(3000) // 3, np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    assert label_worth(y[groups], groups) == pytest.approx(1 / 3)
    assert label_worth(y, groups) == pytest.approx(1, abs=0.1)


@pytest.mark.slow
def test_groups_of_one_row_change_nothing(credit):
    ranker = ActiveBipartiteRanker(budget=100, holdout=20, random_state=0)
    alone = ranker.fit(*credit[:2], groups=range(1500)).decision_function(credit[2])
    assert np.array_equal(alone, ranker.fit(*credit[:2]).decision_function(credit[2]))


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({"holdout": 20}, np.arange(1600) // 20, "proven only for independent rows"),
        (
            {"partition": "quantile"},
            np.arange(1600) // 20,
            "proven only for independent",
        ),
        ({}, np.arange(80), "one value for each of the 1,600 rows"),
        ({}, [None, 1] * 800, "missing for 800 rows"),
        ({}, np.zeros(1600), "All rows are in one group"),
    ],
)
def test_refusals_come_before_any_label(settings, groups, message, customers, recorder):
    oracle = recorder(customers[1])
    with pytest.raises(ValueError, match=message):
        ActiveBipartiteRanker(**settings).fit(
            customers[0], oracle=oracle, groups=groups
        )
    assert not oracle.calls


@pytest.mark.slow
def test_groups_are_routed_to_the_ranker_and_to_the_splitter(customers):
    X, y, groups = customers
    ranker = ActiveBipartiteRanker(budget=100, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            ranker,
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
            return_indices=True,
        )
    rows = found["indices"]["train"][0]
    direct = ranker.fit(X[rows], y[rows], groups=groups[rows])
    assert found["estimator"][0].labels_.equals(direct.labels_)


def test_folds_and_bags_never_split_a_group(customers):
    _, y, groups = customers
    rng = np.random.default_rng(0)
    for parts in (make_folds(y, groups, 4, rng), bootstrap(y.size, groups, 4000, rng)):
        assert (
            pd.Series(parts).groupby(groups).nunique().max()
            == 1
            < np.unique(parts).size
        )


def test_leaving_a_group_out_agrees_with_fitting_without_it():
    X, y, groups = simulated_customers(60, 10, 1.0, np.random.default_rng(0))
    basis, kinds = np.c_[np.ones(600), X], np.r_[Kind.INTERCEPT, [Kind.RANK] * 8]
    fit = fit_logistic(basis, y, kinds, np.arange(-1, 8), 0)
    refitted = np.concatenate(
        [
            basis[own]
            @ fit_logistic(basis[~own], y[~own], kinds, np.arange(-1, 8), 0).coef
            for own in (groups == group for group in range(60))
        ]
    )
    error = np.abs(without_own_group(fit, basis, y, groups) - refitted).mean()
    assert error < 0.3 * np.abs(basis @ fit.coef - refitted).mean()
