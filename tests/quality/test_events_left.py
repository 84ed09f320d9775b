"""The count of events left, on simulated pools whose rates are known."""

import numpy as np
import pytest
from scipy.special import expit

from skactiverank._quality._assessment import assess
from skactiverank._quality._curves import TO_FIND
from skactiverank._quality._draws import WeightedLabels, chances_to_count
from skactiverank._quality._tempering import sample_smooth_posterior

SCORES = np.linspace(-8, -1, 10_000)


def sampled(rates, n_draws, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(rates.size) < rates).astype(int)
    rows = rng.choice(y.size, n_draws, replace=False)
    return WeightedLabels.bought(rows, y[rows], np.full(n_draws, y.size / n_draws)), y


def left(labels, **settings):
    return assess(SCORES, labels, trusted=True, **settings).left


@pytest.mark.slow
@pytest.mark.parametrize(
    "rates",
    [expit(SCORES - 1.5), expit(SCORES + 1), expit(SCORES) + 0.08],
    ids=["fewer", "more", "an unseen kind"],
)
def test_draws_overrule_a_scorer_that_is_wrong(rates):
    assert not 0.5 < rates.sum() / expit(SCORES).sum() < 2
    samples = [sampled(rates, 1500, seed) for seed in range(20)]
    truth = np.array([y.sum() - labels.y.sum() for labels, y in samples])
    middle, low, high = np.transpose([left(labels) for labels, _ in samples])
    assert middle.mean() == pytest.approx(truth.mean(), rel=0.15)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.85


def test_more_draws_narrow_the_interval():
    few, many = (np.ptp(left(sampled(expit(SCORES), n)[0])) for n in (30, 1000))
    assert many < few / 2


def test_an_event_weighs_more_the_smaller_its_chance_was():
    rows, y = np.arange(7500, 7700), np.arange(200) % 10 // 9
    light, heavy = (
        left(WeightedLabels.bought(rows, y, np.where(y, w, 50.0)))[0] for w in (25, 100)
    )
    assert heavy > 2 * light


def test_events_told_after_the_draws_come_out_of_their_estimate():
    labels, y = sampled(expit(SCORES), 1500)
    missed = np.setdiff1d(np.flatnonzero(y), labels.rows)
    before, half, whole = (
        left(labels.after_given(told, y[told], 0.0 * told))
        for told in (missed[:0], missed[::2], missed)
    )
    assert half[0] == pytest.approx(before[0] - missed.size / 2, rel=0.2)
    assert half[1] < missed.size / 2 < half[2]
    assert 0 < whole[0] < half[0] / 4


def test_events_told_before_the_draws_say_nothing_of_other_rows():
    rng, counts = np.random.default_rng(0), []
    for _ in range(10):
        y = (rng.random(SCORES.size) < expit(SCORES + 1)).astype(int)
        told = rng.permutation(np.flatnonzero(y))[: y.sum() // 2]
        rows = rng.choice(np.setdiff1d(np.arange(y.size), told), 2500, replace=False)
        weights = np.full(2500, (y.size - told.size) / 2500)
        labels = WeightedLabels.bought(rows, y[rows], weights, thinned=1.0)
        truth = y.sum() - told.size - labels.y.sum()
        counts.append(
            left(labels.after_given(told, y[told], np.ones(told.size))) / truth
        )
    middle, low, high = np.transpose(counts)
    assert np.sum((low < 1) & (high > 1)) >= 9
    assert middle.mean() == pytest.approx(1, abs=0.1)


def test_rows_chosen_in_a_search_cannot_narrow_the_count_as_draws_do():
    labels, _ = sampled(expit(SCORES), 1000)
    chosen = WeightedLabels.bought(
        labels.rows,
        labels.y,
        np.where(np.arange(1000) < 20, 450.0, 1),
        np.arange(1000) < 20,
    )
    assert np.ptp(left(chosen, choice=TO_FIND)) > 2 * np.ptp(left(labels))


def test_the_sampler_gives_a_gaussian_posterior_its_mean_and_spread():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(6, 12))
    seen = design @ rng.normal(size=12)
    covariance = np.linalg.inv(np.eye(12) + 4 * design.T @ design)
    points = np.vstack(
        [
            sample_smooth_posterior(
                lambda x: -2 * ((x @ design.T - seen) ** 2).sum(axis=1), 12, rng
            )
            for _ in range(8)
        ]
    )
    spread = np.sqrt(covariance.diagonal())
    assert (
        np.abs((points.mean(axis=0) - 4 * covariance @ design.T @ seen) / spread).max()
        < 0.25
    )
    np.testing.assert_allclose(points.std(axis=0), spread, rtol=0.15)


def test_chances_lean_to_the_top_and_have_a_floor():
    chances = chances_to_count(np.arange(5000.0), 10, n_found=50)
    assert chances.sum() == pytest.approx(10)
    assert chances.min() >= 0.3 * 10 / 5000
    assert chances[-500:].sum() > 3
    assert np.ptp(chances_to_count(np.zeros(50), 10, n_found=0)) == 0
