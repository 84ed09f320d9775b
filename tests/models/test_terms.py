"""Every common category and word can count in the default scorer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, PassiveRanker, load
from skactiverank._models._container import unpacked
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import Trainer
from skactiverank._tables._columns import _hashed
from skactiverank._tables._source import as_table

pytestmark = pytest.mark.slow


def payments(n, seed):
    """Simulated rows. Every tenth of 300 equally common merchants is fraudulent."""
    rng = np.random.default_rng(seed)
    merchant, x = rng.integers(300, size=n), rng.normal(size=n)
    words = [a + b + c for a in "bcdfghjklm" for b in "aeiou" for c in "nprstvw"]
    notes = rng.choice(words, (n, 6))
    X = pd.DataFrame(
        {"x": x, "merchant": [f"m{m}" for m in merchant], "note": map(" ".join, notes)}
    )
    return X, merchant % 10 == 0, np.isin(notes, words[:5]).any(axis=1)


@pytest.fixture(scope="module")
def fitted():
    X, by_merchant, by_word = payments(5000, 0)
    X.loc[:3, "merchant"] = "a rare one"
    y = (by_merchant | by_word) * 1
    return PassiveRanker(budget=2000, random_state=0).fit(X, y), X, y


def test_merchants_and_words_beyond_the_commonest_are_learned(fitted):
    X, by_merchant, by_word = payments(3000, 1)
    scores = fitted[0].decision_function(X)
    for cause, other in [(by_merchant, by_word), (by_word, by_merchant)]:
        assert roc_auc_score(cause[~other], scores[~other]) > 0.98


def test_reasons_add_up_and_name_the_column(fitted):
    X, by_merchant, by_word = payments(400, 1)
    reasons = fitted[0].explain(X, top=None)
    rest = fitted[0].decision_function(X) - reasons.groupby("row")["contribution"].sum()
    assert np.ptp(rest) < 1e-6
    first = fitted[0].explain(X, top=1).set_index("row")["column"].reindex(X.index)
    assert np.mean(first[by_merchant & ~by_word] == "merchant") > 0.9
    assert np.mean(first[by_word & ~by_merchant] == "note") > 0.9


def test_every_stored_form_scores_alike_and_holds_no_rare_category(fitted, tmp_path):
    ranker, X, _ = fitted
    ranker.save(tmp_path / "m")
    later = X[:200].assign(merchant=X["merchant"][:200].str.upper())
    scores = ranker.decision_function(X[:200])
    for model in (load(tmp_path / "m"), pickle.loads(pickle.dumps(ranker))):
        np.testing.assert_array_equal(model.decision_function(later), scores)
    assert [ranker.decision_function(X[i : i + 1])[0] for i in range(9)] == list(
        scores[:9]
    )
    document = unpacked((tmp_path / "m").read_bytes().partition(b"\n")[2])
    levels = {level for column in document["columns"] for level in column["levels"]}
    assert _hashed("m290") in levels
    assert _hashed("a rare one") not in levels


def test_a_model_keeps_only_the_largest_weights(fitted, monkeypatch):
    monkeypatch.setattr("skactiverank._tables._terms.MOST_CATEGORIES", 40)
    _, X, y = fitted
    pool = Pool.learn(as_table(X), None, None, 0)
    known = LabelledRows(np.arange(1500), y[:1500])
    fit = Trainer(None, None, 1).fit(pool, known, final=False)
    kept = fit.model.terms[0].column.levels
    assert len(kept) == 40
    assert sum(name.endswith("0") for name in kept) > 20
    np.testing.assert_allclose(
        fit.scores(pool), fit.model.decision_function(X), atol=2e-9
    )


def test_a_search_follows_rare_merchants():
    X, y, _ = payments(6000, 0)
    ranker = ActiveBipartiteRanker(budget=300, goal="find", random_state=0)
    assert ranker.fit(X[["x", "merchant"]], y * 1).labels_.sum() > 170
