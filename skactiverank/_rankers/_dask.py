"""Fitting on a Dask DataFrame, and predicting for one lazily."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial, wraps
from numbers import Integral
from operator import call
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._base._streams import Stream
from skactiverank._tables._dask import Partitioned, map_rows
from skactiverank._tables._source import Table, as_table, is_dask, refuse_other_order

# The sample leaves the scorer a wide choice of rows, and every cell enough to draw.
_SAMPLE_ROWS = 200_000
_ROWS_PER_LABEL = 20
_NO_ROWS = "X needs at least one row; this Dask DataFrame has none."

Method = TypeVar("Method", bound=Callable[..., Any])


def working_sample(
    X: Any, columns: dict[str, Any], has_oracle: bool, budget: Any, seed: int
) -> tuple[Table, dict[str, Any]]:
    """Collect a random sample of the pool, and every row whose label is owned.

    Returns those rows, and their part of each per-row argument. Ids default to positions.
    """
    if X.ndim != 2:
        raise ValueError("X must be a table; got a Series. Use X.to_frame().")
    by_position = has_oracle and columns["sample_ids"] is None
    pool = Partitioned.scan(X, columns, by_position=by_position)
    if not pool.n_rows:
        raise ValueError(_NO_ROWS)
    n_labels = int(budget) if isinstance(budget, Integral) else 0
    size = max(_SAMPLE_ROWS, _ROWS_PER_LABEL * n_labels)
    rng = Stream.DASK_SAMPLE.generator(seed)
    drawn = rng.choice(pool.n_rows, min(size, pool.n_rows), replace=False)
    rows, taken = pool.take(np.sort(drawn), labelled=has_oracle)
    taken.setdefault("sample_ids", rows)
    table = replace(as_table(taken["X"]), whole=pool)
    return table, {name: taken.get(name) for name in columns}


def scores_beside(score: Callable[[Any], Any], X: Any, **columns: Any) -> list[Any]:
    """Return the scores of X and then the per-row arguments, in memory and row for row."""
    if not is_dask(X):
        scores = score(table := as_table(X))
        refuse_other_order(table, **columns)
        return [scores, *columns.values()]
    pool = Partitioned.scan(score(X).to_frame(), columns)
    taken = pool.take(np.arange(pool.n_rows))[1]
    return [taken["X"].iloc[:, 0], *map(taken.get, columns)]


def lazy_on_dask(
    empty: Callable[..., NDArray[Any]],
) -> Callable[[Method], Method]:
    """Make a prediction method return a lazy Series or DataFrame for Dask input.

    `empty` takes the method's arguments but X, and gives its result for no rows. That
    cannot be found by trial, since the user's own code may refuse any made-up row.
    """

    def decorate(method: Method) -> Method:
        @wraps(method)
        def wrapper(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
            if not is_dask(X):
                return method(self, X, *args, **kwargs)
            self._table(_blank_row(X))  # checks the columns at once
            # A copy, since the ranker may be fitted again before this is computed.
            predict = partial(_call, copy(self), method.__name__, args, kwargs)
            return map_rows(predict, X, empty(self, *args, **kwargs))

        return cast(Method, wrapper)

    return decorate


def lazy_listing(lines_of: Callable[[Any], pd.DataFrame], X: Any) -> Any:
    """Return a lazy frame of lines about rows, whose `row` counts through all of X.

    The rows are counted at once, in a pass of their own.
    """
    import dask
    import dask.dataframe as dd

    empty, parts = lines_of(_blank_row(X))[:0], X.to_delayed()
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
        raise ValueError(_NO_ROWS)
    return found


def _blank_row(X: Any) -> Any:
    return X._meta.reset_index(drop=True).reindex([0])


def _lines_ending_at(
    lines_of: Callable[[Any], pd.DataFrame], empty: pd.DataFrame, part: Any, end: int
) -> pd.DataFrame:
    lines = lines_of(part) if len(part) else empty
    return lines.assign(row=lines["row"] + (end - len(part)))


def _unless_empty(function: Callable[[Any], Any], part: Any) -> Any:
    return function(part) if len(part) else None


def _call(ranker: Any, name: str, args: Any, kwargs: Any, part: Any) -> Any:
    return getattr(ranker, name)(part, *args, **kwargs)
