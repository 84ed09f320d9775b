import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from skactiverank import scenarios, simulate
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._posterior import Hint, fit_line, fit_posterior

GOAL = Goal(0.05, 0.1, "roc")


def test_draws_have_the_stated_mean():
    posterior = fit_posterior(np.array([0, 0, 3, 40]), np.array([0, 9, 10, 50]))
    draws = posterior.sample(40_000, np.random.default_rng(0))
    assert draws.mean(axis=0) == pytest.approx(posterior.mean, abs=0.005)


def test_cells_share_strength():
    labels = np.full(200, 8)
    alone = fit_posterior(np.zeros(1, int), labels[:1]).mean[0]
    among_empty_cells = fit_posterior(np.zeros(200, int), labels).mean[0]
    assert among_empty_cells < alone / 5


@pytest.mark.parametrize(("scale", "best"), [(1, 0), (100, 1)])
def test_a_hint_outlasts_twenty_noisy_labels_but_not_two_thousand(scale, best):
    hint = Hint(logit([0.4, 0.25, 0.1, 0.05]), trusted=True)
    events, labels = np.array([5, 7, 2, 1]) * scale, np.full(4, 20) * scale
    assert (
        Evidence(np.full(4, 0.25), labels, events, GOAL, hint=hint).scores.argmax()
        == best
    )


def test_line_matches_scikit_learn_when_labels_are_many():
    rng = np.random.default_rng(0)
    score = rng.normal(size=50_000)
    y = (rng.random(50_000) < expit(-1 - 2 * score)).astype(int)
    reference = LogisticRegression(C=np.inf).fit(score[:, None], y)
    line = fit_line(score, y, np.ones_like(y), trusted=False)
    assert line == pytest.approx(
        (reference.intercept_[0], reference.coef_[0, 0]), abs=0.01
    )


@pytest.mark.slow
def test_the_estimate_covers_the_regret_about_as_often_as_it_says():
    runs = [
        simulate(
            scenarios.paper(4),
            policy="passive",
            delta=0.1,
            budget=1500,
            batch_size=1500,
            random_state=seed,
        )
        for seed in range(100)
    ]
    covered = [run.regret <= run._rounds[-1].regret_estimate for run in runs]
    assert 0.8 <= np.mean(covered) < 1


def test_a_cell_with_no_draws_is_put_near_the_average_and_not_first():
    events, labels = (
        np.array([0, 0, 0, 0, 1, 3, 0]),
        np.array([14, 14, 14, 14, 13, 13, 0]),
    )
    means = fit_posterior(events, labels).mean
    assert means[0] < means[-1] < means[-2]
    assert means[-1] == pytest.approx(4 / 82, abs=0.04)


def test_a_few_draws_cannot_reverse_a_user_s_scorer():
    hint = Hint(np.linspace(-2, 1, 8), trusted=False, learned=True)
    means = fit_posterior(np.array([2, 1, 1, 1, 0, 1, 0, 0]), np.full(8, 2), hint).mean
    assert means[-1] > means[0]
