"""One cell per distinct row."""

import warnings

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats
from skactiverank._base._pickling import public
from skactiverank._tables._columns import Column
from skactiverank._tables._rounding import FEWEST_ROWS
from skactiverank._tables._source import Table
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions._axes import Axis, Values
from skactiverank.partitions._product import ProductPartition


@public("skactiverank.partitions")
class Segments(ProductPartition):
    """Make each distinct row of X a cell, such as a grade, product and region.

    In a ranker, a column's values that under five rows hold count as one.

    Attributes
    ----------
    n_cells_ : int
        The number of distinct rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from skactiverank.partitions import Segments
    >>> X = pd.DataFrame({"grade": ["A", "B", "A"], "term": [36, 60, 36]})
    >>> Segments().fit(X).describe()
    ['grade = A, term = 36', 'grade = B, term = 60']
    """

    def _axis(self, column: Column, table: Table) -> Axis:
        distinct = pd.unique(column.read(table))
        return Values(column, np.sort(distinct[~np.isnan(distinct)]))

    def _rounded(self, axis: Values, values: Floats) -> Axis:
        common = np.bincount(axis.bins(values))[: axis.size] >= FEWEST_ROWS
        return Values(axis.column, axis.values[common], others=not common.all())

    def _check_size(self, n_rows: int) -> None:
        if self.n_cells_ > max(n_rows / 2, 100):
            warnings.warn(
                f"The {n_rows:,} rows form {self.n_cells_:,} segments, so most have "
                "one row. Pass only the columns that define a segment, or use "
                'partition="learned".',
                RankingWarning,
                stacklevel=3,
            )
