"""One contract over every problem, against searches of a grid of means."""

import itertools
import pickle

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr

from skactiverank.exceptions import RankingWarning
from skactiverank.exploration import (
    AnyLowArm,
    BestArm,
    EpsilonBestArm,
    EpsilonRanking,
    MinimumThreshold,
    Problem,
    _problem,
    track_and_stop,
)
from skactiverank.exploration._pairs import sufficient_counts


def d(a, b):
    return rel_entr(a, b) + rel_entr(1 - a, 1 - b)


class HighArms(Problem):
    """A user's problem with the two required methods: which arms are above 0.5?"""

    def answers(self, means):
        return [tuple((means > 0.5).tolist())]

    def closest_alternative(self, answer, means, counts):
        point = means.copy()
        if answer in self.answers(means):
            point[np.argmin(counts * d(means, 0.5))] = 0.5
        return point


ARMS = [0, 1, 2]
# Each problem, its answers for three arms, and by how much an answer is wrong at the
# means x (above 0 if wrong), written from the definitions.
CASES = {
    "best": (BestArm(), ARMS, lambda a, x: np.delete(x, a, 0).max(0) - x[a]),
    "epsilon-best": (EpsilonBestArm(0.1), ARMS, lambda a, x: x.max(0) - x[a] - 0.1),
    "minimum": (
        MinimumThreshold(0.5),
        [True, False],
        lambda a, x: (x.min(0) - 0.5) * (1 if a else -1),
    ),
    "any-low": (
        AnyLowArm(0.5),
        [*ARMS, None],
        lambda a, x: 0.5 - x.min(0) if a is None else x[a] - 0.5,
    ),
    "ranking": (
        EpsilonRanking(0.1),
        list(itertools.permutations(ARMS)),
        lambda a, x: (
            np.max([x[j] - x[i] for i, j in itertools.combinations(a, 2)], 0) - 0.1
        ),
    ),
    "user": (
        HighArms(),
        list(itertools.product([False, True], repeat=3)),
        lambda a, x: np.max([(x[k] - 0.5) * (-1 if a[k] else 1) for k in ARMS], 0),
    ),
}
MEANS = [[0.23, 0.61, 0.42], [0.72, 0.66, 0.85], [0.0, 1.0, 0.31], [0.04, 0.0, 0.11]]
# The divergence is steep near 0, so the grid is finer there.
AXIS = np.r_[np.linspace(0, 1, 51), 0.005, 0.01, 0.015, 0.03]
GRID = np.array(list(itertools.product(AXIS, repeat=3))).T

every_problem = pytest.mark.parametrize(
    ("problem", "answers", "wrongness"), CASES.values(), ids=CASES
)
every_means = pytest.mark.parametrize("means", np.array(MEANS), ids=map(str, MEANS))


@pytest.mark.slow
@every_problem
@every_means
def test_statistic_is_the_distance_to_the_nearest_alternative(
    problem, answers, wrongness, means
):
    counts = np.array([3.0, 11.0, 6.0])
    distances = counts @ d(means[:, None], GRID)
    for answer in answers:
        statistic = problem.statistic(answer, means, counts)
        point = problem.closest_alternative(answer, means, counts)
        assert problem.is_correct(answer, means) == (wrongness(answer, means) < 0)
        # It is attained by an alternative, and no alternative on the grid is nearer.
        assert wrongness(answer, point) >= -1e-12
        assert counts @ d(means, point) == pytest.approx(statistic, abs=1e-9)
        assert statistic <= distances[wrongness(answer, GRID) >= -1e-12].min() + 1e-9


@pytest.mark.slow
@every_problem
@every_means
def test_no_answer_or_weights_beat_the_oracle(problem, answers, wrongness, means):
    weights, speed = (
        problem.oracle_weights(means),
        1 / problem.characteristic_time(means),
    )
    correct = [answer for answer in answers if wrongness(answer, means) < 0]

    def best(shares):
        return max(problem.statistic(answer, means, shares) for answer in correct)

    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert best(weights) == pytest.approx(speed)
    others = np.random.default_rng(0).dirichlet(np.ones(3) / 2, 20)
    for shares in np.vstack([others, 0.98 * weights + 0.02 * others]):
        assert best(shares) <= speed * (1 + 2e-6)


@pytest.mark.slow
@every_problem
@pytest.mark.parametrize("sticky", [False, True])
@pytest.mark.parametrize("tracking", ["C", "D"])
def test_runs_end_with_a_correct_answer(problem, answers, wrongness, sticky, tracking):
    for means in np.array([[0.0, 1.0, 0.31], [0.97, 0.7, 0.8]]):
        run = track_and_stop(
            problem, means, 1e-3, sticky=sticky, tracking=tracking, growth=0.5
        )
        assert run.stop_reason == "answered"
        assert run.answer in answers
        assert wrongness(run.answer, means) < 0
        assert run.n_draws == run.counts.sum()
        statistic = problem.statistic(run.answer, run.events / run.counts, run.counts)
        assert statistic > np.log(1e3)


@every_problem
@pytest.mark.parametrize(
    "means", [[0.2, 1.2], [-0.1, 0.4], [0.2, np.nan], [], [[0.1, 0.2]], "ab", 0.3]
)
def test_bad_means_are_refused(problem, answers, wrongness, means):
    for call in (
        problem.characteristic_time,
        problem.oracle_weights,
        lambda arms: track_and_stop(problem, arms),
    ):
        with pytest.raises(ValueError, match=r"between 0 and 1|more arms|be a list"):
            call(means)


@every_problem
def test_counts_are_checked_and_may_be_zero(problem, answers, wrongness):
    means = np.array(MEANS[2])
    answer = problem.answers(means)[0]
    assert problem.statistic(answer, means, [0, 0, 0]) == 0
    assert np.isfinite(problem.statistic(answer, means, [0, 5, 0]))
    for counts in ([1, 2], [1, -1, 1], [1, np.inf, 1]):
        with pytest.raises(ValueError, match="counts must be 3 finite numbers"):
            problem.statistic(answer, means, counts)


@pytest.mark.parametrize("name", sorted(set(CASES) - {"user"}))
def test_built_in_problems_check_answers_and_pickle(name):
    problem = CASES[name][0]
    assert pickle.loads(pickle.dumps(problem)) == problem
    for answer in (3, -1, "a", (0, 0, 1)):
        with pytest.raises(ValueError, match="answer must"):
            problem.statistic(answer, MEANS[0], [1, 1, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "is_oracle"),
    [
        (BestArm(), lambda a, x: x[a] == x.max(0)),
        (EpsilonBestArm(0.1), lambda a, x: x[a] == x.max(0)),
        (MinimumThreshold(0.5), lambda a, x: x.min(0) <= 0.5 if a else x.min(0) >= 0.5),
        (
            AnyLowArm(0.5),
            lambda a, x: (
                x.min(0) >= 0.5 if a is None else x[a] <= np.minimum(x.min(0), 0.5)
            ),
        ),
    ],
)
@every_means
def test_oracle_distances_match_a_grid_search(problem, is_oracle, means):
    counts = np.array([3.0, 11.0, 6.0])
    on_grid = counts @ d(means[:, None], GRID)
    for answer, distance in problem.oracle_distances(means, counts).items():
        nearest = on_grid[is_oracle(answer, GRID)].min()
        assert nearest - 0.03 <= distance <= nearest + 1e-9


@pytest.mark.parametrize(
    ("problem", "means", "time", "digits", "weights"),
    [
        (BestArm(), [0.5, 0.45, 0.43, 0.4], 989.7921, 4, [4165, 3903, 1362, 570]),
        (
            EpsilonBestArm(0.1),
            [0.2, 0.4, 0.5, 0.55, 0.7],
            42.09987,
            5,
            [322, 812, 1715, 3073, 4077],
        ),
        (MinimumThreshold(0.5), [0.6, 0.7, 0.8], 67.00490, 5, [7412, 1814, 774]),
        (AnyLowArm(0.5), [0.6, 0.7, 0.8], 67.00490, 5, [7412, 1814, 774]),
        (MinimumThreshold(0.5), [0.4, 0.3, 0.8], 12.15320, 5, [0, 10_000, 0]),
        (AnyLowArm(0.5), [0.4, 0.3, 0.3], 12.15320, 5, [0, 10_000, 0]),
    ],
)
def test_reference_values(problem, means, time, digits, weights):
    assert round(problem.characteristic_time(means), digits) == time
    assert np.round(problem.oracle_weights(means) * 1e4).tolist() == weights


@pytest.mark.parametrize(
    "means", [[0.5, 0.45, 0.43, 0.4], [1, 0, 0], [1e-4, 0, 5e-5], [1, 0.999, 0.2]]
)
def test_best_arm_weights_agree_with_the_general_solver(means):
    problem = BestArm()
    weights = Problem.weights_for(problem, 0, np.array(means))
    assert problem.statistic(0, means, weights) == pytest.approx(
        1 / problem.characteristic_time(means), rel=1e-5
    )


def test_general_solver_matches_a_closed_form():
    means = np.array([0.1, 0.45, 0.7, 1.0, 0.499])
    times = 1 / d(means, 0.5)
    assert HighArms().characteristic_time(means) == pytest.approx(times.sum())
    assert HighArms().oracle_weights(means) == pytest.approx(times / times.sum())


def test_general_solver_says_when_it_falls_short(monkeypatch):
    monkeypatch.setattr(_problem, "_MAX_ROUNDS", 1)
    with pytest.warns(RankingWarning, match="short of the best"):
        HighArms().oracle_weights([0.1, 0.45, 0.7])


@pytest.mark.parametrize("tolerance", [1e-5, 0.01, 0.6])
def test_pair_cost_matches_a_scalar_search_at_extreme_rates(tolerance):
    rates, problem = [0, 1e-5, 0.3, 1 - 1e-5, 1], EpsilonRanking(tolerance)
    for a, b, counts in itertools.product(rates, rates, [(1, 1), (1e8, 1e4), (3, 1e3)]):
        low, high = max(b - tolerance, 0), min(a, 1 - tolerance)
        if b - a >= tolerance:
            assert problem.statistic((0, 1), [a, b], counts) == 0
            continue

        def cost(share, a=a, b=b, counts=counts, low=low, high=high):
            x = low + share * (high - low)
            return counts[0] * d(a, x) + counts[1] * d(b, min(x + tolerance, 1))

        found = minimize_scalar(cost, bounds=(0, 1), options={"xatol": 1e-12}).fun
        assert problem.statistic((0, 1), [a, b], counts) == pytest.approx(
            min(found, cost(0), cost(1)), rel=1e-4, abs=2e-15 * sum(counts)
        )


def test_linear_time_counts_prove_an_order_and_are_near_the_optimum():
    means, problem = 0.8 * (np.arange(64) / 64) ** 4 + 0.1, EpsilonRanking(0.002)
    order = np.argsort(-means)
    counts = sufficient_counts(order, means, 0.002)
    assert problem.statistic(order, means, counts) == pytest.approx(1)
    assert 1 <= counts.sum() / problem.characteristic_time(means) < 1.05

    order[-8:] = np.random.default_rng(0).permutation(order[-8:])
    counts = sufficient_counts(order, means, 0.002)
    assert problem.statistic(order, means, counts) == pytest.approx(1)
    assert sufficient_counts(order[::-1], means, 0.002).sum() == np.inf


@pytest.mark.parametrize(
    ("problem", "means"),
    [
        (BestArm(), [0.5, 0.2, 0.5]),
        (BestArm(), [0, 0]),
        (MinimumThreshold(0.5), [0.5, 0.7]),
        (AnyLowArm(0.5), [0.7, 0.5]),
        (HighArms(), [0.1, 0.5]),
    ],
)
def test_means_on_a_border_have_no_finite_time(problem, means):
    assert problem.characteristic_time(means) == np.inf
    with pytest.raises(ValueError, match="no finite answer time"):
        problem.oracle_weights(means)
    with pytest.raises(ValueError, match=r"no finite answer time.*max_draws"):
        track_and_stop(problem, means)


@pytest.mark.parametrize(
    "kind", [EpsilonBestArm, MinimumThreshold, AnyLowArm, EpsilonRanking]
)
@pytest.mark.parametrize("value", [0, 1, -0.1, np.nan, "0.1"])
def test_parameters_are_checked(kind, value):
    with pytest.raises(ValueError, match="strictly between 0 and 1"):
        kind(value)


@pytest.mark.parametrize(
    ("method", "result"),
    [
        ("answers", []),
        ("closest_alternative", [0.5]),
        ("closest_alternative", [0.5, np.nan]),
        ("weights_for", [0.9, 0.9]),
    ],
)
def test_a_faulty_user_method_is_named(method, result):
    faulty = type("Faulty", (HighArms,), {method: lambda *_: result})
    with pytest.raises(ValueError, match=f"Faulty.{method} must return"):
        track_and_stop(faulty(), [0.2, 0.7])
