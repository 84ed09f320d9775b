"""A ranking's cells, its rule and what it knows of its pool, as a model file has them."""

from typing import Any

import numpy as np
import pandas as pd

from skactiverank._models._container import Entry, optional
from skactiverank._models._ranking import PoolScores, Reference
from skactiverank._models._reasons import Baseline
from skactiverank._models._rules import (
    Bands,
    ByCell,
    ByScore,
    CellIndex,
    Flat,
    LearnedCells,
    OwnedCells,
    Rule,
    WithinBands,
)
from skactiverank._models._scorers import Scorer, ScorerWriter
from skactiverank._models._written_columns import (
    ColumnList,
    read_embedding,
    write_embedding,
)
from skactiverank._tables._columns import Column
from skactiverank._tables._drift import Distribution, Histogram
from skactiverank._tables._files._columns import EXAMPLES, Outline
from skactiverank._tables._profile import Profile, Usual
from skactiverank.partitions._axes import Axis, Intervals, Values
from skactiverank.partitions._product import ProductPartition

_CUTS = ("intervals", "values", "values and the rest")

# The quantile table has this many even steps, and as many again that grow from the top.
_N_STEPS = 2000


def write_cells(cells: CellIndex, writer: ScorerWriter) -> dict[str, Any]:
    """Write a partition of our own, and how `cells_` numbers it."""
    partition = cells.partition
    index = {"keys": cells.keys, "numbers": cells.numbers}
    if isinstance(partition, LearnedCells):
        return {"kind": "bands", **_write_bands(partition, writer), **index}
    assert isinstance(partition, ProductPartition)
    axes = [
        {
            "column": writer.columns.number(axis.column),
            "bins": bins,
            **_write_cut(axis),
        }
        for axis, bins in zip(partition._axes, partition._bins, strict=True)
    ]
    stages = [keys.to_numpy() for keys in partition._keys]
    return {"kind": "grid", "axes": axes, "occupied": stages, **index}


def _write_bands(cells: LearnedCells, writer: ScorerWriter) -> dict[str, Any]:
    return {"scorer": optional(writer.number, cells.model), "edges": cells.edges}


def _read_bands(entry: Entry, scorers: list[Scorer]) -> LearnedCells:
    model = entry["scorer"].optional(lambda e: e.among(scorers))
    return LearnedCells(model, entry["edges"].rising(None))


def _write_cut(axis: Any) -> dict[str, Any]:
    if isinstance(axis, Intervals):
        return {"cut": _CUTS[0], "points": axis.edges}
    return {"cut": _CUTS[1 + axis.others], "points": axis.values}


def read_cells(
    entry: Entry, scorers: list[Scorer], columns: list[Column], n_columns: int
) -> CellIndex:
    """Read what `write_cells` wrote."""
    keys = entry["keys"].distinct()
    numbers = entry["numbers"].ints(keys.size + 1, low=-1, end=keys.size)
    if entry["kind"].one_of(["bands", "grid"]) == "bands":
        return CellIndex(_read_bands(entry, scorers), keys, numbers)
    grid, axes = ProductPartition(), entry["axes"].items(n_columns, 1)
    grid._keys = [pd.Index(e.distinct()) for e in entry["occupied"].items(n_columns, 1)]
    grid.n_features_in_, grid.n_cells_ = n_columns, len(grid._keys[-1])
    grid._axes = [_read_axis(item, columns) for item in axes]
    grid._bins = [
        item["bins"].ints(grid.n_cells_, end=axis.size + 2)
        for item, axis in zip(axes, grid._axes, strict=True)
    ]
    return CellIndex(grid, keys, numbers)


def _read_axis(entry: Entry, columns: list[Column]) -> Axis:
    column, points = entry["column"].among(columns), entry["points"].rising(None)
    if (cut := entry["cut"].one_of(_CUTS)) == _CUTS[0]:
        return Intervals(column, points)
    return Values(column, points, others=cut == _CUTS[2])


def write_rule(rule: Rule, writer: ScorerWriter) -> dict[str, Any]:
    """Write a rule. The cells of a rule by cell are those of `write_cells`."""
    if isinstance(rule, Flat):
        return {"kind": "flat", "log_odds": rule.level}
    if isinstance(rule, ByScore):
        return {"kind": "by score", "scorer": writer.number(rule.model)}
    if isinstance(rule, WithinBands):
        bands = rule.bands
        return {
            "kind": "within bands",
            "frozen": _write_bands(rule.cells, writer),
            "scorer": writer.number(bands.model),
            "shift": float(bands.shift),
            "scale": float(bands.scale),
            "low": bands.low,
            "high": bands.high,
        }
    assert isinstance(rule, ByCell)
    owned = optional(
        lambda o: {"keys": o.keys, "rows": o.n_rows, "log_odds": o.log_odds},
        rule.owned_only,
    )
    return {"kind": "by cell", "log_odds": rule.of_cell, "owned_cells": owned}


def read_rule(entry: Entry, scorers: list[Scorer], cells: CellIndex | None) -> Rule:
    """Read what `write_rule` wrote."""
    kind = entry["kind"].one_of(["flat", "by score", "within bands", "by cell"])
    if kind == "flat":
        return Flat(entry["log_odds"].number())
    if kind == "by score":
        return ByScore(entry["scorer"].among(scorers))
    if kind == "within bands":
        frozen = _read_bands(entry["frozen"], scorers)
        low, high = (
            entry[end].floats(frozen.edges.size + 1) for end in ("low", "high")
        )
        shift, scale = entry["shift"].number(), entry["scale"].number()
        return WithinBands(
            frozen, Bands(entry["scorer"].among(scorers), shift, scale, low, high)
        )
    entry.must(cells is not None, "come with cells")
    assert cells is not None
    log_odds = entry["log_odds"].floats(cells.keys.size + 1)
    return ByCell(
        cells.partition,
        cells.keys,
        log_odds,
        entry["owned_cells"].optional(_read_owned),
    )


def _read_owned(entry: Entry) -> OwnedCells:
    n = (keys := entry["keys"].distinct()).size
    return OwnedCells(keys, entry["rows"].ints(n), entry["log_odds"].floats(n))


def write_ranks(pool: PoolScores) -> dict[str, Any]:
    """Write the pool's scores, or a quantile table of them if they are many.

    Fewer than 1 in 2,000 of the pool's rows lie between two scores that are kept.
    """
    kept, n_rows = np.arange(pool.levels.size), pool.n_from[0]
    if kept.size > 2 * _N_STEPS + 2:
        ranks = np.r_[
            np.linspace(1, n_rows, _N_STEPS + 1), np.geomspace(1, n_rows, _N_STEPS + 1)
        ]
        kept = np.unique(np.searchsorted(-pool.n_from, -ranks.round(), "right") - 1)
    return {"log_odds": pool.levels[kept], "rows_at_or_above": pool.n_from[kept]}


def read_ranks(entry: Entry) -> PoolScores:
    """Read what `write_ranks` wrote."""
    levels = entry["log_odds"].rising(None)
    n_from = np.append(entry["rows_at_or_above"].ints(levels.size), 0)
    entry.must(n_from[0] and (np.diff(n_from) <= 0).all(), "count rows from the top")
    return PoolScores(levels, n_from)


def write_profile(profile: Profile, listed: ColumnList) -> dict[str, Any]:
    """Write what it takes to warn of rows that are unlike the pool."""
    figures = [
        (u.missing, u.strange, u.low, u.high, u.tiny, u.tiny_share)
        for u in profile.columns
    ]
    return {
        "columns": [listed.number(usual.column) for usual in profile.columns],
        "missing_unseen_low_high_tiny_share": np.array(figures, float).reshape(-1, 6),
        "follows_respelling": profile.respelled,
    }


def read_profile(entry: Entry, listed: list[Column], n_columns: int) -> Profile:
    """Read what `write_profile` wrote."""
    columns = [item.among(listed) for item in entry["columns"].items(n_columns)]
    figures = (
        entry["missing_unseen_low_high_tiny_share"].reals(len(columns), 6).tolist()
    )
    usual = (Usual(c, *row) for c, row in zip(columns, figures, strict=True))
    return Profile(tuple(usual), entry["follows_respelling"].flag())


def write_reference(reference: Reference, listed: ColumnList) -> dict[str, Any]:
    """Write what it takes to read a later file and check its stability."""
    return {
        "score": _write_histogram(reference.score),
        "columns": [
            {
                "column": listed.number(d.column),
                "histograms": [_write_histogram(h) for h in d.histograms],
                "embedding": optional(write_embedding, d.embedding),
            }
            for d in reference.columns
        ],
        "in_files": [
            {"kind": o.kind, "log10_sizes": o.sizes} for o in reference.outlines
        ],
    }


def read_reference(entry: Entry, listed: list[Column], n_columns: int) -> Reference:
    """Read what `write_reference` wrote."""
    columns = (
        Distribution(
            item["column"].among(listed),
            tuple(map(_read_histogram, item["histograms"].items(least=1))),
            item["embedding"].optional(read_embedding),
        )
        for item in entry["columns"].items(n_columns)
    )
    outlines = tuple(map(_read_outline, entry["in_files"].items(n_columns)))
    entry["in_files"].must(len(outlines) in (0, n_columns), "describe every column")
    return Reference(_read_histogram(entry["score"]), tuple(columns), outlines)


def _read_outline(entry: Entry) -> Outline:
    sizes = tuple(item.number() for item in entry["log10_sizes"].items(3))
    entry.must(
        len(sizes) in (0, 3) and max(sizes, default=0) <= 308, "have three sizes"
    )
    return Outline(entry["kind"].one_of(EXAMPLES), sizes)


def _write_histogram(histogram: Histogram) -> dict[str, Any]:
    return {"edges": histogram.edges, "rows": histogram.counts}


def _read_histogram(entry: Entry) -> Histogram:
    edges = entry["edges"].rising(None)
    entry.must((counts := entry["rows"].ints(edges.size + 2)).any(), "hold rows")
    return Histogram(edges, counts)


def write_baseline(baseline: Baseline, rule: Rule) -> dict[str, Any]:
    """Write what reasons are measured against."""
    return {
        "positions": baseline.positions,
        "offsets": baseline.offsets,
        "background": rule.model
        and rule.model.inner.write_background(baseline.background),
        "cell_sizes": baseline.cell_sizes,
    }


def read_baseline(entry: Entry, rule: Rule, n_columns: int) -> Baseline:
    """Read what `write_baseline` wrote."""
    positions = entry["positions"].distinct(low=-1)
    entry["positions"].must(positions[-1] < n_columns, "be columns of the table")
    background = rule.model and rule.model.inner.read_background(
        entry["background"], positions
    )
    sizes = None
    if isinstance(rule, ByCell) and isinstance(rule.partition, ProductPartition):
        sizes = entry["cell_sizes"].floats(rule.partition.n_cells_)
        entry["cell_sizes"].must((sizes > 0).all(), "be positive")
    return Baseline(
        positions, entry["offsets"].floats(positions.size), background, sizes
    )
