import numpy as np
import pytest

from skactiverank.policies._protocol import share_out, shortfall


def test_rounding_is_unbiased_and_within_one():
    rng, shares = np.random.default_rng(0), np.array([0.05, 0.0, 0.33, 0.62])
    draws = np.array([share_out(shares, 10, np.full(4, 99), rng) for _ in range(2000)])
    assert (np.abs(draws - 10 * shares) < 1).all()
    assert draws.mean(axis=0) == pytest.approx(10 * shares, abs=0.04)


def test_full_cells_pass_their_share_on():
    rng = np.random.default_rng(0)
    assert share_out(np.array([1.0, 0, 0]), 9, np.array([2, 3, 3]), rng).tolist() == [
        2,
        3,
        3,
    ]


def test_shortfall_fills_the_emptiest_first():
    assert shortfall(np.ones(3), np.array([0, 4, 20]), 10) == pytest.approx([7, 3, 0])
