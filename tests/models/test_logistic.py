import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from skactiverank._models._blend._codes import Kind
from skactiverank._models._blend._fit import blend
from skactiverank._models._blend._logistic import (
    Curvature,
    fit_logistic,
    posterior_coordinates,
    thin,
)
from skactiverank._study._choosing._to_teach import least_variance_rows


def fitted_problem(n, m, n_updates):
    rng = np.random.default_rng(0)
    basis = np.column_stack([np.ones(n), rng.normal(size=(n, m))])
    y = (rng.random(n) < expit(2 * basis[:, 1] - 1)).astype(int)
    kinds = np.r_[Kind.INTERCEPT, np.full(m, Kind.RANK)]
    return basis, y, fit_logistic(basis, y, kinds, np.arange(-1, m), n_updates)


def ridge_coef(basis, y, variances):
    model = LogisticRegression(fit_intercept=False, tol=1e-9, max_iter=1000)
    return model.fit(basis * np.sqrt(variances), y).coef_[0] * np.sqrt(variances)


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_curvature_matches_a_plain_inverse(shape):
    rng = np.random.default_rng(0)
    A, vector = rng.normal(size=shape), rng.normal(size=shape[1])
    inverse = np.linalg.inv(np.eye(shape[1]) + A.T @ A)
    curvature = Curvature(A)
    np.testing.assert_allclose(curvature.solve(vector), inverse @ vector)
    np.testing.assert_allclose(curvature.determined(), 1 - np.diag(inverse))
    np.testing.assert_allclose(curvature.leverages(), np.diag(A @ inverse @ A.T))


@pytest.mark.parametrize(("n", "m"), [(200, 6), (40, 80)])
def test_mode_matches_scikit_learn(n, m):
    basis, y, fit = fitted_problem(n, m, 4)
    np.testing.assert_allclose(fit.coef, ridge_coef(basis, y, fit.variances), atol=0.01)


@pytest.mark.slow
def test_held_out_log_odds_match_refitting_without_the_row():
    basis, y, fit = fitted_problem(80, 10, 4)
    exact = np.array(
        [
            basis[i]
            @ ridge_coef(np.delete(basis, i, 0), np.delete(y, i), fit.variances)
            for i in range(30)
        ]
    )
    error = np.abs(fit.held_out[:30] - exact).mean()
    assert error < 0.15 * np.abs(basis[:30] @ fit.coef - exact).mean()


def test_evidence_finds_the_column_that_matters():
    *_, fit = fitted_problem(300, 20, 6)
    assert fit.variances[1] > 10 * fit.variances[2:].max()


@pytest.mark.parametrize("width", [4, 30])
def test_posterior_coordinates_give_the_laplace_covariance(width):
    rng = np.random.default_rng(0)
    basis, labelled = rng.normal(size=(7, width)), rng.normal(size=(9, width))
    basis[1] = basis[0]
    weights, variances = rng.random(9), rng.random(width)
    G = posterior_coordinates(basis, labelled, weights, variances)
    precision = labelled.T @ np.diag(weights) @ labelled + np.diag(1 / variances)
    np.testing.assert_allclose(G @ G.T, basis @ np.linalg.inv(precision) @ basis.T)


def test_rank_one_updates_pick_what_brute_force_picks():
    rng = np.random.default_rng(0)
    G, information, stakes = rng.normal(size=(40, 6)), rng.random(40), rng.random(40)

    def cost(rows):
        precision = np.eye(6) + (G[rows].T * information[rows]) @ G[rows]
        return stakes @ np.diag(G @ np.linalg.inv(precision) @ G.T)

    expected = []
    for _ in range(15):
        free = [row for row in range(40) if row not in expected]
        expected.append(min(free, key=lambda row: cost([*expected, row])))
    assert least_variance_rows(G, information, stakes, 15).tolist() == expected


def test_blend_recovers_the_true_weights_from_many_labels():
    rng = np.random.default_rng(0)
    members, truth = rng.normal(size=(20_000, 3)), np.array([0.9, 0.1, 0.4])
    y = (rng.random(20_000) < expit(members @ truth - 0.5)).astype(int)
    intercept, weights = blend(members, y, np.full(3, 1 / 3))
    np.testing.assert_allclose([intercept, *weights], [-0.5, *truth], atol=0.05)


@pytest.mark.parametrize("n_events", [1, 30, 500, 990])
def test_thinning_reports_the_change_in_log_odds(n_events):
    y = (np.arange(1000) < n_events).astype(int)
    rows, shift = thin(y, 100, np.random.default_rng(0))
    assert len(set(rows)) == 100
    assert shift == pytest.approx(logit(y[rows].mean()) - logit(y.mean()))
