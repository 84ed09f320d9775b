"""From the `partition` and `n_cells` arguments to a partition."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skactiverank._arguments import check_choice
from skactiverank._study import Ledger, Pool, Settings
from skactiverank._table import Schema, Table
from skactiverank.partitions import (
    Partition,
    QuantileGrid,
    ScoreBins,
    Segments,
    UniformGrid,
)

_NAMES = ("auto", "uniform", "quantile", "segments", "learned")
_LABELS_PER_SEGMENT = 50
# Labels from which a grid on this many columns is fine enough to rival a model. It
# is then preferred, because all of its labels count toward the certificate.
_LABELS_FOR_GRID = {1: 3_000, 2: 50_000}


def wants_scorer(settings: Settings, pool: Pool, ledger: Ledger) -> bool:
    """Say whether anything was given that only learned cells can use."""
    given = settings.estimator, pool.prior_position, pool.groups, pool.earlier
    return (
        any(part is not None for part in given)
        or settings.goal == "find"
        or settings.holdout != "auto"
        or int(ledger.askable.sum()) < pool.n_rows  # owned labels, or barred rows
    )


def choose_partition(
    partition: Any,
    n_cells: int | None,
    pool: Pool,
    n_labels: int,
    learned: bool,
) -> Partition | None:
    """Return an unfitted partition, or None for learned cells."""
    table, schema, prior_position = pool.table, pool.schema, pool.prior_position
    if isinstance(partition, Partition) and not isinstance(partition, type):
        if n_cells is not None:
            raise ValueError(
                "n_cells does not apply to a partition object. Set the number of cells "
                "on the object, and leave n_cells=None."
            )
        chosen = clone(partition, safe=False)
        if isinstance(chosen, ScoreBins) and chosen.column is None:
            chosen.column = prior_position
            if prior_position is not None and isinstance(table.data, pd.DataFrame):
                chosen.column = table.data.columns[prior_position]
    else:
        name = check_choice(
            "partition", partition, _NAMES, "an object with fit and apply"
        )
        if name == "auto":
            name = "learned" if learned else _automatic(table, schema, n_labels)
        if name == "learned":
            return None
        total = min(np.sqrt(n_labels) / 2, 256)
        size = n_cells or int(np.clip(round(total ** (1 / table.n_columns)), 2, 32))
        grids = {"uniform": UniformGrid, "quantile": QuantileGrid}
        chosen = grids[name](size) if name in grids else Segments()
    return chosen


def _automatic(table: Table, schema: Schema, n_labels: int) -> str:
    """Use fixed cells only where the budget can tell every one of them apart."""
    if schema.projection is not None or any(
        c.kind in ("unique", "text", "vector") for c in schema.columns
    ):
        return "learned"
    most = n_labels // _LABELS_PER_SEGMENT
    # A few rows usually show at once that there are too many segments.
    parts = (table.take(slice(0, 20 * most + 20)), table)
    if all(_n_distinct_rows(part, schema, most) <= most for part in parts):
        return "segments"
    if n_labels >= _LABELS_FOR_GRID.get(table.n_columns, np.inf):
        return "quantile"
    return "learned"


def _n_distinct_rows(table: Table, schema: Schema, most: int) -> int:
    """Count distinct rows, giving up once there are more than `most`."""
    keys, n_distinct = np.zeros(table.n_rows, dtype=np.int64), 1
    for column in schema.columns:
        codes, values = pd.factorize(column.encode(table.column(column.position)))
        keys, distinct = pd.factorize(keys * (values.size + 1) + codes + 1)
        if (n_distinct := distinct.size) > most:
            break
    return n_distinct
