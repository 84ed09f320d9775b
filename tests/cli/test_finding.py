"""`init --goal find`, on simulated readings."""

import json
import re

import pandas as pd
import pytest

from skactiverank import Campaign, datasets


@pytest.mark.slow
def test_a_search_keeps_its_chances_in_a_new_campaign(run):
    X, y = datasets.make_anomalies(1500, event_rate=0.08, random_state=0)
    X.to_csv("readings.csv", index_label="id")
    run("init old readings.csv --goal find --budget 60 --holdout 12 --seed 0")
    old = Campaign.open("old")
    while len(ids := old.ask(20).index):
        old.tell(pd.Series(y[ids.astype(int)].to_numpy(), ids))
    chances = old.ranker().queries_["chance"]
    assert (chances < 1).sum() == 12
    assert "are found" in " ".join(run("status old").split())

    run("init new readings.csv --goal find --from old --budget 90 --holdout 30")
    assert Campaign.open("new").ranker().queries_["chance"].equals(chances)
    assert "'rank', 'certify', 'find'" in run(
        "init no readings.csv --goal seek", code=1
    )


@pytest.mark.slow
def test_status_leads_with_found_and_left_and_told_events_are_no_longer_left(run):
    X, y = datasets.make_anomalies(3000, event_rate=0.05, random_state=0)
    X.to_csv("readings.csv", index_label="id")
    run("init c readings.csv --goal find --budget 100 --seed 0")
    campaign = Campaign.open("c")
    while len(ids := campaign.ask(20).index):
        campaign.tell(pd.Series(y[ids.astype(int)].to_numpy(), ids))
    missed = y.drop(campaign.labels().index.astype(int)).loc[lambda rest: rest == 1]

    def events_left(truth):
        said = " ".join(run("status c").split())
        assert said.startswith(f"Events found: {y.sum() - truth}")
        assert said.index("are left") < said.index("Labels bought") < said.index("AUC")
        assert "proof" not in said
        status = json.loads(run("status c --json"))
        assert status["goal"] == "find"
        low, high = status["estimate"]["events_left_interval"]
        assert low <= truth <= high
        # The sentence and the table give a middle, or neither does.
        has_middle = bool(re.search(r"About \S+ are left", said))
        assert bool(re.search(r"Events left \S+ \(", said)) == has_middle
        return status["estimate"]["events_left"]

    before = events_left(missed.size)
    missed[::2].rename("label").to_csv("chargebacks.csv", index_label="id")
    run("tell c chargebacks.csv --unasked")
    assert events_left(missed.size // 2) < before
