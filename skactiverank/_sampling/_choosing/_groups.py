"""Spreading the chosen rows over groups, whose rows tell much the same."""

import numpy as np
import pandas as pd

from skactiverank._arrays import Floats, Ints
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
    return _in_turn(rows, groups[rows], n_spent[groups[rows]], n)


def best_of_each_group(pool: Pool, rows: Ints, log_odds: Floats, n: int) -> Ints:
    """Keep at least n of the rows, taking turns among the groups from their top rows.

    Earlier rounds do not count, since a group with one event may well have more.
    """
    if (groups := pool.group_codes) is None:
        return rows
    rows = rows[np.argsort(-log_odds)]
    return _in_turn(rows, groups[rows], np.zeros_like(rows), n)


def _in_turn(rows: Ints, groups: Ints, turns_had: Ints, n: int) -> Ints:
    turns = turns_had + pd.Series(groups).groupby(groups).cumcount().to_numpy()
    return rows[turns <= np.sort(turns)[min(_CHOICE * n, rows.size) - 1]]
