"""Which figures a status leads with."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
X = pd.DataFrame({"debt": RNG.random(3000)})
Y = pd.Series(RNG.random(3000) < 0.8 * X["debt"] ** 2).astype(int)


def finished(path, owned):
    ranker = ActiveBipartiteRanker(
        estimator=Scorecard(), budget=300, n_rounds=2, random_state=0
    )
    campaign = Campaign.create(path / "c", X, Y.where(owned), ranker=ranker)
    while len(ids := campaign.ask().index):
        campaign.tell(Y[ids])
    return campaign


def test_all_rows_come_first_and_the_unowned_second(tmp_path):
    refused = X["debt"] > 0.65
    campaign = finished(tmp_path, ~refused)
    status, scores = campaign.status(), campaign.ranker().decision_function(X)
    for text in (str(status), str(status.estimate)):
        assert re.search("All rows.* Unowned rows", text)
        first, second = re.search(r"AUC +(\S+) \(.*?\) +(\S+)", text).groups()
        assert float(first) == pytest.approx(roc_auc_score(Y, scores), abs=0.03)
        assert second == f"{status.estimate.auc:.3f}"
        assert float(second) < float(first) - 0.1
        assert f"Events left       {status.estimate.events_left:.0f} (" in text
    assert f"about {float(first):.0%} of the time" in " ".join(str(status).split())
    assert "(this estimate)" in str(status.estimate)


def test_a_pool_that_was_owned_whole_still_has_its_auc(tmp_path):
    text = " ".join(str(finished(tmp_path, Y >= 0).status()).split())
    shown = float(re.search(r"AUC (\S+) \(", text)[1])
    assert shown == pytest.approx(roc_auc_score(Y, X["debt"]), abs=0.02)
    assert "every row had a label already" in text
