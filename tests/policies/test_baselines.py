"""The paper's baselines against their definitions."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from skactiverank import simulate
from skactiverank.policies._active_rank import paper_bounds

MEANS = [0.02, 0.2, 0.48, 0.9]


def test_passive_draws_follow_the_masses():
    weights = np.array([0.6, 0.25, 0.1, 0.05])
    run = simulate(MEANS, weights, policy="passive", stop="budget", budget=5000)
    assert stats.chisquare(run.counts, 5000 * weights).pvalue > 0.01


def test_naive_draws_from_the_widest_interval():
    rounds = simulate(
        MEANS, policy="naive", stop="budget", budget=150, batch_size=1
    )._rounds
    for t, (before, after) in enumerate(pairwise(rounds), start=1):
        lower, upper = paper_bounds(before.n_events, before.n_labels, t, 4, 0.01, 1)
        assert (after.n_labels - before.n_labels).argmax() == (upper - lower).argmax()


def test_naive_batches_level_the_intervals():
    run = simulate(MEANS, policy="naive", stop="budget", budget=50_000)
    lower, upper = paper_bounds(run.events, run.counts, 50_000, 4, 0.01, 1)
    assert upper - lower == pytest.approx(np.mean(upper - lower), rel=0.1)


def test_active_classification_drops_cells_that_are_clear_of_one_half():
    counts = simulate(
        MEANS, policy="active-classification", stop="budget", budget=20_000
    ).counts
    assert counts[2] > 0.8 * 20_000
