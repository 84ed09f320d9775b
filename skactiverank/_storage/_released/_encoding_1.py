"""How the release of campaign format 1 decided to read each column.

This is a frozen copy. A stored scorer reads the stored pool through it, so any change
here would move the scores of every such campaign.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skactiverank._table import Column, Schema, Table

_MAX_LEVELS = 64
_FEW_PLACEHOLDERS = 5
_UNIQUE_SHARE = 0.9
_TEXT_SAMPLE = 50_000
_MAX_SPARSE_COLUMNS, _N_COMPONENTS, _PROJECTION_ROWS = 200, 50, 20_000
_DATES = {"date", "datetime", "datetime64", "period"}
_NUMBERS = {
    "integer",
    "floating",
    "mixed-integer-float",
    "decimal",
    "boolean",
    "complex",
}
_DURATIONS = {"timedelta", "timedelta64"}


def learn_schema(table: Table, keep: int | None) -> Schema:
    """Return the encoding of a pool whose prior score is at `keep`."""
    if not sparse.issparse(table.data):
        columns = tuple(_scored_column(table, j) for j in range(table.n_columns))
        return Schema(columns, None, _MAX_LEVELS)
    positions, projection = np.arange(table.n_columns), None
    if table.n_columns > _MAX_SPARSE_COLUMNS + _N_COMPONENTS:
        filled = np.bincount(table.data.indices, minlength=table.n_columns)
        if keep is not None:
            filled[keep] = table.n_rows + 1
        positions = np.sort(np.argsort(-filled, kind="stable")[:_MAX_SPARSE_COLUMNS])
        step = -(-table.n_rows // _PROJECTION_ROWS)
        rows = sparse.csr_array(table.data[::step], dtype=float, copy=True)
        np.nan_to_num(rows.data, copy=False)
        projection = randomized_svd(rows, _N_COMPONENTS, random_state=0)[2].T
    columns = tuple(Column(j, table.name(j), "number") for j in positions.tolist())
    return Schema(columns, projection, _MAX_LEVELS)


def learn_column(position: int, name: str, values: pd.Series) -> Column:
    """Return how a partition read a column."""
    if values.isna().all():
        return Column(position, name, "empty")
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if isinstance(values.dtype, pd.ArrowDtype):
            inferred = types.infer_dtype(values.dropna().head(100).tolist())
        else:
            inferred = types.infer_dtype(
                values.dropna() if values.dtype == object else values
            )
        if inferred in _DATES | _NUMBERS | _DURATIONS:
            return Column(position, name, "date" if inferred in _DATES else "number")
    elif values.dtype.ordered:
        in_order = dict.fromkeys(map(_category_name, values.dtype.categories))
        return Column(position, name, "ordered", tuple(in_order))
    # A stored pool holds no lists or dicts: they were written as text.
    codes, uniques = pd.factorize(values)
    names = pd.Index(map(_category_name, uniques.tolist()), dtype=object)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)), names)
    levels = (
        counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable").index
    )
    text = levels.to_series()
    is_id = len(levels) == (codes >= 0).sum() and text.str.isdigit().all()
    if len(levels) > _MAX_LEVELS and not is_id:
        if _parses(lambda: text.astype(object).to_numpy(dtype=float)):
            return Column(position, name, "number")
        if _parses(lambda: _iso_dates(text)):
            return Column(position, name, "date")
        words = text[pd.to_numeric(text, errors="coerce").isna()]
        if len(words) <= _FEW_PLACEHOLDERS:
            return Column(position, name, "number", tuple(words))
    return Column(position, name, "category", tuple(levels))


def _scored_column(table: Table, position: int) -> Column:
    name, values = table.name(position), table.column(position)
    parts = [values]
    if values.dtype.kind not in "biufmM" and len(values) > _TEXT_SAMPLE:
        parts.insert(0, values.sample(_TEXT_SAMPLE, random_state=0))
    for part in parts:
        column = learn_column(position, name, part)
        n_levels = len(column.levels) if column.kind == "category" else 0
        if n_levels > _MAX_LEVELS and n_levels >= _UNIQUE_SHARE * part.count():
            return Column(position, name, "unique")
    return column


def _category_name(value: Any) -> str:
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)


def _iso_dates(text: pd.Series) -> Any:
    try:
        return pd.to_datetime(text, utc=True, format="ISO8601")
    except pd.errors.OutOfBoundsDatetime:
        return [pd.Timestamp(value) for value in text]


def _parses(read: Callable[[], Any]) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            read()
        except (TypeError, ValueError, OverflowError):
            return False
    return True
