"""Algorithm 1 against a plain transcription, draw for draw.

Run as a script, this times the two side by side.
"""

import pickle
import time

import numpy as np
import pytest

from skactiverank import scenarios, simulate
from skactiverank._certificate._evidence import Goal
from skactiverank.policies import ActiveRank
from skactiverank.policies._cell_loop import CellLoop, DrawingRules


def kl(a, b):
    return sum(x * np.log(x / y) for x, y in ((a, b), (1 - a, 1 - b)) if x > 0)


def index(mean, level, end):
    """The point furthest from the mean toward `end` whose divergence is within level."""
    inside, outside = mean, end
    for _ in range(45):
        q = (inside + outside) / 2
        if q in (0, 1) or kl(mean, q) <= level:
            inside = q
        else:
            outside = q
    return inside


def transcription(
    K, draw, draw_anywhere, epsilon, delta, c, factor, reach, rate_factor
):
    S, t, p = set(range(K)), 1, 0.0
    sums, means = np.zeros(K), np.zeros(K)
    while S:
        for i in sorted(S):
            sums[i] += draw(i)
            means[i] = sums[i] / t
        p = ((t - 1) * p + draw_anywhere()) / t if draw_anywhere else means.mean()
        level = c * np.log(t**2 * K**2 / delta) / t
        width = max(index(means[i], level, 1) - index(means[i], level, 0) for i in S)
        Q = set()
        for i in S:
            U = [j for j in S if j != i and abs(means[i] - means[j]) <= reach * width]
            room = min(K * epsilon * p / len(U), 1) if U else 1
            if width <= factor * room * (1 - means[i]):
                Q.add(i)
        if width <= rate_factor * p:
            S -= Q
        t += 1
    return means


@pytest.mark.slow
@pytest.mark.parametrize(
    ("means", "epsilon", "constants"),
    [
        ([0.1, 0.3, 0.35, 0.6], 0.3, (0.05, 0.5, 1.0, 0.5)),
        ([0.0, 0.5, 0.5, 0.5, 0.8], 0.2, (0.02, 0.9, 2.0, 0.25)),
        ([0.2, 0.45], 0.9, (0.004, 1 / 24, 6.0, 0.25)),
    ],
)
@pytest.mark.parametrize("from_all", [False, True])
def test_matches_the_transcription(means, epsilon, constants, from_all):
    K = len(means)
    tape = np.random.default_rng(0).random((K, 20_000)) < np.array(means)[:, None]
    policy = ActiveRank(
        *constants, check_every_round=True, rate_from_all_draws=from_all
    )
    loop = CellLoop(
        np.full(K, 1 / K),
        DrawingRules(policy, Goal(epsilon, 0.1, "roc"), "policy", None, 0),
    )
    ours, anywhere = [], []
    while (draws := loop.ask(50, 10**6, np.full(K, 10**6))).any():
        ours += list(np.flatnonzero(draws))
        if loop.memory["step"] == "rate":
            anywhere.append(ours[-1])
        loop.tell(draws, draws * tape[np.arange(K), loop.n_labels])

    theirs, used, cells = [], np.zeros(K, int), iter(anywhere)

    def draw(i):
        theirs.append(i)
        used[i] += 1
        return tape[i, used[i] - 1]

    draw_anywhere = None if from_all else lambda: draw(next(cells))
    rates = transcription(K, draw, draw_anywhere, epsilon, 0.1, *constants)
    assert ours == theirs
    assert loop.evidence.scores == pytest.approx(rates)
    assert len(set(loop.memory["own_labels"])) > 1, (
        "cells should leave at different times"
    )


@pytest.mark.slow
def test_checking_once_per_batch_costs_little_more():
    settings = {"c": 0.1, "width_factor": 0.25, "reach": 1.0}
    exact, batched = (
        simulate(
            [0.1, 0.3, 0.6],
            policy=ActiveRank(**settings, check_every_round=flag),
            stop="policy",
            epsilon=0.3,
        ).n_labels
        for flag in (True, False)
    )
    assert batched == pytest.approx(exact, rel=0.25)


def test_bad_constants():
    with pytest.raises(ValueError, match="reach must be a finite number above 0"):
        ActiveRank(reach=-1)
    with pytest.raises(ValueError, match="rate_from_all_draws must be True or False"):
        ActiveRank(rate_from_all_draws="yes")


def test_the_rate_from_all_draws_weights_cells_by_mass():
    # The rule waits for a width below p, so a heavy cell with few events delays it.
    policy = ActiveRank(0.1, 100.0, rate_factor=1.0, rate_from_all_draws=True)
    rare, common = (
        simulate([0.01, 0.6], masses, policy=policy, stop="policy").n_labels
        for masses in ([50, 1], [1, 50])
    )
    assert rare > 20 * common


def test_a_pickle_with_no_rate_option_gets_the_default():
    older = ActiveRank(c=0.5)
    del vars(older)["rate_from_all_draws"]
    assert pickle.loads(pickle.dumps(older)) == ActiveRank(c=0.5)


@pytest.mark.slow
def test_the_practical_preset_is_far_cheaper_and_usually_right():
    means = scenarios.paper(4)
    printed = simulate(means, policy="active-rank", stop="policy")
    runs = [
        simulate(means, policy=ActiveRank.practical(), stop="policy", random_state=seed)
        for seed in range(10)
    ]
    assert max(run.regret for run in runs) <= 0.05
    assert max(run.n_labels for run in runs) < printed.n_labels / 1000


def compare_speed(n_labels=10**6):
    means, rng, drawn = (
        scenarios.paper(4),
        np.random.default_rng(0),
        iter(range(n_labels)),
    )

    def draw(i):
        next(drawn)
        return rng.random() < means[i]

    start = time.process_time()
    run = simulate(means, policy="active-rank", stop="policy", budget=n_labels)
    ours = time.process_time() - start
    try:
        transcription(
            16, draw, lambda: draw(rng.integers(16)), 0.05, 0.01, 1, 1 / 24, 6, 1 / 4
        )
    except StopIteration:
        plain = time.process_time() - start - ours
        print(f"{run.n_labels:,} labels: {ours:.2f} s against {plain:.0f} s")
        print(f"{plain / ours:.0f} times faster")


if __name__ == "__main__":
    compare_speed()
