"""The count of events left, on simulated pools whose rates are known."""

import numpy as np
import pytest
from scipy.special import expit

from skactiverank._estimate import RandomDraws, chances_to_count, count_events

LOG_ODDS, N_ROWS = np.linspace(-8, -1, 40), np.full(40, 250.0)
EXPECTED = expit(LOG_ODDS) @ N_ROWS


def counted(rates, n_draws, seed=0):
    rng = np.random.default_rng(seed)
    levels = rng.integers(rates.size, size=n_draws)
    y = (rng.random(n_draws) < rates[levels]).astype(int)
    return count_events(LOG_ODDS, N_ROWS, RandomDraws(levels, y, np.ones(n_draws)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "rates",
    [expit(LOG_ODDS - 1.5), expit(LOG_ODDS + 1), expit(LOG_ODDS) + 0.08],
    ids=["fewer", "more", "an unseen kind"],
)
def test_draws_overrule_a_curve_that_is_wrong(rates):
    truth = rates @ N_ROWS
    assert not 0.5 < truth / EXPECTED < 2
    middle, low, high = np.transpose([counted(rates, 1500, seed) for seed in range(20)])
    assert np.mean(middle) == pytest.approx(truth, rel=0.15)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.85


def test_more_draws_narrow_the_interval():
    few, many = (np.ptp(counted(expit(LOG_ODDS), n)) for n in (30, 1000))
    assert many < few / 2


def test_an_event_weighs_more_the_smaller_its_chance_was():
    levels, y = np.full(200, 30), np.arange(200) % 10 // 9
    light, heavy = (
        count_events(LOG_ODDS, N_ROWS, RandomDraws(levels, y, np.where(y, w, 1.0)))[0]
        for w in (0.5, 2.0)
    )
    assert heavy > 2 * light


def test_chances_lean_to_the_top_and_have_a_floor():
    chances = chances_to_count(np.arange(5000.0), 10, n_found=50)
    assert chances.sum() == pytest.approx(10)
    assert chances.min() >= 0.3 * 10 / 5000
    assert chances[-500:].sum() > 3
    assert np.ptp(chances_to_count(np.zeros(50), 10, n_found=0)) == 0
