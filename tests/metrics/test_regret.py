import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from skactiverank.metrics import auc_regret, roc_regret

cells = st.lists(
    st.tuples(
        st.integers(0, 3),
        st.sampled_from([0, 0.01, 0.2, 0.21, 0.5, 0.9, 1]),
        st.sampled_from([0.01, 1, 1, 5]),
    ),
    min_size=2,
    max_size=7,
).filter(lambda c: any(m > 0 for _, m, _ in c) and any(m < 1 for _, m, _ in c))


def as_weighted_rows(scores, means, weights):
    y = np.repeat([1, 0], len(scores))
    return y, np.tile(scores, 2), np.r_[weights * means, weights * (1 - means)]


@pytest.mark.parametrize(
    ("scores", "means", "weights", "expected"),
    [
        ([1, 2, 2], [0.1, 0.2, 0.6], None, 0.370370),
        ([3, 2, 1], [0.1, 0.2, 0.6], None, 0.694444),
        ([2, 1, 4, 3], [0.02, 0.05, 0.2, 0.5], [0.6, 0.25, 0.1, 0.05], 0.269784),
    ],
)
def test_known_values(scores, means, weights, expected):
    assert roc_regret(scores, means, weights) == pytest.approx(expected, abs=5e-7)


@pytest.mark.slow
@given(cells)
def test_roc_regret_matches_scikit_learn_curves_on_a_fine_grid(cells):
    scores, means, weights = map(np.array, zip(*cells, strict=True))
    curves = []
    for ranking in (means, scores):
        y, s, w = as_weighted_rows(ranking, means, weights)
        curves.append(roc_curve(y, s, sample_weight=w, drop_intermediate=False)[:2])
    corners = np.concatenate([fpr for fpr, _ in curves])
    grid = np.r_[np.linspace(0, 1, 501), corners - 1e-11, corners + 1e-11]
    grid = grid[(grid > 0) & (grid < 1)]
    gap = np.interp(grid, *curves[0]) - np.interp(grid, *curves[1])
    assert roc_regret(scores, means, weights) == pytest.approx(gap.max(), abs=1e-5)


@pytest.mark.slow
@given(cells)
def test_auc_regret_matches_scikit_learn(cells):
    scores, means, weights = map(np.array, zip(*cells, strict=True))
    best, own = (
        roc_auc_score(y, s, sample_weight=w)
        for y, s, w in (as_weighted_rows(r, means, weights) for r in (means, scores))
    )
    assert auc_regret(scores, means, weights) == pytest.approx(best - own, abs=1e-12)


@pytest.mark.parametrize("regret", [roc_regret, auc_regret])
def test_one_class_and_empty_cells(regret):
    assert regret([1, 2], [0, 0]) == regret([1, 2], [1, 1]) == 0
    assert regret([3, 2, 1], [0.9, 0.1, 0.5], [0, 1, 1]) == regret([2, 1], [0.1, 0.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [0.5, 1.2]), r"must lie in \[0, 1\]"),
        (([1], [0.5, 0.2]), "scores has 1 entries for 2 cells"),
        (([1, np.nan], [0.5, 0.2]), "scores must be finite"),
        (([1, 2], [0.5, 0.2], [1, -1]), "weights must be at least 0"),
        (([], []), "one number per cell"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        roc_regret(*arguments)
