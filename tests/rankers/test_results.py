"""The attributes of a fitted ranker agree with each other and with its predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.base import clone

from skactiverank import ActiveBipartiteRanker
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import QuantileGrid, ScoreBins, Segments

COLUMNS = ["utilisation", "late_payments"]


@pytest.fixture(
    scope="module",
    params=[
        {"holdout": 45},
        {"holdout": 45, "refit": False},
        {"partition": "quantile", "n_cells": 3},
        {"partition": "uniform", "n_cells": 3, "policy": "active-rank"},
        {"partition": ScoreBins("utilisation", quantiles=5)},
    ],
    ids=str,
)
def fitted(request, credit):
    ranker = ActiveBipartiteRanker(budget=300, random_state=0, **request.param)
    return ranker.fit(credit[0][COLUMNS], credit[1])


@pytest.mark.slow
def test_scores_follow_the_order_of_the_cells(fitted, credit):
    X = pd.concat([credit[0], credit[2]])[COLUMNS]
    scores = (
        pd.Series(fitted.decision_function(X))
        .groupby(fitted.apply(X))
        .agg(["min", "max"])
    )
    scores = scores.drop(-1, errors="ignore")
    assert (scores["min"].to_numpy()[:-1] >= scores["max"].to_numpy()[1:]).all()


@pytest.mark.slow
def test_cells_table(fitted, credit):
    cells = fitted.cells_
    draws = fitted.queries_.query("phase == 'certify'").groupby("cell")["label"]
    assert cells["event_rate"].is_monotonic_decreasing
    assert np.array_equal(
        cells["n_rows"], np.bincount(fitted.apply(credit[0][COLUMNS]))
    )
    assert cells["n_labels"].equals(draws.size().reindex(cells.index, fill_value=0))
    drawn = cells.dropna(subset="observed_rate")
    assert drawn["observed_rate"].to_numpy() == pytest.approx(draws.mean())
    assert drawn["observed_rate"].between(drawn["lower"], drawn["upper"]).all()


@pytest.mark.slow
def test_audit_trail(fitted, credit):
    queries, history = fitted.queries_, fitted.history_
    assert list(queries) == [
        "id",
        "round",
        "phase",
        "cell",
        "label",
        "status",
        "weight",
        "chance",
        "held_out_score",
    ]
    assert np.array_equal(queries["id"], fitted.labels_.index)
    assert np.array_equal(queries["label"], credit[1][queries["id"]])
    assert np.array_equal(
        queries["cell"], fitted.apply(credit[0][COLUMNS].iloc[queries["id"]])
    )
    assert queries["weight"].isna().equals(queries["phase"] == "train")
    assert queries["weight"].sum() == pytest.approx(1, abs=0.02)
    assert np.array_equal(history["n_labels"], queries.groupby("round").size().cumsum())
    assert history["regret_bound"].iloc[-1] == fitted.certificate_.regret_bound
    assert fitted.n_labels_ == 300


@pytest.mark.slow
def test_ranks(fitted, credit):
    X = credit[0][COLUMNS]
    ranks = fitted.predict_rank(X)
    assert np.array_equal(ranks, rankdata(-fitted.decision_function(X), method="min"))
    assert [fitted.predict_rank(X[i : i + 1])[0] for i in range(10)] == ranks[
        :10
    ].tolist()
    assert fitted.predict_rank(X, pct=True) == pytest.approx(ranks / len(X))


@pytest.mark.slow
def test_probabilities_are_near_the_pool_rate(fitted, credit):
    # The rate from one run's 300 labels has a standard error of a sixth of it.
    others = (clone(fitted).set_params(random_state=seed) for seed in (1, 2, 3))
    runs = [fitted, *(one.fit(credit[0][COLUMNS], credit[1]) for one in others)]
    chances = [run.predict_proba(credit[2][COLUMNS])[:, 1] for run in runs]
    assert np.mean(chances) == pytest.approx(credit[1].mean(), rel=0.2)


@pytest.mark.slow
def test_auto_picks_from_the_shape_and_the_budget(grades, credit):
    def chosen(X, y, budget):
        return ActiveBipartiteRanker(budget=budget, random_state=0).fit(X, y).partition_

    X = np.random.default_rng(0).random((4000, 1))
    assert isinstance(chosen(*grades, 300), Segments)
    assert isinstance(chosen(X, X[:, 0] > 0.5, 3000), QuantileGrid)
    assert chosen(*credit[:2], 100).describe()[0].startswith("probability")


def test_score_bins_learn_which_way_the_score_points(credit):
    X, y = -credit[0][["utilisation"]], credit[1]
    with pytest.warns(RankingWarning, match="does not rise with the score"):
        fitted = ActiveBipartiteRanker(ScoreBins(), budget=400, random_state=0).fit(
            X, y
        )
    assert fitted.predict_rank(X)[X["utilisation"].argmin()] == 1


def test_progress_bar_shows_labels_and_the_bound(grades, capsys):
    ActiveBipartiteRanker(budget=200, random_state=0).fit(*grades)
    assert capsys.readouterr() == ("", "")
    fitted = ActiveBipartiteRanker(budget=200, random_state=0, verbose=1).fit(*grades)
    shown = capsys.readouterr().err
    assert "200/200" in shown
    assert f"{np.ceil(1000 * fitted.certificate_.regret_bound) / 1000:.3f}" in shown
