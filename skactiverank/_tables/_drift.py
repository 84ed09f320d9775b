"""How the pool's columns are distributed, and how far a later table's have moved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc, chdtrc, xlogy

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._columns import (
    ASPECTS,
    REMEMBERED_LEVELS,
    Column,
    rows_by_name,
)
from skactiverank._tables._rounding import FEWEST_ROWS, between, cuts, is_long
from skactiverank._tables._schema import Embedding, Schema
from skactiverank._tables._source import Table, sample_rows

_N_BINS = 10
# So many categories, of so many rows or more, always have a bin each.
_MOST_CATEGORIES, _CATEGORY_ROWS = 20, 20
# The usual marks in credit scoring.
SHIFTING_PSI, MOVED_PSI = 0.1, 0.25
# Small enough that a table of a hundred columns raises one false alarm in a hundred.
_LUCK = 1e-4

POOL_ROWS = 50_000
# Text and vectors are watched along a few leading directions, on fewer rows.
_N_DIRECTIONS, _EMBEDDED_ROWS = 4, 5000
# Of categories that the pool did not list, each part of a table names its commonest.
_MOST_UNLISTED = 1000
_CATEGORIES = ("category", "ordered")


@pickled_as("Histogram")
@dataclass(frozen=True, eq=False)
class Histogram:
    """The pool's rows in bins that are closed on the right. The last holds NaN."""

    edges: Floats
    counts: Ints

    @classmethod
    def of_numbers(cls, values: Floats) -> Self:
        """Cut at the deciles."""
        present = values[~np.isnan(values)]
        distinct, counts = np.unique(present, return_counts=True)
        return cls.of_tally(distinct, counts, values.size - present.size)

    @classmethod
    def of_tally(cls, distinct: Floats, counts: Ints, n_missing: int = 0) -> Self:
        """Cut rising values at the gaps nearest the deciles; a few get a bin each."""
        gaps, through = np.arange(max(distinct.size - 1, 0)), np.cumsum(counts)
        if distinct.size > _N_BINS:
            deciles = through[-1] * np.arange(1, _N_BINS) / _N_BINS
            gaps = np.unique(np.interp(deciles, through[:-1], gaps).round().astype(int))
        edges = cuts(distinct, counts, gaps)
        if distinct.size == 1:  # any other value is news
            edges = np.r_[np.nextafter(distinct, -np.inf), distinct]
            if counts[0] < FEWEST_ROWS or is_long(distinct)[0]:
                near = distinct + abs(distinct) * np.array([-0.01, 0, 0.01])
                edges = between(near[:2], near[1:])
        inside = np.bincount(np.searchsorted(edges, distinct), counts, edges.size + 1)
        return cls(edges, np.append(inside, n_missing).astype(np.int64))

    @classmethod
    def of_categories(cls, codes: Floats, n_levels: int) -> Self:
        """Give each listed category a bin, and one more to all the others."""
        edges = np.arange(n_levels, dtype=float)
        return cls(edges, _count(edges, codes))

    @property
    def _rows_to_be_listed(self) -> int:
        is_full = self.edges.size >= REMEMBERED_LEVELS
        return int(self.counts[:-2].min()) + 1 if is_full else FEWEST_ROWS

    @property
    def n_unlisted(self) -> int:
        """Of a histogram of categories: the unlisted rows in a fresh sample as large.

        Leave one row out, and a category that was only just listed would not be.
        """
        listed, unlisted = self.counts[:-2], int(self.counts[-2])
        return unlisted + bool(unlisted) * int(
            listed[listed <= self._rows_to_be_listed].sum()
        )

    def grouped(self, counts: Ints, unlisted: Ints) -> tuple[Self, Ints]:
        """Merge the pool's and the later counts of categories into a few bins.

        Hundreds of thin bins would turn noise into an index, and one bin for them all
        would hide a flood into one of them. So the largest categories, and those that
        have changed beyond chance, keep their bins. `unlisted` holds the later rows of
        single categories that the pool had too few of to list.
        """
        before, after, n_rare = self.counts[:-2], counts[:-2], self.counts[-2]
        if before.size <= _MOST_CATEGORIES and not n_rare:
            return self, counts
        n, m = self.counts.sum(), counts.sum()
        most = min(self._rows_to_be_listed - 1, n_rare)
        # Each rare row of the pool may be a category that has not come again.
        unlisted = np.pad(unlisted, (0, max(n_rare - unlisted.size, 0)))
        apart, flooded = np.split(
            _changed(
                np.r_[before, np.full(unlisted.size, most)],
                np.r_[after, unlisted],
                m / (n + m),
                self._rows_to_be_listed,
            ),
            [before.size],
        )
        apart[:_MOST_CATEGORIES] |= before[:_MOST_CATEGORIES] >= _CATEGORY_ROWS
        trickle, flood = min(most * flooded.sum(), n_rare), unlisted[flooded].sum()
        rest, rare, later = before[~apart].sum(), n_rare - trickle, counts[-2] - flood
        # More rows may be unlisted than in the pool: as many as in a fresh sample of it,
        # or all where most already were, as ids are.
        are_ids = 2 * self.n_unlisted > n - self.counts[-1]
        room = rest if are_ids else min(self.n_unlisted - n_rare, rest)
        shift = np.clip(round(later / m * n) - rare, 0, room)
        ours = np.r_[
            before[apart], rest - shift, trickle, rare + shift, self.counts[-1]
        ]
        theirs = np.r_[after[apart], after[~apart].sum(), flood, later, counts[-1]]
        return type(self)(np.arange(ours.size - 2.0), ours), theirs

    def count(self, values: Floats) -> Ints:
        """Return how many of some other values fall in each bin."""
        return _count(self.edges, values)

    def psi(self, counts: Ints) -> float:
        """Return Σ (q − p) ln(q / p), with p the pool's shares and q those of `counts`.

        A bin that is empty on one side gets half a row there, or the other side's share
        if that is less: a few rows cannot be blamed for missing a rare bin.
        """
        n, m = self.counts.sum(), counts.sum()
        used = self.counts + counts > 0
        p, q = self.counts[used] / n, counts[used] / m
        p, q = (
            np.where(p > 0, p, np.minimum(0.5 / n, q)),
            np.where(q > 0, q, np.minimum(0.5 / m, p)),
        )
        return float((q - p) @ np.log(q / p))

    def verdict(self, counts: Ints) -> str:
        """Name the index's size, unless a G-test says that chance could have given it."""
        if (psi := self.psi(counts)) < SHIFTING_PSI:
            return "stable"
        seen = np.array([self.counts, counts])[:, self.counts + counts > 0]
        expected = np.outer(seen.sum(axis=1) / seen.sum(), seen.sum(axis=0))
        if chdtrc(seen.shape[1] - 1, 2 * xlogy(seen, seen / expected).sum()) > _LUCK:
            return "too few rows"
        return "shifting" if psi < MOVED_PSI else "moved"


def _changed(before: Ints, after: Ints, share: float, given: int) -> Bools:
    """Say which categories' rows are not split as all rows are, `share` of them after.

    Each gets a binomial test. The least likely count as changed as long as chance would
    hardly give so many so unlikely (Berk and Jones), which finds one large change or
    many small ones.
    """
    # A category was listed for having the `given` rows, so those are no sign of a fall.
    spare = np.maximum(before - given, 0)
    rise = np.where(after > 0, betainc(after.clip(1), before + 1, share), 1)
    fall = np.where(spare > 0, betainc(spare.clip(1), after + 1, 1 - share), 1)
    chances = np.minimum(2 * np.minimum(rise, fall), 1)
    rising, ranks = np.sort(chances), np.arange(1, chances.size + 1)
    beyond = betainc(ranks, ranks[::-1], rising) * chances.size < _LUCK
    return np.asarray(chances <= rising[beyond & (rising < 0.05)].max(initial=-1))


def _count(edges: Floats, values: Floats) -> Ints:
    bins = np.where(np.isnan(values), edges.size + 1, np.searchsorted(edges, values))
    return np.bincount(bins, minlength=edges.size + 2)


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
    sample = _by_column(sample_rows(pool, POOL_ROWS))
    embeddings = dict(schema.embeddings)
    return tuple(
        Distribution.learn(c, sample.column(c.position), embeddings.get(c), respelled)
        for c in schema.columns
        if c.kind not in ASPECTS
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
        leading = embedding.encode(column, values)[:, :_N_DIRECTIONS]
        yield from np.where(values.isna().to_numpy(), np.nan, leading.T)


def _by_column(table: Table) -> Table:
    """Return the table in a layout whose columns are quick to take."""
    if sparse.issparse(table.data):
        return replace(table, data=table.data.tocsc())
    return table
