"""Why a rule gives a row its log-odds, measured against the pool."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._models._parts import adding_up_to, cell_parts, list_reasons
from skactiverank._models._rules import ByCell, Rule, WithinBands
from skactiverank._models._scorers import Scorer, Splitter, followed_by
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table, sample_rows
from skactiverank.partitions._product import ProductPartition, coordinates

_BACKGROUND_ROWS, _CELL_ROWS = 1000, 50_000
# A cell that the sample missed still holds a row of the pool.
_UNSAMPLED = 0.5


def foreign_code(rule: Rule) -> str | None:
    """Say what of the user's own a rule runs: "estimator", "partition" or nothing."""
    if isinstance(rule, ByCell):
        # A subclass of one of ours may place rows in its own way.
        ours = type(rule.partition).__module__.startswith("skactiverank.")
        return (
            None
            if ours and isinstance(rule.partition, ProductPartition)
            else "partition"
        )
    return "estimator" if rule.model and rule.model.inner.is_code else None


@pickled_as("Baseline")
@dataclass(frozen=True, eq=False)
class Baseline:
    """What a rule's reasons are measured against. It holds no row.

    Attributes
    ----------
    positions : ndarray of shape (n_columns,)
        The places in X of the columns that can be reasons; -1 for a projection.
    offsets : ndarray of shape (n_columns,)
        Taken from their parts, so that each averages zero over the pool.
    background : object
        What the scorer asked to know of the pool.
    cell_sizes : ndarray of shape (n_cells,) or None
        For fixed cells, by the partition's own numbers.
    """

    positions: Ints
    offsets: Floats
    background: Any = None
    cell_sizes: Floats | None = None

    @classmethod
    def learn(cls, rule: Rule, pool: Table, schema: Schema, mean: float) -> Self:
        """Measure a rule of our own on the pool, whose mean log-odds is `mean`."""
        if isinstance(rule, ByCell):
            return cls._of_cells(rule, pool, schema, mean)
        sample = sample_rows(pool, _BACKGROUND_ROWS)
        scorer = rule.model.inner if rule.model else Scorer()
        positions, background = scorer.positions(schema), scorer.background(sample)
        raw = cls(positions, np.zeros(positions.size), background)
        parts, base = raw._contributions(rule, raw._splitter(rule), sample)
        # Sampling leaves a little between the means' sum and the pool's true mean.
        means, spreads = parts.mean(axis=0), parts.std(axis=0)
        if scorer.is_points:
            means = np.zeros_like(means)
        lacking = mean - base - means.sum()
        return replace(raw, offsets=means + lacking * spreads / (spreads.sum() or 1))

    @classmethod
    def _of_cells(cls, rule: ByCell, pool: Table, schema: Schema, mean: float) -> Self:
        assert isinstance(rule.partition, ProductPartition)
        found = rule.partition.apply(sample_rows(pool, _CELL_ROWS))
        counts = np.bincount(found[found >= 0], minlength=rule.partition.n_cells_)
        sizes = np.maximum(counts, _UNSAMPLED)
        varies = {
            c.axis.column.position: np.ptp(c.bins) for c in coordinates(rule.partition)
        }
        positions = np.union1d(Scorer().positions(schema), list(varies))
        cut = np.isin(positions, [j for j in varies if varies[j]])
        # These parts average zero as they are, but for sampling.
        lacking = mean - np.average(
            rule.of_numbers(np.arange(sizes.size)), weights=sizes
        )
        return cls(positions, cut * lacking / max(cut.sum(), 1), None, sizes)

    def explain(self, rule: Rule, table: Table, top: int | None) -> pd.DataFrame:
        """Return the reasons for each row."""
        split, tables, start = self._splitter(rule), [], 0
        for chunk in table.chunks():
            parts = self._contributions(rule, split, chunk)[0]
            reasons = list_reasons(chunk, self.positions, parts, top)
            tables.append(reasons.assign(row=reasons["row"] + start))
            start += chunk.n_rows
        return pd.concat(tables, ignore_index=True)

    def _contributions(
        self, rule: Rule, split: Splitter, table: Table
    ) -> tuple[Floats, float]:
        parts, base = split(table)
        # This takes up rounding, and whatever it took to keep a row in its frozen cell.
        return adding_up_to(rule.log_odds(table) - base, parts) - self.offsets, base

    def _splitter(self, rule: Rule) -> Splitter:
        if isinstance(rule, ByCell):
            return lambda table: self._by_cell(rule, table)
        if isinstance(rule, WithinBands):
            bands = rule.bands
            return followed_by(
                bands.model.splitter(self.positions, self.background),
                lambda s: bands.shift + bands.scale * s,
            )
        if rule.model is not None:
            return rule.model.splitter(self.positions, self.background)
        return lambda table: (
            np.zeros((table.n_rows, self.positions.size)),
            float(rule.log_odds(table)[0]),
        )

    def _by_cell(self, rule: ByCell, table: Table) -> tuple[Floats, float]:
        assert self.cell_sizes is not None
        along = coordinates(rule.partition)
        columns = [c.axis.column for c in along]
        bins = [
            c.axis.bins(column.read(table))
            for c, column in zip(along, columns, strict=True)
        ]
        parts = np.zeros((table.n_rows, self.positions.size))
        places = np.searchsorted(self.positions, [c.position for c in columns])
        parts[:, places], base = cell_parts(
            np.array(bins),
            rule.log_odds(table),
            np.array([c.bins for c in along]),
            rule.of_numbers(np.arange(self.cell_sizes.size)),
            self.cell_sizes,
        )
        return parts, base
