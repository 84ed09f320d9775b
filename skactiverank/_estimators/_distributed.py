"""Fitting on a Dask DataFrame, and predicting for one lazily."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from numbers import Integral
from operator import call
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from skactiverank._streams import Stream
from skactiverank._table import Table, as_table
from skactiverank._table._dask import Partitioned, is_dask, map_rows

# The sample leaves the scorer a wide choice of rows, and every cell enough to draw.
_SAMPLE_ROWS = 200_000
_ROWS_PER_LABEL = 20

Method = TypeVar("Method", bound=Callable[..., Any])


def working_sample(
    X: Any,
    y: Any,
    sample_ids: Any,
    groups: Any,
    costs: Any,
    owns_y: bool,
    budget: Any,
    seed: int,
) -> tuple[Table, Any, Any, Any, Any]:
    """Collect a random sample of the pool, and every row whose label is owned.

    Returns those rows, with their y, ids, groups and costs. Ids default to positions.
    """
    if X.ndim != 2:
        raise ValueError("X must be a table; got a Series. Use X.to_frame().")
    pool = Partitioned.scan(X)
    if not pool.n_rows:
        raise ValueError("X needs at least one row; this Dask DataFrame has none.")
    size = max(
        _SAMPLE_ROWS,
        _ROWS_PER_LABEL * int(budget) if isinstance(budget, Integral) else 0,
    )
    y = _one_per_row("y", y, pool.n_rows)
    sample_ids = _one_per_row("sample_ids", sample_ids, pool.n_rows)
    groups = _one_per_row("groups", groups, pool.n_rows)
    costs = _one_per_row("costs", costs, pool.n_rows)
    rng = Stream.DASK_SAMPLE.generator(seed)
    rows = np.sort(rng.choice(pool.n_rows, min(size, pool.n_rows), replace=False))
    if y is not None and owns_y:
        owned = y.present() if isinstance(y, Partitioned) else np.flatnonzero(y.notna())
        rows = np.union1d(rows, owned)
    table = as_table(pool.take(rows))
    return (
        replace(table, whole=pool),
        None if y is None else y.take(rows),
        rows if sample_ids is None else sample_ids.take(rows),
        None if groups is None else groups.take(rows),
        None if costs is None else costs.take(rows),
    )


def _one_per_row(name: str, values: Any, n_rows: int) -> Partitioned | pd.Series | None:
    if values is None:
        return None
    column = Partitioned.scan(values) if is_dask(values) else pd.Series(values)
    size = column.n_rows if isinstance(column, Partitioned) else len(column)
    if size != n_rows:
        raise ValueError(
            f"X has {n_rows:,} rows and {name} has {size:,}. Give one per row."
        )
    return column


def lazy_on_dask(method: Method) -> Method:
    """Make a prediction method return a lazy Series or DataFrame for Dask input."""

    @wraps(method)
    def wrapper(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **kwargs)
        predict = partial(_call, self, method.__name__, args, kwargs)
        return map_rows(predict, X, _for_no_rows(predict, X))

    return cast(Method, wrapper)


def lazy_listing(lines_of: Callable[[Any], pd.DataFrame], X: Any) -> Any:
    """Return a lazy frame of lines about rows, whose `row` counts through all of X.

    The rows are counted at once, in a pass of their own.
    """
    import dask
    import dask.dataframe as dd

    empty, parts = _for_no_rows(lines_of, X), X.to_delayed()
    # Counted in the same graph, every partition would stay in memory until the last was.
    ends = np.cumsum(dask.compute(*map(dask.delayed(len), parts))).tolist()
    shared = dask.delayed(partial(_lines_ending_at, lines_of, empty), traverse=False)
    listings = [dask.delayed(call)(shared, p, ends[k]) for k, p in enumerate(parts)]
    # Dask would otherwise turn the values, which are of any type, into text.
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(listings, meta=empty)


def on_partitions(function: Callable[[Any], Any], X: Any) -> list[Any]:
    """Return the function's result for each partition that has rows."""
    from dask import compute, delayed

    shared = delayed(partial(_unless_empty, function), traverse=False)
    results = compute(*(delayed(call)(shared, part) for part in X.to_delayed()))
    if not (found := [result for result in results if result is not None]):
        raise ValueError("X needs at least one row; this Dask DataFrame has none.")
    return found


def _for_no_rows(function: Callable[[Any], Any], X: Any) -> Any:
    """One made-up row shows the result's type, and checks the columns at once."""
    return function(X._meta.reset_index(drop=True).reindex([0]))[:0]


def _lines_ending_at(
    lines_of: Callable[[Any], pd.DataFrame], empty: pd.DataFrame, part: Any, end: int
) -> pd.DataFrame:
    lines = lines_of(part) if len(part) else empty
    return lines.assign(row=lines["row"] + (end - len(part)))


def _unless_empty(function: Callable[[Any], Any], part: Any) -> Any:
    return function(part) if len(part) else None


def _call(ranker: Any, name: str, args: Any, kwargs: Any, part: Any) -> Any:
    return getattr(ranker, name)(part, *args, **kwargs)
