"""The cells, and the rule that turns a row into log-odds."""

from typing import Any

import pandas as pd

from skactiverank._models._entry import Entry, optional
from skactiverank._models._scorers import ScorerWriter
from skactiverank._ranking import (
    Bands,
    ByCell,
    ByScore,
    CellIndex,
    Flat,
    LearnedCells,
    OwnedCells,
    Scorer,
    WithinBands,
)
from skactiverank._ranking._rules import Rule
from skactiverank._table import Column
from skactiverank.partitions._axes import Axis, Intervals, Values
from skactiverank.partitions._product import ProductPartition

_CUTS = ("intervals", "values", "values and the rest")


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
