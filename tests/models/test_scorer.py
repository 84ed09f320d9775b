import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from skactiverank._models._blend._codes import Bins
from skactiverank._models._blend._ensembles import Screen
from skactiverank._models._blend._features import Features
from skactiverank._models._blend._fit import fit_blend
from skactiverank._models._blend._model import Additive
from skactiverank._study._choosing._cold_start import cold_start_rows
from skactiverank._study._choosing._to_teach import choose_rows

N_CATEGORIES = np.array([0, 0, 0, 5, 0])


def simulated_table(n, seed):
    """Return rows with skew, gaps and a category, their labels and true log-odds."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    X[:, 3] = rng.integers(5, size=n)
    gap = rng.random(n) < 0.15
    truth = X[:, 0] + 1.5 * (X[:, 1] > 0.5) + 1.5 * (X[:, 3] == 2) + 1.5 * gap - 3
    X[:, 0] = np.exp(3 * X[:, 0])
    X[gap, 2] = np.nan
    return X, (rng.random(n) < expit(truth)).astype(int), truth


def fit(X, y, n_labels, n_categories=None, prior_column=None, **options):
    rng = np.random.default_rng(0)
    if n_categories is None:
        n_categories = np.zeros(X.shape[1], dtype=int)
    features = Features.from_pool(X, n_categories, prior_column, rng)
    codes = features.bins.codes(X[:n_labels])
    return fit_blend(features, codes, y[:n_labels], rng, final=True, **options).scorer


@pytest.fixture(scope="module", params=[None, 0], ids=["plain", "prior"])
def scorer(request):
    X, y, _ = simulated_table(3000, 0)
    return fit(X, y, 600, N_CATEGORIES, request.param)


@pytest.mark.slow
def test_ranking_is_near_the_best_possible_and_calibrated(scorer):
    X, y, truth = simulated_table(10_000, 1)
    scores = scorer.log_odds(X)
    assert roc_auc_score(y, scores) > roc_auc_score(y, truth) - 0.02
    labelled_rate = simulated_table(3000, 0)[1][:600].mean()
    assert expit(scores).mean() == pytest.approx(labelled_rate, rel=0.08)


@pytest.mark.slow
def test_a_score_does_not_depend_on_the_other_rows(scorer):
    X, *_ = simulated_table(3000, 1)
    pieces = [scorer.log_odds(part) for part in np.split(X, [0, 1, 2, 9, 1500])]
    np.testing.assert_array_equal(np.concatenate(pieces), scorer.log_odds(X))
    np.testing.assert_array_equal(scorer.log_odds(X[::-1])[::-1], scorer.log_odds(X))


@pytest.mark.parametrize("value", [np.nan, 1e308, -1e308, 0.0])
def test_unseen_values_get_finite_scores(scorer, value):
    assert np.isfinite(scorer.log_odds(np.full((2, 5), value))).all()


def test_look_up_tables_equal_the_basis_times_the_coefficients():
    X, *_ = simulated_table(1500, 0)
    rng = np.random.default_rng(0)
    features = pickle.loads(pickle.dumps(Features.from_pool(X, N_CATEGORIES, 1, rng)))
    codes, coef = features.bins.codes(X), rng.normal(size=len(features.kinds))
    total = Additive.from_coef(features, coef).total(codes, features.kernel)
    np.testing.assert_allclose(total, features.basis(codes) @ coef, atol=1e-9)


@pytest.mark.slow
def test_it_keeps_up_with_a_random_forest_on_real_data():
    X, y = load_breast_cancer(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order], y[order]
    forest = RandomForestClassifier(random_state=0).fit(X[:120], y[:120])
    peer = roc_auc_score(y[120:], forest.predict_proba(X[120:])[:, 1])
    assert roc_auc_score(y[120:], fit(X, y, 120).log_odds(X[120:])) > peer - 0.003


def test_it_sees_the_gap_between_two_nearly_equal_columns():
    rng = np.random.default_rng(0)
    income, change = np.exp(2 * rng.normal(size=2000)), 0.01 * rng.normal(size=2000)
    X, y = np.column_stack([income, income * (1 + change)]), (change > 0.005) * 1
    assert roc_auc_score(y, fit(X, y, 80).log_odds(X)) > 0.98


def test_a_prior_score_leads_with_one_event():
    X = np.random.default_rng(0).normal(size=(2000, 8))
    X[0, 7] = 1.0
    scores = fit(X, np.arange(2000) == 0, 40, prior_column=7).log_odds(X)
    assert np.corrcoef(scores, X[:, 7])[0, 1] > 0.75


@pytest.mark.slow
def test_many_labels_overrule_a_backward_prior_score():
    X, y, truth = simulated_table(4000, 0)
    X[:, 4] -= truth
    scores = fit(X, y, 500, N_CATEGORIES, prior_column=4).log_odds(X)
    assert roc_auc_score(y[500:], scores[500:]) > roc_auc_score(y, truth) - 0.03


def test_thousands_of_labels_give_the_same_scorer_on_two_threads():
    X, y, truth = simulated_table(5000, 0)
    rng = np.random.default_rng(0)
    features = Features.from_pool(X, N_CATEGORIES, None, rng)
    codes = features.bins.codes(X)
    one, two = (
        fit_blend(
            features, codes, y, np.random.default_rng(1), final=False, n_jobs=n_jobs
        ).scorer.log_odds(X)
        for n_jobs in (None, 2)
    )
    np.testing.assert_array_equal(one, two)
    assert np.abs(expit(one) - expit(truth)).mean() < 0.03
    assert expit(one).mean() == pytest.approx(y.mean(), rel=0.05)


def awkward_tables():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 1))
    signs = np.sign(x)
    return {
        "no columns": np.empty((60, 0)),
        "constant": np.ones((60, 2)),
        "empty": np.full((60, 2), np.nan),
        "only gaps vary": np.where(x > 0, 1.0, np.nan),
        "huge": np.hstack([x * 1e300, x * 2e300, signs * 1.7e308]),
        "tiny": np.hstack([x * 1e-320, x * 1e-300]),
        "one huge outlier": np.vstack([x[1:] * 1e-200, [[1e300]]]),
        "adjacent floats": 1 + (x > 0) * np.finfo(float).eps,
        "duplicates": np.repeat(x[:3], 20, axis=0),
        "wide": rng.normal(size=(60, 150)),
        "two rows": x[:2],
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", awkward_tables())
@pytest.mark.parametrize("n_labels", [2, 30])
def test_awkward_tables_go_through_every_step(name, n_labels):
    X = awkward_tables()[name]
    y = (np.arange(len(X)) == 0).astype(int)[:n_labels]
    rng = np.random.default_rng(0)
    prior_column = 0 if X.shape[1] and n_labels == 2 else None
    features = Features.from_pool(X, np.zeros(X.shape[1], int), prior_column, rng)
    codes = features.bins.codes(X)
    fitted = fit_blend(features, codes[:n_labels], y, rng, final=True)
    scores = fitted.scorer.log_odds(X)
    assert np.isfinite(scores).all()
    for n in (0, 1, len(X)):
        for rows in (
            choose_rows(
                features, codes.__getitem__, scores, codes[:n_labels], y, n, rng
            ),
            cold_start_rows(features, X, X[:n_labels], 0 * y, n, rng),
            cold_start_rows(features, X, X[:0], y[:0], n, rng),
        ):
            assert len(rows) == len(set(rows) & set(range(len(X)))) == n


@pytest.mark.slow
def test_varied_trees_survive_storage_and_rank_a_sharp_rule_no_worse():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4600, 4))
    y = ((X[:, 0] * X[:, 1] > 0.3) ^ (rng.random(4600) < 0.05)).astype(int)
    features = Features.from_pool(X, np.zeros(4, dtype=int), None, rng)
    codes = features.bins.codes(X[:600])
    plain = fit_blend(features, codes, y[:600], rng, final=True).scorer
    varied, held_out, *_ = fit_blend(
        features, codes, y[:600], rng, final=True, varied=True
    )
    scores = varied.log_odds(X[600:])
    auc = roc_auc_score(y[600:], scores)
    assert len(varied.boosted.leaves) > len(plain.boosted.leaves)
    assert auc > roc_auc_score(y[600:], plain.log_odds(X[600:])) - 0.005
    assert roc_auc_score(y[:600], held_out) == pytest.approx(auc, abs=0.04)


@pytest.mark.slow
def test_a_wide_table_s_trees_find_its_few_columns_and_hold_labels_out(monkeypatch):
    screened, columns = [], Screen.columns
    monkeypatch.setattr(
        Screen, "columns", lambda *a: screened.append(columns(*a)) or screened[-1]
    )
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 300))
    y = ((np.abs(X[:, 170]) > 1) & (X[:, 290] > -0.5)).astype(int)
    features = Features.from_pool(X, np.zeros(300, dtype=int), None, rng)
    codes = features.bins.codes(X)
    boosted = fit_blend(features, codes[:400], y[:400], rng, final=True).scorer.boosted
    assert roc_auc_score(y[400:], boosted.total(codes[400:])) > 0.98
    assert min(seen.shape[1] for _, seen in screened) < 150
    noise = rng.integers(2, size=400)
    held_out = fit_blend(features, codes[:400], noise, rng, final=True).held_out
    assert roc_auc_score(noise, held_out) < 0.58


@pytest.mark.parametrize("name", awkward_tables())
def test_many_rows_get_the_codes_that_few_do(name):
    rng = np.random.default_rng(0)
    awkward = awkward_tables()[name]
    skewed = rng.standard_cauchy((5000, 2)).round(2) * [1e-3, 1] + [1, 0]
    X = np.hstack([awkward[rng.integers(len(awkward), size=5000)], skewed])
    X[:3, -1] = 0.0, -0.0, np.nan
    bins = Bins.from_pool(X[:2000], np.zeros(X.shape[1], dtype=int))
    X[3:200, -1] = bins.edges[X.shape[1] - 1, :197].clip(max=1e300)
    by_parts = np.vstack([bins.codes(part) for part in np.split(X, 5)])
    np.testing.assert_array_equal(bins.codes(X), by_parts)
