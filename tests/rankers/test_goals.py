"""Which settings run what, and what is said before a label is bought."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign, datasets
from skactiverank.exceptions import RankingWarning
from skactiverank.policies import Adaptive

X, Y = datasets.make_credit(400, random_state=1)
X, Y = X[["utilisation", "late_payments", "age"]], Y.to_numpy()
GROUPS = np.arange(400) // 2


def ranker(**settings):
    usual = {"budget": 200, "random_state": 0, "batch_size": 100}
    if "partition" not in settings:
        usual["estimator"] = LogisticRegression()
    return ActiveBipartiteRanker(**usual | settings)


def never(rows):
    pytest.fail("A label was bought.")


@pytest.mark.parametrize(
    ("settings", "goal"),
    [
        ({}, "rank"),
        ({"policy": Adaptive(), "stop": "budget", "n_rounds": 2}, "rank"),
        ({"budget": 5001}, "rank"),
        ({"budget": None, "max_cost": 1e6}, "rank"),
        ({"holdout": 0}, "rank"),
        ({"holdout": 0, "budget": None}, "rank"),
        ({"goal": "certify", "epsilon": 0.2}, "certify"),
        ({"goal": "certify", "partition": "quantile"}, "certify"),
        ({"partition": "quantile", "delta": 0.1}, "certify"),
        ({"holdout": 0.2}, "certify"),
        ({"refit": False}, "certify"),
        ({"policy": "passive"}, "certify"),
        ({"stop": "posterior"}, "certify"),
        ({"budget": None}, "certify"),
        ({"goal": "find", "holdout": 0.2}, "find"),
    ],
    ids=str,
)
def test_what_runs(settings, goal, tmp_path):
    costs = np.ones(400) if "max_cost" in settings else None
    fitted = ranker(**settings).fit(X, Y, costs=costs)
    assert fitted.goal_ == goal
    assert (fitted.queries_["phase"] == "certify").any() == (goal == "certify")
    assert bool(fitted.certificate_.n_labels) == (goal == "certify")
    campaign = Campaign.create(
        tmp_path / "c", X, ranker=ranker(**settings), costs=costs
    )
    rows = campaign.ask().index
    campaign.tell(dict(zip(rows, Y[rows], strict=True)))
    assert campaign.ranker().goal_ == goal


def test_a_large_budget_runs_what_a_smaller_one_does_and_takes_groups():
    small, large = (ranker(budget=n).fit(X, Y, groups=GROUPS) for n in (5000, 5001))
    assert large.queries_.equals(small.queries_)
    assert 'goal="certify"' in str(large.certificate_)


@pytest.mark.parametrize(("budget", "n_training"), [(1000, 500), (5000, 2000)])
def test_half_of_the_labels_train_up_to_2000(budget, n_training):
    rows, y = datasets.make_credit(8000, random_state=0)
    fitted = ranker(goal="certify", budget=budget, batch_size=1000).fit(
        rows[list(X)], y
    )
    phases = fitted.queries_["phase"].value_counts().to_dict()
    assert phases == {"train": n_training, "certify": budget - n_training}


def test_a_proof_takes_segments_where_auto_does():
    fitted = ranker(partition="auto", goal="certify").fit(X[["age"]] > 40, Y)
    assert (fitted.queries_["phase"] == "certify").all()


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({"goal": "certify"}, {"groups": GROUPS}, "groups.*without goal='certify'"),
        ({"budget": None}, {"groups": GROUPS}, "groups.*without budget=None"),
        (
            {"goal": "certify"},
            {"costs": np.where(GROUPS < 5, np.inf, 1)},
            "10 rows may never be asked.*without goal='certify'",
        ),
        ({"goal": "certify", "holdout": 0}, {}, 'Set holdout to "auto"'),
    ],
)
def test_what_cannot_be_proven_is_refused_first(settings, given, message):
    with pytest.raises(ValueError, match=message):
        ranker(**settings).fit(X, oracle=never, **given)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epsilon": 0.1}, 'epsilon is ignored.*goal="certify"'),
        ({"delta": 0.1, "target": "auc"}, "delta and target are ignored"),
        ({"goal": "find", "epsilon": 0.1}, "epsilon is ignored"),
        ({"holdout": 0, "policy": "passive"}, 'policy is ignored.*holdout="auto"'),
        ({"partition": "quantile", "holdout": 50}, 'holdout is ignored.*"learned"'),
    ],
    ids=str,
)
def test_an_ignored_setting_is_named_first(settings, message, tmp_path):
    with pytest.raises(RankingWarning, match=message):  # warnings are errors here
        ranker(**settings).fit(X, oracle=never)
    with pytest.warns(RankingWarning, match=message) as caught:
        Campaign.create(tmp_path / "c", X, ranker=ranker(**settings))
    assert caught[0].filename == __file__
