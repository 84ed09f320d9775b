"""Chances, systematic draws and the weights that undo them."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from skactiverank._quality._draws import (
    draw_chances,
    draw_systematic,
    label_weights,
    n_to_draw,
)


@pytest.mark.parametrize("n", [1, 7, 150, 199, 200])
def test_chances_are_positive_capped_and_sum_to_the_draws(n):
    log_odds = np.r_[np.random.default_rng(0).normal(-4, 3, 198), -np.inf, np.inf]
    chances = draw_chances(log_odds, n)
    assert chances.sum() == pytest.approx(n)
    assert chances.min() >= 0.299 * n / 200
    assert chances.max() <= 1
    drawn = draw_systematic(log_odds, chances, np.random.default_rng(1))
    assert drawn.size == np.unique(drawn).size == n


def test_without_a_scorer_chances_are_equal():
    np.testing.assert_allclose(draw_chances(np.zeros(50), 5), 0.1)


def test_no_draws_are_possible():
    chances = draw_chances(np.arange(5.0), 0)
    assert draw_systematic(np.arange(5.0), chances, np.random.default_rng(0)).size == 0


def test_rows_are_drawn_as_often_as_their_chances_say():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-3, 2, 30).round()
    chances = draw_chances(log_odds, 20)
    assert (chances == 1).any()
    drawn = [draw_systematic(log_odds, chances, rng) for _ in range(4000)]
    frequencies = np.bincount(np.concatenate(drawn)) / 4000
    np.testing.assert_allclose(frequencies, chances, atol=0.03)


@pytest.mark.slow
def test_tilted_draws_pin_the_auc_down_better_than_equal_ones():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-3.5, 2, 3000)
    y = rng.random(3000) < expit(log_odds)

    def error(chances):
        draws = [draw_systematic(log_odds, chances, rng) for _ in range(150)]
        return np.std(
            [
                roc_auc_score(y[d], log_odds[d], sample_weight=1 / chances[d])
                for d in draws
            ]
        )

    assert error(draw_chances(log_odds, 400)) < error(np.full(3000, 400 / 3000))


def test_rounds_of_one_row_draw_as_many_as_one_large_round():
    one_by_one = [n_to_draw(1, before, informed=True) for before in range(30, 1000)]
    assert set(one_by_one) == {0, 1}
    assert sum(one_by_one) == n_to_draw(970, 30, informed=True)
    assert 0.3 < np.mean(one_by_one) < 0.4
    assert n_to_draw(30, 0, informed=False) == 30


def test_weights_match_a_case_worked_by_hand():
    rounds = np.array([5, 5, 8, 8, 8, 8])
    chances = np.array([1, 0.1, 1, 0.5, 0.25, 0.2])
    labelled = np.array([True, True, True, True, True, False])
    weights = label_weights(rounds, chances, labelled, np.zeros(6, dtype=bool))
    # The rounds hold 1/3 and 2/3 of the answered draws; two of these stand for three.
    np.testing.assert_allclose(weights, [1, 10 / 3 + 2 / 3, 2 / 3, 2, 4, 0])


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[(0, 8), (10, 5), (6, 9)], [(1, 0), (0, 1)] * 8])
def test_weighted_totals_are_unbiased_though_choices_follow_the_labels(sizes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = rng.random(60) < expit(2 * x - 1)
    totals = []
    for _ in range(500):
        rows, rounds, chances = np.zeros(0, dtype=int), [], []
        for t, (n_chosen, n_drawn) in enumerate(sizes):
            free = np.setdiff1d(np.arange(60), rows)
            score = x * (1 + y[rows].sum()) / 4
            chosen, rest = np.split(free[np.argsort(-score[free])], [n_chosen])
            chance = draw_chances(score[rest], n_drawn)
            drawn = draw_systematic(score[rest], chance, rng)
            rows = np.r_[rows, chosen, rest[drawn]]
            rounds += [t] * (n_chosen + n_drawn)
            chances += [1] * n_chosen + list(chance[drawn])
        done = np.ones(rows.size, dtype=bool)
        weights = label_weights(np.array(rounds), np.array(chances), done, ~done)
        totals.append([weights.sum(), weights @ y[rows]])
    error = np.std(totals, axis=0) / np.sqrt(500)
    assert np.all(np.abs(np.mean(totals, axis=0) - [60, y.sum()]) < 3.5 * error)


def test_no_label_counts_from_a_part_answered_round_on():
    rounds = np.repeat([0, 1, 2], 20)
    pending = (np.arange(60) >= 30) & (rounds == 1)
    weights = label_weights(rounds, np.full(60, 0.01), ~pending, pending)
    np.testing.assert_allclose(weights, np.where(rounds == 0, 100, 0))


def test_one_lost_row_does_not_block_the_others():
    pending = np.arange(200) == 0
    weights = label_weights(np.arange(200) // 20, np.full(200, 0.1), ~pending, pending)
    np.testing.assert_array_equal(weights > 0, ~pending)


def test_no_questions_have_no_weights():
    none = np.zeros(0, dtype=bool)
    assert label_weights(np.zeros(0, dtype=int), np.zeros(0), none, none).size == 0


def test_in_an_exhausted_pool_every_label_stands_for_itself():
    rounds, chances = np.array([0, 0, 1, 1]), np.array([0.5, 0.5, 1, 1])
    done = np.ones(4, dtype=bool)
    assert (
        label_weights(rounds, chances, done, ~done, exhausted=True).tolist() == [1] * 4
    )
    late = np.arange(4) == 3
    weights = label_weights(rounds, chances, ~late, late, exhausted=True)
    assert weights.tolist() == [2, 2, 0, 0]
