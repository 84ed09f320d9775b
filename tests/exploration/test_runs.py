"""The loop: its exact form, its limits, and the user's arms."""

import pickle
from math import lgamma, log, pi, sqrt

import numpy as np
import pytest

from skactiverank.exceptions import RankingWarning
from skactiverank.exploration import (
    AnyLowArm,
    ArmError,
    BestArm,
    EpsilonRanking,
    MinimumThreshold,
    _track_and_stop,
    track_and_stop,
)
from skactiverank.exploration._rules import (
    CumulativeTracking,
    DirectTracking,
    FirstInRegion,
    KeptWhileCheap,
    furthest_behind,
)


def coins(means, seed, calls):
    """Return arms with a stream each, which log their calls."""

    def coin(arm, rng):
        def draw():
            calls.append(arm)
            return rng.random() < means[arm]

        return draw

    return [coin(k, np.random.default_rng([seed, k])) for k in range(len(means))]


def d(a, b):
    return sum(p * log(p / q) for p, q in ((a, b), (1 - a, 1 - b)) if p > 0)


def price(s, n):
    best = sum(k * log(k / n) for k in (s, n - s) if k > 0)
    return best - lgamma(s + 0.5) - lgamma(n - s + 0.5) + lgamma(n + 1) + log(pi)


def any_low_arm_by_the_book(arms, gamma, delta, tracking):
    size = len(arms)
    events, counts, summed = [int(arm()) for arm in arms], [1] * size, [1.0] * size
    while True:
        t, means = sum(counts), [s / n for s, n in zip(events, counts, strict=True)]
        evidence = [n * d(m, gamma) for m, n in zip(means, counts, strict=True)]
        threshold = log(1 / delta) + sum(map(price, events, counts))
        low = [k for k in range(size) if means[k] < gamma]
        if low and max(evidence[k] for k in low) > threshold:
            return max(low, key=evidence.__getitem__)
        if not low and min(evidence) > threshold:
            return None
        if low:
            weights = np.eye(size)[np.argmin(means)]
        else:
            weights = np.array([1 / d(m, gamma) for m in means])
            weights /= weights.sum()
        if tracking == "C":
            floor = sqrt(size**2 + t + 1) - sqrt(size**2 + t)
            summed += (1 - size * floor) * weights + floor
            arm = np.argmax(summed - counts)
        elif min(counts) < sqrt(t) - size / 2:
            arm = np.argmin(counts)
        else:
            arm = np.argmax(t * weights - counts)
        events[arm] += int(arms[arm]())
        counts[arm] += 1


@pytest.mark.slow
@pytest.mark.parametrize("tracking", ["C", "D"])
@pytest.mark.parametrize("means", [[0.4, 0.3, 0.6, 0.3], [0.7, 0.8, 0.75]])
def test_no_growth_is_the_algorithm_draw_for_draw(means, tracking):
    expected, calls, gamma = [], [], 0.5001
    answer = any_low_arm_by_the_book(coins(means, 0, expected), gamma, 1e-3, tracking)
    arms = coins(means, 0, calls)
    run = track_and_stop(AnyLowArm(gamma), arms, 1e-3, tracking=tracking, growth=0)
    assert (run.answer, calls) == (answer, expected)


def test_pairwise_threshold_stops_where_the_formula_says():
    # Constant arms make the statistic and the threshold functions of the counts.
    def passes(a, b):
        statistic = a * d(1, a / (a + b)) + b * d(0, a / (a + b))
        return statistic > log(2 / 1e-6) + price(a, a) + price(0, b)

    calls = []
    run = track_and_stop(BestArm(), coins([1, 0, 0], 0, calls), 1e-6, growth=0)
    a, b, c = run.counts
    assert passes(a, min(b, c))
    a, b, c = np.bincount(calls[:-1])
    assert not passes(a, min(b, c))


def test_a_batch_is_the_same_as_single_draws():
    rng = np.random.default_rng(0)
    for n in (0, 1, 2, 7, 60):
        deficits, expected = rng.normal(0, 8, 6), np.zeros(6, int)
        for _ in range(n):
            expected[np.argmax(deficits - expected)] += 1
        assert furthest_behind(deficits, n).tolist() == expected.tolist()


def track(rule, targets, n_batches, n):
    counts = np.ones(3, dtype=np.int64)
    tracker = CumulativeTracking(counts) if rule == "C" else DirectTracking()
    for batch in range(n_batches):
        counts += tracker.draws(np.array(targets[batch % len(targets)]), counts, n)
    assert counts.sum() == 3 + n_batches * n
    return counts


@pytest.mark.parametrize("rule", ["C", "D"])
@pytest.mark.parametrize(("n_batches", "n"), [(2500, 1), (5, 500)])
def test_an_arm_of_no_weight_gets_the_root_of_the_draws(rule, n_batches, n):
    counts = track(rule, [[0.75, 0.25, 0]], n_batches, n)
    assert 47 <= counts[2] <= 51
    assert counts[0] / counts.sum() == pytest.approx(0.75, abs=0.03)


def test_only_d_tracking_leaves_the_hull_of_its_targets():
    targets = [[0.5, 0.5, 0], [0.5, 0, 0.5]]
    assert track("C", targets, 3000, 1)[0] / 3000 == pytest.approx(1 / 2, abs=0.02)
    assert track("D", targets, 3000, 1)[0] / 3000 == pytest.approx(1 / 3, abs=0.02)


def test_sticky_leaves_its_first_answer_when_the_region_excludes_it():
    means, target = np.array([0.4, 0.3]), FirstInRegion(AnyLowArm(0.5), [0, 1], 0.1)
    chosen = set()
    for n in range(2000, 4000, 100):
        distance = n * (d(0.4, 0.35) + d(0.3, 0.35))
        radius = 3 * log(2 * n + 1) + price(0.4 * n, n) + price(0.3 * n, n)
        answer = target.choose(means, np.full(2, float(n)), 1e-6)[0]
        assert answer == int(distance > radius)
        chosen.add(answer)
    assert chosen == {0, 1}


def test_sticky_ranking_keeps_an_order_only_while_it_is_cheap():
    target = KeptWhileCheap(EpsilonRanking(0.1))

    def choose(*means):
        return target.choose(np.array(means), np.ones(2), 1e-3)[0]

    assert choose(0.51, 0.5) == (0, 1)
    # The costs are in the ratio ((0.1 + gap) / (0.1 - gap))², which is 2 at 0.017.
    assert choose(0.5, 0.515) == (0, 1)
    assert choose(0.5, 0.52) == (1, 0)
    assert choose(0.8, 0.5) == (0, 1)


def test_the_order_decides_among_equal_answers():
    for arm in range(3):
        run = track_and_stop(AnyLowArm(0.5), [0.2] * 3, 1e-9, sticky=True, order=[arm])
        assert run.answer == arm


def test_the_seed_fixes_the_run():
    first, again, other = (
        track_and_stop(BestArm(), [0.3, 0.5], random_state=seed) for seed in (1, 1, 2)
    )
    assert first.events.tolist() == again.events.tolist() != other.events.tolist()


def test_every_call_is_counted():
    calls = []
    run = track_and_stop(BestArm(), coins([0.3, 0.5, 0.4], 0, calls))
    assert np.bincount(calls).tolist() == run.counts.tolist()


def test_one_arm_is_enough_for_a_threshold_but_not_for_a_comparison():
    assert track_and_stop(MinimumThreshold(0.5), [0.2], sticky=True).answer is True
    for arms in ([0.2], [lambda: 1]):
        with pytest.raises(ValueError, match="needs 2 or more arms; got 1"):
            track_and_stop(BestArm(), arms)


def test_tied_arms_end_at_max_draws():
    calls = []
    with pytest.warns(RankingWarning, match="in 777 draws"):
        run = track_and_stop(BestArm(), coins([1, 1], 0, calls), max_draws=777)
    assert (run.stop_reason, run.n_draws, len(calls)) == ("limit", 777, 777)


def test_a_near_tie_ends_at_the_default_limit():
    with pytest.warns(RankingWarning, match="only a guess"):
        run = track_and_stop(BestArm(), [0.5, 0.5 + 1e-7], 1e-6)
    assert (run.stop_reason, run.n_draws) == ("limit", 10**7)


def test_single_draws_end_at_the_limit_on_batches(monkeypatch):
    monkeypatch.setattr(_track_and_stop, "_BATCH_LIMIT", 50)
    with pytest.warns(RankingWarning):
        run = track_and_stop(BestArm(), [lambda: 0, lambda: 0], growth=0)
    assert run.n_draws == 52


@pytest.mark.parametrize("value", [2, -1, 0.5, np.nan, None, "1", [1], np.ones(2)])
def test_a_draw_must_be_zero_or_one(value):
    with pytest.raises(ArmError, match="Arm 1 returned"):
        track_and_stop(BestArm(), [lambda: 1, lambda: value])


@pytest.mark.parametrize("kind", [int, float, bool, np.bool_, np.uint8, np.float32])
def test_draws_may_have_any_numeric_type(kind):
    assert track_and_stop(BestArm(), [lambda: kind(0), lambda: kind(1)]).answer == 1


def failing_arms(failure, calls):
    def draw(arm):
        if len(calls) == 333:
            raise failure
        calls.append(arm)
        return 1

    return [lambda: draw(0), lambda: draw(1)]


def test_a_failure_within_a_batch_keeps_the_counts():
    calls, failure = [], ConnectionError("down")
    with pytest.raises(ArmError, match=r"ConnectionError.*333 draws") as caught:
        track_and_stop(BestArm(), failing_arms(failure, calls))
    assert caught.value.__cause__ is failure
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.counts.tolist() == error.events.tolist() == np.bincount(calls).tolist()


def test_an_interrupt_reports_the_counts():
    calls = []
    with pytest.raises(KeyboardInterrupt) as caught:
        track_and_stop(BestArm(), failing_arms(KeyboardInterrupt(), calls))
    assert f"counts={np.bincount(calls).tolist()}" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *[({"delta": value}, "delta must") for value in (0, 1, -1, np.nan, None)],
        *[({"growth": value}, "growth must") for value in (-0.1, 2, np.nan, True)],
        ({"tracking": "E"}, "tracking must"),
        ({"threshold": 3}, "threshold must"),
        ({"sticky": "yes"}, "sticky must"),
        ({"max_draws": 1}, "max_draws .* at least 2"),
        ({"order": [0, 1]}, "only with sticky=True"),
        ({"sticky": True, "order": [2]}, "order must list"),
        ({"sticky": True, "order": 1}, "order must list"),
        ({"sticky": True, "order": [0], "problem": EpsilonRanking(0.1)}, "no order"),
        ({"problem": BestArm}, "instance of exploration.Problem"),
        ({"arms": [0.5, lambda: 1]}, "got a mix"),
        ({"arms": {0: 0.5, 1: 0.2}}, "must be a list"),
    ],
)
def test_bad_settings_are_refused_before_any_draw(settings, message):
    calls = []
    defaults = {"problem": BestArm(), "arms": coins([0.2, 0.8], 0, calls)}
    with pytest.raises(ValueError, match=message):
        track_and_stop(**defaults | settings)
    assert not calls
