"""The pool's scores and columns, against which a later table is checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Self

import pandas as pd

from skactiverank._arrays import Floats, Ints
from skactiverank._files._outline import Outline
from skactiverank._pickling import pickled_as
from skactiverank._table import Schema, Table, sample_rows
from skactiverank._table._drift import (
    POOL_ROWS,
    Distribution,
    Tally,
    compared,
    distributions,
    tallies,
)
from skactiverank._table._histogram import Histogram

SCORE = "(score)"


@pickled_as("Reference")
@dataclass(frozen=True, eq=False)
class Reference:
    """Histograms of the pool. It holds no row."""

    score: Histogram
    columns: tuple[Distribution, ...]
    outlines: tuple[Outline, ...]
    """For reading files: one for each column of a data frame, and none for an array."""

    @classmethod
    def learn(
        cls, scores: Floats, n_rows: Ints, pool: Table, schema: Schema, respelled: bool
    ) -> Self:
        """Describe the pool, given its distinct scores and the rows at each."""
        sample = sample_rows(pool, POOL_ROWS)
        columns = sample.data.items() if isinstance(sample.data, pd.DataFrame) else ()
        return cls(
            Histogram.of_tally(scores, n_rows),
            distributions(sample, schema, respelled),
            tuple(Outline.of(values) for _, values in columns),
        )

    def tally(self, log_odds: Floats, table: Table, respelled: bool) -> list[Tally]:
        """Count some rows' scores, and then each of their columns."""
        of_score = Tally((self.score.count(log_odds),))
        return [of_score, *tallies(self.columns, table, respelled)]

    def stability(self, parts: Iterable[list[Tally]]) -> pd.DataFrame:
        """Return the table of `stability` from the tallies of a table's parts."""
        score, *totals = (reduce(add, column) for column in zip(*parts, strict=True))
        lines = map(Distribution.compared, self.columns, totals)
        names = [SCORE, *(d.column.name for d in self.columns)]
        return pd.DataFrame(
            [compared([self.score], score), *lines],
            index=pd.Index(names, name="column"),
        )
