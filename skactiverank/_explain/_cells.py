"""The log-odds of a grid's cells or of segments, column by column."""

from itertools import permutations

import numpy as np
import pandas as pd

from skactiverank._arrays import Floats, Ints

# Up to this many columns every order is taken, which gives exact Shapley values.
_EXACT_COLUMNS = 4
_N_ORDERS = 12


def cell_parts(
    bins: Ints, log_odds: Floats, cells: Ints, of_cell: Floats, weights: Floats
) -> tuple[Floats, float]:
    """Return parts that add up to the rows' log-odds less the pool's mean, and that mean.

    A row's bins are told one by one. Each moves the mean log-odds of the pool rows that
    match so far, and its part is that move, averaged over the orders of telling.

    Parameters
    ----------
    bins : ndarray of shape (n_columns, n_rows)
    log_odds : ndarray of shape (n_rows,)
        A row takes its own as soon as it matches no pool row.
    cells : ndarray of shape (n_columns, n_cells)
        The bins of each occupied cell.
    of_cell, weights : ndarray of shape (n_cells,)
        Their log-odds and their positive sizes.
    """
    n_cells, base = of_cell.size, float(np.average(of_cell, weights=weights))
    both, parts, orders = (
        np.hstack([cells, bins]),
        np.zeros(bins.shape),
        _orders(len(bins)),
    )
    for order in orders:
        groups, before = np.zeros(both.shape[1], dtype=np.int64), base
        for column in order:
            groups, found = pd.factorize(
                groups * (both[column].max() + 1) + both[column]
            )
            mass, total = (
                np.bincount(groups[:n_cells], w, found.size)[groups[n_cells:]]
                for w in (weights, weights * of_cell)
            )
            now = np.divide(total, mass, out=log_odds.copy(), where=mass > 0)
            parts[column] += now - before
            before = now
    return parts.T / len(orders), base


def _orders(n_columns: int) -> Ints:
    if n_columns <= _EXACT_COLUMNS:
        return np.array(list(permutations(range(n_columns))))
    # The legacy generator's stream is frozen, so a saved model keeps its reasons.
    state = np.random.RandomState(0)
    drawn = [state.permutation(n_columns) for _ in range(_N_ORDERS)]
    return np.vstack([drawn, np.fliplr(drawn)])
