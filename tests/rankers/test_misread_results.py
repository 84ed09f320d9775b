"""Results that would describe something else than the user thinks."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skactiverank import ActiveBipartiteRanker, Certificate, PassiveRanker
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import ScoreBins


@pytest.fixture(scope="module")
def scored():
    """A simulated score, and labels that follow it."""
    rng = np.random.default_rng(0)
    s = rng.normal(size=4000)
    return pd.DataFrame({"s": s}), rng.random(4000) < 1 / (1 + np.exp(2 - 1.5 * s))


def test_a_score_that_points_the_wrong_way_is_reported_with_its_own_auc(scored):
    X, y = -scored[0], scored[1]
    with pytest.warns(RankingWarning, match="another order") as caught:
        ActiveBipartiteRanker(ScoreBins("s"), random_state=0).fit(X, y)
    stated = float(re.findall(r"\d\.\d+", str(caught[0].message))[-1])
    assert stated == pytest.approx(roc_auc_score(y, X["s"]), abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_few_labels_tell_a_reversed_score_from_a_sound_one(seed, scored):
    X, y = scored
    ranker = ActiveBipartiteRanker(ScoreBins("s"), budget=200, random_state=seed)
    assert ranker.fit(X, y).estimate_.auc > 0.65
    with pytest.warns(RankingWarning, match="another order"):
        ranker.fit(-X, y)


def test_a_score_whose_worst_tenth_is_its_safest_is_reported(scored):
    X, y = scored
    folded = X.where(X.quantile(0.9) > X, X - 10)
    assert (
        ActiveBipartiteRanker(ScoreBins("s"), random_state=0).fit(X, y).estimate_.auc
        > 0.75
    )
    with pytest.warns(RankingWarning, match="another order"):
        ActiveBipartiteRanker(ScoreBins("s"), random_state=0).fit(folded, y)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [ActiveBipartiteRanker, PassiveRanker])
@pytest.mark.parametrize("model", [LogisticRegression(), make_pipeline(LinearSVC())])
@pytest.mark.parametrize("pair", [("good", "bad"), (1, 0), ("a", "b")])
def test_a_frozen_model_is_read_by_its_own_classes(kind, model, pair, scored):
    X, y = scored[0], np.array(pair)[scored[1] * 1]
    frozen = FrozenEstimator(model.fit(X, y))
    ranker = kind(estimator=frozen, budget=100, pos_label=pair[1], random_state=0).fit(
        X, y
    )
    assert ranker.score(X, y) == pytest.approx(roc_auc_score(scored[1], X["s"]))


def test_a_frozen_model_of_other_classes_is_refused_before_buying(scored, recorder):
    X, oracle = scored[0], recorder(scored[1] * 1)
    frozen = FrozenEstimator(
        LogisticRegression().fit(X, np.where(scored[1], "bad", "good"))
    )
    with pytest.raises(
        ValueError, match=r"already fitted.*\['bad', 'good'\].*pos_label"
    ):
        ActiveBipartiteRanker(estimator=frozen).fit(X, oracle=oracle)
    assert not oracle.calls


@pytest.mark.slow
def test_rare_outliers_marked_minus_one_name_pos_label(scored):
    X, y = scored[0], np.where(scored[1], -1, 1)
    ranker = ActiveBipartiteRanker(budget=100, random_state=0)
    with pytest.warns(RankingWarning, match="pos_label=-1"):
        ranker.fit(X, oracle=y.__getitem__)
    assert ranker.fit(X, -y).score(X, -y) > 0.75
    assert ranker.set_params(pos_label=1).fit(X, y).score(X, y) > 0.75


@pytest.mark.parametrize("kind", [ActiveBipartiteRanker, PassiveRanker])
@pytest.mark.parametrize(
    "columns",
    [
        {"id": [f"L{n}" for n in range(500)]},
        {"id": [f"L{n}" for n in range(500)], "branch": "north", "note": None},
        {"rate": np.ones(500)},
    ],
)
def test_nothing_is_bought_when_no_column_is_usable(kind, columns, recorder):
    oracle = recorder(np.arange(500) % 2)
    with pytest.raises(ValueError, match="No column of X can rank"):
        kind().fit(pd.DataFrame(columns), oracle=oracle)
    assert not oracle.calls


def test_a_printed_bound_is_rounded_outward():
    certificate = Certificate(
        0.0504, 0.01, False, 0.05, 0.05, "roc", 4, 900, 0, 100, ()
    )
    assert "at most 0.051" in str(certificate)


@pytest.mark.slow
def test_an_estimate_from_few_events_has_a_wide_interval(scored):
    few = ActiveBipartiteRanker(budget=30, random_state=0).fit(*scored).estimate_
    many = ActiveBipartiteRanker(budget=200, random_state=0).fit(*scored).estimate_
    assert np.ptp(few.auc_interval) > max(np.ptp(many.auc_interval), 0.2)
    assert few.auc_interval[0] < many.auc < few.auc_interval[1]
