"""`init --goal find`, on simulated readings."""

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
    assert "'rank', 'find'" in run("init no readings.csv --goal seek", code=1)
