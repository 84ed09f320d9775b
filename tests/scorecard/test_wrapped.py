"""A wrapped scorecard's points would not be the ranker's, so it is refused."""

import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    Scorecard,
    datasets,
)

X, Y = datasets.make_credit(300, random_state=0)
X = X[["age", "utilisation"]]
WRAPPERS = {
    "pipeline": lambda: make_pipeline("passthrough", Scorecard()),
    "nested": lambda: make_pipeline(make_pipeline(Scorecard())),
    "search": lambda: GridSearchCV(Scorecard(), {"monotonic_cst": [None, [0, 1]]}),
    "candidate": lambda: GridSearchCV(
        Pipeline([("model", LogisticRegression())]), {"model": [Scorecard()]}
    ),
    "frozen": lambda: FrozenEstimator(Scorecard().fit(X, Y)),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_it_is_refused_before_a_label_is_bought(wrapper, recorder, tmp_path):
    oracle, estimator = recorder(Y), WRAPPERS[wrapper]()
    for kind in (PassiveRanker, ActiveBipartiteRanker):
        ranker = kind(estimator=estimator, budget=40)
        with pytest.raises(ValueError, match="Scorecard inside"):
            ranker.fit(X, oracle=oracle)
    with pytest.raises(ValueError, match="Scorecard inside"):
        Campaign.create(tmp_path / "c", X, ranker=ranker)
    assert oracle.calls == list(tmp_path.iterdir()) == []


def test_one_vote_in_an_ensemble_promises_no_points():
    votes = [("card", Scorecard()), ("line", LogisticRegression())]
    ranker = PassiveRanker(estimator=VotingClassifier(votes, voting="soft"), budget=200)
    assert ranker.set_params(random_state=0).fit(X, Y).n_labels_ == 200
