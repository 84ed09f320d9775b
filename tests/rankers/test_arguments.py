"""Bad input is refused, with its cause, before any label is bought."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression

from skactiverank import ActiveBipartiteRanker
from skactiverank.partitions import ScoreBins, UniformGrid


class Negative:
    def fit(self, X):
        return self

    def apply(self, X):
        return np.full(len(X), -1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"partition": "grid"}, "partition must be one of 'auto'"),
        ({"partition": UniformGrid}, "partition must be one of"),
        ({"partition": UniformGrid(), "n_cells": 4}, "n_cells does not apply"),
        ({"partition": ScoreBins("bureau")}, "name or position"),
        ({"partition": Negative()}, "every row of the pool in a cell"),
        ({"n_cells": 0}, "n_cells"),
        ({"policy": "best"}, "policy must be one of"),
        ({"budget": 0}, "budget"),
        ({"budget": 10.5}, "budget"),
        ({"budget": True}, "budget"),
        ({"epsilon": 1.5}, "epsilon must be"),
        ({"delta": np.nan}, "delta must be"),
        ({"target": "ks"}, "target must be"),
        ({"stop": None}, "stop must be"),
        ({"estimator": LinearRegression()}, "must be a classifier"),
        ({"estimator": LogisticRegression()}, "no label was bought"),
        ({"prior_score": "bureau"}, "prior_score must be the name"),
        ({"prior_score": np.zeros(1500)}, "add them to X as a column"),
        ({"prior_score": "region"}, "must hold numbers"),
        ({"holdout": 1000}, "holdout must be"),
        ({"holdout": 1.0}, "holdout must be"),
        ({"holdout": "half"}, "holdout must be"),
        ({"refit": "no"}, "refit must be"),
        ({"n_rounds": 0}, "n_rounds"),
        ({"repeat_queries": 1}, "repeat_queries must be"),
        ({"batch_size": -1}, "batch_size"),
        ({"classes": [0, 1, 2]}, "classes must be two"),
        ({"classes": ["good", "bad"]}, "Set pos_label"),
        ({"classes": [0, 1], "pos_label": "bad"}, "not one of the classes"),
        ({"random_state": "seed"}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"verbose": -1}, "verbose"),
    ],
)
def test_bad_settings(settings, message, credit, recorder):
    oracle, ranker = recorder(credit[1]), ActiveBipartiteRanker(**settings)
    with pytest.raises((ValueError, TypeError), match=message):
        ranker.fit(credit[0], oracle=oracle)
    assert not oracle.calls
    with pytest.raises(NotFittedError):
        ranker.predict(credit[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"oracle": None}, "needs an oracle"),
        ({"oracle": np.zeros(2000)}, "oracle must be a callable"),
        ({"oracle": None, "y": [0, 1, None, 1] * 500}, "forget to pass oracle"),
        ({"y": [0, 1]}, "2,000 rows and y has 2"),
        ({"y": [0, 1, -1, -1] * 500}, "-1 is a real label"),
        ({"y": ["good", "bad", np.nan, None] * 500}, "Set pos_label"),
        ({"sample_ids": [1, 2]}, "one id for each"),
        ({"sample_ids": np.arange(2000) // 2}, "0 is missing or repeated"),
    ],
)
def test_bad_fit_arguments(arguments, message, grades, recorder):
    oracle = recorder(grades[1])
    with pytest.raises((ValueError, TypeError), match=message):
        ActiveBipartiteRanker().fit(grades[0], **{"oracle": oracle, **arguments})
    assert not oracle.calls


def test_fixed_labels_cannot_be_asked_twice(grades):
    with pytest.raises(ValueError, match="fresh label"):
        ActiveBipartiteRanker(repeat_queries=True).fit(*grades)
