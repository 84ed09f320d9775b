"""A rule for scores, the pool's distribution of them, and the cells."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._ranking._cells import CellIndex
from skactiverank._ranking._models import UserModel
from skactiverank._ranking._rules import Rule
from skactiverank._table import Table


@dataclass(frozen=True)
class PoolScores:
    """The pool's distinct log-odds, rising, and the rows at or above each."""

    levels: Floats
    n_from: Ints

    @classmethod
    def tally(cls, log_odds: Floats, n_rows: Floats | Ints) -> Self:
        """Merge equal scores, each of which stands for some number of rows."""
        levels, where = np.unique(log_odds, return_inverse=True)
        from_top = np.cumsum(np.bincount(where, n_rows)[::-1])[::-1]
        return cls(levels, np.append(from_top, 0).round().astype(np.int64))


@dataclass(frozen=True)
class Ranking:
    """Scores and ranks rows."""

    rule: Rule
    pool_scores: PoolScores
    cells: CellIndex | None = None
    """None for the baselines, which have no cells."""

    @property
    def n_pool_rows(self) -> int:
        """The size of the pool that ranks refer to."""
        return int(self.pool_scores.n_from[0])

    @property
    def estimator(self) -> Any:
        """The scorer as users know it: their own fitted object, ours, or None."""
        model = self.rule.model
        return model.estimator if isinstance(model, UserModel) else model

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds of the event."""
        return table.map_chunks(self.rule.log_odds)

    def rank(self, log_odds: Floats) -> Ints:
        """Return 1 plus the number of pool rows above each score."""
        pool = self.pool_scores
        return 1 + pool.n_from[np.searchsorted(pool.levels, log_odds, side="right")]
