"""Parts as the table of reasons that users read."""

import numpy as np
import pandas as pd

from skactiverank._arrays import Floats, Ints
from skactiverank._table import Table

# Of a wide sparse matrix, the scorer also reads mixtures of all the columns.
_PROJECTION = "(all columns together)"
# The last bits of a matrix product follow the batch, and must not reorder ties.
_TIE_DECIMALS = 10
# Below this, a part is only rounding.
_NOTHING = 1e-8


def list_reasons(
    table: Table, positions: Ints, parts: Floats, top: int | None
) -> pd.DataFrame:
    """Return each row's parts, the highest first: all, or the `top` that raise it.

    `positions` holds the place in the table of each column of `parts`, or -1.
    """
    order = np.argsort(-parts.round(_TIE_DECIMALS), axis=1, kind="stable")[:, :top]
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
    return lines if top is None else lines[lines["contribution"] > _NOTHING]
