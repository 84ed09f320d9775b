"""A second opinion on the very top of the ranking."""

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._scorer._ensembles import Shapes, forest_log_odds, grow_forest
from skactiverank._scorer._trees import tree_matrix
from skactiverank._study import LabelledRows, Pool

# Leaves of one row let a single find, or a single miss, move its neighbours.
_SHAPES: Shapes = [
    {"max_features": "sqrt"},
    {"max_features": 0.5, "splitter": "random"},
]
_N_TREES = 40


def sharpened(
    pool: Pool,
    known: LabelledRows,
    rows: Ints,
    log_odds: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Return the mean of our scorer's log-odds for some rows and a fine forest's.

    The scorer is smooth, which suits the whole ROC curve. Its very top is often a row
    that is merely extreme, where the forest's is a row that lies among known events.
    """
    inputs = pool.features.tree_inputs
    if not len(inputs):
        return log_odds
    matrix = tree_matrix(pool.training_codes(known.rows), inputs)
    y = pool.training_labels(known.y)
    forest, _ = grow_forest(matrix, y, inputs, _N_TREES, rng, _SHAPES)
    return (log_odds + forest_log_odds(forest.total(pool.codes(rows)))) / 2
