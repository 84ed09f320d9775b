"""Owned labels, a prior score, few rounds, the holdout and their own scorer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from skactiverank import ActiveBipartiteRanker, datasets
from skactiverank.exceptions import RankingWarning


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 200, "random_state": 0, **settings})


@pytest.mark.slow
def test_owned_labels_are_free_train_the_scorer_and_are_never_draws(credit, recorder):
    X, y, X_test, y_test = credit
    owned = np.where(np.arange(1500) < 1000, y, np.nan)
    oracle = recorder(y)
    fitted = ranker(budget=20, holdout=3).fit(X, owned, oracle=oracle)
    assert oracle.asked.min() >= 1000
    assert fitted.n_labels_ == len(oracle.asked) == 20
    assert fitted.cells_["n_rows"].sum() == 500
    assert fitted.certificate_.n_labels == 3
    assert "500 rows that had no label at the start" in " ".join(
        fitted.certificate_.notes
    )
    assert fitted.classes_.dtype.kind == "i"
    assert (
        fitted.score(X_test, y_test)
        > ranker(budget=20, holdout=3).fit(X, y).score(X_test, y_test) + 0.05
    )


def test_biased_owned_labels_stay_out_of_the_intervals(grades):
    X, y = grades
    owned = np.where((y == 1) & (np.arange(2000) % 2 == 0), 1, None)
    fitted = ranker(partition="segments", budget=900).fit(
        X, owned, oracle=lambda ids: y[ids]
    )
    rest = pd.isna(owned)
    truth = pd.Series(y[rest]).groupby(fitted.apply(X[rest])).mean()
    assert truth.between(fitted.cells_["lower"], fitted.cells_["upper"]).all()


@pytest.mark.slow
def test_minus_one_is_a_real_label(grades, recorder):
    X, y = grades
    oracle = recorder(2 * y - 1)
    ranker().fit(X, np.where((y == 0) & (X["grade"] == "A"), -1, np.nan), oracle=oracle)
    assert not ((y == 0) & (X["grade"] == "A")).to_numpy()[oracle.asked].any()


@pytest.mark.slow
def test_a_prior_score_finds_rare_events():
    X, y = datasets.make_anomalies(30_000, random_state=0)
    X["prior"] = 2.5 * y + np.random.default_rng(0).normal(size=len(X))
    fitted = ranker(budget=100, prior_score="prior").fit(X, y)
    assert fitted.labels_.sum() >= 10  # 100 random labels would hold 0.3


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["learned", "quantile"])
@pytest.mark.parametrize("n_rounds", [1, 2, 3, 5])
def test_the_whole_budget_fits_in_the_rounds(partition, n_rounds, credit, recorder):
    X, oracle = credit[0][["utilisation", "late_payments"]], recorder(credit[1])
    fitted = ranker(
        partition=partition, budget=300, n_rounds=n_rounds, goal="certify"
    ).fit(X, oracle=oracle)
    assert (len(oracle.calls), fitted.n_labels_) == (n_rounds, 300)
    assert fitted.certificate_.n_labels == (150 if partition == "learned" else 300)


@pytest.mark.slow
@pytest.mark.parametrize("n_rounds", [1, 2, 6])
def test_rounds_and_batch_size_both_limit(n_rounds, credit, recorder):
    oracle = recorder(credit[1])
    fitted = ranker(budget=1000, n_rounds=n_rounds, batch_size=70).fit(
        credit[0], oracle=oracle
    )
    assert [call.size for call in oracle.calls] == [70] * n_rounds
    assert fitted.stop_reason_ == "limit"


@pytest.mark.slow
@pytest.mark.parametrize(("holdout", "n_draws"), [(0, 0), (60, 60), (0.25, 50)])
def test_holdout(holdout, n_draws, credit):
    fitted = ranker(holdout=holdout).fit(*credit[:2])
    assert fitted.n_labels_ == 200
    assert (
        (fitted.queries_["phase"] == "certify").sum()
        == fitted.estimate_.n_labels
        == n_draws
    )
    assert n_draws or np.isnan(fitted.estimate_.auc)


@pytest.mark.slow
@pytest.mark.parametrize("refit", [False, True])
def test_holdout_labels_reach_the_scorer_only_through_refit(refit, credit):
    X, y, X_test, _ = credit
    fitted = ranker(refit=refit, holdout=30).fit(X, y)
    flipped = y.copy()
    flipped[fitted.queries_.query("phase == 'certify'")["id"]] ^= 1
    other = ranker(refit=refit, holdout=30).fit(X, flipped)
    assert np.array_equal(
        fitted.partition_.apply(X_test), other.partition_.apply(X_test)
    )
    scores = [model.estimator_.decision_function(X_test) for model in (fitted, other)]
    assert np.array_equal(*scores) != refit


@pytest.mark.slow
@pytest.mark.parametrize(
    "classifier",
    [LogisticRegression(), LinearSVC(), RandomForestClassifier(20, min_samples_leaf=5)],
)
def test_any_pipeline_can_be_the_scorer(classifier, credit):
    X, y, X_test, y_test = credit
    prepare = make_column_transformer(
        (StandardScaler(), ["utilisation", "late_payments"]),
        (OneHotEncoder(handle_unknown="ignore"), ["housing"]),
    )
    pipeline = make_pipeline(prepare, classifier)
    first, second = (ranker(estimator=pipeline, budget=400).fit(X, y) for _ in range(2))
    assert first.score(X_test, y_test) > 0.65
    assert first.predict_proba(X_test)[:, 1].mean() == pytest.approx(
        y_test.mean(), rel=0.6
    )
    assert first.queries_.equals(second.queries_)
    assert first.estimator_[-1].classes_.tolist() == [0, 1]
    assert not hasattr(pipeline[-1], "classes_")


def test_a_scorer_that_fails_midway_keeps_the_paid_labels(credit):
    class Brittle(LogisticRegression):
        def fit(self, X, y):
            if len(y) > 100:
                raise MemoryError
            return super().fit(X, y)

    with pytest.raises(MemoryError) as caught:
        ranker(estimator=Brittle()).fit(credit[0][["utilisation"]], credit[1])
    assert len(caught.value.labels) > 100


def test_a_scorer_with_fixed_cells_warns(grades):
    with pytest.warns(RankingWarning, match="estimator is ignored"):
        ranker(partition="segments", estimator=LogisticRegressionCV()).fit(*grades)


def test_cells_that_are_wholly_owned_are_ranked_by_their_labels(grades):
    X, y = grades
    accepted = np.where(X["grade"].isin(["A", "B"]), y, np.nan)
    fitted = ranker(partition="segments").fit(X, accepted, oracle=lambda ids: y[ids])
    each = pd.DataFrame({"grade": list("ABCD")})
    assert fitted.apply(each).tolist() == [-1, -1, 1, 0]
    assert fitted.predict_proba(each)[:, 1] == pytest.approx(
        [0.05, 0.2, 0.4, 0.7], abs=0.12
    )
    assert fitted.predict_rank(each)[0] == 1 + (X["grade"] != "A").sum()


@pytest.mark.slow
def test_a_scorer_that_needs_more_rows_than_the_first_batch(credit):
    X = credit[0][["utilisation", "late_payments"]]
    assert ranker(estimator=KNeighborsClassifier(75)).fit(X, credit[1]).n_labels_ == 200


def test_draws_alone_finding_events_is_not_passed_off_as_certified():
    X, y = np.arange(400.0)[:, None], np.zeros(400, int)
    settings = {"budget": 100, "n_rounds": 1, "holdout": 0.5}
    with pytest.warns(RankingWarning, match="No event"):
        queries = ranker(**settings).fit(X, y).queries_
    y[queries.query("phase == 'certify'")["id"][:9]] = 1
    with pytest.warns(RankingWarning, match="one cell"):
        fitted = ranker(**settings).fit(X, y)
    assert "training labels held one class" in fitted.estimate_.reason
