"""Vectors in files: whole in Parquet, and as a short description in a sheet."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from skactiverank._files._errors import FileError, shown
from skactiverank._table._strings import text_array
from skactiverank._table._vectors import stacked, vector_length

_SHOWN_NUMBERS = 4


def is_vector_type(kind: Any) -> bool:
    """Say whether an Arrow type is a list of numbers."""
    lists = (types.is_list, types.is_large_list, types.is_fixed_size_list)
    numbers = (types.is_floating, types.is_integer, types.is_boolean)
    return any(f(kind) for f in lists) and any(f(kind.value_type) for f in numbers)


def check_lengths(name: str, column: Any) -> None:
    """Refuse lists that are empty or of several lengths, naming the row."""
    lengths = np.asarray(pc.fill_null(pc.list_value_length(column), -1))
    if not (present := lengths[lengths >= 0]).size:
        return
    usual = max(int(np.bincount(present).argmax()), 1)
    for row in np.flatnonzero((lengths >= 0) & (lengths != usual))[:1]:
        raise FileError(
            f"Column {shown(name)} has a list of length {lengths[row]} here. A column of "
            "vectors needs lists of one length, with a number or more in each. Make "
            "them so, leave the odd ones missing, or remove the column.",
            int(row) + 1,
        )


def vector_column(values: pd.Series) -> Any:
    """Return a column of vectors as Arrow lists, or None for any other column."""
    if not (length := vector_length(values)):
        return None
    numbers = pa.array(stacked(values, length).ravel())
    lists = pa.FixedSizeListArray.from_arrays(numbers, length)
    gaps = values.isna().to_numpy()
    return lists.cast(pa.large_list(pa.float64())).take(
        pa.array(np.arange(len(values)), mask=gaps)
    )


def describe_vector(cell: Any) -> str:
    """Write the first few numbers. Hundreds would tell a reader no more."""
    first = ", ".join(f"{x:.4g}" for x in np.asarray(cell[:_SHOWN_NUMBERS], float))
    rest = f", ... {len(cell):,} numbers" if len(cell) > _SHOWN_NUMBERS else ""
    return f"[{first}{rest}]"


def described(column: Any) -> Any:
    """Return a column of vectors as text, and any other as it is."""
    if not is_vector_type(column.type):
        return column
    cells = np.asarray(column)
    return text_array([None if c is None else describe_vector(c) for c in cells])
