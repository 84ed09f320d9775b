"""Gaussian arms against closed forms, general optimisers and simulation."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.optimize import minimize

from skactiverank.exploration import (
    AnyLowArm,
    ArmError,
    BestArm,
    EpsilonBestArm,
    EpsilonRanking,
    Gaussian,
    MinimumThreshold,
    Problem,
    track_and_stop,
)

SIGMA = 3.0
NORMAL = Gaussian(SIGMA)


class PositiveSum(Problem):
    """A user's problem: do the means add up to more than 0?"""

    family = NORMAL

    def answers(self, means):
        return [bool(means.sum() > 0)]

    def closest_alternative(self, answer, means, counts):
        if answer not in self.answers(means):
            return means
        return means - means.sum() / counts / (1 / counts).sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "means", "time_over_variance", "weights"),
    [
        (BestArm(family=NORMAL), [-5, -7], 8 / 2**2, [1, 1]),
        # With K - 1 equal rivals, the best arm gets √(K - 1) times a rival's draws.
        (BestArm(family=NORMAL), [0, -2, -2, -2, -2], 2 * 3**2 / 2**2, [2, 1, 1, 1, 1]),
        (EpsilonBestArm(2, family=NORMAL), [9, 8, 8, 8, 8], 2, [2, 1, 1, 1, 1]),
        (EpsilonRanking(4, family=NORMAL), [7, 7], 8 / 4**2, [1, 1]),
        (MinimumThreshold(-1, family=NORMAL), [0, 1], 2 + 2 / 4, [4, 1]),
        (AnyLowArm(10, family=NORMAL), [9, 6, 30], 2 / 4**2, [0, 1, 0]),
        (PositiveSum(), [5, -1, -2], 2 * 3**2 / 2**2, [1, 1, 1]),
    ],
)
def test_closed_forms(problem, means, time_over_variance, weights):
    time = problem.characteristic_time(means)
    assert time == pytest.approx(SIGMA**2 * time_over_variance, rel=1e-5)
    shares = np.divide(weights, sum(weights))
    assert problem.oracle_weights(means) == pytest.approx(shares, abs=2e-3)


def test_best_arm_weights_balance_their_squares():
    means = np.array([1, 0.85, 0.8, 0.7, -4])
    w = BestArm(family=Gaussian()).oracle_weights(means)
    costs = (means[0] - means[1:]) ** 2 / (1 / w[0] + 1 / w[1:])
    assert w[0] ** 2 == pytest.approx((w[1:] ** 2).sum())
    assert costs == pytest.approx(costs[0])


@pytest.mark.parametrize("arm", range(4))
def test_distances_match_a_general_optimiser(arm):
    means, counts = np.array([-9.0, -4, -6, -2]), np.array([3.0, 10, 1, 6])

    def nearest(holds):
        return minimize(
            lambda x: counts @ (x - means) ** 2 / (2 * SIGMA**2),
            means,
            constraints={"type": "ineq", "fun": holds},
            tol=1e-10,
        ).fun

    highest = BestArm(family=NORMAL).oracle_distances(means, counts)[arm]
    assert highest == pytest.approx(nearest(lambda x: x[arm] - x), abs=1e-5)
    lowest = AnyLowArm(-7, family=NORMAL).oracle_distances(means, counts)[arm]
    assert lowest == pytest.approx(nearest(lambda x: np.r_[x, -7] - x[arm]), abs=1e-5)
    beaten = min(
        nearest(lambda x, j=j: x[j] - x[arm] - 4) for j in {0, 1, 2, 3} - {arm}
    )
    statistic = EpsilonBestArm(4, family=NORMAL).statistic(arm, means, counts)
    assert statistic == pytest.approx(beaten, abs=1e-5)


def test_the_threshold_comes_from_an_averaged_likelihood_ratio():
    draws, truth = np.array([4.0, -1, 7, 3]), -0.5

    def ratio(mean):
        logs = stats.norm.logpdf(draws, [[mean], [truth]], SIGMA).sum(axis=1)
        return np.exp(logs[0] - logs[1]) * stats.norm.pdf(mean, truth, SIGMA)

    statistic, threshold = MinimumThreshold(truth, family=NORMAL)._test(
        False, draws.mean(keepdims=True), np.array([4.0]), 0.1
    )
    averaged = integrate.quad(ratio, -30, 30)[0]
    assert np.exp(statistic - threshold) == pytest.approx(0.1 * averaged)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No answer passed the threshold")
@pytest.mark.parametrize(
    ("problem", "means"),
    [
        (BestArm(family=NORMAL), [5, 5.001]),
        (EpsilonRanking(0.001, family=NORMAL), [5, 5.002]),
        (AnyLowArm(-2, family=NORMAL), [-1.999, -1.999]),
        (MinimumThreshold(-2, family=NORMAL), [-1.999, -1.999]),
    ],
)
def test_error_rate_is_at_most_delta(problem, means, monkeypatch):
    delta = 0.2

    def error_rate():
        runs = (
            track_and_stop(
                problem, means, delta, growth=1, max_draws=256, random_state=seed
            )
            for seed in range(40)
        )
        return np.mean(
            [
                run.stop_reason == "answered"
                and not problem.is_correct(run.answer, means)
                for run in runs
            ]
        )

    assert error_rate() <= delta
    # The means are hard enough to expose a threshold of ln(1/δ) alone.
    monkeypatch.setattr(Gaussian, "_mixture", lambda _, m, counts: (counts, 0 * counts))
    assert error_rate() > delta


@pytest.mark.slow
def test_sticky_nears_the_lower_bound_and_beats_plain_on_tied_arms():
    problem, means = AnyLowArm(0, family=NORMAL), [-1.2] * 4
    plain, sticky = (
        np.mean(
            [
                track_and_stop(
                    problem, means, np.exp(-80), sticky=flag, random_state=seed
                ).n_draws
                for seed in range(30)
            ]
        )
        for flag in (False, True)
    )
    bound = 80 * 2 * (SIGMA / 1.2) ** 2
    assert bound < sticky < 1.35 * bound
    assert sticky < 0.9 * plain


@pytest.mark.parametrize("sticky", [False, True])
def test_units_do_not_matter(sticky):
    means = np.array([0.0, 0.6, 0.3])
    plain, rescaled = (
        track_and_stop(BestArm(family=Gaussian(k)), k * means - shift, sticky=sticky)
        for k, shift in [(1, 0), (1024, 50_000)]
    )
    assert plain.counts.tolist() == rescaled.counts.tolist()


def test_real_arms_are_summed_and_checked():
    problem = BestArm(family=NORMAL)
    run = track_and_stop(problem, [lambda: -2.5, lambda: np.float32(1.25)])
    assert run.answer == 1
    assert run.events / run.counts == pytest.approx([-2.5, 1.25])
    for bad in (np.nan, np.inf, "1", None, 1j):
        with pytest.raises(ArmError, match=r"Arm 1 returned.*a finite number") as error:
            track_and_stop(problem, [lambda: 0.5, lambda bad=bad: bad])
        assert error.value.events.tolist() == [0.5, 0]
    with pytest.raises(ArmError, match="family=Gaussian"):
        track_and_stop(BestArm(), [lambda: 0.5, lambda: 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian(0), "sigma must be a finite number above 0"),
        (lambda: BestArm(family="gaussian"), "family must be an instance"),
        (lambda: AnyLowArm(0.5, family=Gaussian), "family must be an instance"),
        (lambda: AnyLowArm(np.nan, family=NORMAL), "gamma must be a finite number"),
        (
            lambda: EpsilonBestArm(-1, family=NORMAL),
            "eps must be a finite number above",
        ),
        (lambda: track_and_stop(PositiveSum(), [0, np.inf]), "arms must be finite"),
        (lambda: track_and_stop(BestArm(family=NORMAL), [0, 0]), "no finite answer"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
