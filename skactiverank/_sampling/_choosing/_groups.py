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
    turns = n_spent[groups[rows]] + _places_within(groups[rows])
    return rows[turns <= np.sort(turns)[min(_CHOICE * n, rows.size) - 1]]


def groups_in_turn(pool: Pool, rows: Ints) -> Ints:
    """Reorder rows so that every group's first comes before any group's second."""
    if (groups := pool.group_codes) is None:
        return rows
    return rows[np.argsort(_places_within(groups[rows]), kind="stable")]


def _places_within(groups: Ints) -> Ints:
    return np.asarray(pd.Series(groups).groupby(groups).cumcount())
