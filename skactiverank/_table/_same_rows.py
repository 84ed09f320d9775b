"""Whether rows of two tables hold the same values."""

import numpy as np
import pandas as pd

from skactiverank._arrays import Bools
from skactiverank._table._columns import Column, category_name
from skactiverank._table._vectors import stacked, vector_length

# A file may hold fewer digits than a float does.
_TOLERANCE = 1e-6
_BLOCK_ROWS = 2000


def same_values(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Say for each row in order, and each column that both have, whether they agree."""
    shared = [name for name in ours if name in theirs] if len(ours) else []
    return pd.DataFrame(
        {name: _same_values(ours[name], theirs[name]) for name in shared},
        range(len(ours)),
    )


def _same_values(ours: pd.Series, theirs: pd.Series) -> Bools:
    if length := vector_length(ours):
        return _same_vectors(ours, theirs, length)
    column = Column.learn(0, "", ours)
    try:
        first, second = column.encode(ours), column.encode(theirs)
    except ValueError:  # one holds numbers, and the other does not
        first, second = (v.astype(object).map(category_name) for v in (ours, theirs))
        return np.asarray(first.to_numpy() == second.to_numpy())
    relative = _TOLERANCE if ours.dtype.kind == "f" and (first % 1 > 0).any() else 0
    close = np.isclose(first, second, rtol=relative, atol=0, equal_nan=True)
    # A value that our column never holds is encoded like a gap.
    return np.asarray(close & (ours.isna().to_numpy() == theirs.isna().to_numpy()))


def _same_vectors(ours: pd.Series, theirs: pd.Series, length: int) -> Bools:
    same = np.zeros(len(ours), dtype=bool)
    if vector_length(theirs) == length or theirs.isna().all():
        for start in range(0, len(ours), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            first, second = (stacked(v.iloc[block], length) for v in (ours, theirs))
            close = np.isclose(first, second, rtol=_TOLERANCE, atol=0, equal_nan=True)
            same[block] = close.all(axis=1)
    return same
