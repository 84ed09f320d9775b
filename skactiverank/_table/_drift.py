"""Columns whose values have moved between two tables."""

import numpy as np

from skactiverank._arrays import Floats
from skactiverank._table._columns import Column
from skactiverank._table._profile import sample_rows
from skactiverank._table._source import Table

_SAMPLE_ROWS = 20_000
_N_BINS = 10
# The usual mark of a large shift in credit scoring.
_LARGE_PSI = 0.25
# Chance alone gives an index of about (bins - 1) (1/n + 1/m), and hardly ever this
# many times as much.
_BEYOND_CHANCE = 4


def drifted(columns: tuple[Column, ...], old: Table, new: Table) -> list[str]:
    """Describe each column whose population stability index is large. Dates always move."""
    old, new = sample_rows(old, _SAMPLE_ROWS), sample_rows(new, _SAMPLE_ROWS)
    chance = _BEYOND_CHANCE * _N_BINS * (1 / old.n_rows + 1 / new.n_rows)
    found = []
    for column in (c for c in columns if c.kind in ("number", "category", "ordered")):
        before, after = (
            column.encode(table.column(column.position)) for table in (old, new)
        )
        if (index := _stability_index(before, after)) > _LARGE_PSI + chance:
            found.append(f"{column.name!r} has moved, with a PSI of {index:.2f}")
    return found


def _stability_index(before: Floats, after: Floats) -> float:
    """Compare the shares in the deciles of `before`, and the shares that are missing."""
    present = before[~np.isnan(before)]
    levels = np.arange(1, _N_BINS) / _N_BINS
    edges = (
        np.unique(np.quantile(present, levels, method="lower"))
        if present.size
        else present
    )

    def shares(values: Floats) -> Floats:
        bins = np.where(
            np.isnan(values), edges.size + 1, np.searchsorted(edges, values)
        )
        counts = np.bincount(bins, minlength=edges.size + 2) + 0.5
        return np.asarray(counts / counts.sum())

    p, q = shares(before), shares(after)
    return float((q - p) @ np.log(q / p))
