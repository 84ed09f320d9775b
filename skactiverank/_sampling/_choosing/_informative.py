"""Our own choice of rows to train on."""

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._ranking import Scorer
from skactiverank._sampling._choosing._candidates import random_list, with_top_by_prior
from skactiverank._sampling._choosing._cold_start import cold_start_rows
from skactiverank._sampling._choosing._whole_curve import choose_rows
from skactiverank._scorer import LogisticFit
from skactiverank._study import LabelledRows, Pool


def informative_rows(
    pool: Pool,
    model: Scorer | None,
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
    rows = with_top_by_prior(pool, random_list(free, n, rng), free)
    log_odds = None if model is None else model.decision_function(pool.table.take(rows))
    return pick_informative(pool, rows, log_odds, known, n, rng)


def pick_informative(
    pool: Pool,
    rows: Ints,
    log_odds: Floats | None,
    known: LabelledRows,
    n: int,
    rng: np.random.Generator,
    logistic: LogisticFit | None = None,
) -> Ints:
    """Return the best n of some rows that are already scored, or cannot be yet."""
    features, y = pool.features, pool.training_labels(known.y)
    if log_odds is None:
        X, X_known = pool.encode(rows), pool.training_numbers(known.rows)
        return rows[cold_start_rows(features, X, X_known, y, n, rng)]

    def codes_of(places: Ints) -> Ints:
        return pool.codes(rows[places])

    labelled = pool.training_codes(known.rows)
    return rows[
        choose_rows(features, codes_of, log_odds, labelled, y, n, rng, logistic)
    ]
