"""Rows retire, by id or by age, and the work is counted by day."""

import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, load
from skactiverank.exceptions import CampaignError, RankingWarning


@pytest.fixture
def queue(alerts, tmp_path):
    """Return a function that works a search through its first days, 20 rows on each."""
    X, y = alerts

    def queue(n_days, lifetime=3, valued=False, reviews=20, **settings):
        def given(day):
            rows = X[200 * day : 200 * (day + 1)]
            values = rows["amount"] if valued else None
            return {"X": rows, "sample_ids": rows.index, "values": values}

        settings = {"goal": "find", "budget": 20, "random_state": 0} | settings
        campaign = Campaign.create(
            tmp_path / "c.db",
            **given(0),
            time="when",
            lifetime=lifetime,
            ranker=ActiveBipartiteRanker(**settings),
        )
        for day in range(n_days):
            campaign.append(**given(day), budget=20)
            if reviews:
                campaign.tell(y[campaign.ask(reviews).index])
        return campaign

    return queue


def test_only_live_rows_are_asked_ranked_and_counted(queue, alerts):
    (X, y), campaign = alerts, queue(6, valued=True)
    log = campaign.log()
    today = (log["action"] == "append").cumsum()[log["action"] == "ask"]
    born = X.index.get_indexer(log["id"][today.index]) // 200
    assert len(born) == 120
    assert set(today - born) <= {0, 1, 2}
    live, labels = X[600:1200], campaign.labels()
    assert campaign.rows().index.equals(live.index)
    status, ranker = campaign.status(), campaign.ranker()
    assert (status.n_live, status.n_labels, status.n_found) == (600, 120, labels.sum())
    assert status.value_found == pytest.approx(labels @ X["amount"][labels.index])
    assert ranker.cells_["n_rows"].sum() == ranker.grades()["n_rows"].sum() == 600
    assert ranker.predict_rank(live).max() == 600
    assert "600 live rows" in status.advice
    estimate, unseen = status.estimate, live.index.difference(labels.index)
    assert estimate.population == "the live rows"
    low, high = estimate.events_left_interval
    assert low <= y[unseen].sum() <= high < len(unseen)
    low, high = estimate.value_left_interval
    assert low <= y[unseen] @ X["amount"][unseen] <= high
    n_live_found = labels.reindex(live.index).sum()
    assert estimate.event_rate * 600 == pytest.approx(
        n_live_found + estimate.events_left
    )


def test_the_days_add_up(queue, alerts):
    (X, y), campaign = alerts, queue(5, valued=True)
    log = campaign.log()
    day = (log["action"] == "append").cumsum()
    told = log[log["action"] == "tell"].assign(day=day).astype({"label": int})
    told["value"] = told["label"] * X["amount"][told["id"]].to_numpy()
    missed = y[:200].drop(campaign.labels().index, errors="ignore").idxmax()
    campaign.tell({missed: 1}, unasked=True)
    campaign.append(X[1000:1200], X.index[1000:1200], values=X["amount"][1000:1200])
    daily, by_day = campaign.daily(), told.groupby("day")
    assert daily.index.tolist() == pd.date_range("2026-03-01", periods=6).tolist()
    assert daily["n_rows"].tolist() == [200] * 6
    assert daily["n_reviews"].tolist() == [20] * 5 + [0]
    assert daily["n_unasked"].tolist() == [0, 0, 0, 0, 1, 0]
    assert (daily["n_events"] - daily["n_unasked"])[:5].tolist() == [
        *by_day["label"].sum()
    ]
    late = daily["n_unasked"] * X["amount"][missed]
    assert np.allclose((daily["value"] - late)[:5], by_day["value"].sum())
    n_seen = np.bincount(X.index.get_indexer(told["id"]) // 200)
    assert daily["n_retired_unseen"].tolist() == [0, 0, 0, *(200 - n_seen[:3])]


def test_with_no_times_each_append_is_a_line(credit, tmp_path):
    X, y = credit[:2]
    campaign = Campaign.create(tmp_path / "c.db", X[:300])
    campaign.tell({5: 1}, unasked=True)
    campaign.append(X[300:500])
    ids = campaign.ask(10).index
    campaign.tell(dict(zip(ids, y[ids], strict=True)))
    assert campaign.retire([5, *np.setdiff1d(range(6, 30), ids)[:7]]) == 8
    daily = campaign.daily()
    assert daily.index.name == "append"
    assert daily.to_numpy().tolist() == [
        [300, 0, 1, 1, 0],
        [200, 10, y[ids].sum(), 0, 7],
    ]


def test_an_open_question_is_withdrawn_free_and_its_late_answer_kept(queue, alerts):
    y, campaign = alerts[1], queue(1, reviews=0)
    ids = campaign.ask(20).index
    assert campaign.retire(ids[:5]) == 5
    assert campaign.retire(ids[:5]) == 0
    assert campaign.pending().index.equals(ids[5:])
    more = campaign.ask().index
    assert len(more) == 5
    assert campaign.tell(y[ids.append(more)]) == 25
    assert campaign.tell(y[ids]) == 0
    status = campaign.status()
    assert (status.n_labels, status.n_skipped, status.n_live) == (20, 0, 195)
    assert campaign.labels().equals(y[ids.append(more)].sort_index().rename("label"))


def test_a_late_label_fetches_its_row_back_and_trains(queue, alerts):
    (X, y), campaign = alerts, queue(5)
    old = y[:200].drop(campaign.labels().index, errors="ignore")
    with pytest.raises(CampaignError, match="never asked for"):
        campaign.tell(old[:1])
    before = campaign.ranker().decision_function(X[-200:])
    assert campaign.tell(old, unasked=True) == len(old)
    again = Campaign.open(campaign.path)
    assert again.labels()[old.index].equals(old.rename("label"))
    assert again.rows().index.equals(X.index[400:1000])
    assert not np.allclose(again.ranker().decision_function(X[-200:]), before)
    assert again.tell(old, unasked=True) == 0


def test_a_day_that_is_run_again_changes_nothing(queue, alerts):
    X, campaign = alerts[0], queue(6)
    before = campaign.log()
    for day in (X[:200], X[150:700], X[1000:1200][::-1]):
        assert campaign.append(day, day.index, budget=20).equals(day.index)
    assert campaign.log().equals(before)
    assert campaign.status().budget == 120
    with pytest.raises(CampaignError, match=r"200 of the new ids .* other values"):
        campaign.append(X[:200].assign(speed=0.5), X.index[:200])


def test_a_batch_without_ids_is_known_after_it_has_retired(alerts, tmp_path):
    X = alerts[0].reset_index(drop=True)
    campaign = Campaign.create(tmp_path / "c.db", X[:200], time="when", lifetime=1)
    campaign.ask(10)
    for day in range(1, 4):
        campaign.append(X[200 * day : 200 * day + 200])
    for batch in (X[:200][::-1], X[200:400], X[600:800]):
        assert campaign.append(batch).tolist() == batch.index.tolist()
    assert campaign.append(X[800:1000]).tolist() == [*range(800, 1000)]
    assert campaign.daily()["n_rows"].tolist() == [200] * 5


def test_what_is_read_does_not_grow_with_the_history(queue):
    campaign = queue(8, reviews=0)
    with closing(sqlite3.connect(campaign.path)) as db:
        assert db.execute("SELECT sum(n_rows) FROM parts").fetchone() == (600,)
        keys = db.execute("SELECT data FROM records WHERE name GLOB 'archive/*/keys'")
        assert sum(np.load(io.BytesIO(data)).size for (data,) in keys) == 1000


def test_age_is_measured_from_the_newest_row(alerts, tmp_path):
    X = alerts[0][["speed", "amount"]]
    days = np.arange(1600) // 200 * 0.1
    campaign = Campaign.create(
        tmp_path / "c.db",
        X[:1000],
        sample_ids=X.index[:1000],
        time=days[:1000],
        lifetime=0.3,
    )
    assert campaign.rows().index.equals(X.index[400:1000])
    campaign.append(X[1000:1200], X.index[1000:1200], time=days[:200])
    assert campaign.rows().index.equals(X.index[400:1000])
    with pytest.raises(CampaignError, match="give time too"):
        campaign.append(X[1200:], X.index[1200:])


@pytest.mark.parametrize(
    ("when", "message"),
    [
        (pd.Timestamp("2062-03-02"), "1 of the 200 rows have times from 2062-03-02"),
        (pd.NaT, "Every row needs a time"),
    ],
)
def test_a_slip_in_one_time_retires_nothing(when, message, queue, alerts):
    campaign, day = queue(1), alerts[0][200:400].copy()
    day.iloc[7, 0] = when
    with pytest.raises(ValueError, match=message):
        campaign.append(day, day.index)
    assert len(campaign.rows()) == 200


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lifetime": 3}, "give time too"),
        ({"time": "when", "lifetime": 0}, "lifetime must be"),
        ({"time": "shop"}, "needs a time"),
        ({"time": "absent"}, "time must be the name"),
        ({"time": np.full(200, 1.7e9)}, "number of days under a million"),
        ({"values": np.full(200, -1)}, "values must be finite numbers of 0 or more"),
        (
            {
                "time": "when",
                "lifetime": 3,
                "ranker": ActiveBipartiteRanker(goal="certify"),
            },
            "Rows cannot retire here",
        ),
    ],
)
def test_settings_that_cannot_work_are_refused(given, message, alerts, tmp_path):
    with pytest.raises(ValueError, match=message):
        Campaign.create(tmp_path / "c.db", alerts[0][:200], **given)
    assert not list(tmp_path.iterdir())


def test_an_unknown_id_retires_nothing(queue, alerts):
    campaign = queue(1)
    with pytest.raises(CampaignError, match="'row-9' is not in the pool"):
        campaign.retire([alerts[0].index[0], "row-9"])
    assert len(campaign.rows()) == 200


@pytest.mark.parametrize("reviews", [0, 20])
def test_a_campaign_with_no_live_row_says_so_and_goes_on(reviews, queue, alerts):
    X, campaign = alerts[0], queue(2, reviews=reviews)
    assert campaign.retire(X.index[:400]) == 400
    assert campaign.rows().empty
    assert campaign.ask().empty
    assert "no row is live" in str(campaign.status()).replace("\n", " ")
    campaign.append(X[400:600], X.index[400:600], budget=5)
    assert set(campaign.ask(5).index) <= set(X.index[400:600])


def test_a_further_column_is_scored_on_and_a_missing_one_needs_leave(queue, alerts):
    (X, y), campaign = alerts, queue(1, lifetime=None, budget=200)
    wider = X.assign(flag=y)
    with pytest.warns(RankingWarning, match="New columns.*'flag'"):
        campaign.append(wider[100:600], X.index[100:600])
    campaign.append(X[:200], X.index[:200])
    campaign.tell(y[200:400], unasked=True)
    assert (
        campaign.ranker().explain(wider[y == 1][-5:], top=1)["column"].eq("flag").any()
    )
    narrow = wider[600:800].drop(columns="shop")
    with pytest.raises(CampaignError, match=r"lack 'shop'.*allow_missing=True"):
        campaign.append(narrow, narrow.index)
    campaign.append(narrow, narrow.index, allow_missing=True)
    rows = Campaign.open(campaign.path).rows()
    assert rows["shop"].isna().tolist() == [False] * 600 + [True] * 200
    assert rows["flag"].isna().tolist() == [True] * 200 + [False] * 600


@pytest.mark.filterwarnings("error::skactiverank.exceptions.RankingWarning")
def test_a_column_that_one_day_lacked_has_not_drifted_when_it_returns(queue, alerts):
    X, campaign = alerts[0], queue(1, reviews=0)
    narrow = X[200:400].drop(columns="speed")
    campaign.append(narrow, narrow.index, allow_missing=True)
    assert len(campaign.append(X[400:600], X.index[400:600])) == 200
    with pytest.raises(CampaignError, match=X.index[199]):
        campaign.append(X[199:200].assign(speed=99.0), X.index[199:200])


def test_a_scorer_of_ones_own_is_known_again_once_the_first_rows_have_gone(
    alerts, tmp_path
):
    X, path = alerts[0][["speed", "amount"]].reset_index(drop=True), tmp_path / "c.db"
    ranker = ActiveBipartiteRanker(estimator=LogisticRegression(), random_state=0)
    Campaign.create(path, X, ranker=ranker).retire(range(300))
    same = LogisticRegression(max_iter=101)
    assert len(Campaign.open(path, estimator=same).rows()) == 1300
    with pytest.raises(CampaignError, match="not the estimator"):
        Campaign.open(path, estimator=LogisticRegression(C=0.001))


def test_the_time_and_the_lifetime_carry_over(queue, alerts, tmp_path):
    X, old = alerts[0], queue(4)
    new = Campaign.create_from(
        old, tmp_path / "new.db", X[:1000], sample_ids=X.index[:1000]
    )
    assert new.rows().index.equals(X.index[400:1000])
    assert new.labels().sort_index().equals(old.labels().sort_index())


@pytest.mark.parametrize("estimator", [None, Scorecard()], ids=repr)
@pytest.mark.parametrize("unit", ["dates", "days"])
def test_the_hour_is_scored_on_and_the_passing_of_time_is_not(
    estimator, unit, tmp_path
):
    rng = np.random.default_rng(0)
    days, x = np.sort(rng.uniform(0, 28, 900)), rng.normal(size=900)
    y = (rng.random(900) < 0.1 + 0.02 * days + 0.3 * (days % 1 < 0.25)) | (x > 1.5)
    when = (
        pd.to_datetime(days + 20_000, unit="D").round("s") if unit == "dates" else days
    )
    X, four_weeks = pd.DataFrame({"when": when, "x": x}), pd.Timedelta(days=28)
    ranker = ActiveBipartiteRanker(estimator=estimator, random_state=0)
    campaign = Campaign.create(
        tmp_path / "c", X[:800], y[:800], time="when", ranker=ranker
    )
    campaign.append(X[800:])
    campaign.ranker().save(tmp_path / "m")
    model, later = (
        load(tmp_path / "m"),
        X.assign(when=when + (four_weeks if unit == "dates" else 28)),
    )
    assert np.array_equal(model.predict_proba(X), model.predict_proba(later))
    assert set(model.explain(X[:3], top=None)["column"]) <= {"when", "x"}
    assert model.stability(X)["verdict"].eq("stable").all()
    if unit == "dates" and estimator is None:
        at_night = model.predict_proba(X)[:, 1][days % 1 < 0.25].mean()
        assert at_night > 0.1 + model.predict_proba(X)[:, 1][days % 1 > 0.3].mean()
