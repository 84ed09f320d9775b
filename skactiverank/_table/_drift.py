"""How the pool's columns are distributed, and how far a later table's have moved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skactiverank._arrays import Floats, Ints
from skactiverank._pickling import pickled_as
from skactiverank._table._columns import Column, rows_by_name
from skactiverank._table._embeddings import Embedding
from skactiverank._table._histogram import Histogram
from skactiverank._table._schema import Schema
from skactiverank._table._source import Table, sample_rows

POOL_ROWS = 50_000
# Text and vectors are watched along a few leading directions, on fewer rows.
_N_DIRECTIONS, _EMBEDDED_ROWS = 4, 5000
# Of categories that the pool did not list, each part of a table names its commonest.
_MOST_UNLISTED = 1000
_CATEGORIES = ("category", "ordered")


@dataclass(frozen=True, eq=False)
class Tally:
    """One column of a later table. The tallies of its parts add up."""

    counts: tuple[Ints, ...]
    n_unseen: int = 0
    unseen: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(self.counts, other.counts, strict=True)
        return Tally(
            tuple(a + b for a, b in pairs),
            self.n_unseen + other.n_unseen,
            self.unseen + other.unseen,
        )


@pickled_as("Distribution")
@dataclass(frozen=True, eq=False)
class Distribution:
    """One column of the pool: a histogram of it, then one for each embedded direction."""

    column: Column
    histograms: tuple[Histogram, ...]
    embedding: Embedding | None = None

    @classmethod
    def learn(
        cls,
        column: Column,
        values: pd.Series,
        embedding: Embedding | None,
        respelled: bool,
    ) -> Self:
        """Describe a sample of the column."""
        column = column.commonest(values)
        if embedding is not None:
            embedding = replace(
                embedding, weights=embedding.weights[:, :_N_DIRECTIONS].copy()
            )
        numbers = _as_numbers(column, values, respelled)
        own = (
            Histogram.of_categories(numbers, len(column.levels))
            if column.kind in _CATEGORIES
            else Histogram.of_numbers(numbers)
        )
        few = values.iloc[:: -(-len(values) // _EMBEDDED_ROWS)]
        more = map(Histogram.of_numbers, _directions(column, few, embedding))
        return cls(column, (own, *more), embedding)

    def tally(self, values: pd.Series, respelled: bool) -> Tally:
        """Count later values in the pool's bins. See `Profile.respelled`."""
        numbers = _as_numbers(self.column, values, respelled)
        unseen = rows_by_name(values[np.isinf(numbers)])
        views = (numbers, *_directions(self.column, values, self.embedding))
        return Tally(
            tuple(h.count(v) for h, v in zip(self.histograms, views, strict=True)),
            int(unseen.sum()),
            Counter(unseen[:_MOST_UNLISTED].to_dict()),
        )

    def compared(self, tally: Tally) -> dict[str, Any]:
        """Return this column's line of the stability table."""
        own, column = self.histograms[0], self.column
        # An older model counts all but twenty categories in one bin.
        if column.kind not in _CATEGORIES or own.edges.size < len(column.levels):
            return compared(self.histograms, tally)
        unlisted = np.array(sorted(tally.unseen.values()), dtype=np.int64)
        merged, counts = own.grouped(tally.counts[0], unlisted)
        line = compared([merged], Tally((counts,), tally.n_unseen))
        return line | {
            "missing_in_pool": own.counts[-1] / own.counts.sum(),
            "unseen": max(line["unseen"] - own.n_unlisted / own.counts.sum(), 0.0),
        }


def compared(histograms: Sequence[Histogram], tally: Tally) -> dict[str, Any]:
    """Return a line of the stability table, from the view that moved furthest."""
    views = list(zip(histograms, tally.counts, strict=True))
    (own, counts), (worst, moved) = views[0], max(views, key=lambda v: v[0].psi(v[1]))
    return {
        "psi": worst.psi(moved),
        "missing": counts[-1] / counts.sum(),
        "missing_in_pool": own.counts[-1] / own.counts.sum(),
        "unseen": tally.n_unseen / counts.sum(),
        "verdict": worst.verdict(moved),
    }


def distributions(
    pool: Table, schema: Schema, respelled: bool = True
) -> tuple[Distribution, ...]:
    """Describe each column from a sample of the pool."""
    sample, embeddings = (
        _by_column(sample_rows(pool, POOL_ROWS)),
        dict(schema.embeddings),
    )
    return tuple(
        Distribution.learn(c, sample.column(c.position), embeddings.get(c), respelled)
        for c in schema.columns
        if c.kind != "words"
    )


def tallies(
    columns: Sequence[Distribution], table: Table, respelled: bool = True
) -> list[Tally]:
    """Count each column of a later table."""
    table = _by_column(table)
    return [d.tally(table.column(d.column.position), respelled) for d in columns]


def drifted(columns: tuple[Column, ...], old: Table, new: Table) -> list[str]:
    """Describe each column that has moved, except dates, which always do."""
    usual = distributions(old, Schema(tuple(c for c in columns if c.kind != "date")))
    counted = zip(usual, tallies(usual, sample_rows(new, POOL_ROWS)), strict=True)
    return [
        f"{d.column.name!r} has moved, with a PSI of {line['psi']:.2f}"
        for d, tally in counted
        if (line := d.compared(tally))["verdict"] == "moved"
    ]


def _as_numbers(column: Column, values: pd.Series, respelled: bool) -> Floats:
    """Encode a column, with NaN only for missing and infinity for an unseen category."""
    if column.kind in ("empty", "unique"):
        return np.where(values.isna(), np.nan, 0.0)
    numbers = column.encode(values)
    if column.kind in _CATEGORIES:
        unseen = np.isnan(numbers) if respelled else ~column.spells(values)
        return np.where(unseen & values.notna().to_numpy(), np.inf, numbers)
    return numbers


def _directions(
    column: Column, values: pd.Series, embedding: Embedding | None
) -> Iterator[Floats]:
    if embedding is not None:
        leading = embedding.encode(column.name, values)[:, :_N_DIRECTIONS]
        yield from np.where(values.isna().to_numpy(), np.nan, leading.T)


def _by_column(table: Table) -> Table:
    """Return the table in a layout whose columns are quick to take."""
    return (
        replace(table, data=table.data.tocsc())
        if sparse.issparse(table.data)
        else table
    )
