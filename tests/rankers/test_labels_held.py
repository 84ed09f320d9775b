"""Probabilities and figures for users who hold labels that were not asked for."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    Scorecard,
    datasets,
)
from skactiverank._rankers._graded import doubts_of
from skactiverank.partitions import ScoreBins

pytestmark = pytest.mark.slow


def book(insight, seed=0, n=4000):
    """Simulated applicants: X, y, and whom a noisy old rule accepted."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    risk = X["a"] + 0.6 * X["b"] + 0.5 * X["c"].clip(lower=0) ** 2
    y = (rng.random(n) < expit(risk - 2)).to_numpy().astype(int)
    old = X["a"] + rng.normal(0, 0.6, n) + insight * y
    return X, y, (old < old.quantile(0.65)).to_numpy()


def lender(**settings):
    return ActiveBipartiteRanker(
        **{"budget": 300, "n_rounds": 2, "random_state": 0} | settings
    )


def fit(ranker, X, y, accepted):
    return ranker.fit(X, np.where(accepted, y, np.nan), oracle=y.take)


RANKERS = {
    "default": lender(),
    "scorecard": lender(estimator=Scorecard()),
    "own estimator": lender(estimator=LogisticRegression()),
    "find": lender(goal="find", holdout=150),
    "frozen": lender(holdout=250, n_rounds=4),
    "frozen scorecard": lender(holdout=250, n_rounds=4, estimator=Scorecard()),
    "passive": PassiveRanker(budget=300, random_state=0),
}


@pytest.mark.parametrize("name", RANKERS)
def test_accepted_loans_get_the_rate_that_their_outcomes_show(name):
    X, y, accepted = book(insight=0)
    chances = fit(RANKERS[name], X, y, accepted).predict_proba(X)[:, 1]
    assert chances[accepted].mean() == pytest.approx(y[accepted].mean(), rel=0.12)
    assert chances[~accepted].mean() == pytest.approx(y[~accepted].mean(), rel=0.15)


@pytest.mark.parametrize(
    "ranker",
    [*RANKERS.values(), lender(partition=ScoreBins("b", quantiles=3))],
    ids=[*RANKERS, "fixed"],
)
def test_all_applicants_get_their_rate_though_underwriters_knew_more(ranker):
    ratios = []
    for seed in range(3):
        X, y, accepted = book(insight=1.5, seed=seed, n=3000)
        total = fit(ranker, X, y, accepted).predict_proba(X)[:, 1].mean()
        low, high = ranker.estimate_.whole_pool.event_rate_interval
        assert low < total < high
        ratios.append(total / y.mean())
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_tables_are_of_all_applicants_unless_asked():
    X, y, accepted = book(insight=0)
    ranker = fit(lender(estimator=Scorecard()), X, y, accepted)
    chances = ranker.predict_proba(X)[:, 1]
    for table, rows in [
        (ranker.cutoffs([0.35]), slice(None)),
        (ranker.cutoffs([0.35], rows="unowned"), ~accepted),
    ]:
        (cut,) = table.itertuples()
        refused = chances[rows] >= cut.threshold
        assert refused.mean() == pytest.approx(0.35, abs=0.01)
        assert cut.recall_low < refused[y[rows] == 1].mean() < cut.recall_high
    assert ranker.grades()["n_rows"].sum() == len(X)
    with pytest.raises(ValueError, match="rows must be"):
        ranker.grades(rows="rejects")


@pytest.mark.parametrize("insight", [0, 2])
def test_cells_give_the_rejects_own_rates_and_the_report_says_if_those_differ(insight):
    X, y, accepted = book(insight)
    ranker = fit(lender(estimator=Scorecard()), X, y, accepted)
    safest = ranker.cells_.iloc[-1]
    truth = y[~accepted & (ranker.apply(X) == safest.name)].mean()
    assert safest["rate_low"] < truth < safest["rate_high"]
    assert safest["event_rate"] == pytest.approx(truth, abs=0.12)
    assert ("selected by something" in " ".join(doubts_of(ranker))) == bool(insight)


def test_many_owned_labels_leave_most_of_the_budget_to_draws():
    X, y, accepted = book(insight=0)
    ranker = lender(estimator=LogisticRegression())
    many, few = (
        (fit(ranker, X, y, owned).queries_["chance"] < 1).mean()
        for owned in (accepted, accepted & (X.index < 100))
    )
    assert few < 0.45 < 0.8 < many


@pytest.fixture(scope="module")
def anomalies():
    X, y = datasets.make_anomalies(4000, event_rate=0.04, random_state=0)
    return X, y.to_numpy()


def test_a_search_s_probabilities_and_cut_offs_agree_with_its_count(anomalies):
    X, y = anomalies
    ranker = ActiveBipartiteRanker(goal="find", budget=120, random_state=0).fit(X, y)
    chances, n_found = ranker.predict_proba(X)[:, 1], ranker.labels_.sum()
    low, high = np.add(n_found, ranker.estimate_.events_left_interval)
    assert low < y.sum() < high
    assert low < chances.sum() < high
    for cut in ranker.cutoffs([0.02, 0.05, 0.2]).itertuples():
        assert (
            cut.recall_low
            <= (chances[y == 1] >= cut.threshold).mean()
            <= cut.recall_high
        )
    assert ranker.cutoffs([1])["precision"][0] == pytest.approx(
        ranker.estimate_.event_rate
    )


def test_chargebacks_lower_the_events_left_and_help_the_ranking(anomalies, tmp_path):
    X, y = anomalies
    ranker = ActiveBipartiteRanker(goal="find", budget=100, random_state=0)
    campaign = Campaign.create(tmp_path / "c.db", X, ranker=ranker)
    while len(rows := campaign.ask().index):
        campaign.tell(pd.Series(y[rows], rows))
    before = campaign.ranker()
    missed = np.setdiff1d(np.flatnonzero(y), before.labels_.index)
    campaign.tell(pd.Series(1, missed[::2]), unasked=True)
    after, unseen = campaign.ranker(), np.setdiff1d(X.index, campaign.labels().index)
    low, high = after.estimate_.events_left_interval
    assert after.estimate_.events_left < before.estimate_.events_left
    assert low <= y[unseen].sum() <= high
    assert low <= after.predict_proba(X)[:, 1].sum() - campaign.labels().sum() <= high
    aucs = [
        roc_auc_score(y[unseen], r.decision_function(X.iloc[unseen]))
        for r in (before, after)
    ]
    assert aucs[1] > aucs[0]


def test_searching_on_after_chargebacks_does_not_inflate_the_events_left(tmp_path):
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.15).astype(int)
    X = rng.normal(size=(3000, 4)) + 2.2 * y[:, None]
    ranker = ActiveBipartiteRanker(goal="find", budget=60, random_state=0)
    campaign = Campaign.create(tmp_path / "c.db", X, ranker=ranker)
    for more in (120, 0):
        while len(rows := campaign.ask(30).index):
            campaign.tell(pd.Series(y[rows], rows))
        missed = np.setdiff1d(np.flatnonzero(y), campaign.labels().index)
        if more:
            campaign.tell(pd.Series(1, missed[::2]), unasked=True)
            campaign.extend(more)
    estimate = campaign.status().estimate
    assert (
        estimate.events_left_interval[0]
        <= missed.size
        <= estimate.events_left_interval[1]
    )
    assert estimate.events_left < 2 * missed.size


def test_the_learning_curve_covers_from_its_first_points(credit):
    X, y, X_test, y_test = credit
    covered = []
    for seed in range(24):
        ranker = ActiveBipartiteRanker(budget=45, random_state=seed).fit(X, y)
        if not np.isnan((point := ranker.history_.iloc[-1])["auc"]):
            covered.append(
                point["auc_low"] < ranker.score(X_test, y_test) < point["auc_high"]
            )
    assert len(covered) - 1 <= sum(covered) >= 16
