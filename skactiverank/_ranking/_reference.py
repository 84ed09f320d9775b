"""The pool's scores and columns, against which a later table is checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Self

import pandas as pd

from skactiverank._arrays import Floats, Ints
from skactiverank._table import Schema, Table
from skactiverank._table._drift import (
    Distribution,
    Tally,
    compared,
    distributions,
    tallies,
)
from skactiverank._table._histogram import Histogram

SCORE = "(score)"


@dataclass(frozen=True, eq=False)
class Reference:
    """Histograms of the pool. It holds no row."""

    score: Histogram
    columns: tuple[Distribution, ...]

    @classmethod
    def learn(cls, scores: Floats, n_rows: Ints, pool: Table, schema: Schema) -> Self:
        """Describe the pool, given its distinct scores and the rows at each."""
        return cls(Histogram.of_tally(scores, n_rows), distributions(pool, schema))

    def tally(self, log_odds: Floats, table: Table) -> list[Tally]:
        """Count some rows' scores, and then each of their columns."""
        return [Tally((self.score.count(log_odds),)), *tallies(self.columns, table)]

    def stability(self, parts: Iterable[list[Tally]]) -> pd.DataFrame:
        """Return the table of `stability` from the tallies of a table's parts."""
        totals = (reduce(add, column) for column in zip(*parts, strict=True))
        usual = [(self.score,), *(d.histograms for d in self.columns)]
        names = [SCORE, *(d.column.name for d in self.columns)]
        return pd.DataFrame(
            map(compared, usual, totals), index=pd.Index(names, name="column")
        )
