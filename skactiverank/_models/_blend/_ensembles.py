"""Grow the forest and the boosted trees, each with held-out predictions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._blend._groups import bootstrap, make_folds
from skactiverank._models._blend._trees import MAX_LEAVES, Trees

# A tree gets the columns that follow its residuals best, along a line or a V, and those
# that its booster has split on most. Random ones find what matters only together.
_N_ALIGNED, _N_PROVEN, _N_RANDOM = 8, 24, 48

# Beyond this, each tree sees its own sample, so time grows slowly with the labels.
_ROWS_PER_TREE = 4000
_BOOST_ROWS = 0.8
_PATIENCE = 10
_SMOOTHING = 0.005

Shapes = Sequence[Mapping[str, Any]]
PLAIN_FOREST: Shapes = [{"max_features": 0.25, "min_samples_leaf": 3}]
PLAIN_BOOSTER: Shapes = [{"max_features": 0.25, "min_samples_leaf": 5, "max_depth": 4}]
# Trees of different shapes make different mistakes, so their mean makes fewer.
VARIED_FOREST: Shapes = [
    *PLAIN_FOREST,
    {"max_features": 0.15, "min_samples_leaf": 1},
    {"max_features": 0.6, "min_samples_leaf": 2, "splitter": "random"},
]
DEEP_BOOSTER: Shapes = [
    {"max_features": 0.2, "min_samples_leaf": 3, "max_depth": 5},
    {
        "max_features": 0.3,
        "min_samples_leaf": 2,
        "max_leaf_nodes": MAX_LEAVES,
        "splitter": "random",
    },
]


@dataclass
class Screen:
    """The columns for one booster's trees. It sees no label that the booster does not."""

    matrix: Floats
    trends: Floats | None
    """Each column standardised, and then its size. None if the table is not wide."""
    credit: Floats

    @classmethod
    def for_boosters(cls, matrix: Floats, n_boosters: int, is_wide: bool) -> list[Self]:
        """Return a screen for each booster."""
        trends = None
        if is_wide:
            line = _standardised(matrix)
            trends = np.hstack([line, _standardised(np.abs(line))], dtype=np.float32)
        return [
            cls(matrix, trends, np.zeros(matrix.shape[1])) for _ in range(n_boosters)
        ]

    def columns(
        self, rows: Ints, residuals: Floats, rng: np.random.Generator
    ) -> tuple[Ints | slice, Floats]:
        """Return the columns for a tree on some rows, and all rows of those columns."""
        if self.trends is None:
            return slice(None), self.matrix
        pulls = np.zeros(len(self.matrix), dtype=np.float32)
        pulls[rows] = residuals - residuals.mean()
        fit = np.square(pulls @ self.trends).reshape(2, -1).sum(axis=0)
        aligned, rest = np.split(np.argsort(-fit, kind="stable"), [_N_ALIGNED])
        rest = rest[np.argsort(-self.credit[rest], kind="stable")]
        others = rng.choice(rest[_N_PROVEN:], _N_RANDOM, replace=False)
        columns = np.concatenate([aligned, rest[:_N_PROVEN], others])
        return columns, self.matrix.take(columns, axis=1)

    def learn(self, columns: Ints | slice, tree: Any) -> None:
        """Credit the columns that a scikit-learn `tree_` split on."""
        if self.trends is not None:
            self.credit[columns] += tree.compute_feature_importances() ** 2


def _standardised(matrix: Floats) -> Floats:
    centred = matrix - matrix.mean(axis=0, dtype=float)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-9))


def forest_log_odds(share: Floats) -> Floats:
    """Return finite log-odds from a forest's mean vote."""
    return logit(_SMOOTHING + (1 - 2 * _SMOOTHING) * share)


def grow_forest(
    matrix: Floats,
    y: Ints,
    inputs: Ints,
    n_trees: int,
    rng: np.random.Generator,
    shapes: Shapes = PLAIN_FOREST,
    groups: Ints | None = None,
) -> tuple[Trees, Floats]:
    """Return a random forest and each row's out-of-bag log-odds.

    The trees add up to the mean vote; `forest_log_odds` converts it.
    """
    n = len(y)
    fitted = []
    votes, n_votes = np.full(n, 1e-3 * y.mean()), np.full(n, 1e-3)
    with grower(rng, shapes, max_leaf_nodes=MAX_LEAVES) as grow:
        for index in range(n_trees):
            draws = bootstrap(n, groups, _ROWS_PER_TREE, rng)
            bag = np.flatnonzero(draws)
            tree = grow(index, matrix[bag], y[bag], draws[bag])
            values = tree.value[:, 0, 0]
            fitted.append((tree, values / n_trees, inputs))
            votes += (draws == 0) * values[tree.apply(matrix)]
            n_votes += draws == 0
    return Trees.from_fitted(fitted), forest_log_odds(votes / n_votes)


def grow_boosted(
    matrix: Floats,
    y: Ints,
    inputs: Ints,
    start: float,
    *,
    n_folds: int,
    n_rounds: int,
    rate: float,
    rng: np.random.Generator,
    shapes: Shapes = PLAIN_BOOSTER,
    ridge: float = 3.0,
    is_wide: bool = False,
    groups: Ints | None = None,
) -> tuple[Trees, Floats]:
    """Return boosted trees to add to `start`, and each row's held-out log-odds.

    One booster is grown without each fold, and the result is their mean. They
    advance together and stop where the held-out loss is lowest, so noisy labels
    get a smooth model and clean ones a sharp model.
    """
    n = len(y)
    folds = make_folds(y, groups, n_folds, rng)
    training = [np.flatnonzero(folds != fold) for fold in range(n_folds)]
    scores = np.full((n_folds, n), start)
    screens = Screen.for_boosters(matrix, n_folds, is_wide)
    fitted = []
    best_loss, best_round, best_held_out = np.inf, 0, np.full(n, start)
    with grower(rng, shapes) as grow:
        for done in range(1, n_rounds + 1):
            for score, rows, screen in zip(scores, training, screens, strict=True):
                size = min(int(np.ceil(_BOOST_ROWS * len(rows))), _ROWS_PER_TREE)
                bag = rng.choice(rows, size, replace=False)
                p = expit(score)
                residuals, weights = y - p, p * (1 - p)
                # The floor keeps one confident mistake from choosing the splits.
                floored = weights[bag] + 0.01
                columns, seen = screen.columns(bag, residuals[bag], rng)
                tree = grow(done - 1, seen[bag], residuals[bag] / floored, floored)
                screen.learn(columns, tree)
                leaf = tree.apply(seen)
                pull = np.bincount(leaf[bag], residuals[bag], tree.node_count)
                mass = np.bincount(leaf[bag], weights[bag], tree.node_count)
                values = rate * pull / (mass + ridge)
                score += values[leaf]
                fitted.append((tree, values / n_folds, inputs[columns]))
            held_out = scores[folds, np.arange(n)]
            loss = np.sum(np.logaddexp(0, held_out) - y * held_out)
            if loss < best_loss:
                best_loss, best_round, best_held_out = loss, done, held_out
            elif done - best_round >= _PATIENCE:
                break
    return Trees.from_fitted(fitted[: best_round * n_folds]), best_held_out


@contextmanager
def grower(
    rng: np.random.Generator, shapes: Shapes, **settings: float
) -> Iterator[Callable[..., Any]]:
    """Yield a function from a turn, rows, targets and weights to a fitted `tree_`."""
    # Scoring needs no scikit-learn trees, so only fitting pays for the import.
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    state = np.random.RandomState(rng.integers(2**32))
    models = [
        DecisionTreeRegressor(random_state=state, **settings, **shape)
        for shape in shapes
    ]

    def grow(turn: int, matrix: Floats, target: Floats, weights: Floats) -> Any:
        model = models[turn % len(models)]
        return model.fit(matrix, target, weights, check_input=False).tree_

    # On a few hundred rows, checking the arguments costs as much as the tree.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        yield grow
