"""A prior score counts for as much as the labels bear out."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from skactiverank._models._blend._features import Features
from skactiverank._models._blend._fit import fit_blend
from skactiverank._models._blend._logistic import trust_in


@pytest.mark.parametrize(
    ("slope", "low", "high"), [(1.2, 0.99, 1), (0, 0, 0.05), (-1.2, 0, 0.001)]
)
def test_trust_follows_the_true_slope(slope, low, high):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=400)
    y = (rng.random(400) < expit(slope * scores - 1.5)) * 1
    assert low <= trust_in(scores, y) <= high


@pytest.mark.slow
@pytest.mark.parametrize("sign", [0, -1], ids=["random", "reversed"])
def test_a_poor_score_does_not_spoil_a_scorer_with_few_events(sign):
    losses = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(4000, 4))
        y = (X[:, 0] > 1.7) * 1
        X[:, 3] += sign * y
        rows = np.r_[np.flatnonzero(y)[:3], np.flatnonzero(y == 0)[:50]]
        aucs = []
        for prior in (None, 3):
            rng = np.random.default_rng(seed)
            features = Features.from_pool(X, np.zeros(4, dtype=int), prior, rng)
            codes = features.bins.codes(X[rows])
            scorer = fit_blend(features, codes, y[rows], rng, final=True).scorer
            aucs.append(roc_auc_score(y, scorer.log_odds(X)))
        losses.append(aucs[0] - aucs[1])
    assert np.mean(losses) < 0.02
