import numpy as np
import pytest
from scipy import integrate, optimize, stats

from skactiverank._base._numerics import kl
from skactiverank._certificate._confidence import (
    STAKE,
    jeffreys_interval,
    kl_interval,
    local_evidence,
    local_evidence_floor,
    mixture_cost,
)


def test_known_values():
    assert mixture_cost(30, 100) == pytest.approx(2.531194, abs=5e-7)
    assert jeffreys_interval(30, 100, 0.05) == pytest.approx(
        (0.165652, 0.462840), abs=5e-7
    )


def test_beta_mixture_matches_the_confseq_library():
    level = np.log(1 / 0.05)
    strength = 100 / (2 * level + np.log1p(2 * level)) - 1
    wealth_at_the_ends = np.log(1 - STAKE + STAKE / 0.05)

    def excess(q):
        return local_evidence(q, 700, 1000, strength)[0] - wealth_at_the_ends

    ends = optimize.brentq(excess, 0.5, 0.7), optimize.brentq(excess, 0.7, 0.9)
    assert ends == pytest.approx((0.651629, 0.745949), abs=1e-5)


def test_mixture_cost_matches_numerical_integration():
    prior = stats.beta(0.5, 0.5).pdf
    mixture = integrate.quad(lambda q: q**3 * (1 - q) ** 9 * prior(q), 0, 1)[0]
    assert mixture_cost(3, 12) == pytest.approx(np.log(0.25**3 * 0.75**9 / mixture))


@pytest.mark.parametrize("radius", [1e-11, 1e-4, 0.3, 8])
def test_kl_interval_solves_its_equation_and_errs_outward(radius):
    means = np.array([1e-7, 0.01, 0.3, 0.5, 0.999, 1])
    lower, _ = kl_interval(means, radius)
    solved = lower > 1e-300
    assert kl(means, lower)[solved] == pytest.approx(radius, rel=1e-3)
    assert (kl(means, lower) >= radius * (1 - 1e-4)).all()
    assert kl_interval(np.zeros(1), radius)[1] == pytest.approx(
        -np.expm1(-radius), abs=1e-12
    )


def test_no_labels_say_nothing():
    assert jeffreys_interval(0, 0, 0.05) == (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0, 0.01, 0.3, 1])
def test_interval_holds_at_all_times(rate):
    events = (np.random.default_rng(0).random((400, 500)) < rate).cumsum(axis=1)
    lower, upper = jeffreys_interval(events, np.arange(1, 501), 0.1)
    assert ((rate < lower) | (rate > upper)).any(axis=1).mean() <= 0.1


@pytest.mark.parametrize(("q", "strength"), [(0.02, 1), (0.3, 16), (0.97, 256)])
def test_local_wealth_has_expectation_one(q, strength):
    events = np.arange(61)
    wealth = np.exp(local_evidence(q, events, 60, strength)[0])
    assert stats.binom.pmf(events, 60, q) @ wealth == pytest.approx(1)


@pytest.mark.parametrize("strength", [1, 64, 4**11])
def test_floor_lies_under_the_evidence_and_close_to_it(strength):
    events = np.array([0, 0, 1, 2, 40, 99, 100, 3e5])
    labels = np.array([0, 50, 1, 900, 100, 100, 100, 1e6])
    lower, upper = jeffreys_interval(events, labels, 1e-3)
    x, y = local_evidence_floor(
        lower, upper, events, labels, np.full(8, float(strength))
    )
    for i in range(events.size):
        q = np.linspace(lower[i], upper[i], 2001)[1:-1]
        truth = local_evidence(q, events[i], labels[i], strength)[0]
        room = truth - np.interp(q, x[:, i], y[:, i])
        assert room.min() >= -1e-9
        assert np.median(room) < 0.1
