"""`Campaign.create_from` keeps an earlier campaign's labels and settings."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign, datasets
from skactiverank._cli import main
from skactiverank.exceptions import CampaignError, RankingWarning

X, Y = datasets.make_credit(400, random_state=0)
X = X[["age", "amount", "utilisation"]].rename(index="L{}".format)
Y = Y.set_axis(X.index).map({0: "good", 1: "bad"})


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def earlier(rows=X, ids=X.index, groups=None, costs=None, **settings):
    """Return a campaign with 40 answers, 5 open rows and 3 unasked labels."""
    usual = {"budget": 80, "classes": ["good", "bad"], "pos_label": "bad"}
    ranker = ActiveBipartiteRanker(random_state=0, **usual | settings)
    old = Campaign.create(
        "old", rows, sample_ids=ids, groups=groups, costs=costs, ranker=ranker
    )
    asked = old.ask(45).index
    old.tell(Y[asked[:40]])
    old.tell(Y[ids].drop(asked)[:3], unasked=True)
    return old


def test_on_the_same_rows_the_questions_go_on_with_their_chances():
    old = earlier(groups=np.arange(400) // 2, costs=X["amount"], n_rounds=1, n_cells=5)
    new = Campaign.create_from(old, "new", X[::-1], sample_ids=X.index[::-1], budget=90)
    assert new.labels().to_dict() == old.labels().to_dict()
    assert new.pending().equals(old.pending())
    status = new.status()
    assert (status.n_labels, status.cost) == (40, pytest.approx(old.status().cost))
    was, now = old.ranker(), new.ranker()
    assert now.queries_["chance"].equals(was.queries_["chance"])
    changed = {"budget": 90, "n_rounds": 2}
    assert repr(now.get_params()) == repr(was.get_params() | changed)
    with pytest.raises(CampaignError, match="give groups too"):
        new.append(X[:1], ["new row"])


def test_another_event_keeps_each_label_as_it_was_spelled():
    old = earlier()
    new = Campaign.create_from("old", "new", X, sample_ids=X.index, pos_label="good")
    assert new.labels().equals(old.labels())
    assert new.status().n_events == 40 - old.status().n_events


@pytest.mark.parametrize(
    "table",
    [pd.DataFrame, np.array, sparse.csr_array, lambda X: X.set_axis([0, 1, 2], axis=1)],
    ids=["frame", "array", "sparse", "numbered columns"],
)
def test_on_other_rows_matches_are_owned_and_the_rest_train(table):
    old = earlier(table(X[:300]), X.index[:300])
    new = Campaign.create_from(old, "new", table(X[150:]), sample_ids=X.index[150:])
    kept = old.labels().filter(X.index[150:])
    assert new.labels().to_dict() == kept.to_dict()
    assert new.status().n_labels == 0
    assert f"{43 - kept.size} earlier rows" in new.log()["note"][0]
    with pytest.raises(CampaignError, match=r"under other ids.*sample_ids"):
        Campaign.create_from(old, "no", table(X), sample_ids="M" + X.index)


def test_what_cannot_carry_over_is_named():
    old = earlier(estimator=LogisticRegression(), prior_score="utilisation")
    changed = X[["age"]].assign(age=X["age"] + (np.arange(400) < 200), new=Y == "bad")
    with pytest.warns(RankingWarning) as caught:
        Campaign.create_from(old, "new", changed, sample_ids=X.index)
    said = " ".join(str(warning.message) for warning in caught)
    for words in ("is not here", "code of your own", "no values in 'new'", "paid for"):
        assert words in said
    scorer = LogisticRegression()
    Campaign.create_from(old, "same", X, sample_ids=X.index, estimator=scorer)
    assert Campaign.open("same", estimator=scorer).status().n_labels == 40


def test_a_column_that_the_command_left_out_is_named():
    X.to_csv("t.csv", index_label="id")
    with pytest.raises(SystemExit, match="0"):
        main(["init", "old", "t.csv", "--drop", "amount"])
    with pytest.warns(RankingWarning, match="not in old: 'amount'"):
        Campaign.create_from("old", "new", X, sample_ids=X.index)


def test_mistakes_are_refused_and_leave_no_file(tmp_path):
    old = earlier(groups=np.arange(400) // 2)
    for change, error, words in [
        ({"y": Y.map({"good": "bad", "bad": "good"})}, CampaignError, "Correct one"),
        ({"classes": [0, 1], "pos_label": 1}, CampaignError, "are 'bad', 'good'"),
        ({"X": X.assign(age=X["age"] + 1)}, CampaignError, "Give `groups`"),
        ({"X": X.add_prefix("other ")}, CampaignError, "lacks the columns"),
        ({"X": X.to_numpy()}, CampaignError, "lacks the columns"),
        ({"budgett": 5}, TypeError, "budgett"),
    ]:
        with pytest.raises(error, match=words):
            Campaign.create_from(old, "new", **{"X": X, "sample_ids": X.index} | change)
    assert not (tmp_path / "new").exists()
