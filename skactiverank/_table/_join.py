"""More rows for a table, with its columns."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skactiverank._table._source import Table, as_table

_MOST_NAMED = 10


def with_columns_of(table: Table, more: Table) -> Table:
    """Return `more` in the table's container and order of columns, if it has the same."""
    data: Any = more.data
    if isinstance(table.data, pd.DataFrame) and isinstance(data, pd.DataFrame):
        ours, theirs = list(table.data.columns), list(data.columns)
        if ours == theirs:
            return as_table(data)
        lacking = [name for name in ours if name not in theirs][:_MOST_NAMED]
        further = [name for name in theirs if name not in ours][:_MOST_NAMED]
        if lacking or further or len(ours) != len(theirs):
            raise ValueError(
                f"The new rows must have the pool's columns. They lack {lacking}, and have "
                f"{further} too."
            )
        return as_table(data[ours])
    if isinstance(table.data, pd.DataFrame) or isinstance(data, pd.DataFrame):
        kind = (
            "a data frame"
            if isinstance(table.data, pd.DataFrame)
            else "an array of numbers"
        )
        raise ValueError(f"The new rows must be {kind}, as the pool is.")
    if more.n_columns != table.n_columns:
        raise ValueError(
            f"The new rows have {more.n_columns} columns; the pool has {table.n_columns}."
        )
    if sparse.issparse(table.data):
        return as_table(sparse.csr_array(data))
    return as_table(data.toarray() if sparse.issparse(data) else data)


def joined(tables: list[Table]) -> Table:
    """Stack tables that have the same columns and container."""
    parts = [table.data for table in tables]
    if isinstance(parts[0], pd.DataFrame):
        return as_table(joined_frames(parts))
    return as_table(
        sparse.vstack(parts) if sparse.issparse(parts[0]) else np.vstack(parts)
    )


def joined_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack frames. Categories stay categories, and a blank column changes no type."""
    columns = []
    for position, dtype in enumerate(frames[0].dtypes):
        parts = [frame.iloc[:, position] for frame in frames]
        blank = parts[0].iloc[:0]
        filled = [p if p.notna().any() else blank.reindex(range(len(p))) for p in parts]
        values = pd.concat(filled, ignore_index=True)
        if isinstance(dtype, pd.CategoricalDtype) and values.dtype != dtype:
            further = pd.Index(values.dropna().unique()).difference(
                dtype.categories, sort=False
            )
            values = values.astype(
                pd.CategoricalDtype([*dtype.categories, *further], dtype.ordered)
            )
        columns.append(values)
    return pd.concat(columns, axis=1).set_axis(frames[0].columns, axis=1)
