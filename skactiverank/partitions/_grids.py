"""Grids with K bins per column."""

import math
import warnings
from dataclasses import replace

import numpy as np

from skactiverank._base._arguments import check_count
from skactiverank._base._arrays import Floats
from skactiverank._base._pickling import public
from skactiverank._tables._columns import Column, refuse_ambiguous
from skactiverank._tables._rounding import between, clear_of, is_long
from skactiverank._tables._source import Table
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions._axes import (
    Axis,
    Intervals,
    Values,
    at_round_quantiles,
    quantile_edges,
)
from skactiverank.partitions._product import ProductPartition


class _Grid(ProductPartition):
    n_cells: int

    def _axis(self, column: Column, table: Table) -> Axis:
        size = check_count("n_cells", self.n_cells)
        if column.kind == "category":
            refuse_ambiguous([column])
            others = (n_levels := len(column.common_levels)) > size
            listed = size - 1 if others else n_levels
            return Values(column, np.arange(listed, dtype=float), others)
        values = column.read(table)
        return Intervals(column, self._edges(values, np.arange(1, size) / size))

    def _edges(self, values: Floats, levels: Floats) -> Floats:
        raise NotImplementedError

    def _check_size(self, n_rows: int) -> None:
        if math.prod(axis.size for axis in self._axes) > n_rows:
            warnings.warn(
                f"A grid of {self.n_cells} bins on each of {len(self._axes)} columns "
                f"has more cells than the pool has rows ({n_rows:,}). Only the "
                f"{self.n_cells_:,} occupied cells are kept, and most new rows will "
                'fall outside them. Use partition="learned", or fewer cells.',
                RankingWarning,
                stacklevel=3,
            )


@public("skactiverank.partitions")
class UniformGrid(_Grid):
    """The equal-width K^d grid of *Active Bipartite Ranking*.

    Values beyond the range fall in the outer bins. A categorical column gets a bin
    for each of its K most frequent values, and missing values get one more.

    Parameters
    ----------
    n_cells : int, default=8
        K, the bins per column.
    bounds : (float, float), optional
        The range to divide, for every column. By default, each column's own.

    Attributes
    ----------
    n_cells_ : int
        The number of occupied cells.

    Examples
    --------
    >>> from skactiverank.partitions import UniformGrid
    >>> grid = UniformGrid(2, bounds=(0, 1)).fit([[0.1], [0.2], [0.7]])
    >>> grid.describe()
    ['x0 < 0.5', 'x0 >= 0.5']
    >>> grid.apply([[0.4], [3.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self, n_cells: int = 8, bounds: tuple[float, float] | None = None
    ) -> None:
        self.n_cells = n_cells
        self.bounds = bounds

    def _edges(self, values: Floats, levels: Floats) -> Floats:
        if self.bounds is None:
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        elif (
            np.shape(self.bounds) == (2,)
            and -np.inf < self.bounds[0] < self.bounds[1] < np.inf
        ):
            low, high = self.bounds
        else:
            raise ValueError(
                f"bounds must be (low, high) or None; got {self.bounds!r}."
            )
        return (
            np.unique(low * (1 - levels) + high * levels) if low < high else levels[:0]
        )

    def _rounded(self, axis: Intervals, values: Floats) -> Axis:
        if self.bounds is not None or not axis.edges.size:
            return axis
        # Exact edges would give the least and the greatest value away.
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        leeway = (high / 100 - low / 100) / self.n_cells
        edges = between(axis.edges - leeway, axis.edges + leeway)
        if is_long(edges).any():
            edges = clear_of(edges, np.unique(values[~np.isnan(values)]))
        return replace(axis, edges=np.unique(edges))


@public("skactiverank.partitions")
class QuantileGrid(_Grid):
    """A K^d grid whose bins hold equal shares of each column.

    Tied values stay together, so a column may get fewer than K bins. Categories and
    missing values are treated as in `UniformGrid`.

    Parameters
    ----------
    n_cells : int, default=8
        K, the bins per column.

    Attributes
    ----------
    n_cells_ : int
        The number of occupied cells.

    Examples
    --------
    >>> from skactiverank.partitions import QuantileGrid
    >>> QuantileGrid(2).fit([[1], [2], [3], [1000]]).describe()
    ['x0 < 3', 'x0 >= 3']
    """

    def __init__(self, n_cells: int = 8) -> None:
        self.n_cells = n_cells

    def _edges(self, values: Floats, levels: Floats) -> Floats:
        return quantile_edges(values, levels)

    def _rounded(self, axis: Intervals, values: Floats) -> Axis:
        return at_round_quantiles(axis, values)
