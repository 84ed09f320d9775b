"""What a partition must do, and the base of ours: one bin from each column."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import PlainState, pickled_as
from skactiverank._tables._columns import RARE, Column
from skactiverank._tables._rounding import for_both_precisions
from skactiverank._tables._source import Table, as_table
from skactiverank.partitions._axes import Axis, Intervals, Values

# Before keys could overflow, they are renumbered by the ones that occur.
_MAX_KEY = 2**62
_RUN_ROWS = 250_000

LearnColumn = Callable[[int, str, pd.Series], Column]


@runtime_checkable
class Partition(Protocol):
    """Turns rows into cells, from their features alone.

    The ranker fits a copy on the pool before any label is bought. A partition may
    also define ``describe()``, returning one line of text per cell.

    Examples
    --------
    >>> import numpy as np
    >>> from skactiverank import ActiveBipartiteRanker
    >>> class Sign:
    ...     def fit(self, X):
    ...         return self
    ...
    ...     def apply(self, X):
    ...         return (X[:, 0] > 0).astype(int)
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> ranker = ActiveBipartiteRanker(partition=Sign()).fit(X, X[:, 0] > 0)
    >>> ranker.cells_["description"].tolist()
    ['cell 1', 'cell 0']
    """

    def fit(self, X: Any) -> Any:
        """Learn the cells from the pool X."""
        ...

    def apply(self, X: Any) -> Ints:
        """Return each row's cell, from 0; or -1 for a new row that fits no cell."""
        ...


@pickled_as("ProductPartition")
class ProductPartition(PlainState, BaseEstimator):
    """Base of the built-in partitions, which differ in how they cut a column."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the bins and the occupied cells.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            The pool.
        y : ignored
            Cells never depend on labels.

        Returns
        -------
        self
        """
        self._fit_apply(as_table(X), Column.learn)
        return self

    def _fit_apply(
        self, table: Table, learn: LearnColumn, to_save: bool = False
    ) -> Ints:
        """Fit, and return each row's cell. Cells `to_save` keep no rare or long value."""
        self.n_features_in_, self._axes = table.n_columns, []
        for j in self._positions(table):
            column = learn(j, table.name(j), values := table.column(j))
            column = column.without_rare(values) if to_save else column
            axis = self._axis(column, table)
            if to_save and column.kind in ("number", "date"):
                axis = self._rounded(axis, column.encode(values))
            if isinstance(axis, Intervals) and column.kind == "number":
                axis = replace(axis, edges=np.unique(for_both_precisions(axis.edges)))
            self._axes.append(axis)
        self._keys: list[pd.Index] = []
        cells = self._cells(table, learn=True)
        self.n_cells_ = len(self._keys[-1])
        witnesses = np.empty(self.n_cells_, dtype=np.int64)
        for run in _runs(table.n_rows):
            witnesses[cells[run]] = np.arange(run.start, run.stop)
        self._bins = [
            axis.bins(
                axis.column.encode(table.column(axis.column.position).iloc[witnesses])
            )
            for axis in self._axes
        ]
        self._check_size(table.n_rows)
        return cells

    def apply(self, X: Any) -> Ints:
        """Return the cell of each row.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.

        Returns
        -------
        ndarray of shape (n_rows,)
            From 0 to `n_cells_` - 1, or -1 where the pool had no such row.
        """
        check_is_fitted(self)
        table = as_table(X)
        if table.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {table.n_columns} columns, but the pool had {self.n_features_in_}."
            )
        return self._cells(table)

    def describe(self) -> list[str]:
        """Return one line of text per cell.

        Returns
        -------
        list of str
        """
        check_is_fitted(self)
        parts = []
        for axis, bins in zip(self._axes, self._bins, strict=True):
            text = {b: axis.describe(b) for b in np.unique(bins[bins < axis.size])}
            rare = axis.column.kind != "number" and RARE in axis.column.levels
            gap = "rare or missing" if rare else "missing"
            missing = "" if not text else f"{axis.column.name} is {gap}"
            parts.append([text.get(b, missing) for b in bins])
        lines = (", ".join(filter(None, cell)) for cell in zip(*parts, strict=True))
        return [line or "all rows" for line in lines]

    def _positions(self, table: Table) -> Iterable[int]:
        return range(table.n_columns)

    def _axis(self, column: Column, table: Table) -> Axis:
        raise NotImplementedError

    def _rounded(self, axis: Any, values: Floats) -> Axis:
        """Return an axis of numbers without those that would give a row away."""
        raise NotImplementedError

    def _check_size(self, n_rows: int) -> None:
        """Warn if the cells are too many to learn anything about."""

    def _cells(self, table: Table, learn: bool = False) -> Ints:
        keys = np.zeros(table.n_rows, dtype=np.int64)
        span, stage = 1, 0

        def renumber() -> None:
            if learn:
                self._keys.append(pd.Index(np.sort(pd.unique(keys))))
            for run in _runs(keys.size):
                keys[run] = self._keys[stage].get_indexer(keys[run])

        for axis in self._axes:
            radix, values = axis.size + 2, table.column(axis.column.position)
            if span * radix > _MAX_KEY:
                # An unknown key becomes -1, and stays negative from there on.
                renumber()
                span, stage = len(self._keys[stage]), stage + 1
            for run in _runs(keys.size):
                keys[run] = keys[run] * radix + axis.bins(
                    axis.column.encode(values.iloc[run])
                )
            span *= radix
        renumber()
        return keys


def _runs(n_rows: int) -> list[slice]:
    """Cut the rows into runs whose temporary arrays stay small."""
    return [slice(i, min(i + _RUN_ROWS, n_rows)) for i in range(0, n_rows, _RUN_ROWS)]


@dataclass(frozen=True)
class Coordinate:
    """One column's bins, and the bin of each of the partition's cells."""

    axis: Axis
    bins: Ints


def coordinates(partition: Any) -> list[Coordinate]:
    """Return where a fitted partition's cells lie along each column that it cuts."""
    return list(map(Coordinate, partition._axes, partition._bins))


def fitted_facts(partition: Any) -> dict[str, Any]:
    """Return the cuts and the occupied cells, as arrays and plain values."""
    facts: dict[str, Any] = {"n_columns": partition.n_features_in_, "axes": []}
    for number, axis in enumerate(partition._axes):
        if isinstance(axis, Intervals):
            cut, facts[f"points/{number}"] = "intervals", axis.edges
        else:
            cut = "values and the rest" if axis.others else "values"
            facts[f"points/{number}"] = axis.values
        facts["axes"].append({"cut": cut, "column": astuple(axis.column)})
    facts["bins"] = np.array(partition._bins)
    facts["keys"] = np.concatenate(partition._keys)
    facts["keys_per_stage"] = [len(keys) for keys in partition._keys]
    return facts


def with_facts(partition: Any, facts: dict[str, Any]) -> Any:
    """Return a copy of the partition, fitted as `fitted_facts` describes."""
    fitted = clone(partition)
    fitted._axes = []
    for number, axis in enumerate(facts["axes"]):
        position, name, kind, levels, *convention = axis["column"]
        column = Column(position, name, kind, tuple(levels), *convention)
        points = facts[f"points/{number}"]
        fitted._axes.append(
            Intervals(column, points)
            if axis["cut"] == "intervals"
            else Values(column, points, others=axis["cut"] != "values")
        )
    stages = np.split(facts["keys"], np.cumsum(facts["keys_per_stage"])[:-1])
    fitted._keys, fitted._bins = list(map(pd.Index, stages)), list(facts["bins"])
    fitted.n_features_in_, fitted.n_cells_ = facts["n_columns"], stages[-1].size
    return fitted
