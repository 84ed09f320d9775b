"""What sets the two Track-and-Stop policies apart from the others."""

import numpy as np
import pytest

from skactiverank import simulate
from skactiverank._certificate._evidence import Goal
from skactiverank.exploration import EpsilonRanking
from skactiverank.policies import TrackAndStop
from skactiverank.policies._cell_loop import UNLIMITED, CellLoop, DrawingRules


def loop_for(n_cells, sticky):
    rules = DrawingRules(
        TrackAndStop(sticky), Goal(0.05, 0.01, "roc"), "budget", None, 0
    )
    return CellLoop(np.full(n_cells, 1 / n_cells), rules)


def observe(loop, n, rates):
    counts = np.full(len(rates), n)
    loop.n_pending = loop.n_pending + counts
    loop.tell(counts, np.round(n * np.array(rates)).astype(int))


@pytest.mark.parametrize("policy", ["track-and-stop", "sticky"])
def test_counts_approach_the_oracle_weights(policy):
    means = np.array([0.1, 0.3, 0.35, 0.6, 0.7])
    problem = EpsilonRanking(0.05 * means.mean() * (1 - means.max()))
    run = simulate(means, policy=policy, budget=10**7, stop="budget")
    assert run.counts / 1e7 == pytest.approx(problem.oracle_weights(means), abs=0.02)


def test_sticky_keeps_an_order_through_a_small_inversion_only():
    loop, orders = loop_for(3, sticky=True), []
    for rates in ([0.5, 0.4996, 0.1], [0.5, 0.5008, 0.1], [0.5, 0.6, 0.1]):
        observe(loop, 10**6, rates)
        loop.ask(10, 10, np.full(3, UNLIMITED))
        orders.append(loop.memory["order"].tolist())
    assert orders == [[0, 1, 2], [0, 1, 2], [1, 0, 2]]


@pytest.mark.parametrize("sticky", [False, True])
@pytest.mark.parametrize("rates", [[0.3], [0, 0, 1, 1], np.linspace(0, 1, 3000)])
def test_batches_are_full_and_within_what_is_available(sticky, rates):
    loop = loop_for(len(rates), sticky)
    observe(loop, 20, rates)
    available = np.full(len(rates), UNLIMITED)
    available[1::3], available[2::3] = 0, 2
    for n in (1, 7, 10**10, 1):
        draws = loop.ask(n, n, available)
        assert draws.sum() == n
        available = available - draws


def test_a_small_budget_is_not_spent_on_the_first_cells():
    run = simulate(np.full(200, 0.3), policy="sticky", budget=50, stop="budget")
    assert run.counts.max() == 1
    assert 15 <= run.counts[100:].sum() <= 35


def test_the_policy_stop_is_the_certificate():
    run = simulate([0.1, 0.4, 0.7], policy="track-and-stop", stop="policy")
    assert run.stop_reason == "eliminated"
    assert run.certificate.regret_bound <= 0.05
