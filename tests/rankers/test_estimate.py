"""The AUC estimate against scikit-learn and against known truth."""

import numpy as np
import pytest

from skactiverank import ActiveBipartiteRanker


@pytest.mark.slow
def test_cells_of_pure_noise_are_not_flattered():
    X, honest, flattered, covered = np.arange(3200)[:, None] % 16, [], [], []
    for seed in range(30):
        y = (np.random.default_rng(seed).random(3200) < 0.3).astype(int)
        ranker = ActiveBipartiteRanker(
            "segments", policy="passive", budget=320, n_rounds=1, random_state=seed
        ).fit(X, y)
        low, high = ranker.estimate_.auc_interval
        honest.append(ranker.estimate_.auc)
        covered.append(low <= 0.5 <= high)
        flattered.append(ranker.score(X[ranker.labels_.index], ranker.labels_))
    assert np.mean(flattered) > 0.6
    assert np.mean(honest) == pytest.approx(0.5, abs=0.03)
    assert np.mean(covered) >= 0.85
