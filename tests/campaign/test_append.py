"""New rows join a running campaign."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard
from skactiverank.exceptions import CampaignError, RankingWarning


@pytest.fixture
def create(tmp_path):
    def create(X, sample_ids=None, groups=None, **settings):
        ranker = ActiveBipartiteRanker(**{"budget": 200, "random_state": 0, **settings})
        path = tmp_path / "c.db"
        return Campaign.create(
            path, X, sample_ids=sample_ids, groups=groups, ranker=ranker
        )

    return create


def finish(campaign, y):
    while len(rows := campaign.ask()):
        campaign.tell(pd.Series(y[rows.index], rows.index))
    return campaign


@pytest.mark.slow
def test_new_rows_are_asked_about_and_count_in_the_estimate(create, credit):
    X, y = pd.concat([credit[0], credit[2]]), np.r_[credit[1], credit[3]]
    # The new rows hold more events, for a reason that is in no column.
    y[1500:] |= np.random.default_rng(0).random(3000) < 0.25
    campaign = finish(create(X[:1500]), y)
    other_process = Campaign.open(campaign.path)
    assert campaign.append(X[1500:3000]).tolist() == list(range(1500, 3000))
    other_process.append(X[3000:].iloc[:, ::-1])
    campaign.extend(400)
    result = finish(campaign, y).ranker()

    queries, (low, high) = result.queries_, result.estimate_.event_rate_interval
    assert result.cells_["n_rows"].sum() == 4500
    assert queries["weight"][queries["id"] >= 1500].sum() == pytest.approx(
        2 / 3, abs=0.1
    )
    assert y[:1500].mean() < low <= y.mean() <= high
    assert np.array_equal(result.apply(X.iloc[queries["id"]]), queries["cell"])
    assert other_process.ranker().estimate_.auc == result.estimate_.auc
    assert (
        campaign.log().query("action == 'append'")["note"].tolist() == ["1500 rows"] * 2
    )


@pytest.mark.parametrize("container", [pd.DataFrame, np.asarray, sparse.csr_array])
def test_a_batch_is_added_once_and_equal_rows_in_others_are_kept(container, create):
    X = np.random.default_rng(0).integers(4, size=(60, 2))
    campaign = create(container(X[:40]), partition="learned")
    first = campaign.append(container(X[40:50]))
    campaign.append(container(X[50:] / 2))
    before, campaign = campaign.path.read_bytes(), Campaign.open(campaign.path)
    assert campaign.append(container(X[40:50])).equals(first)
    assert np.array_equal(X[campaign.append(container(X[49:39:-1]))], X[49:39:-1])
    assert campaign.append(container(X[:40])).tolist() == list(range(40))
    assert campaign.path.read_bytes() == before
    assert campaign.append(container(X[40:49])).tolist() == list(range(60, 69))
    assert campaign.append(container(X[40:50, ::-1])).min() == 69


def test_equal_rows_of_other_customers_are_another_batch(create, credit):
    campaign = create(credit[0][:50], groups=np.arange(50) // 2)
    batches = [campaign.append(credit[0][50:52], groups=[g, g]) for g in (7, 8, 7)]
    assert [ids.tolist() for ids in batches] == [[50, 51], [52, 53], [50, 51]]


def test_rows_that_are_there_under_their_ids_are_passed_over(credit, tmp_path):
    X, ids = credit[0][:70], np.arange(70) + 500
    campaign = Campaign.create(
        tmp_path / "c", X[:50], sample_ids=ids[:50], costs=X["amount"][:50]
    )
    for _ in range(2):
        added = campaign.append(X[40:], ids[40:], costs=X["amount"][40:])
        assert np.array_equal(added, ids[40:])
    with pytest.raises(CampaignError, match="other values, such as 560"):
        campaign.append(X[60:], ids[60:], costs=X["amount"][60:] + 0.01)
    assert campaign.log()["note"].tolist()[1:] == ["20 rows"]
    assert np.array_equal(campaign.ask(70).sort_index()["amount"], X["amount"])


def test_only_the_new_rows_are_written(create, credit):
    def records():
        with closing(sqlite3.connect(campaign.path)) as db:
            return set(db.execute("SELECT rowid, name, length(data) FROM records"))

    campaign = create(credit[2].reset_index(drop=True))
    before = records()
    campaign.append(credit[0][:30])
    written = sum(size for *_, size in records() - before)
    assert written < sum(size for *_, size in before) / 8


def test_types_and_ids_survive(create, credit):
    X = credit[0].assign(
        grade=pd.Categorical(["A", "B"] * 750, ["B", "A"], ordered=True)
    )
    campaign = create(X[:1400], [f"L{n}" for n in range(1400)], budget=1402)
    new = X[1400:1402].assign(grade=["A", "C"], income=None)
    campaign.append(new, sample_ids=["x", "y"])
    rows = Campaign.open(campaign.path).ask(1402)
    assert rows.loc[["x", "y"], "grade"].tolist() == ["A", "C"]
    assert rows["grade"].cat.categories.tolist() == ["B", "A", "C"]
    assert rows.dtypes.drop("grade").equals(X.dtypes.drop("grade"))


@pytest.mark.slow
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_arrays_and_a_campaign_with_no_holdout_grow_too(container, create, credit):
    X, y = credit[0][["utilisation", "age"]].to_numpy(), credit[1]
    campaign = finish(create(container(X[:700]), budget=60, holdout=0), y)
    campaign.append(X[700:])
    campaign.extend(60)
    assert finish(campaign, y).labels().index.max() >= 700


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "ids", "groups", "message"),
    [
        (lambda X: X, ["a", "7"], [1, 2], "1 of the new ids are already.*'7'"),
        (lambda X: X, ["a", 7], [1, 2], "already in the pool"),
        (lambda X: X, ["a", "a"], [1, 2], "'a' is missing or repeated"),
        (lambda X: X, None, [1, 2], "give sample_ids"),
        (lambda X: X, ["a", "b"], None, "give groups"),
        (
            lambda X: X.rename(columns={"age": "years"}),
            ["a", "b"],
            [1, 2],
            "age.*years",
        ),
        (lambda X: X.assign(age="old"), ["a", "b"], [1, 2], "'age' must hold numbers"),
        (lambda X: np.zeros(X.shape), ["a", "b"], [1, 2], "must be a data frame"),
    ],
)
def test_a_refusal_changes_nothing(change, ids, groups, message, create, credit):
    campaign = create(credit[0], [str(n) for n in range(1500)], np.arange(1500) // 3)
    before = campaign.path.read_bytes()
    with pytest.raises(ValueError, match=message):
        campaign.append(change(credit[2][:2]), ids, groups)
    assert campaign.path.read_bytes() == before
    assert campaign.ranker().cells_["n_rows"].sum() == 1500


@pytest.mark.parametrize(
    "settings", [{"holdout": 50}, {"partition": "quantile"}], ids=str
)
def test_a_certificate_refuses_new_rows(settings, create, credit):
    X = credit[0][["age"]]
    with pytest.raises(CampaignError, match=r"certificate.*--from"):
        create(X, **settings).append(X[:5])


@pytest.mark.slow
def test_drift_is_named_and_the_rows_are_kept(create, credit):
    campaign, new = create(credit[0]), credit[2][:400]
    for start in range(400, 600, 20):
        campaign.append(credit[2][start : start + 20])
    with pytest.warns(
        RankingWarning, match=r"labelled: 'age' has moved, with a PSI of \d.\d\d.$"
    ):
        campaign.append(new.assign(age=new["age"] + 12))
    assert campaign.ranker().cells_["n_rows"].sum() == 2100


@pytest.mark.slow
def test_text_and_vectors_can_be_appended(create):
    rng = np.random.default_rng(0)
    y = (rng.random(600) < 0.3).astype(int)
    words = ["".join(rng.choice(list("aeioubcdfg"), 5)) for _ in range(200)]
    X = pd.DataFrame(
        {
            "note": [" ".join([*rng.choice(words, 6), "stolen" * e]) for e in y],
            "vector": list(rng.normal(size=(600, 4))),
        }
    )
    campaign = finish(create(X[:400]), y)
    with pytest.raises(CampaignError, match=r"vector.*No row was added"):
        campaign.append(X[400:].assign(vector=list(np.ones((200, 3)))))
    campaign.append(X[400:])
    assert Campaign.open(campaign.path).ranker().score(X[400:], y[400:]) > 0.9


def everything_new(n, seed):
    """Simulated rows whose events follow a merchant, a word, a number and an hour."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=n),
            "merchant": rng.choice(["old", "older", "fraud", "clean"], n),
            "note": map(" ".join, rng.choice([2 * c for c in "abcdefgh"], (n, 7))),
            "was_empty": rng.normal(size=n),
            "was_constant": rng.choice(["web", "shop"], n),
            "when": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.random(n) * 30, "D"),
        }
    )
    X.loc[rng.random(n) < 0.1, "note"] += " refund"
    y = (
        (X["merchant"] == "fraud")
        | X["note"].str.endswith("refund")
        | (X["was_empty"] > 1)
    )
    return X, y.to_numpy() * 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The new rows were added")
@pytest.mark.parametrize("estimator", [None, Scorecard()])
@pytest.mark.filterwarnings("ignore:Column 'note' holds free text")
def test_appended_rows_are_read_as_if_they_had_been_there_from_the_start(
    tmp_path, estimator
):
    first, _ = everything_new(300, 0)
    first = first.assign(
        merchant=first["merchant"].replace({"fraud": "old", "clean": "older"}),
        note=first["note"].str.removesuffix(" refund"),
        was_empty=np.nan,
        was_constant="web",
        when=first["when"].dt.floor("D"),
    )
    (later, y), (test, y_test) = everything_new(900, 1), everything_new(500, 2)
    ranker = ActiveBipartiteRanker(budget=50, estimator=estimator, random_state=0)
    grown = Campaign.create(tmp_path / "grown.db", first, ranker=ranker)
    other_process = Campaign.open(grown.path)
    grown.append(later[:400])
    grown.append(later[400:])
    at_once = Campaign.create(
        tmp_path / "at-once.db",
        pd.concat([first, later], ignore_index=True),
        ranker=ranker,
    )
    scores = []
    for campaign in (other_process, at_once):
        asked = campaign.ask(50).index
        labels = pd.Series(np.r_[np.zeros(300, int), y])
        campaign.tell(labels[asked.union(range(300, 600))], unasked=True)
        scores.append(campaign.ranker().decision_function(test))
    assert roc_auc_score(y_test, scores[0]) > (0.85 if estimator else 0.97)
    assert spearmanr(*scores)[0] > 0.99


def test_rows_that_the_scorer_could_not_go_on_with_are_refused(create):
    X = pd.DataFrame({"x": np.arange(200.0), "later": np.nan})
    campaign = create(X, estimator=Scorecard({"later": 1}))
    with pytest.raises(CampaignError, match=r"'later'.*no order.*No row was added"):
        campaign.append(X.assign(later=["a", "b"] * 100))
    assert len(Campaign.open(campaign.path).ask(10)) == 10
