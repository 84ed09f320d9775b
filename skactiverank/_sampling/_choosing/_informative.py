"""Our own choice of rows to train on."""

import numpy as np

from skactiverank._arrays import Ints
from skactiverank._ranking import Model
from skactiverank._sampling._choosing._candidates import candidates
from skactiverank._sampling._choosing._cold_start import cold_start_rows
from skactiverank._sampling._choosing._whole_curve import choose_rows
from skactiverank._study import LabelledRows, Pool


def informative_rows(
    pool: Pool,
    model: Model | None,
    known: LabelledRows,
    free: Ints,
    n: int,
    rng: np.random.Generator,
) -> Ints:
    """Return the n free rows whose labels should improve the whole ROC curve most.

    `model` was fitted on `known`, and is None while those labels hold one class.
    """
    if n == free.size:
        return free
    rows = candidates(pool, free, n, rng)
    X, X_known = pool.encode(rows), pool.encode(known.rows)
    if model is None:
        return rows[cold_start_rows(pool.features, X, X_known, known.y, n, rng)]
    log_odds = model.decision_function(pool.table.take(rows))
    return rows[choose_rows(pool.features, X, log_odds, X_known, known.y, n, rng)]
