"""Spreading the chosen rows over groups, whose rows tell much the same."""

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._study import Ledger, Pool

# Rows kept for each one to pick, so that the choice among them still matters.
_CHOICE = 3


def least_asked_groups(pool: Pool, ledger: Ledger, rows: Ints, n: int) -> Ints:
    """Keep at least n of the rows, taking turns among the groups with fewest labels.

    Within a group, earlier rows are kept first.
    """
    if (groups := pool.group_codes) is None:
        return rows
    spent = ~ledger.free()
    n_spent = np.bincount(groups[spent], minlength=groups.max() + 1)
    of_row = pd.Series(groups[rows])
    turns = n_spent[of_row] + of_row.groupby(of_row).cumcount().to_numpy()
    return rows[turns <= np.sort(turns)[min(_CHOICE * n, rows.size) - 1]]
