"""Held-out scores, the default scorer's and a user's."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from skactiverank._models._blend._features import Features
from skactiverank._models._blend._fit import fit_blend
from skactiverank._quality._held_out import on_final_scale, with_held_out


@pytest.mark.slow
@pytest.mark.parametrize("final", [True, False])
@pytest.mark.parametrize("prior_column", [None, 0])
def test_held_out_scores_behave_like_those_of_new_rows(final, prior_column):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 10))
    y = (rng.random(4000) < expit(X[:, 0] - 0.5 * X[:, 1] - 1.5)).astype(int)
    features = Features.from_pool(X, np.zeros(10, dtype=int), prior_column, rng)
    scorer, held_out, *_ = fit_blend(
        features, features.bins.codes(X[:600]), y[:600], rng, final=final
    )
    fitted = scorer.log_odds(X)
    fair = with_held_out(fitted, np.arange(600), held_out)
    truth = roc_auc_score(y[600:], fitted[600:])
    assert roc_auc_score(y[:600], fitted[:600]) > truth + 0.08
    assert roc_auc_score(y[:600], fair[:600]) == pytest.approx(truth, abs=0.04)
    assert held_out.mean() == pytest.approx(fitted[600:].mean(), abs=0.15)
    assert held_out.std() == pytest.approx(fitted[600:].std(), rel=0.2)


def test_a_folds_scores_are_moved_to_the_final_models_scale():
    rng = np.random.default_rng(0)
    pool, held = rng.normal(size=2000), np.linspace(-1.5, 1.5, 20)
    moved = on_final_scale(np.exp(3 * held), np.exp(3 * pool), pool)
    np.testing.assert_allclose(moved, held, atol=0.03)


def test_held_out_scores_keep_their_faith_in_the_prior_score():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = (X[:, 1] > 2).astype(int)
    X[:, 0] += 2 * y
    features = Features.from_pool(X, np.zeros(3, dtype=int), 0, rng)
    scorer, held_out, *_ = fit_blend(
        features, features.bins.codes(X), y, rng, final=True
    )
    # The members are all but sure of most rows; the prior score's share is a floor.
    assert np.median(held_out) == pytest.approx(np.median(scorer.log_odds(X)), abs=0.1)
    fallback = scorer.fallback
    floor = fallback.share * expit(fallback.table[features.bins.codes(X)[:, 0]])
    assert fallback.share > 0.01
    assert (expit(held_out) >= floor).all()
