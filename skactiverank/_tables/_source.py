"""One view of data frames, arrays and sparse matrices, and the order of their rows."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array
from sklearn.utils.validation import validate_data

from skactiverank._base._arrays import Floats, Ints

_CHUNK_VALUES = 1_000_000
# One cell of text, or one vector, may become a hundred numbers.
_CHUNK_ROWS_OF_OBJECTS = 50_000


class WholePool(Protocol):
    """A pool that is too large to hold."""

    @property
    def n_rows(self) -> int:
        """The number of rows."""

    def count(self, cells_of: Callable[["Table"], Ints], n_cells: int) -> Ints:
        """Return the rows in each cell; `cells_of` gives -1 for a row in none."""


@dataclass(frozen=True)
class Table:
    """The user's X, uncopied where possible."""

    raw: Any
    """X in the user's own container, for their scorers and partitions."""
    data: Any
    """A pandas DataFrame, a numeric array or a CSR array."""
    whole: WholePool | None = None
    """The pool, if these rows are only a sample of it."""

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.data.shape[0])

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return int(self.data.shape[1])

    @property
    def index(self) -> pd.Index | None:
        """The row labels, if X came with any."""
        return self.raw.index if isinstance(self.raw, pd.DataFrame) else None

    @property
    def names(self) -> list[str]:
        """Every column's `name`."""
        return [self.name(position) for position in range(self.n_columns)]

    def name(self, position: int) -> str:
        """Return a column's name, for messages and descriptions."""
        named = isinstance(self.data, pd.DataFrame)
        name = self.data.columns[position] if named else position
        return f"x{name}" if isinstance(name, Integral) else str(name)

    def note_columns(self, estimator: Any, reset: bool) -> None:
        """Record the columns' number and names on an estimator, or check them."""
        X = self.raw if isinstance(self.raw, np.ndarray) else self.data
        validate_data(estimator, X, skip_check_array=True, reset=reset)

    def has_column(self, name: Any) -> bool:
        """Say whether a frame has a column of this name, or an array at this position."""
        return name in getattr(self.data, "columns", range(self.n_columns))

    def position(self, column: Any, argument: str) -> int:
        """Find a column by name or, failing that, by position."""
        names = list(self.data.columns) if isinstance(self.data, pd.DataFrame) else []
        if isinstance(column, str | Integral) and not isinstance(column, bool):
            if column in names:
                return names.index(column)
            if (
                isinstance(column, Integral)
                and -self.n_columns <= int(column) < self.n_columns
            ):
                return int(column) % self.n_columns
        got = (
            repr(column)
            if np.ndim(column) == 0
            else "values: add them to X as a column"
        )
        raise ValueError(
            f"{argument} must be the name or position of one of the {self.n_columns} "
            f"columns of X; got {got}."
        )

    def column(self, position: int) -> pd.Series:
        """Return one column."""
        if isinstance(self.data, pd.DataFrame):
            return self.data.iloc[:, position]
        if sparse.issparse(self.data):
            return pd.Series(self.data[:, [position]].toarray().ravel())
        return pd.Series(self.data[:, position], copy=False)

    def take(self, rows: Ints | slice) -> "Table":
        """Return some rows."""
        data = _safe_indexing(self.data, rows)
        return Table(data if self.raw is self.data else _take_raw(self.raw, rows), data)

    def chunks(self) -> Iterator["Table"]:
        """Yield runs of rows small enough to expand in memory."""
        size = max(_CHUNK_VALUES // min(self.n_columns, 300), 1)
        if (
            isinstance(self.data, pd.DataFrame)
            and self.n_rows > _CHUNK_ROWS_OF_OBJECTS
            and any(dtype.kind in "OU" for dtype in self.data.dtypes)
        ):
            size = min(size, _CHUNK_ROWS_OF_OBJECTS)
        for start in range(0, self.n_rows, size):
            yield self.take(slice(start, start + size))

    def map_chunks(self, function: Callable[["Table"], Floats]) -> Floats:
        """Apply a row-wise function chunk by chunk, and join the results."""
        return np.concatenate([function(chunk) for chunk in self.chunks()])


def is_dask(X: Any) -> bool:
    """Say whether X is a Dask DataFrame or Series, without importing Dask."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(X, module.DataFrame | module.Series)


def as_table(X: Any) -> Table:
    """Wrap X, refusing what is not a non-empty table."""
    if isinstance(X, Table):
        return X
    if isinstance(X, pd.DataFrame):
        table = Table(X, _with_scales(X))
    elif nw.dependencies.is_polars_lazyframe(X):
        return as_table(_collected(X))
    elif is_dask(X):
        raise ValueError(
            "This needs the table in memory, and got a Dask collection. Compute it once, "
            "and take X and every per-row argument from the result."
        )
    elif nw.dependencies.is_into_dataframe(X):
        table = Table(X, _to_pandas(nw.from_native(X, eager_only=True)))
    else:
        return _from_array(X)
    if not table.n_rows or not table.n_columns:
        raise ValueError(
            f"X needs at least one row and one column; got shape {table.data.shape}."
        )
    return table


def sample_rows(table: Table, most: int) -> Table:
    """Return the table, or a seeded sample of it."""
    if table.n_rows <= most:
        return table
    return table.take(
        np.random.default_rng(0).choice(table.n_rows, most, replace=False)
    )


def _collected(query: Any) -> Any:
    """Collect a polars LazyFrame, unless positions in it would mean nothing."""
    frame = query.collect()
    if re.search("JOIN|UNIQUE|AGGREGATE", query.explain()) and not frame.equals(
        query.collect()
    ):
        raise ValueError(
            "This LazyFrame gives its rows in another order each time, so they cannot be "
            "matched by position. Collect it once, and take X and every per-row argument "
            "from the result."
        )
    return frame


def _from_array(X: Any) -> Table:
    if isinstance(X, pd.Series):
        raise ValueError(
            "X must be a table; got a Series. Use X.to_frame() for one column. For one "
            "row, use table.iloc[[i]], which keeps the columns' types."
        )
    first = X[0] if isinstance(X, list | tuple) and X else X
    if isinstance(first, Mapping) and not sparse.issparse(first):
        raise ValueError(
            "X must be a table; got dicts. Use pandas.DataFrame([record]) for one row, or "
            "pandas.DataFrame(X) for several."
        )
    array = check_array(
        X, dtype=None, accept_sparse="csr", ensure_all_finite=False, input_name="X"
    )
    if sparse.issparse(array) or array.dtype.kind in "biuf":
        return Table(array, array)
    if isinstance(X, list | tuple):
        # NumPy turns the numbers in a mixed list into text.
        array = np.array(X, dtype=object)
    return Table(array, pd.DataFrame(array).infer_objects())


def _is_scale(arrow_type: Any) -> bool:
    """Say whether an Arrow type is a dictionary with an order."""
    return bool(getattr(arrow_type, "ordered", False))


def _with_scales(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with its ordered Arrow dictionaries as ordered categoricals."""
    for position, dtype in enumerate(frame.dtypes.tolist()):
        if isinstance(dtype, pd.ArrowDtype) and _is_scale(dtype.pyarrow_dtype):
            frame = frame.copy(deep=False)
            arrow = frame.iloc[:, position].array.__arrow_array__()
            frame.isetitem(position, arrow.to_pandas().array)
    return frame


def _to_pandas(frame: Any) -> pd.DataFrame:
    """Convert column by column."""
    columns = {}
    for name, dtype in frame.schema.items():
        column = frame[name]
        if dtype == nw.Enum:
            columns[name] = pd.Categorical(
                column.to_list(), dtype.categories, ordered=True
            )
        elif _is_scale(getattr(column.to_native(), "type", None)):
            columns[name] = column.to_native().to_pandas()
        elif dtype in (nw.Int128, nw.UInt128):  # NumPy has no such type
            columns[name] = column.cast(nw.Float64).to_numpy()
        elif dtype.is_integer() or dtype.is_float():
            columns[name] = column.to_numpy()
        elif isinstance(dtype, nw.List | nw.Array) and dtype.inner in (
            nw.Float32,
            nw.Float64,
        ):
            # Python's own floats would take eight times the memory.
            columns[name] = column.to_arrow().to_numpy(zero_copy_only=False)
        else:
            columns[name] = pd.Series(column.to_list())
    return pd.DataFrame(columns)


def _take_raw(raw: Any, rows: Ints | slice) -> Any:
    if isinstance(raw, np.ndarray):
        return raw[rows]
    return nw.from_native(raw, eager_only=True)[rows, :].to_native()


_MOST_NAMED = 10


def with_columns_of(table: Table, more: Table) -> Table:
    """Return `more` in the table's container and order of columns, if it has the same."""
    data: Any = more.data
    is_frame = isinstance(table.data, pd.DataFrame)
    if is_frame != isinstance(data, pd.DataFrame):
        kind = "a data frame" if is_frame else "an array of numbers"
        raise ValueError(f"The new rows must be {kind}, as the pool is.")
    if is_frame:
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
    if more.n_columns != table.n_columns:
        raise ValueError(
            f"The new rows have {more.n_columns} columns; the pool has {table.n_columns}."
        )
    if sparse.issparse(table.data):
        return as_table(sparse.csr_array(data))
    return as_table(data.toarray() if sparse.issparse(data) else data)


def widened(table: Table, other: Table) -> Table:
    """Return a frame with blanks in the further columns that another has after its own."""
    if table.n_columns >= other.n_columns:
        return table
    blanks = other.data.iloc[:0, table.n_columns :].reindex(range(table.n_rows))
    return as_table(pd.concat([table.data.reset_index(drop=True), blanks], axis=1))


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


def refuse_other_order(table: Table, **columns: Any) -> None:
    """Raise if a column's index has the table's rows, or the ids, in another order.

    Values are matched to rows by position, as in scikit-learn, and pandas users expect
    the index to decide.
    """
    ids, rows = columns.get("sample_ids", ()), table.index
    known = {} if rows is None else {"the table's rows": rows}
    for name, values in columns.items():
        if is_dask(values):
            refuse_shuffled(name, values)
            own = values.index.compute()
        elif isinstance(values, pd.Series | pd.DataFrame):
            own = values.index
        else:
            continue
        if rows is not None and own.equals(rows):
            continue
        others = dict(known)
        # A fresh 0, 1, 2, ... names no ids.
        if (
            values is not ids
            and np.ndim(ids) == 1
            and not own.equals(pd.RangeIndex(len(own)))
        ):
            others["the sample_ids"] = pd.Index(np.asarray(ids))
        for what, index in others.items():
            if _is_reordered(own, index):
                raise ValueError(
                    f"The index of {name} has {what} in another order, and values are "
                    "matched by position. To match by index, reorder it with .loc. If the "
                    f"order is right, pass {name}.to_numpy()."
                )
        known[f"the rows of {name}"] = own


def _is_reordered(own: pd.Index, rows: pd.Index) -> bool:
    return bool(
        len(own) == len(rows)
        and own.nlevels == rows.nlevels
        and not own.equals(rows)
        and own.isin(rows).all()
        and rows.isin(own).all()
        # `equals` also tells int64 from Int64.
        and not own.astype(object).equals(rows.astype(object))
    )


def refuse_shuffled(name: str, collection: Any) -> None:
    """Raise if a Dask collection's rows come in whichever order its tasks finish."""
    steps, seen = [collection.expr.lower_completely()], set()
    while steps:
        step = steps.pop()
        if is_shuffle(step):
            raise no_fixed_order(name)
        if step._name not in seen and not type(step).__name__.startswith("Sort"):
            seen.add(step._name)
            steps += step.dependencies()


def is_shuffle(step: Any) -> bool:
    """Say whether a step of a lowered Dask expression keeps no order."""
    return bool(re.search("DiskShuffle|P2P", type(step).__name__))


def no_fixed_order(name: str) -> ValueError:
    """Return the error for matching a Dask collection by position."""
    return ValueError(
        f"{name} can come in another order each time Dask computes it, as after a merge, "
        "so its rows cannot be matched by position. Take X and every per-row argument "
        "from one frame, as in frame[columns] and frame['id'], and give an oracle "
        "sample_ids. Or persist or compute that frame first."
    )
