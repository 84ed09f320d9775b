"""The formulas, against scikit-learn and finite differences."""

import numpy as np
import pytest
from sklearn import metrics

from skactiverank._quality import _levels
from skactiverank._quality._levels import Levels

EVENTS, OTHERS = np.random.default_rng(0).uniform(1, 9, (2, 12))
AS_ROWS = {
    "y_true": np.repeat([1, 0], 12),
    "y_score": np.tile(np.arange(12), 2),
    "sample_weight": np.r_[EVENTS, OTHERS],
}


def test_measures_match_scikit_learn():
    assert _levels.auc(EVENTS, OTHERS) == pytest.approx(
        metrics.roc_auc_score(**AS_ROWS)
    )
    assert _levels.average_precision(EVENTS, OTHERS) == pytest.approx(
        metrics.average_precision_score(**AS_ROWS)
    )
    np.testing.assert_allclose(
        _levels.roc(EVENTS, OTHERS),
        metrics.roc_curve(**AS_ROWS, drop_intermediate=False)[:2],
    )


def test_the_influence_is_the_derivative_of_the_auc():
    step = 1e-5 * np.eye(12)
    up, down = (_levels.auc(EVENTS + s, OTHERS - s) for s in (step, -step))
    np.testing.assert_allclose(
        _levels.auc_influence(EVENTS, OTHERS), (up - down) / 2e-5, atol=1e-9
    )


def test_levels_keep_the_auc_and_the_shares_of_a_large_pool():
    rng = np.random.default_rng(0)
    y = (rng.random(50_000) < 0.02).astype(int)
    scores = np.maximum(rng.normal(2 * y), -0.5)
    levels = Levels.from_scores(scores, np.ones(50_000))
    merged = _levels.auc(levels.total(scores, y), levels.total(scores, 1 - y))
    assert merged == pytest.approx(metrics.roc_auc_score(y, scores), abs=1e-4)
    cuts = levels.thresholds(np.array([0.001, 0.1, 0.5, 0.9]))
    shares = (scores >= cuts[:, None]).mean(axis=1)
    # The last cut falls in the tie at the bottom, which is not split.
    np.testing.assert_allclose(shares, [0.001, 0.1, 0.5, 1], atol=5e-4)
    np.testing.assert_allclose(
        levels.share_from(cuts) @ levels.sizes / 50_000, shares, atol=5e-4
    )
