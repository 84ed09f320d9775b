"""Cells that are one bin from each column, of which only occupied ones are kept."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skactiverank._arrays import Floats, Ints
from skactiverank._pickling import PlainState, pickled_as
from skactiverank._table import Column, Table, as_table
from skactiverank._table._columns import RARE
from skactiverank.partitions._axes import Axis

# Before keys could overflow, they are renumbered by the ones that occur.
_MAX_KEY = 2**62
_RUN_ROWS = 250_000

LearnColumn = Callable[[int, str, pd.Series], Column]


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
