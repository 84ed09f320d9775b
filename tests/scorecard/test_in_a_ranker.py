"""The scorecard as a ranker's estimator."""

import pickle
import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    Scorecard,
    UncertaintySamplingRanker,
)
from skactiverank.exceptions import RankingWarning

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::skactiverank.exceptions.RankingWarning"),
]

# The last two go against the data.
SIGNS = {
    "utilisation": 1,
    "income": -1,
    "applied_on": 1,
    "amount": -1,
    "has_guarantor": 1,
}


def ranker(kind=ActiveBipartiteRanker, **settings):
    usual = {"estimator": Scorecard(SIGNS), "budget": 250, "random_state": 0}
    return kind(**usual | settings)


def check_promises(fitted, X, later, event=1):
    """Check the constraints, and that the card, its SQL and the ranks are the ranker's."""
    card, column = fitted.estimator_, list(fitted.classes_).index(event)
    assert type(card) is Scorecard
    assert (card.event_, card.monotonic_cst) == (event, SIGNS)
    assert "utilisation" in set(card.points()["column"])
    chances = fitted.predict_proba(later)
    np.testing.assert_array_equal(card.predict_proba(later), chances)
    np.testing.assert_array_equal(card.predict(later), fitted.predict(later))
    with closing(sqlite3.connect(":memory:")) as database:
        later.to_sql("loans", database)
        by_sql = pd.read_sql(card.to_sql("loans"), database)["probability"]
    np.testing.assert_allclose(by_sql, chances[:, column], rtol=0, atol=1e-12)
    risk = fitted.predict_proba(X)[:, column]
    np.testing.assert_array_equal(fitted.predict_rank(X), rankdata(-risk, "min"))
    for name, sign in SIGNS.items():
        values = np.unique(later[name].dropna()[:150])
        rows = later.iloc[np.repeat(np.arange(40), values.size)]
        risk = fitted.predict_proba(rows.assign(**{name: np.tile(values, 40)}))[
            :, column
        ]
        assert (sign * np.diff(risk.reshape(40, -1)) >= 0).all()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"goal": "find", "budget": 150, "n_rounds": 5},
        {"holdout": 0},
        {"holdout": 0.4, "n_cells": 20},
        {"holdout": 0.4, "refit": False, "policy": "active-rank"},
        {"kind": PassiveRanker},
        {"kind": UncertaintySamplingRanker},
    ],
    ids=str,
)
def test_every_sampler_delivers_the_card(credit, settings):
    X, y, later, y_later = credit
    fitted = ranker(**settings).fit(X, y)
    check_promises(fitted, X, later[:500])
    assert fitted.score(later, y_later) > 0.6
    again = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(
        again.predict_proba(later), fitted.predict_proba(later)
    )


def test_with_words_groups_owned_labels_and_earlier_rows(credit):
    X, y, later, y_later = credit
    words, old = (
        np.where(labels, "bad", "good").astype(object) for labels in (y, y_later)
    )
    fitted = ranker(pos_label="bad", budget=150, n_rounds=2).fit(
        X,
        np.where(np.arange(len(X)) < 100, words, None),
        oracle=lambda rows: words[rows],
        groups=np.arange(len(X)) // 3,
        earlier=(later[1000:], old[1000:]),
    )
    check_promises(fitted, X, later[:500], "bad")
    assert fitted.score(later[:1000], old[:1000]) > 0.7


def test_the_card_is_calibrated_to_the_pool_and_not_to_biased_labels(credit):
    X, y, later, y_later = credit
    kept = (y_later == 1) | (np.arange(y_later.size) % 8 == 0)
    fitted = ranker(n_rounds=2).fit(X, y, earlier=(later[kept], y_later[kept]))
    assert y_later[kept].mean() > 0.5
    assert fitted.estimator_.predict_proba(X)[:, 1].mean() == pytest.approx(
        y.mean(), abs=0.06
    )


def test_a_wrong_order_is_kept_and_not_certified():
    """The earlier rows teach the opposite of what the draws then show."""
    rng = np.random.default_rng(0)
    X = rng.random((3000, 1))
    y = rng.random(3000) < 0.9 - 0.8 * X[:, 0]
    fitted = ranker(estimator=Scorecard([1]), budget=900, holdout=0.95, epsilon=0.3)
    fitted.fit(X, y, earlier=(X[:500], ~y[:500]))
    risk = fitted.predict_proba(np.sort(X, axis=0))[:, 1]
    assert (np.diff(risk) >= 0).all()
    assert fitted.estimate_.auc_interval[1] < 0.4
    assert fitted.certificate_.regret_bound > 0.5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"estimator": Scorecard({"debt": 1})},
            "'debt', which is not one of the columns",
        ),
        ({"estimator": Scorecard({"region": 1})}, "categories that have no order"),
        ({"estimator": Scorecard({"age": 5}), "kind": PassiveRanker}, "gives 5"),
        ({"estimator": Scorecard(pos_label=0)}, "the ranker's event is 1"),
        ({"partition": "quantile"}, "fixed cells"),
    ],
)
def test_mistakes_cost_no_label(credit, recorder, settings, message):
    oracle = recorder(credit[1])
    with pytest.raises(ValueError, match=message):
        ranker(**settings).fit(credit[0], oracle=oracle)
    assert oracle.calls == []


def test_free_text_is_named_and_is_not_enough(credit):
    X, y, *_ = credit
    words = np.random.default_rng(0).choice(list("abcdefgh"), (len(X), 8))
    X = X.assign(note=[" ".join(3 * word for word in row) for row in words])
    with pytest.raises(ValueError, match="can bin no column"):
        ranker(estimator=Scorecard()).fit(X[["note"]], y)
    with pytest.warns(RankingWarning, match="'note' holds free text"):
        ranker(PassiveRanker, budget=60).fit(X, y)


@pytest.mark.parametrize("holdout", ["auto", 0.4])
def test_a_campaign_opens_without_the_estimator(credit, tmp_path, holdout):
    X, y, later, _ = credit
    path, settings = tmp_path / "loans.campaign", {"holdout": holdout, "n_rounds": 3}
    Campaign.create(path, X, ranker=ranker(**settings))
    while len(rows := Campaign.open(path).ask().index):
        Campaign.open(path).tell(pd.Series(y[rows], rows))
    fitted = Campaign.open(path).ranker()
    check_promises(fitted, X, later[:200])
    in_one_go = ranker(**settings).fit(X, y).estimator_
    pd.testing.assert_frame_equal(fitted.estimator_.points(), in_one_go.points())


@pytest.mark.parametrize(
    "wrap", [lambda card: card, lambda card: ranker(estimator=card)]
)
def test_a_sign_that_the_labels_contradict_is_named(wrap, credit):
    X, y = credit[0][["utilisation", "age", "purpose"]], credit[1]
    with pytest.warns(RankingWarning, match="only fall with 'utilisation'.*rises"):
        wrap(Scorecard({"utilisation": -1})).fit(X, y)
    with warnings.catch_warnings(action="error"):
        wrap(Scorecard({"utilisation": 1})).fit(X, y)
