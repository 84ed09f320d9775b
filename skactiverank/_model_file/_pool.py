"""What a ranking knows of its pool: ranks, histograms, ranges and means."""

from typing import Any

import numpy as np

from skactiverank._files._outline import EXAMPLES, Outline
from skactiverank._models._columns import ColumnList, read_embedding, write_embedding
from skactiverank._models._entry import Entry, optional
from skactiverank._ranking import ByCell, PoolScores
from skactiverank._ranking._reasons import Baseline
from skactiverank._ranking._reference import Reference
from skactiverank._ranking._rules import Rule
from skactiverank._table import Column, Profile
from skactiverank._table._drift import Distribution
from skactiverank._table._histogram import Histogram
from skactiverank._table._profile import _Usual
from skactiverank.partitions._product import ProductPartition

# The quantile table has this many even steps, and as many again that grow from the top.
_N_STEPS = 2000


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
    usual = (_Usual(c, *row) for c, row in zip(columns, figures, strict=True))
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
