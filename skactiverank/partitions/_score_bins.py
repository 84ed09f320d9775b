"""Bands of a score that the user already has."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skactiverank._base._arguments import check_count
from skactiverank._base._arrays import Floats
from skactiverank._base._pickling import public
from skactiverank._tables._columns import Column
from skactiverank._tables._source import Table
from skactiverank.partitions._axes import (
    Axis,
    Intervals,
    at_round_quantiles,
    quantile_edges,
)
from skactiverank.partitions._product import ProductPartition


@public("skactiverank.partitions")
class ScoreBins(ProductPartition):
    """Cut one column, a score you already have, into bands.

    The ranker expects the event rate to move steadily along the bands, in either
    direction, until the labels show otherwise. Rows with no score form a cell.

    Parameters
    ----------
    column : str or int, optional
        The score's column. Needed unless X has one column or the ranker has a
        `prior_score`.
    edges : array-like, optional
        Rising cut points. The bands below the first and above the last are open.
    quantiles : int or array-like, optional
        A number of equal bands, or rising shares between 0 and 1 at which to cut.
        For rare events, cut finely at the top: ``[0.5, 0.9, 0.99]``. With neither
        `edges` nor `quantiles`, there are 10 equal bands.

    Attributes
    ----------
    n_cells_ : int
        The number of occupied bands.

    Examples
    --------
    >>> from skactiverank.partitions import ScoreBins
    >>> ScoreBins(edges=[600, 700]).fit([[550], [640], [720]]).describe()
    ['x0 < 600', '600 <= x0 < 700', 'x0 >= 700']
    """

    def __init__(
        self,
        column: str | int | None = None,
        *,
        edges: ArrayLike | None = None,
        quantiles: int | ArrayLike | None = None,
    ) -> None:
        self.column = column
        self.edges = edges
        self.quantiles = quantiles

    def _positions(self, table: Table) -> Iterable[int]:
        if self.column is None and table.n_columns == 1:
            return [0]
        return [table.position(self.column, "ScoreBins(column=...)")]

    def _axis(self, column: Column, table: Table) -> Axis:
        if column.kind in ("category", "empty"):
            raise ValueError(
                f"ScoreBins needs numbers, and column {column.name!r} has none. For "
                'named grades, use partition="segments".'
            )
        if self.edges is not None:
            if self.quantiles is not None:
                raise ValueError("Give ScoreBins either edges or quantiles, not both.")
            edges = _rising("edges", self.edges)
            return Intervals(column, edges[np.isfinite(edges)])
        quantiles = 10 if self.quantiles is None else self.quantiles
        if isinstance(quantiles, Integral):
            size = check_count("quantiles", quantiles)
            levels: Floats = np.arange(1, size) / size
        else:
            levels = _rising("quantiles", self.quantiles)
            if levels[0] < 0 or levels[-1] > 1:
                raise ValueError(
                    f"quantiles must lie between 0 and 1; got {self.quantiles!r}."
                )
        values = column.read(table)
        return Intervals(
            column, quantile_edges(values, levels[(levels > 0) & (levels < 1)])
        )

    def _rounded(self, axis: Intervals, values: Floats) -> Axis:
        return at_round_quantiles(axis, values) if self.edges is None else axis

    def _band_numbers(self) -> Floats:
        """Return each cell's place along the score; NaN for the cell with no score."""
        return np.where(self._bins[0] < self._axes[0].size, self._bins[0], np.nan)


def _rising(name: str, values: Any) -> Floats:
    try:
        points = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        points = np.array(np.nan)
    if (
        points.ndim != 1
        or not points.size
        or np.isnan(points).any()
        or (np.diff(points) <= 0).any()
    ):
        raise ValueError(f"{name} must be a rising list of numbers; got {values!r}.")
    return points
