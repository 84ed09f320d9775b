"""What every policy must do."""

import numpy as np
import pytest

from skactiverank import ActiveBipartiteRanker, simulate
from skactiverank._certificate._evidence import Goal
from skactiverank.policies._cell_loop import POLICIES, CellLoop, DrawingRules

pytestmark = pytest.mark.parametrize("policy", POLICIES)


def random_cells(rng):
    """Ties, rates of 0 and 1, and masses that differ a thousandfold."""
    k = rng.integers(2, 9)
    levels = np.r_[0, 1, rng.random(2), rng.beta(1, 8, 2)]
    means = rng.choice(levels, k) + rng.choice([0, 0, 0.02], k)
    return np.minimum(means, 1), 10 ** rng.uniform(-3, 0, k)


@pytest.mark.slow
def test_true_regret_exceeds_the_bound_in_at_most_a_share_delta(policy):
    """A run fails if the bound is wrong after any round, not only the last."""
    rng, delta, failed, informative = np.random.default_rng(0), 0.2, [], []
    for seed in range(40):
        means, weights = random_cells(rng)
        run = simulate(
            means,
            weights,
            policy=policy,
            delta=delta,
            budget=4000,
            batch_size=1000,
            stop="budget",
            target=["roc", "auc"][seed % 2],
            random_state=seed,
        )
        history = run.history
        failed.append((history["regret"] > history["regret_bound"] + 1e-9).any())
        informative.append(history["regret_bound"].iloc[-1] < 0.5)
    assert np.mean(failed) <= delta
    assert np.mean(informative) > 0.25


@pytest.mark.parametrize("budget", [1, 7, 333])
def test_spends_exactly_the_budget(policy, budget):
    run = simulate([0.3, 0.31, 0.32], policy=policy, budget=budget)
    assert (run.n_labels, run.counts.sum(), run.stop_reason) == (
        budget,
        budget,
        "budget",
    )


def test_same_seed_same_run(policy):
    first, again, other = (
        simulate([0.1, 0.4, 0.45], policy=policy, budget=600, random_state=seed)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first.events, again.events)
    assert not np.array_equal(first.events, other.events)


@pytest.mark.slow
def test_labels_a_whole_pool_of_unequal_cells_once(policy, recorder):
    X = np.repeat([0, 1, 2, 3], [1, 5, 40, 200])[:, None]
    oracle = recorder(np.arange(246) % 3 == 0)
    ranker = ActiveBipartiteRanker(
        "segments", policy=policy, budget=None, random_state=0
    )
    ranker.fit(X, oracle=oracle)
    assert ranker.stop_reason_ == "pool_exhausted"
    assert sorted(oracle.asked) == list(range(246))


def test_copes_with_pending_draws_and_keeps_plain_memory(policy):
    rules = DrawingRules(POLICIES[policy](), Goal(0.05, 0.05, "roc"), "budget", None, 0)
    loop, rng = CellLoop(np.full(4, 0.25), rules), np.random.default_rng(0)
    for _ in range(30):
        loop.ask(20, 10_000, np.full(4, 10_000))
        back = (
            loop.n_pending if rng.random() < 0.4 else rng.binomial(loop.n_pending, 0.5)
        )
        loop.tell(back, rng.binomial(back, [0.1, 0.2, 0.5, 0.6]))
    assert loop.n_labels.sum() > 40
    assert all(np.asarray(value).dtype != object for value in loop.memory.values())


@pytest.mark.slow
@pytest.mark.parametrize("means", [[0, 0, 0], [1, 1, 0]])
def test_a_run_that_cannot_certify_ends(policy, means):
    run = simulate(means, policy=policy)
    assert run.stop_reason in ("limit", "eliminated")
    assert not run.certificate.certified
