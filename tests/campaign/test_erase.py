"""Erased rows leave the file's bytes, and only their counts stay."""

import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._campaign import Screen, Team
from skactiverank.exceptions import CampaignError

pytestmark = pytest.mark.filterwarnings(
    "ignore:Column", "ignore:The new rows were added"
)


@pytest.fixture(scope="module")
def people(alerts):
    X, y = alerts
    mail = [f"{n * 7919:x}q@mail.example" for n in range(10_000, 11_600)]
    customer = pd.Series([f"client-{n % 400:04}" for n in range(1600)], X.index)
    return X.assign(mail=mail, name=customer.astype("category")), y, customer


def contents(path):
    """Return the bytes in and beside a campaign, with its compressed tables unpacked."""
    found = [file.read_bytes() for file in path.parent.iterdir()]
    with closing(sqlite3.connect(path)) as db:
        records = [data for (data,) in db.execute("SELECT data FROM records")]
        for data in (data for data in records if data.startswith(b"ARROW1")):
            for _, column in pd.read_feather(io.BytesIO(data)).items():
                names = column.cat.categories if column.dtype == "category" else column
                found.append(" ".join(map(str, names)).encode())
                if column.dtype.kind == "f":
                    found.append(column.to_numpy().tobytes())
    return b"|".join(found)


def traces(X, ids):
    rows = X.loc[ids]
    numbers = rows[["speed", "amount"]].to_numpy().ravel()
    return [
        *(t.encode() for t in [*ids, *rows["mail"]]),
        *(x.tobytes() for x in numbers),
    ]


@pytest.fixture
def campaign(people, tmp_path):
    X, y, customer = people
    ranker = ActiveBipartiteRanker(goal="find", budget=20, random_state=0)
    for day in range(6):
        rows = X[200 * day : 200 * day + 200]
        given = {
            "sample_ids": rows.index,
            "groups": customer[rows.index],
            "values": rows["amount"],
        }
        if not day:
            path = tmp_path / "c.db"
            made = Campaign.create(
                path, rows, **given, time="when", lifetime=3, ranker=ranker
            )
        made.append(rows, **given, budget=20)
        made.tell(y[made.ask(20 if day < 5 else 10).index])
    return made


def test_no_kind_of_row_leaves_a_trace(campaign, people):
    X, y, customer = people
    labels, team, screen = campaign.labels(), Team(campaign), Screen("ann")
    campaign.ask(1, labeller="ann")
    with team.step() as step:
        noted = step.take(screen).row
        step.answer(screen, noted, 1, "rang 555-0142 twice")
    waiting = campaign.ask(2).index
    unseen = X.index[:1200].difference(campaign.labels().index.append(waiting))
    campaign.tell({unseen[1]: 1}, unasked=True)
    kinds = [labels.index[[0, -1]], unseen[[0, 1, -1]], waiting[:1], X.index[[noted]]]
    ids = pd.Index(np.concatenate(kinds))
    wanted = [*traces(X, ids), b"555-0142"]
    before, status, daily = contents(campaign.path), campaign.status(), campaign.daily()
    assert all(trace in before for trace in wanted)

    assert campaign.erase([*ids, "no such id"]) == 7
    after = contents(campaign.path)
    assert [trace for trace in wanted if trace in after] == []
    assert campaign.erase(ids) == 0
    assert campaign.pending().index.equals(waiting[1:])
    assert not campaign.labels().index.isin(ids).any()
    assert campaign.labels().equals(labels.drop(ids[:2]))
    now = Campaign.open(campaign.path).status()
    assert (now.n_labels, now.n_found) == (status.n_labels, status.n_found)
    assert campaign.daily().drop(columns="value").equals(daily.drop(columns="value"))
    assert campaign.ranker().queries_["id"].isna().sum() == 4

    old = X[:1200]
    campaign.append(old, old.index, customer[:1200], values=old["amount"], budget=20)
    assert campaign.tell(y[ids], unasked=True) == 0
    assert campaign.retire(ids) == 0
    assert campaign.status().budget == status.budget
    assert [trace for trace in wanted if trace in contents(campaign.path)] == []
    with pytest.raises(CampaignError, match="final"), team.step() as step:
        step.undo("ann", step.assignments.turns["ann"])


def test_a_group_goes_whole_and_so_does_a_row_that_stood_in(campaign, people):
    X, _, customer = people
    for _ in range(2):
        first = campaign.labels().index[0]
        ids = customer[:1200].index[customer[:1200] == customer[first]]
        with pytest.raises(CampaignError, match=f"some are in '{customer[first]}'"):
            campaign.erase(groups=[customer[first].swapcase()])
        assert campaign.erase(groups=[customer[first]]) == len(ids) == 3
        after = contents(campaign.path)
        wanted = [*traces(X, ids), customer[first].encode()]
        assert [trace for trace in wanted if trace in after] == []


def test_erased_labels_stop_training(credit, tmp_path):
    (X, y), scores = credit[:2], []
    for flipped in (False, True):
        ranker = ActiveBipartiteRanker(budget=150, random_state=0)
        campaign = Campaign.create(tmp_path / f"{flipped}.db", X, ranker=ranker)
        ids = campaign.ask(150).index
        labels = pd.Series(y[ids], ids)
        labels.iloc[:40] = np.abs(y[ids[:40]] - flipped)
        campaign.tell(labels)
        campaign.erase(ids[:40])
        fitted = campaign.ranker()
        scores.append(fitted.decision_function(X))
        assert (fitted.n_labels_, len(fitted.labels_)) == (150, 110)
        assert fitted.cells_["n_rows"].sum() == 1460
    assert np.array_equal(*scores)
    assert campaign.append(X).tolist() == [*range(1500)]
    assert len(campaign.rows()) == 1460


@pytest.mark.parametrize(
    "settings", [{"partition": "quantile"}, {"holdout": 100}], ids=str
)
def test_a_certificate_keeps_its_draws(settings, credit, tmp_path):
    X, y = credit[0][["utilisation", "age"]], credit[1]
    ranker = ActiveBipartiteRanker(budget=200, random_state=0, **settings)
    campaign = Campaign.create(
        tmp_path / "c.db", X, sample_ids=X.index + 5000, ranker=ranker
    )
    while campaign.status().n_labels < 160:
        ids = campaign.ask(40).index
        campaign.tell(pd.Series(y[ids - 5000], ids))
    before, gone = campaign.status().certificate, np.arange(5000, 5700)
    assert campaign.erase(gone) == 700
    after = campaign.status().certificate
    assert (after.n_labels, after.regret_bound) == (
        before.n_labels,
        before.regret_bound,
    )
    asked = campaign.ask(40).index
    assert asked.dtype.kind == "i"
    assert asked.min() >= 5700


def test_judged_scores_are_of_the_other_rows(credit, tmp_path):
    X, y = credit[0][["utilisation"]][:300], credit[1][:300]
    campaign = Campaign.create(tmp_path / "c.db", X, evaluate=["utilisation"])
    ids = campaign.ask(100).index
    campaign.tell(pd.Series(y[ids], ids))
    campaign.erase(range(100))
    assert campaign.evaluation().n_rows == 200
    while len(ids := campaign.ask().index):
        campaign.tell(pd.Series(y[ids], ids))
    auc = campaign.evaluation().estimates["utilisation"].auc
    assert auc == pytest.approx(roc_auc_score(y[100:], X["utilisation"][100:]))


def test_what_cannot_be_erased_is_refused_whole(credit, tmp_path):
    X, y = credit[0][["utilisation", "age"]][:400], credit[1]
    ranker = ActiveBipartiteRanker(
        estimator=LogisticRegression(), budget=100, holdout=40
    )
    campaign = Campaign.create(
        tmp_path / "c.db", X, ranker=ranker.set_params(random_state=0)
    )
    with pytest.raises(CampaignError, match=r"every row.*Delete its file"):
        campaign.erase(range(400))
    with pytest.raises(CampaignError, match="no groups"):
        campaign.erase(groups=["a"])
    while len(ids := campaign.ask().index):
        campaign.tell(pd.Series(y[ids], ids))
    with pytest.raises(CampaignError, match=r"No row was erased.*scorer of your own"):
        campaign.erase([0])
    assert len(campaign.rows()) == 400
