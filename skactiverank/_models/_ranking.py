"""A rule for scores, the pool's distribution of them, and the cells."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._models._reasons import Baseline, foreign_code
from skactiverank._models._rules import (
    ByScore,
    CellIndex,
    LearnedCells,
    Rule,
    WithinBands,
    find_cells,
)
from skactiverank._tables._columns import Column
from skactiverank._tables._drift import (
    POOL_ROWS,
    Distribution,
    Histogram,
    Tally,
    compared,
    distributions,
    tallies,
)
from skactiverank._tables._files._columns import Outline
from skactiverank._tables._profile import Profile
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table, sample_rows
from skactiverank.partitions._product import ProductPartition, coordinates

SCORE = "(score)"

_TOO_OLD = (
    "This ranker was fitted by a version that kept too little of the pool to {}. Take "
    "ranker() from its campaign again, or fit it again with its labels_ as owned."
)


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


@pickled_as("PoolScores")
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

    @property
    def counts(self) -> Ints:
        """The rows at each level."""
        return -np.diff(self.n_from)

    def without(self, log_odds: Floats) -> Self:
        """Return the tally less some of its rows, given by their scores."""
        places = np.searchsorted(self.levels, log_odds).clip(max=self.levels.size - 1)
        left = self.counts - np.bincount(places, minlength=self.levels.size)
        return self.tally(self.levels[left > 0], left[left > 0])

    def in_bands(self, edges: Floats) -> tuple[Ints, Floats]:
        """Return the rows from each probability to the next, and their mean one."""
        chances, size = expit(self.levels), edges.size - 1
        bands = np.searchsorted(edges[1:-1], chances, side="right")
        n_rows = np.bincount(bands, self.counts, size)
        total = np.bincount(bands, self.counts * chances, size)
        return n_rows.astype(np.int64), total / np.where(n_rows > 0, n_rows, np.nan)

    def cuts(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return the highest probabilities with these shares of rows at or above.

        The shares that they do have, which ties can raise, come second.
        """
        above = self.n_from[:-1] / self.n_from[0]
        places = np.searchsorted(-above, -shares * (1 - 1e-12), side="right") - 1
        return expit(self.levels[places]), above[places]


@pickled_as("Ranking")
@dataclass(frozen=True)
class Ranking:
    """Scores and ranks rows."""

    rule: Rule
    pool_scores: PoolScores
    cells: CellIndex | None = None
    """None for the baselines, which have no cells."""
    profile: Profile | None = None
    reference: Reference | None = None
    baseline: Baseline | None = None
    """The user's own code has no baseline, and the oldest pickles none of these three."""

    @property
    def n_pool_rows(self) -> int:
        """The size of the pool that ranks refer to."""
        return int(self.pool_scores.n_from[0])

    @property
    def mean_probability(self) -> float:
        """The pool's mean probability of the event."""
        pool = self.pool_scores
        return float(np.average(expit(pool.levels), weights=pool.counts))

    def estimator(self, classes: NDArray[Any], event: Any) -> Any:
        """Return the scorer as users know it, if there is one."""
        if (model := self.rule.model) is None:
            return None
        shown = model.shown(classes, event)
        if model.is_points:  # a card explains, checks stability and saves by itself
            shown._ranking = replace(self, cells=None)
        return shown

    def remembering(self, pool: Table, schema: Schema) -> Self:
        """Return this ranking with what it must know of the pool for later rows."""
        partition = None if self.cells is None else self.cells.partition
        columns: Iterable[Column] = schema.columns
        if isinstance(partition, ProductPartition):
            columns, ours = (
                [along.axis.column for along in coordinates(partition)],
                True,
            )
        else:
            own_cells = not isinstance(partition, LearnedCells | None)
            model = self.rule.model
            ours = not own_cells and (model is None or model.inner.follows_respelling)
        scores, baseline = self.pool_scores, None
        if foreign_code(self.rule) is None:
            mean = float(np.average(scores.levels, weights=scores.counts))
            baseline = Baseline.learn(self.rule, pool, schema, mean)
        return replace(
            self,
            profile=Profile.learn(pool, columns, respelled=ours),
            reference=Reference.learn(scores.levels, scores.counts, pool, schema, ours),
            baseline=baseline,
        )

    def explain(self, table: Table, top: int | None) -> pd.DataFrame:
        """Return each row's `top` reasons, or say why there are none."""
        if (what := foreign_code(self.rule)) is not None:
            raise ValueError(
                f"There are no reasons for your own {what}, since the ranker cannot see "
                "inside it. Fit with the default scorer, a Scorecard or one of "
                "skactiverank.partitions; or give decision_function and some rows of the "
                "pool to a model-free tool such as shap."
            )
        if self.baseline is None:
            raise ValueError(_TOO_OLD.format("give reasons"))
        return self.baseline.explain(self.rule, table, top)

    def tally(self, table: Table, log_odds: Floats | None = None) -> list[Tally]:
        """Count some rows for `stability`. They are scored unless that has been done."""
        respelled = self.profile is None or self.profile.respelled
        scores = self.log_odds(table) if log_odds is None else log_odds
        return self._reference().tally(scores, table, respelled)

    def stability(self, parts: Iterable[list[Tally]]) -> pd.DataFrame:
        """Compare the pool with a table, given the `tally` of each of its parts."""
        return self._reference().stability(parts)

    def _reference(self) -> Reference:
        if self.reference is None:
            raise ValueError(_TOO_OLD.format("check stability"))
        return self.reference

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds of the event."""
        return table.map_chunks(self.rule.log_odds)

    def with_cells(self, table: Table) -> tuple[Floats, Ints]:
        """Return each row's log-odds, and its cell or -1, running no scorer twice."""
        rule, cells = self.rule, self.cells
        if cells is None:
            return self.log_odds(table), np.full(table.n_rows, -1)
        if not isinstance(partition := cells.partition, LearnedCells):
            return self.log_odds(table), cells.apply(table)
        if isinstance(rule, ByScore) and rule.model is partition.model:
            bands = partition.band_of(scores := self.log_odds(table))
        elif (
            isinstance(rule, WithinBands)
            and rule.cells.model is partition.model
            and np.array_equal(rule.cells.edges, partition.edges)
        ):
            parts = zip(*map(rule.with_bands, table.chunks()), strict=True)
            scores, bands = map(np.concatenate, parts)
        else:
            return self.log_odds(table), cells.apply(table)
        return scores, cells.numbers[find_cells(cells.keys, bands)]

    def rank(self, log_odds: Floats) -> Ints:
        """Return 1 plus the number of pool rows above each score."""
        pool = self.pool_scores
        return 1 + pool.n_from[np.searchsorted(pool.levels, log_odds, side="right")]
