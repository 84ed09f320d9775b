"""The proven bounds against brute force."""

import itertools

import numpy as np
import pytest

from skactiverank._certificate._bounds import (
    SHARES,
    STRENGTHS,
    auc_bound,
    cut_bounds,
    joint_cut_bounds,
    overhang,
)
from skactiverank._certificate._confidence import jeffreys_interval, local_evidence
from skactiverank._certificate._posterior import regret_of_draws
from skactiverank.metrics import auc_regret, roc_regret
from skactiverank.metrics._regret import tied_blocks

LOWER = np.array([0.45, 0.15, 0.12, 0.01])
UPPER = np.array([0.6, 0.25, 0.2, 0.04])
WEIGHTS = np.array([0.1, 0.2, 0.3, 0.4])


def corners(lower, upper):
    return np.array(list(itertools.product(*zip(lower, upper, strict=True))))


def test_known_values():
    starts, t = np.arange(4), np.linspace(0, 0.999, 1000)
    others, own = overhang(LOWER, UPPER, WEIGHTS, starts, t)
    a_alone = ((others + own) / (1 - t[:, None])).min(axis=0).max() / (WEIGHTS @ LOWER)
    worst = max(roc_regret(-starts, m, WEIGHTS) for m in corners(LOWER, UPPER))
    assert a_alone == pytest.approx(0.144928, abs=5e-7)
    assert cut_bounds(LOWER, UPPER, WEIGHTS, starts).max() == pytest.approx(
        0.108696, abs=5e-7
    )
    assert worst == pytest.approx(0.089928, abs=5e-7)


@pytest.mark.slow
def test_no_point_of_a_random_box_exceeds_the_bounds():
    rng = np.random.default_rng(0)
    ratios = []
    for _ in range(250):
        k = rng.integers(2, 6)
        centre = np.sort(rng.random(k))[::-1] if rng.random() < 0.7 else rng.random(k)
        radius = rng.choice([0, 0.02, 0.1, 0.4], k)
        lower, upper = np.clip(centre - radius, 0, 1), np.clip(centre + radius, 0, 1)
        weights = rng.dirichlet(np.full(k, rng.choice([0.3, 5]))) + 1e-9
        weights /= weights.sum()
        scores = -np.cumsum(rng.random(k) < 0.75).astype(float)
        box = lower, upper, weights, tied_blocks(scores)[1]
        points = np.vstack([corners(lower, upper), rng.uniform(lower, upper, (10, k))])
        cuts = cut_bounds(*box)
        worst = max(roc_regret(scores, point, weights) for point in points)
        assert worst <= cuts.max() + 1e-9
        assert (
            max(auc_regret(scores, p, weights) for p in points)
            <= auc_bound(*box, cuts) + 1e-9
        )
        if worst > 0.01:
            ratios.append(min(cuts.max(), 1) / worst)
    assert np.median(ratios) < 1.5


def test_a_coarse_grid_of_thresholds_stays_above_the_exact_bound(monkeypatch):
    rng = np.random.default_rng(1)
    centre = np.sort(rng.beta(1, 4, 600))[::-1]
    box = centre * 0.9, centre * 0.9 + 0.05, np.full(600, 1 / 600), np.arange(600)
    coarse = cut_bounds(*box)
    monkeypatch.setattr("skactiverank._certificate._bounds._MAX_THRESHOLDS", 2000)
    exact = cut_bounds(*box)
    assert (coarse >= exact - 1e-12).all()
    assert coarse.max() <= 1.02 * exact.max()


def test_the_shares_of_delta_add_up():
    assert SHARES.sum() == pytest.approx(1)
    assert SHARES.shape == STRENGTHS.shape


def worst_in_joint_region(scores, weights, events, labels, box, rng):
    """Follow rays from the region's centre to its edge, then climb from the best."""
    strengths = STRENGTHS[:, None] * np.sqrt(weights * weights.size)
    lower, upper = np.clip(box, 1e-9, 1 - 1e-9)
    centre = np.clip(events / labels, lower, upper)

    def regrets(directions):
        near, far = np.zeros((len(directions), 1)), np.full((len(directions), 1), 3.0)
        for _ in range(12):
            step = (near + far) / 2
            rates = np.clip(centre + step * directions * (upper - lower), lower, upper)
            total = local_evidence(rates[:, None], events, labels, strengths)[0].sum(
                axis=2
            )
            inside = (total < -np.log(0.025 * SHARES)).all(axis=1, keepdims=True)
            near, far = np.where(inside, step, near), np.where(inside, far, step)
        rates = np.clip(centre + near * directions * (upper - lower), lower, upper)
        return regret_of_draws(scores, rates, weights, "roc")

    mean, spread, worst = np.zeros(weights.size), np.ones(weights.size), 0
    for _ in range(6):
        directions = rng.normal(mean, spread, (60, weights.size))
        directions /= np.abs(directions).max(axis=1, keepdims=True)
        found = regrets(directions)
        elite = directions[np.argsort(found)[-8:]]
        mean, spread, worst = (
            elite.mean(0),
            elite.std(0) + 0.05,
            max(worst, found.max()),
        )
    return worst


@pytest.mark.slow
def test_no_point_of_the_joint_region_exceeds_its_bound():
    rng = np.random.default_rng(2)
    ratios, gains = [], []
    for _ in range(25):
        k = rng.integers(3, 13)
        labels = rng.integers(20, 2000) * rng.uniform(0.3, 1, k) // 1
        events = rng.binomial(
            labels.astype(int), rng.choice(rng.beta(1, 2, 3), k)
        ).astype(float)
        order = np.argsort(-events / labels)
        events, labels = events[order], labels[order]
        weights = rng.dirichlet(np.full(k, 4))
        scores = -np.cumsum(rng.random(k) < 0.85).astype(float)
        lower, upper = jeffreys_interval(events, labels, 0.025 / k)
        box = lower, upper, weights, tied_blocks(scores)[1]
        guess = rng.choice([0, 0.05, 0.5])
        joint = joint_cut_bounds(*box, events, labels, 0.025, guess)
        bound = np.minimum(joint, cut_bounds(*box)).max()
        worst = worst_in_joint_region(
            scores, weights, events, labels, (lower, upper), rng
        )
        assert worst <= bound + 1e-9
        if worst > 0:
            ratios.append(bound / worst)
            gains.append(cut_bounds(*box).max() / bound)
    # The search must come near the bound, or it could not catch one that is too low.
    assert np.median(ratios) < 1.7
    assert np.median(gains) > 1.2


@pytest.mark.parametrize("target", ["roc", "auc"])
def test_many_draws_at_once_match_one_at_a_time(target):
    rng = np.random.default_rng(3)
    draws, weights = rng.random((30, 6)), rng.dirichlet(np.ones(6))
    scores = np.array([3.0, 1, 1, 0, 5, 3])
    regret = {"roc": roc_regret, "auc": auc_regret}[target]
    expected = [regret(scores, draw, weights) for draw in draws]
    assert regret_of_draws(scores, draws, weights, target) == pytest.approx(expected)
