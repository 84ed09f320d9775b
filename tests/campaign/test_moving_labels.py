"""Labels can come in unasked and go out again, and a campaign is never stuck."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank.exceptions import CampaignError, RankingWarning

NUMBERS = ["utilisation", "late_payments"]


@pytest.fixture
def create(tmp_path):
    def create(X, y=None, **settings):
        ranker = ActiveBipartiteRanker(**{"budget": 150, "random_state": 0, **settings})
        return Campaign.create(tmp_path / "c.db", X, y, ranker=ranker)

    return create


def finish(campaign, y):
    while len(rows := campaign.ask()):
        campaign.tell(pd.Series(y[rows.index], rows.index))
    return campaign


@pytest.mark.slow
def test_unasked_labels_are_free_train_the_scorer_and_stay_in_the_population(
    create, credit
):
    X, y, X_test, y_test = credit
    campaign = create(X)
    events = np.flatnonzero(y == 1)[:120]
    given = pd.Series(y, name="label").iloc[
        np.sort(np.r_[events, np.flatnonzero(y == 0)[:200]])
    ]
    with pytest.raises(CampaignError, match=r"never asked for.*unasked=True"):
        campaign.tell(given)
    assert (campaign.tell(given, unasked=True), campaign.tell(given, unasked=True)) == (
        320,
        0,
    )
    assert campaign.ranker().score(X_test, y_test) > 0.66
    assert campaign.status().n_labels == 0

    result = finish(Campaign.open(campaign.path), y).ranker()
    assert result.n_labels_ == 150
    assert result.labels_.index.intersection(given.index).empty
    assert (result.estimate_.population, result.cells_["n_rows"].sum()) == (
        "all rows",
        1500,
    )
    low, high = result.estimate_.event_rate_interval
    assert low <= y.mean() <= high < given.mean()
    assert campaign.labels().to_dict() == given.to_dict() | result.labels_.to_dict()


def test_an_unasked_label_can_be_corrected_or_withdrawn_but_an_owned_one_cannot(
    create, credit
):
    campaign = create(credit[0], np.where(np.arange(1500) < 2, [0, 1] * 750, np.nan))
    campaign.tell({0: 0, 5: 1, 6: 0, 7: None}, unasked=True)
    with pytest.raises(CampaignError, match=r"already answered 1.*allow_changes"):
        campaign.tell({5: 0}, unasked=True)
    with pytest.raises(CampaignError, match="began with cannot change"):
        campaign.tell({0: 1}, unasked=True, allow_changes=True)
    assert campaign.tell({5: 0, 6: None}, unasked=True, allow_changes=True) == 2
    assert Campaign.open(campaign.path).labels().to_dict() == {0: 0, 1: 1, 5: 0}
    assert campaign.log()["note"].tolist()[1:] == [
        "unasked",
        "unasked",
        "was 1",
        "was 0",
    ]


@pytest.mark.slow
def test_a_draw_that_falls_on_an_unasked_label_counts_and_is_not_bought(create, grades):
    X, y = grades
    campaign = create(X, partition="segments", stop="budget")
    campaign.tell(pd.Series(y[:1000]), unasked=True)
    result = finish(campaign, y).ranker()
    assert (result.n_labels_, result.labels_.index.min() >= 1000) == (150, True)
    assert result.certificate_.n_labels == len(result.queries_) > 220


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"holdout": 50}], ids=["default", "frozen"])
@pytest.mark.parametrize(
    "other", [GaussianNB(), LogisticRegression(class_weight="balanced")]
)
def test_another_estimator_is_refused(settings, other, create, credit):
    campaign = create(credit[0][NUMBERS], estimator=LogisticRegression(), **settings)
    scores = finish(campaign, credit[1]).ranker().decision_function(credit[0][NUMBERS])
    with pytest.raises(
        CampaignError, match="not the estimator that the campaign was made"
    ):
        Campaign.open(campaign.path, estimator=other)
    alike = Campaign.open(campaign.path, estimator=LogisticRegression(max_iter=999))
    assert np.array_equal(alike.ranker().decision_function(credit[0][NUMBERS]), scores)


@pytest.mark.slow
def test_correcting_a_frozen_scorer_s_labels_says_what_becomes_of_the_proof(
    create, credit
):
    campaign = finish(create(credit[0], holdout=30), 1 - credit[1])
    ids = campaign.labels().index
    with pytest.warns(
        RankingWarning, match="frozen on 120 labels.*still holds.*--from"
    ):
        campaign.tell(pd.Series(credit[1][ids], ids), allow_changes=True)
    assert np.array_equal(campaign.labels(), credit[1][ids])


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"holdout": 20}, {"partition": "segments"}], ids=str
)
def test_extending_goes_on_after_a_thousand_skips(settings, create):
    X = pd.DataFrame({"grade": np.arange(6000) % 40})
    campaign, y = (
        create(X, **{"partition": "learned", "budget": 600, **settings}),
        X["grade"] > 30,
    )
    while len(rows := campaign.ask(340)):
        campaign.tell(dict.fromkeys(rows.index))
    status = campaign.status()
    assert (status.stop_reason, status.n_skipped) == ("limit", 1020)
    campaign.extend(100)
    assert campaign.status().stop_reason is None
    assert finish(campaign, y.to_numpy()).status().n_labels > 100
