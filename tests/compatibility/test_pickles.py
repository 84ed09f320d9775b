"""New pickles name only public classes, and old ones open through `upgrade_pickle`."""

import pickle
import pickletools
import re
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.pipeline import Pipeline

import skactiverank
from skactiverank import (
    ActiveBipartiteRanker,
    PassiveRanker,
    Scorecard,
    load,
    upgrade_pickle,
)
from skactiverank.partitions import QuantileGrid, Segments
from skactiverank.policies import ActiveRank

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
]


def private_names(value):
    words = (word for _, word, _ in pickletools.genops(pickle.dumps(value)))
    return [
        w for w in words if isinstance(w, str) and re.match(r"skactiverank\S*\._", w)
    ]


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (ActiveBipartiteRanker(budget=80), slice(None)),
        (ActiveBipartiteRanker(budget=120, holdout=60), slice(None)),
        (
            ActiveBipartiteRanker(QuantileGrid(3), policy=ActiveRank(), budget=80),
            ["age"],
        ),
        (ActiveBipartiteRanker(Segments(), budget=80), ["late_payments"]),
        (PassiveRanker(Scorecard(), budget=80), ["age", "utilisation"]),
        (Pipeline([("card", Scorecard())]), ["age", "utilisation"]),
    ],
    ids=["default", "certifying", "grid", "segments", "passive", "pipeline"],
)
def test_a_new_pickle_names_nothing_private(model, columns, credit, tmp_path):
    X, y = credit[0].loc[:, columns], credit[1]
    assert private_names(model.fit(X, y)) == []
    joblib.dump(model, tmp_path / "new", compress=3)
    for again in (joblib.load(tmp_path / "new"), upgrade_pickle(tmp_path / "new")):
        assert np.array_equal(again.predict_proba(X), model.predict_proba(X))
    if hasattr(model, "save"):
        model.save(tmp_path / "model")
        assert private_names(loaded := load(tmp_path / "model")) == []
        assert np.array_equal(
            pickle.loads(pickle.dumps(loaded)).predict_proba(X), model.predict_proba(X)
        )


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("[89f]*/*.pickle.gz")),
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_an_upgraded_pickle_names_nothing_private(path):
    assert private_names(upgrade_pickle(path)) == []


def test_what_joblib_wrote_opens_whatever_holds_it(monkeypatch, tmp_path):
    class House(ActiveBipartiteRanker):
        pass

    monkeypatch.setattr("__main__.House", House, raising=False)
    stored = upgrade_pickle(FIXTURES / "82d1ed6" / "pipelines.joblib")
    assert isinstance(stored["pipelines"][-1][-1], House)
    for pipeline, chances in zip(stored["pipelines"], stored["chances"], strict=True):
        np.testing.assert_allclose(
            pipeline.predict_proba(stored["X"]), chances, atol=1e-9
        )
    assert private_names([stored["loaded"], stored["evaluation"]]) == []
    evaluation = pickle.loads(pickle.dumps(stored["evaluation"]))
    assert str(evaluation) == stored["evaluation in words"]
    stored["loaded"].save(tmp_path / "model")
    grid, X = stored["pipelines"][1][-1], stored["X"]
    assert np.array_equal(
        load(tmp_path / "model").predict_proba(X), grid.predict_proba(X)
    )
    with pytest.raises(ValueError, match="no pickle"):
        upgrade_pickle(tmp_path / "model")


def test_a_pickle_of_another_format_says_what_to_do():
    with pytest.raises(ValueError, match=r"format 99.*Upgrade skactiverank"):
        ActiveBipartiteRanker().__setstate__({"_pickle_format": 99})
    with pytest.raises(ValueError, match="upgrade_pickle"):
        skactiverank.partitions.QuantileGrid().__setstate__({})
