import datetime
import decimal
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank.exceptions import CampaignError, RankingWarning
from skactiverank.partitions import ScoreBins
from skactiverank.policies import ActiveRank

FIXTURES = Path(__file__).parents[1] / "fixtures"


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 100, "random_state": 0, **settings})


def finish(campaign, y, n=None):
    while len(rows := campaign.ask(n)):
        campaign.tell(dict(zip(rows.index, y[rows.index], strict=True)))
    return campaign


@pytest.fixture
def path(tmp_path):
    return tmp_path / "100% of my #1 loans?.db"


def awkward(X):
    n = len(X)
    return X.assign(
        mixed=[1, "a", None] * (n // 3),
        lists=[[1], [2], None] * (n // 3),
        money=X["age"].map(decimal.Decimal),
        day=datetime.date(2024, 1, 1),
        nothing=None,
        code=pd.Categorical(X["late_payments"]),
        level=pd.cut(X["age"], 3),
        nullable=X["income"].astype("Float64"),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prepare", "settings"),
    [
        (awkward, {}),
        (awkward, {"holdout": 30}),
        (lambda X: X[["age", "utilisation"]], {"budget": 45, "batch_size": 1}),
        (pl.from_pandas, {"n_rounds": 2, "prior_score": "utilisation"}),
        (
            lambda X: X[["age", "utilisation"]].to_numpy(),
            {"estimator": LogisticRegression()},
        ),
        (
            lambda X: sparse.csr_array(X[["late_payments", "utilisation"]].to_numpy()),
            {},
        ),
        (
            lambda X: X,
            {
                "partition": ScoreBins("age", edges=np.array([30, 50])),
                "policy": ActiveRank.practical(),
            },
        ),
    ],
)
def test_reopened_after_every_round_it_equals_fit(prepare, settings, credit, path):
    X, y = prepare(credit[0]), credit[1]
    Campaign.create(path, X, ranker=ranker(**settings))

    def reopened():
        return Campaign.open(path, estimator=settings.get("estimator"))

    while len(rows := reopened().ask()):
        reopened().tell(pd.Series(y[rows.index], rows.index)[::-1])
    fitted, result = ranker(**settings).fit(X, y), reopened().ranker()
    assert np.array_equal(result.decision_function(X), fitted.decision_function(X))
    pd.testing.assert_frame_equal(result.queries_, fitted.queries_)
    pd.testing.assert_frame_equal(result.history_, fitted.history_)
    assert reopened().status().certificate == fitted.certificate_


def test_asking_reserves_budget_and_says_why_it_stops_short(credit, path):
    X, y, *_ = credit
    campaign = Campaign.create(path, X, ranker=ranker(holdout=15))
    first, second, third = campaign.ask(60), campaign.ask(60), campaign.ask()
    assert [len(first), len(second), len(third)] == [60, 25, 0]
    assert not first.attrs["note"]
    assert "Training ends here" in second.attrs["note"]
    pd.testing.assert_frame_equal(first, X.iloc[first.index].rename_axis("id"))
    campaign.tell({key: y[key] for key in second.index})
    assert campaign.pending().index.equals(first.index)


@pytest.mark.slow
def test_status_and_ranker_work_at_every_stage(credit, path):
    X, y, X_test, y_test = credit
    campaign = Campaign.create(path, X, ranker=ranker(budget=300, holdout=45))
    assert "both classes" in campaign.status().advice
    assert np.ptp(campaign.ranker().decision_function(X)) == 0
    rows = campaign.ask(200)
    campaign.tell({key: y[key] for key in rows.index[:150]})
    before = path.read_bytes()
    status, midway = campaign.status(), campaign.ranker()
    assert path.read_bytes() == before
    assert (status.n_labels, status.n_pending, status.stop_reason) == (150, 50, None)
    assert "still in training" in str(status)
    assert midway.stop_reason_ is None
    assert midway.queries_["status"].value_counts().to_dict() == {
        "labelled": 150,
        "pending": 50,
    }
    assert midway.score(X_test, y_test) > 0.6
    campaign.tell({key: y[key] for key in rows.index})
    status = finish(campaign, y).status()
    assert (status.stop_reason, status.estimate.n_labels) == ("budget", 45)
    assert "The cells are frozen" in status.advice


def test_answers_are_all_or_nothing_and_changes_need_a_flag(grades, path):
    X, settings = grades[0], ranker(partition="segments", pos_label="bad")
    ids = [f"r{i}" for i in range(len(X))]
    campaign = Campaign.create(path, X, sample_ids=ids, ranker=settings)
    a, b, c = campaign.ask(3).index
    unasked = next(key for key in ids if key not in (a, b, c))
    assert campaign.tell({a: "good", b: None}) == 2
    assert campaign.tell({a: "good", b: np.nan}) == 0
    for wrong, message in [
        ({unasked: "bad"}, "never asked for"),
        ({"zzz": "bad"}, "not in the pool"),
        ({b: "fine"}, "third class"),
        ({a: "bad"}, "already answered 'good'.*allow_changes"),
    ]:
        with pytest.raises(CampaignError, match=message):
            campaign.tell({c: "bad", **wrong})
        assert campaign.pending().index.tolist() == [c]
    assert campaign.tell({a: "bad", b: "good", c: "good"}, allow_changes=True) == 3
    cells, log = campaign.ranker().cells_, campaign.log()
    assert cells[["n_labels", "n_events"]].sum().tolist() == [3, 1]
    assert log["action"].tolist() == [
        "create",
        *["ask"] * 3,
        "tell",
        "skip",
        "change",
        "change",
        "tell",
    ]
    assert log.iloc[6][["id", "label", "note"]].tolist() == [a, "bad", "was 'good'"]


def test_a_skip_cannot_be_turned_into_a_label_beyond_the_budget(grades, path):
    campaign = Campaign.create(
        path, grades[0], ranker=ranker(budget=5, partition="segments")
    )
    (skipped,) = campaign.ask(1).index
    campaign.tell({skipped: None})
    finish(campaign, grades[1])
    with pytest.raises(CampaignError, match="Extend it by 1"):
        campaign.tell({skipped: 1}, allow_changes=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"holdout": 0},
        {"holdout": 20},
        {"n_rounds": 2},
        {"partition": ScoreBins("utilisation")},
    ],
)
def test_extend_adds_to_the_budget(settings, credit, path):
    X, y, *_ = credit
    campaign = finish(Campaign.create(path, X, ranker=ranker(**settings)), y)
    assert "budget is spent" in campaign.ask().attrs["note"]
    campaign.extend(40)
    assert campaign.status().stop_reason is None
    result = finish(Campaign.open(path), y).ranker()
    assert (result.labels_.index.nunique(), result.budget, result.stop_reason_) == (
        140,
        140,
        "budget",
    )


@pytest.mark.slow
def test_owned_labels_are_kept_and_never_asked(grades, path):
    X, y = grades
    owned = np.where(np.arange(2000) < 1900, np.array(["good", "bad"])[y], None)
    Campaign.create(path, X, owned, ranker=ranker(budget=30, pos_label="bad"))
    assert Campaign.open(path).ask().index.min() >= 1900
    assert Campaign.open(path).ranker().classes_.tolist() == ["bad", "good"]


def test_code_is_never_stored(credit, path):
    class Mine(ScoreBins):
        pass

    X = credit[0][["age"]]
    with pytest.raises(ValueError, match="stores no code"):
        Campaign.create(path, X, ranker=ranker(partition=Mine()))
    assert not list(path.parent.iterdir())
    Campaign.create(path, X, ranker=ranker(estimator=LogisticRegression(C=3)))
    with pytest.raises(CampaignError, match=r"estimator=LogisticRegression\(C=3\)"):
        Campaign.open(path)


def test_create_never_overwrites_and_the_log_cannot_be_edited(grades, path):
    campaign = Campaign.create(path, grades[0])
    campaign.tell(dict.fromkeys(campaign.ask(1).index, 1))
    with pytest.raises(FileExistsError, match="never overwrites"):
        Campaign.create(path, grades[0])
    with closing(sqlite3.connect(path)) as db:
        for statement in (
            "DELETE FROM log",
            "UPDATE log SET note = ''",
            "DELETE FROM questions",
            "UPDATE answers SET outcome = 'other'",
        ):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                db.execute(statement)


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("id,label\n" * 99), "not a campaign"),
        (lambda path: path.write_bytes(b""), "not a campaign"),
        (
            lambda path: shutil.copy(FIXTURES / "oracle-cache-1.db", path),
            "not a campaign",
        ),
        (lambda path: (path.unlink(), path.mkdir()), "not a campaign"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (
            lambda path: run_sql(
                path, "UPDATE records SET data = zeroblob(length(data))"
            ),
            "damaged.*checksum",
        ),
        (lambda path: run_sql(path, "DROP TABLE records"), "damaged"),
        (
            lambda path: run_sql(path, "UPDATE columns SET levels = '[]'"),
            "damaged.*columns fails its checksum",
        ),
        (
            lambda path: run_sql(
                path, "INSERT INTO answers VALUES (1, 0, 0, 'event', NULL)"
            ),
            "damaged.*answers fails its checksum",
        ),
        (
            lambda path: run_sql(
                path, "DELETE FROM records WHERE name = 'sampler/values.json'"
            ),
            "damaged",
        ),
        (lambda path: run_sql(path, "PRAGMA user_version = 4"), "newer version"),
    ],
)
def test_a_file_that_cannot_be_opened_says_why(spoil, message, grades, path):
    Campaign.create(path, grades[0])
    spoil(path)
    with pytest.raises(CampaignError, match=message):
        Campaign.open(path)


def test_a_missing_file_is_not_created(path):
    with pytest.raises(FileNotFoundError, match="no campaign at"):
        Campaign.open(path)
    assert not path.exists()


def test_an_index_that_could_be_taken_for_ids_warns(grades, path):
    with pytest.warns(RankingWarning, match="sample_ids=X.index"):
        Campaign.create(path, grades[0][::-1])


def test_a_typo_taken_for_a_class_can_be_corrected(grades, path):
    campaign = Campaign.create(path, grades[0], ranker=ranker(pos_label="bad"))
    a, b = campaign.ask(2).index
    with pytest.raises(CampaignError, match="almost like the event"):
        campaign.tell({a: "Bad"})
    campaign.tell({a: "gold"})
    campaign.tell({a: "good", b: "good"}, allow_changes=True)
    assert campaign.ranker().labels_.tolist() == ["good", "good"]


@pytest.mark.slow
def test_short_rounds_say_what_is_left_and_can_be_extended(credit, path):
    campaign = Campaign.create(path, credit[0], ranker=ranker(n_rounds=4))
    for _ in range(4):
        rows = campaign.ask(20)
        campaign.tell(dict.fromkeys(rows.index, 0))
    assert "round 4 of 4. Labels left: 20. To spend" in rows.attrs["note"]
    campaign.extend(0, n_rounds=2)
    with pytest.warns(RankingWarning, match="No event"):
        assert finish(campaign, 0 * credit[1]).ranker().n_labels_ == 100


@pytest.mark.slow
def test_extending_past_the_set_aside_rows_warns(credit, path):
    campaign = finish(
        Campaign.create(path, credit[0][:300], ranker=ranker(holdout=15)), credit[1]
    )
    with pytest.warns(RankingWarning, match="only 45 rows are left"):
        campaign.extend(100)
    assert "start a new campaign" in finish(campaign, credit[1]).status().advice


def test_the_pool_keeps_its_types(credit, path):
    X = awkward(credit[0]).drop(columns=["mixed", "lists", "nothing", "level"])
    Campaign.create(path, X)
    rows = Campaign.open(path).ask(5)
    pd.testing.assert_frame_equal(rows, X.iloc[rows.index].rename_axis("id"))


def test_a_column_that_is_an_arrow_dictionary_is_stored(grades, path):
    column = pd.arrays.ArrowExtensionArray(
        pa.array(grades[0]["grade"].tolist()).dictionary_encode()
    )
    Campaign.create(path, pd.DataFrame({"grade": column}))
    assert Campaign.open(path).rows()["grade"].tolist() == grades[0]["grade"].tolist()
