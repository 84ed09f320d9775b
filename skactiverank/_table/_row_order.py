"""Noticing a Series whose index has a table's rows in another order.

Values are matched to rows by position, as in scikit-learn, and pandas users expect the
index to decide.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

from skactiverank._table._source import Table
from skactiverank.exceptions import RankingWarning


def refuse_other_order(table: Table, **columns: Any) -> None:
    """Raise if one of the named columns is in another order than the table."""
    for message in _reordered(table, columns):
        raise ValueError(message)


def warn_of_other_order(table: Table, **columns: Any) -> None:
    """Warn instead, for arguments that have always been taken by position."""
    for message in _reordered(table, columns):
        warnings.warn(message, RankingWarning, stacklevel=3)


def _reordered(table: Table, columns: dict[str, Any]) -> Iterator[str]:
    rows = table.index
    for name, values in columns.items():
        if rows is None or not isinstance(values, pd.Series | pd.DataFrame):
            continue
        own = values.index
        if (
            len(own) == len(rows)
            and own.nlevels == rows.nlevels
            and not own.equals(rows)
            and own.isin(rows).all()
            and rows.isin(own).all()
        ):
            yield (
                f"The index of {name} has the table's rows in another order, and values "
                f"are matched by position. To match by index, reorder it with .loc. "
                f"If the order is right, pass {name}.to_numpy()."
            )
