"""New rows join a running campaign."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from skactiverank import ActiveBipartiteRanker, Campaign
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
def test_text_and_vectors_are_read_as_the_first_rows_were(create):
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
