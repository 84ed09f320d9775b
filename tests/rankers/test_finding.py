"""`goal="find"`, on simulated pools."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign, partitions, plots
from skactiverank.exceptions import RankingWarning

pytestmark = pytest.mark.slow


def finder(**settings):
    return ActiveBipartiteRanker(
        **{"goal": "find", "budget": 100, "random_state": 0, **settings}
    )


def n_drawn(ranker):
    return (ranker.queries_.dropna(subset="label")["chance"] < 1).sum()


@pytest.fixture(scope="module")
def faults():
    """2,000 rows with three kinds of fault, 6% in all: X, y and the kind."""
    rng = np.random.default_rng(0)
    kind = rng.choice(4, 2000, p=[0.94, 0.03, 0.02, 0.01])
    X = rng.normal(size=(2000, 5)) + 5 * np.eye(5, k=-1)[kind]
    return pd.DataFrame(X, columns=list("abcde")), (kind > 0).astype(int), kind


@pytest.fixture(scope="module")
def fitted(faults):
    return finder().fit(*faults[:2])


def test_it_finds_every_kind_and_more_events_than_ranking_does(fitted, faults):
    X, y, kind = faults
    ranking = finder(goal="rank").fit(X, y)
    assert fitted.labels_.sum() > 2 * ranking.labels_.sum()
    assert set(kind[fitted.labels_.index]) == {0, 1, 2, 3}
    assert fitted.score(X, y) > 0.97


def test_it_looks_beyond_the_kind_that_owned_labels_show(faults):
    X, y, kind = faults
    owned = np.where((X.index < 700) & (kind < 2), y, np.nan)
    ranker = finder(holdout=0).fit(X, owned, oracle=lambda rows: y[rows])
    assert {2, 3} <= set(kind[ranker.labels_.index])


def test_owned_events_alone_lead_to_their_like(faults):
    X, y, kind = faults
    owned = np.where((X.index < 400) & (kind == 2), 1, np.nan)
    ranker = finder(budget=40).fit(X, owned, oracle=lambda rows: y[rows])
    assert np.sum(kind[ranker.labels_.index[:10]] == 2) >= 7


def test_events_that_are_not_outliers_are_found_too():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    y = (np.linalg.norm(X, axis=1) < 0.6).astype(int)
    assert finder(budget=150).fit(X, y).labels_.sum() > y.sum() / 2


def test_the_events_left_agree_with_the_truth_and_the_event_rate(fitted, faults):
    estimate, n_found = fitted.estimate_, fitted.labels_.sum()
    low, high = estimate.events_left_interval
    assert low < faults[1].sum() - n_found < high < 600
    assert estimate.event_rate == pytest.approx((n_found + estimate.events_left) / 2000)


@pytest.mark.parametrize(
    ("settings", "n_draws", "n_rounds"),
    [
        ({}, 4, 4),
        ({"batch_size": 1}, 4, 40),
        ({"holdout": 15, "n_rounds": 3}, 15, 3),
        ({"holdout": 0.5, "n_rounds": 1}, 20, 1),
    ],
)
def test_holdout_is_the_number_drawn(settings, n_draws, n_rounds, faults):
    ranker = finder(budget=40, **settings).fit(*faults[:2])
    assert (n_drawn(ranker), len(ranker.history_)) == (n_draws, n_rounds)
    assert ranker.labels_.index.nunique() == 40


def test_the_auc_s_interval_holds_that_of_new_rows(fitted):
    rng = np.random.default_rng(1)
    kind = rng.choice(4, 20_000, p=[0.94, 0.03, 0.02, 0.01])
    X = rng.normal(size=(kind.size, 5)) + 5 * np.eye(5, k=-1)[kind]
    low, high = fitted.estimate_.auc_interval
    assert (
        0.5
        < low
        < fitted.score(pd.DataFrame(X, columns=list("abcde")), kind > 0)
        <= high
    )


def test_no_draws_give_no_estimate(faults):
    ranker = finder(budget=40, holdout=0).fit(*faults[:2])
    assert n_drawn(ranker) == 0
    assert np.isnan([ranker.estimate_.events_left, *ranker.history_["auc"]]).all()
    assert "holdout=0" in ranker.estimate_.reason


def test_rounds_grow_with_the_budget(faults):
    assert len(finder(budget=400).fit(*faults[:2]).history_) < 36


def test_a_pool_that_runs_out_has_no_events_left(faults):
    X, y, _ = faults
    ranker = finder(budget=500).fit(X[:90], y[:90])
    assert ranker.stop_reason_ == "pool_exhausted"
    assert ranker.estimate_.events_left_interval == (0, 0)


def test_a_pool_with_no_event_warns(faults):
    with pytest.warns(RankingWarning, match="No event was found"):
        ranker = finder(budget=30).fit(faults[0], oracle=lambda rows: 0 * rows)
    assert np.isnan(ranker.estimate_.events_left)


def test_skipped_rows_are_free_and_their_draws_are_made_up(faults):
    X, y, _ = faults
    ranker = finder().fit(X, oracle=lambda rows: np.where(rows % 4, y[rows], np.nan))
    assert ranker.n_labels_ == 100
    assert n_drawn(ranker) in (10, 11)
    assert ranker.labels_.sum() > 55


@pytest.mark.parametrize("sign", [1, -1])
def test_a_prior_score_is_tried_and_dropped_if_wrong(sign, faults):
    X, y, _ = faults
    X = X.assign(prior=sign * X[["a", "b", "c"]].max(axis=1))
    assert finder(prior_score="prior").fit(X, y).labels_.sum() > 60


def test_a_user_s_estimator_does_the_finding(faults):
    ranker = finder(estimator=LogisticRegression()).fit(*faults[:2])
    assert isinstance(ranker.estimator_, LogisticRegression)
    assert ranker.labels_.sum() > 55
    assert ranker.estimate_.events_left > 0


def test_a_dask_frame_is_counted_whole(faults, monkeypatch):
    monkeypatch.setattr("skactiverank._rankers._dask._SAMPLE_ROWS", 500)
    monkeypatch.setattr("skactiverank._rankers._dask._ROWS_PER_LABEL", 1)
    X, y, _ = faults
    ranker = finder(budget=30).fit(dd.from_pandas(X, npartitions=3), y)
    low, high = ranker.estimate_.events_left_interval
    assert low < y.sum() - ranker.labels_.sum() < high


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("partition", "quantile"),
        ("partition", partitions.Segments()),
        ("policy", "passive"),
        ("stop", "posterior"),
        ("refit", False),
        ("repeat_queries", True),
        ("budget", None),
        ("goal", "seek"),
    ],
)
def test_a_setting_that_cannot_work_is_named_first(setting, value, faults, recorder):
    oracle = recorder(faults[1])
    with pytest.raises(ValueError, match=setting):
        finder(**{setting: value}).fit(faults[0], oracle=oracle)
    assert not oracle.calls


def test_a_campaign_asks_what_fit_does_and_says_how_far_it_is(fitted, faults, tmp_path):
    X, y, _ = faults
    Campaign.create(tmp_path / "c", X, ranker=finder())
    while len(ids := (campaign := Campaign.open(tmp_path / "c")).ask().index):
        campaign.tell(pd.Series(y[ids], ids))
    assert campaign.ranker().queries_.equals(fitted.queries_)
    low, high = fitted.estimate_.events_left_interval
    advice = campaign.status().advice
    assert f"Between {low:.0f} and {high:.0f} are left" in advice
    assert "more such draws would narrow that range" in advice
    assert "holdout" not in str(campaign.status().certificate)
    assert "the next 100 labels should find about" in advice


def test_late_and_unasked_answers_count(faults, tmp_path):
    X, y, _ = faults
    campaign = Campaign.create(tmp_path / "c", X, ranker=finder())
    late = campaign.ask(10).index
    for _ in range(3):
        ids = campaign.ask(20).index
        campaign.tell(pd.Series(y[ids], ids))
    assert "no estimate of how many are left" in campaign.status().advice
    told = late.union(range(200))
    campaign.tell(pd.Series(y[told], told), unasked=True)
    status, n_found = campaign.status(), campaign.labels().sum()
    n_unasked = n_found - status.n_events
    assert f"Events found: {n_found}, of which {n_unasked} were told" in status.advice
    low, high = status.estimate.events_left_interval
    assert low < y.sum() - n_found < high


def test_the_plot_ends_at_the_events_found_below_the_total(faults):
    fitted, ax = finder(budget=400, holdout=380).fit(*faults[:2]), Figure().subplots()
    plots.EventsFoundDisplay.from_estimator(fitted, ax=ax)
    found, _, total = ax.lines
    assert list(found.get_xydata()[-1]) == [400, fitted.labels_.sum()]
    assert total.get_ydata()[0] == fitted.labels_.sum() + fitted.estimate_.events_left
    assert total.get_ydata()[0] < ax.get_ylim()[1]


def test_events_in_appended_rows_are_found_and_counted(faults, tmp_path):
    X, y, _ = faults
    campaign = Campaign.create(tmp_path / "c.db", X[:1000], ranker=finder())
    for more in (None, X[1000:]):
        if more is not None:
            before = campaign.status().estimate.events_left
            campaign.append(more)
            assert campaign.status().estimate.events_left > before + y[1000:].sum() / 3
            campaign.extend(100)
        while len(ids := campaign.ask().index):
            campaign.tell(pd.Series(y[ids], ids))
    labels = campaign.ranker().labels_
    assert labels[labels.index >= 1000].sum() > 0.8 * y[1000:].sum()


def test_a_ring_of_events_in_one_group_is_followed(fitted, faults):
    X, y, kind = faults
    groups = np.where(kind == 1, -1, np.arange(2000) // 5)
    ranker = finder(holdout=10).fit(X, y, groups=groups)
    assert ranker.labels_.sum() > 0.85 * fitted.labels_.sum()
