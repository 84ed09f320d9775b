"""Judging scores as a campaign, from Python and from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, evaluate
from skactiverank._cli import main
from skactiverank.exceptions import CampaignError
from skactiverank.report import write_evaluation_report


def start(path, scores, **settings):
    ranker = ActiveBipartiteRanker(random_state=0, **settings)
    table = scores.assign(note="text")[["note", *scores]]
    return Campaign.create(path / "c.db", table, ranker=ranker, evaluate=list(scores))


def answer(campaign, y, ids):
    campaign.tell(pd.Series(y[ids], ids))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert stop.value.code == code, out + err
        return err if code else out

    return run


def test_a_reopened_campaign_gives_what_evaluate_does(scored, tmp_path):
    scores, y = scored
    path = start(tmp_path, scores, budget=150, n_rounds=3).path
    for _ in range(3):
        campaign = Campaign.open(path)
        answer(campaign, y, campaign.ask().index)
    direct = evaluate(scores, oracle=y.take, budget=150, n_rounds=3, random_state=0)
    pd.testing.assert_frame_equal(campaign.evaluation().queries, direct.queries)
    assert str(direct) in str(campaign.status())
    assert campaign.status().estimate.auc == direct.estimates["champion"].auc
    with pytest.raises(CampaignError, match="trains no model"):
        campaign.ranker()
    with pytest.raises(CampaignError, match="Rows cannot be added"):
        campaign.append(scores.assign(note="more"))


def test_events_that_come_back_first_do_not_count_before_the_rest(scored, tmp_path):
    scores, y = scored
    campaign = start(tmp_path, scores, budget=400)
    answer(campaign, y, campaign.ask(200).index)
    before, late = campaign.evaluation(), campaign.ask(200).index
    answer(campaign, y, late[y[late] == 1])
    pd.testing.assert_frame_equal(campaign.evaluation().summary(), before.summary())
    assert "open rows" in campaign.status().advice
    answer(campaign, y, late)
    assert campaign.status().estimate.n_labels == 400


@pytest.mark.slow
@pytest.mark.parametrize("n_later", [0, 600])
def test_volunteered_events_are_not_counted_twice(simulate, tmp_path, n_later):
    scores, y = simulate(4000)
    campaign = start(tmp_path, scores, budget=1200)
    answer(campaign, y, campaign.ask(600).index)
    known = (
        (y == 1)
        & (scores["champion"] < 1)
        & ~scores.index.isin(campaign.labels().index)
    )
    campaign.tell(dict.fromkeys(np.flatnonzero(known).tolist(), 1), unasked=True)
    if n_later:
        answer(campaign, y, campaign.ask(n_later).index)
    estimate = Campaign.open(campaign.path).evaluation().estimates["champion"]
    assert estimate.event_rate == pytest.approx(y.mean(), abs=0.025)
    assert estimate.auc == pytest.approx(roc_auc_score(y, scores["champion"]), abs=0.04)


def test_settings_for_a_model_are_refused(scored, tmp_path):
    with pytest.raises(ValueError, match="cannot use holdout"):
        start(tmp_path, scored[0], holdout=100)
    with pytest.raises(CampaignError, match="judges no given score"):
        Campaign.create(tmp_path / "c.db", scored[0][:50]).evaluation()


@pytest.mark.slow
def test_the_commands(scored, run, tmp_path):
    scores, y = scored
    scores.assign(region="north").to_csv("t.csv", index=False)
    run("init c t.csv --evaluate champion --evaluate challenger --budget 200 --seed 0")
    assert json.loads(run("status c --json"))["evaluation"]["scores"][0]["auc"] is None
    run("report c --out early.html")
    assert "Interim report" in (tmp_path / "early.html").read_text("utf-8")
    for name in ("a.csv", "b.csv"):
        run(f"ask c -n 200 --out {name}")
        batch = pd.read_csv(name)
        batch.assign(label=y[batch["id"]]).to_csv(name, index=False)
        run(f"tell c {name}")
        run("extend c 200")
    assert list(batch) == ["id", "champion", "challenger", "region", "label"]
    value, (low, high) = (
        Campaign.open("c").evaluation().difference("challenger", "champion")
    )
    status = json.loads(run("status c --json"))
    assert status["n_labels"] == 400
    assert status["evaluation"]["differences"] == [
        {
            "score": "challenger",
            "against": "champion",
            "difference": value,
            "low": low,
            "high": high,
        }
    ]
    assert f"{value:+.3f}" in run("status c")
    run("report c --out r.html")
    assert f"<b>{value:.3f}</b>" in (tmp_path / "r.html").read_text("utf-8")
    assert "400 labels" in run("labels c --out labels.csv")
    assert "trains no model" in run("rank c --out ranking.csv", 1)
    assert "400 labels" in run("init model t.csv --from c")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--evaluate b", "line 3 has no score"),
        ("--evaluate c", "line 2 has 'x', which is not a number"),
        ("--evaluate a --drop a", "cannot be judged"),
        ("--evaluate a --evaluate a", "twice"),
        ("--evaluate a --holdout 0", "--holdout cannot be used"),
        ("--evaluate a --from t.csv", "--from cannot be used"),
    ],
)
def test_init_names_what_is_wrong(run, tmp_path, flags, message):
    (tmp_path / "t.csv").write_text("a,b,c\n1,1,x\n2,,y\n3,3,z\n")
    assert message in run(f"init c t.csv {flags}", 1)
    assert not (tmp_path / "c").exists()


@pytest.mark.slow
def test_the_report_keeps_text_as_text(scored, tmp_path):
    scores, y = scored
    scores.columns = ["<script>x</script>", "_$\\bad$"]
    ids = [f"<i>{row}" for row in range(y.size)]
    result = evaluate(scores, y, budget=100, sample_ids=ids, random_state=0)
    page = write_evaluation_report(result, tmp_path / "r.html").read_text("utf-8")
    assert "<script>" not in page
    assert "<i>" not in page
    assert page.count("&lt;i&gt;") == 100
    assert page.count("data:image/svg") == 2
    with pytest.raises(FileExistsError):
        write_evaluation_report(result, tmp_path / "r.html")
