import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from skactiverank._models._blend._ensembles import grow_boosted, grow_forest
from skactiverank._models._blend._trees import MAX_LEAVES, ORDERED, Trees, tree_matrix

INPUTS = np.array([[0, ORDERED], [0, 0], [1, ORDERED], [2, 1], [2, 3], [2, 255]])


def random_codes(n, rng):
    codes = rng.integers(256, size=(n, 3)).astype(np.uint8)
    codes[rng.random(n) < 0.2, 0] = 0
    codes[:, 2] = rng.choice([1, 2, 3, 255], n)
    return codes


@pytest.mark.parametrize(
    "settings",
    [{"max_leaf_nodes": MAX_LEAVES}, {"max_depth": 5}, {"min_samples_leaf": 400}],
)
def test_exported_trees_match_scikit_learn(settings):
    rng = np.random.default_rng(0)
    matrix = tree_matrix(random_codes(500, rng), INPUTS)
    models = [
        DecisionTreeRegressor(max_features=2, random_state=seed, **settings).fit(
            matrix,
            rng.normal(size=500) + matrix[:, seed % 6] / matrix[:, seed % 6].max(),
        )
        for seed in range(20)
    ]
    trees = Trees.from_fitted(
        [(model.tree_, model.tree_.value[:, 0, 0], INPUTS) for model in models]
    )
    new = random_codes(8000, rng)
    expected = sum(model.predict(tree_matrix(new, INPUTS)) for model in models)
    np.testing.assert_allclose(trees.total(new), expected, atol=1e-12)
    for n in (0, 1, 500):  # each goes its own way, and must agree to the last bit
        np.testing.assert_array_equal(trees.total(new[:n]), trees.total(new)[:n])


def test_held_out_predictions_know_nothing_of_random_labels():
    rng = np.random.default_rng(0)
    codes, y = random_codes(600, rng), rng.integers(2, size=600)
    matrix = tree_matrix(codes, INPUTS)
    forest, by_forest = grow_forest(matrix, y, INPUTS, 50, rng)
    _, by_boosted = grow_boosted(
        matrix, y, INPUTS, 0.0, n_folds=4, n_rounds=20, rate=0.2, rng=rng
    )
    assert np.corrcoef(forest.total(codes), y)[0, 1] > 0.4
    assert np.corrcoef(by_forest, y)[0, 1] < 0.12
    assert np.corrcoef(by_boosted, y)[0, 1] < 0.12


def test_boosting_stops_sooner_on_noise_than_on_signal():
    rng = np.random.default_rng(0)
    codes = random_codes(400, rng)
    matrix = tree_matrix(codes, INPUTS)
    on_noise, on_signal = (
        grow_boosted(matrix, y, INPUTS, 0.0, n_folds=3, n_rounds=30, rate=0.2, rng=rng)
        for y in (rng.integers(2, size=400), (codes[:, 1] > 128).astype(int))
    )
    assert len(on_noise[0].leaves) < len(on_signal[0].leaves) / 3
