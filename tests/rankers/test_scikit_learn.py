"""The ranker inside scikit-learn's own tools."""

import pickle

import numpy as np
import pytest
import sklearn
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import RocCurveDisplay, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skactiverank import ActiveBipartiteRanker, PassiveRanker, UncertaintySamplingRanker

pytestmark = pytest.mark.slow


# The checks fit on tiny or one-class data, which rightly warns.
@pytest.mark.filterwarnings("ignore::skactiverank.exceptions.RankingWarning")
@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks(
    [ActiveBipartiteRanker(), PassiveRanker(), UncertaintySamplingRanker()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 150, "random_state": 0, **settings})


@pytest.mark.parametrize("routing", [False, True])
def test_pipeline(routing, credit, recorder):
    X, y, X_test, y_test = credit
    select = make_column_transformer(("passthrough", ["utilisation", "late_payments"]))
    pipeline, oracle = Pipeline([("select", select), ("rank", ranker())]), recorder(y)
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline.fit(X, **{"oracle" if routing else "rank__oracle": oracle})
        assert pipeline.score(X_test, y_test) > 0.62
    assert len(oracle.asked) == 150
    ranks = pipeline[-1].predict_rank(pipeline[:-1].transform(X))
    assert ranks.min() == 1


@pytest.mark.parametrize("routing", [False, True])
def test_cross_val_predict_asks_only_about_training_rows(routing, credit):
    X, y, *_ = credit
    ids = np.array([f"loan-{i}" for i in range(len(X))])
    labels, asked = dict(zip(ids, y, strict=True)), []

    def oracle(batch):
        asked.extend(batch)
        return {key: labels[key] for key in batch}

    with sklearn.config_context(enable_metadata_routing=routing):
        scores = cross_val_predict(
            ranker(),
            X,
            cv=KFold(2),
            method="decision_function",
            params={"oracle": oracle, "sample_ids": ids},
        )
    assert set(asked[:150]) <= set(ids[750:])
    assert set(asked[150:]) <= set(ids[:750])
    assert roc_auc_score(y, scores) > 0.65


def test_grid_search(credit):
    X, y, *_ = credit
    search = GridSearchCV(ranker(), {"budget": [40, 300]}, cv=2, error_score="raise")
    assert search.fit(X, y).best_params_ == {"budget": 300}
    assert search.best_estimator_.n_labels_ == 300


def test_calibrated_classifier(credit):
    X, y, X_test, y_test = credit
    chances = (
        CalibratedClassifierCV(ranker(), cv=2).fit(X, y).predict_proba(X_test)[:, 1]
    )
    assert roc_auc_score(y_test, chances) > 0.68
    assert chances.mean() == pytest.approx(y_test.mean(), rel=0.2)


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_roc_display_agrees_with_score_when_the_event_sorts_first(method, credit):
    X, y, X_test, y_test = credit
    words = np.array(["good", "bad"])
    fitted = ranker(pos_label="bad").fit(X, words[y])
    display = RocCurveDisplay.from_estimator(
        fitted,
        X_test,
        words[y_test],
        pos_label="bad",
        response_method=method,
        ax=Figure().subplots(),
    )
    fpr, tpr, _ = fitted.roc_curve(X_test, words[y_test])
    assert display.roc_auc == pytest.approx(fitted.score(X_test, words[y_test]))
    assert display.roc_auc == pytest.approx(np.trapezoid(tpr, fpr))
    assert display.roc_auc > 0.68


def test_pickle_clone_and_repr_after_a_lambda_oracle(credit):
    X, y, X_test, _ = credit
    fitted = ranker().fit(X, oracle=lambda ids: y[ids])
    scores = fitted.decision_function(X_test)
    assert np.array_equal(
        pickle.loads(pickle.dumps(fitted)).decision_function(X_test), scores
    )
    assert np.array_equal(clone(fitted).fit(X, y).decision_function(X_test), scores)
    assert repr(fitted) == "ActiveBipartiteRanker(budget=150, random_state=0)"


@pytest.mark.parametrize(
    "fit",
    [
        lambda ranker, X, y: cross_val_predict(
            ranker, X, y, method="predict_proba", cv=2
        ),
        lambda ranker, X, y: CalibratedClassifierCV(ranker, ensemble=False, cv=2).fit(
            X, y
        ),
        lambda ranker, X, y: VotingClassifier([("ranker", ranker)]).fit(X, y),
    ],
)
def test_tools_that_recode_y_are_named_with_a_fix_that_works(fit, grades):
    X, y = grades[0], np.array(["good", "bad"])[grades[1]]
    for named in ({}, {"classes": ["bad", "good"]}):
        with pytest.raises(
            ValueError, match=r"recode y as 0 and 1.*leave out pos_label"
        ):
            fit(ActiveBipartiteRanker(pos_label="bad", **named), X, y)
    found = fit(ActiveBipartiteRanker(budget=100, random_state=0), X, y == "bad")
    chances = (
        found
        if isinstance(found, np.ndarray)
        else getattr(found, "estimators_", [found])[0].predict_proba(X)
    )
    assert roc_auc_score(y == "bad", chances[:, 1]) > 0.7
