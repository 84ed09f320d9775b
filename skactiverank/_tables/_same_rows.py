"""Whether rows of two tables hold the same values."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skactiverank._base._arrays import Bools, Floats
from skactiverank._tables._columns import Column, category_name, factorized
from skactiverank._tables._embeddings import stacked, vector_length
from skactiverank._tables._source import Table

Hashes = NDArray[np.uint64]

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


def column_hashes(table: Table, precision: type = np.float64) -> Iterator[Hashes]:
    """Yield a hash of each cell, column by column. A sparse matrix is one column.

    Equal values agree whatever their type, and numbers are rounded to `precision` first.
    Oracle caches store what comes of these, so they may not change.
    """
    if not sparse.issparse(table.data):
        for position in range(table.n_columns):
            yield cell_hashes(table.column(position), precision)
        return
    cells, sums = table.data.tocoo(), np.zeros(table.n_rows, np.uint64)
    hashes = mixed(_of_numbers(cells.data, precision), cell_hashes(cells.col))
    np.add.at(sums, cells.row, hashes * (cells.data != 0))
    yield sums


def cell_hashes(values: Any, precision: type = np.float64) -> Hashes:
    """Return a hash of each value, and 0 for a missing one."""
    values = pd.Series(values)
    if values.dtype.kind in "biuf":
        return _of_numbers(values.to_numpy(float, na_value=np.nan), precision)
    if values.dtype.kind == "M":
        return _of_numbers(Column(0, "", "date").encode(values), precision)
    if vector_length(values):
        values = values.astype(object).map(
            lambda cell: (
                _of_numbers(np.asarray(cell, float), precision).tobytes().hex()
            ),
            na_action="ignore",
        )
    codes, names = factorized(values)
    # A column of numbers turns into text when one batch holds a word.
    numbers = pd.to_numeric(names, errors="coerce").to_numpy(float)
    is_number = ~np.isnan(numbers)
    spelled = names[is_number].map(lambda name: category_name(float(name)))
    is_number[is_number] = spelled == names[is_number]
    encoded = np.array([name.encode(errors="surrogatepass") for name in names], object)
    hashes = pd.util.hash_array(encoded, categorize=False)
    hashes[is_number] = _of_numbers(names[is_number].to_numpy(float), precision)
    return np.append(hashes, np.uint64(0))[codes]


def mixed(first: Hashes, second: Hashes) -> Hashes:
    """Return a hash of each pair of hashes, in that order."""
    return np.asarray(pd.util.hash_array(first * np.uint64(3) + second))


def row_hashes(table: Table) -> Hashes:
    """Return a hash of each row."""
    return reduce(mixed, column_hashes(table))


def _of_numbers(numbers: Floats, precision: type) -> Hashes:
    with np.errstate(over="ignore"):
        rounded = numbers.astype(precision).astype(float) + 0.0  # -0.0 is 0.0
    hashes = pd.util.hash_array(~rounded.view(np.uint64))
    return np.where(np.isnan(rounded), np.uint64(0), hashes)
