"""A Dask DataFrame as a seeded sample of its rows, plus counts over all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._tables._columns import Column
from skactiverank._tables._same_rows import cell_hashes, row_hashes
from skactiverank._tables._source import (
    Table,
    as_table,
    is_dask,
    is_shuffle,
    no_fixed_order,
    refuse_other_order,
    refuse_shuffled,
)

_GLANCE_ROWS = 20

Part = dict[str, Any]
"""Rows of the table as "X", and the same rows of the per-row arguments by their names."""


@dataclass(frozen=True)
class Partitioned:
    """A Dask DataFrame that stays on the workers, and its per-row arguments.

    A shuffle keeps no order. So columns of the same frame are computed with X, in one
    task for each partition. Only the others are matched by position.
    """

    parts: list[Any]
    """One delayed `Part` per partition."""
    sizes: Ints
    apart: dict[str, pd.Series]
    """The arguments that are matched by position."""
    glances: list[bytes] | None
    """A hash of some rows of each partition, if their order matters."""

    @classmethod
    def scan(
        cls, X: Any, columns: dict[str, Any], by_position: bool = False
    ) -> "Partitioned":
        """Count and check the rows in one pass. `by_position` says that ids are places."""
        given = {name: values for name, values in columns.items() if values is not None}
        along = {name: v for name, v in given.items() if _is_column_of(X, v)}
        apart = {name: v for name, v in given.items() if name not in along}
        if ordered := by_position or bool(apart):
            for name, values in {"X": X, **apart}.items():
                if is_dask(values):
                    refuse_shuffled(name, values)
        apart = {n: v.compute() if is_dask(v) else v for n, v in apart.items()}
        indexed = any(isinstance(v, pd.Series) for v in apart.values())
        parts = _joined({"X": X, **along}, ordered)
        sizes, glances, indexes = zip(
            *_on_each(partial(_checked, ordered=ordered, indexed=indexed), parts),
            strict=True,
        )
        for name, values in apart.items():
            _check_size(name, np.size(values), sum(sizes))
        if indexed:
            rows = pd.DataFrame(index=indexes[0].append(list(indexes[1:])))
            refuse_other_order(Table(rows, rows), **apart)
        apart = {
            name: pd.Series(np.ravel(v) if np.ndim(v) > 1 else v)
            for name, v in apart.items()
        }
        return cls(parts, np.array(sizes), apart, list(glances) if ordered else None)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.sizes.sum())

    def take(self, positions: Ints, labelled: bool = False) -> tuple[Ints, Part]:
        """Collect the rows at rising positions, and with `labelled` all that have a y.

        Returns their positions too.
        """
        if labelled and "y" in self.apart:
            positions = np.union1d(positions, np.flatnonzero(self.apart["y"].notna()))
        starts = np.cumsum(self.sizes) - self.sizes
        groups = np.split(positions, np.searchsorted(positions, starts[1:]))
        found = _on_each(
            partial(_rows_of, labelled=labelled),
            self.parts,
            [rows - start for rows, start in zip(groups, starts, strict=True)],
            self.sizes,
            self.glances or [None] * len(self.parts),
        )
        positions = np.concatenate(
            [rows + start for (rows, _), start in zip(found, starts, strict=True)]
        )
        parts = [part for rows, part in found if rows.size]
        taken = {name: pd.concat([part[name] for part in parts]) for name in parts[0]}
        taken |= {name: values.iloc[positions] for name, values in self.apart.items()}
        return positions, {n: v.set_axis(taken["X"].index) for n, v in taken.items()}

    def count(self, cells_of: Callable[[Table], Ints], n_cells: int) -> Ints:
        """Return the rows in each cell; `cells_of` gives -1 for a row in none."""
        from dask import delayed

        shared = [delayed(cells_of, traverse=False)] * len(self.parts)
        return np.sum(
            _on_each(partial(_counts, n_cells=n_cells), self.parts, shared), axis=0
        )


def map_rows(function: Callable[[pd.DataFrame], Any], frame: Any, empty: Any) -> Any:
    """Apply a row-wise function lazily. `empty` is its result for no rows."""
    meta = pd.DataFrame(empty) if empty.ndim == 2 else pd.Series(empty)
    return frame.map_partitions(
        partial(_indexed, function, empty), meta=meta.set_axis(frame._meta.index)
    )


def _on_each(function: Callable[..., Any], *per_partition: Any) -> list[Any]:
    from dask import compute, delayed

    jobs = zip(*per_partition, strict=True)
    return list(compute(*(delayed(function)(*job) for job in jobs)))


def _is_column_of(X: Any, values: Any) -> bool:
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return (
        is_dask(values)
        and values.npartitions == X.npartitions
        and are_co_aligned(X.expr, values.expr)
    )


def _joined(collections: dict[str, Any], ordered: bool) -> list[Any]:
    """Return a delayed `Part` for each partition."""
    X, *others = collections.values()
    shuffled = any(map(is_shuffle, X.expr.lower_completely().walk()))
    joined = X.map_partitions(
        partial(_as_part, list(collections), shuffled and not ordered),
        *others,
        meta=X._meta,
        enforce_metadata=False,
    )
    # To read fewer columns, the optimiser may give each collection its own shuffle.
    written, optimised = (
        sum(map(is_shuffle, plan.walk()))
        for plan in (joined.expr.lower_completely(), joined.optimize(fuse=False).expr)
    )
    return list(joined.to_delayed(optimize_graph=optimised <= written))


def _as_part(names: list[str], by_id: bool, X: pd.DataFrame, *columns: Any) -> Part:
    """With `by_id` the ids fix the order, so that one seed always asks the same rows."""
    part = dict(zip(names, (X, *columns), strict=True))
    for name, values in part.items():
        _check_size(name, len(values), len(X), " in one partition")
    refuse_other_order(Table(X, X), **part)
    if by_id and "sample_ids" in part:
        order = np.argsort(cell_hashes(part["sample_ids"]))
        return {name: values.iloc[order] for name, values in part.items()}
    return part


def _check_size(name: str, size: int, n_rows: int, where: str = "") -> None:
    if size != n_rows:
        raise ValueError(
            f"X has {n_rows:,} rows and {name} has {size:,}{where}. Give one per row."
        )


def _checked(
    part: Part, ordered: bool, indexed: bool
) -> tuple[int, bytes | None, pd.Index | None]:
    X = part["X"]
    for name, values in X.items():
        if values.dtype.kind == "f":
            Column(0, str(name), "number").encode(values)
    return len(X), _glance(X) if ordered else None, X.index if indexed else None


def _glance(X: pd.DataFrame) -> bytes:
    some = X.iloc[:: len(X) // _GLANCE_ROWS + 1]
    return row_hashes(Table(some, some)).tobytes()


def _rows_of(
    part: Part, rows: Ints, size: int, glance: bytes | None, labelled: bool
) -> tuple[Ints, Part]:
    if len(part["X"]) != size:
        raise ValueError(
            "The Dask collection gave different rows when computed again. Persist it, "
            "or write it to Parquet first."
        )
    if glance is not None and glance != _glance(part["X"]):
        raise no_fixed_order("X")
    if labelled and "y" in part:
        rows = np.union1d(rows, np.flatnonzero(part["y"].notna()))
    return rows, {name: values.iloc[rows] for name, values in part.items()}


def _counts(part: Part, cells_of: Callable[[Table], Ints], n_cells: int) -> Ints:
    X = part["X"]
    cells = cells_of(as_table(X)) if len(X) else np.zeros(0, dtype=int)
    return np.bincount(cells[cells >= 0], minlength=n_cells)


def _indexed(
    function: Callable[[pd.DataFrame], Any], empty: Any, part: pd.DataFrame
) -> Any:
    values = function(part) if len(part) else empty
    return (pd.DataFrame if values.ndim == 2 else pd.Series)(values, part.index)
