"""A score as parts that add up, and those as the table of reasons that users read."""

from collections.abc import Callable
from itertools import permutations

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats, Ints
from skactiverank._tables._source import Table

# Up to this many columns every order is taken, which gives exact Shapley values.
_EXACT_COLUMNS = 4
_N_ORDERS = 12

# Of a wide sparse matrix, the scorer also reads mixtures of all the columns.
_PROJECTION = "(all columns together)"
# The last bits of a matrix product follow the batch, and must not reorder ties.
TIE_DECIMALS = 10
# Below this, a part is only rounding.
NOTHING = 1e-8


def through(curve: Callable[[Floats], Floats], base: float, parts: Floats) -> Floats:
    """Return parts that add up to `curve(base + their sum) - curve(base)`.

    The parts that raise a row and those that lower it are two players, and each side
    shares its Shapley value in proportion. Under a rising curve, every sign is kept.
    """
    up, down = parts.clip(min=0).sum(axis=1), parts.clip(max=0).sum(axis=1)
    neither, raised, lowered, both = (
        curve(base + move) for move in (np.zeros(len(parts)), up, down, up + down)
    )
    on_up = _ratio(raised - neither + both - lowered, 2 * up)
    on_down = _ratio(lowered - neither + both - raised, 2 * down)
    return parts * np.where(parts > 0, on_up[:, None], on_down[:, None])


def adding_up_to(totals: Floats, parts: Floats) -> Floats:
    """Share out what each row's parts lack of its total, in proportion to their sizes."""
    sizes = np.where(parts.any(axis=1, keepdims=True), np.abs(parts), 1.0)
    lacking = (totals - parts.sum(axis=1)) / sizes.sum(axis=1)
    return np.asarray(parts + lacking[:, None] * sizes)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom == 0, 1.0, bottom))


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


def list_reasons(
    table: Table, positions: Ints, parts: Floats, top: int | None
) -> pd.DataFrame:
    """Return each row's parts, the highest first: all, or the `top` that raise it.

    `positions` holds the place in the table of each column of `parts`, or -1.
    """
    order = np.argsort(-parts.round(TIE_DECIMALS), axis=1, kind="stable")[:, :top]
    rows, places = np.indices(order.shape).reshape(2, -1)
    chosen = order.ravel()
    names = [_PROJECTION if j < 0 else table.name(j) for j in positions.tolist()]
    values = np.full(chosen.size, None, dtype=object)
    for number, at in pd.Series(chosen).groupby(chosen).indices.items():
        if positions[number] >= 0:
            cells = table.column(positions[number]).iloc[rows[at]]
            values[at] = cells.astype(object).to_numpy()
    lines = pd.DataFrame(
        {
            "row": rows,
            "reason": places + 1,
            "column": np.array(names, dtype=object)[chosen],
            "value": pd.Series(values, dtype=object),
            "contribution": parts[rows, chosen],
        }
    )
    return lines if top is None else lines[lines["contribution"] > NOTHING]
