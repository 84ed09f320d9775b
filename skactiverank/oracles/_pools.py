"""How a cache knows the rows behind its ids again, without holding their values."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._arrays import Ints
from skactiverank._table import Table
from skactiverank._table._same_rows import Hashes, cell_hashes, column_hashes, mixed
from skactiverank.oracles._store import Store, to_json

# Enough to notice another row, and too few to confirm a search for a row's values.
_MARK_BITS = 16
# A pool that has been through a text file is still the same pool.
_PRECISION = np.float32


@dataclass(frozen=True)
class _Outline:
    """Hashes over a whole pool. None of them depends on the order of its rows."""

    ids: int
    columns: dict[str, tuple[int, int]]
    """For each column that varies, a hash of its values, and one of which id has which."""

    @classmethod
    def of(cls, table: Table, ids: Hashes) -> Self:
        columns = {
            table.name(position): (int(cells.sum()), int(mixed(ids, cells).sum()))
            for position, cells in enumerate(column_hashes(table, _PRECISION))
            if (cells != cells[0]).any()
        }
        return cls(int(ids.sum()), columns)

    def compared(self, before: Self) -> tuple[int, int, int]:
        """Count the columns that are the same, have moved to other ids, or have changed."""
        values, placed = ({pair[k] for pair in before.columns.values()} for k in (0, 1))
        others = {n: pair for n, pair in self.columns.items() if pair[1] not in placed}
        return (
            len(self.columns) - len(others),
            sum(pair[0] in values for pair in others.values()),
            sum(name in before.columns for name in others),
        )


class KnownPool:
    """A pool that has been checked against a cache, and written into it.

    The cache keeps an outline of the last pool with each set of columns, and a mark of
    each row asked about. Outlines let some columns change, and marks let the rows be
    fewer or more. Positions count as the same rows only if that is shown. Ids count as
    the same unless the contrary is.
    """

    def __init__(
        self, store: Store, table: Table, sample_ids: NDArray[Any] | None
    ) -> None:
        self._store, self._table = store, table
        self._ids = pd.Index(
            np.arange(table.n_rows) if sample_ids is None else sample_ids
        )
        self._id_hashes = cell_hashes(self._ids)
        self._names = sorted({table.name(j) for j in range(table.n_columns)})
        outline = _Outline.of(table, self._id_hashes)
        saved = self._rows_of(store.ids())
        verdicts = [
            self._is_same(names, _Outline(**before), outline, saved)
            for names, before in (store.pools() if saved.size else [])
        ]
        unproven = sample_ids is None and verdicts and not any(verdicts)
        if False in verdicts or unproven:
            raise ValueError(self._refusal(by_position=sample_ids is None))
        store.save_marks(self._names, self._marks(self._names, saved), vars(outline))

    def mark(self, rows: Ints) -> None:
        """Remember rows that are about to be asked about."""
        self._store.save_marks(self._names, self._marks(self._names, rows))

    def _is_same(
        self, names: list[str], before: _Outline, now: _Outline, saved: Ints
    ) -> bool | None:
        """Say whether the saved ids name an earlier pool's rows, or None for unknown."""
        n_same, n_moved, n_changed = (
            now.compared(before) if now.ids == before.ids else (0, 0, 0)
        )
        if n_moved or n_same > n_changed:
            return not n_moved
        if set(names) <= set(self._names):
            theirs, ours = self._store.marks(names), self._marks(names, saved)
            if shared := theirs.keys() & ours.keys():
                return all(theirs[key] == ours[key] for key in shared)
        return False if n_changed else None

    def _rows_of(self, keys: list[str]) -> Ints:
        """Return the rows that have these ids, given as JSON."""
        if self._ids.inferred_type in ("integer", "string"):
            wanted = pd.Index(map(json.loads, keys), dtype=object, tupleize_cols=False)
            return np.flatnonzero(self._ids.isin(wanted))
        return np.flatnonzero(self._ids.map(to_json).isin(keys))

    def _marks(self, names: list[str], rows: Ints) -> dict[str, int]:
        """Return a short hash of each row's id and its values in some columns."""
        if not rows.size:
            return {}
        table, ids = self._table.take(rows), self._id_hashes[rows]
        sums, seeds = (
            np.zeros_like(ids),
            dict(zip(names, cell_hashes(names), strict=True)),
        )
        for position, cells in enumerate(column_hashes(table, _PRECISION)):
            if (seed := seeds.get(table.name(position))) is not None:
                sums += mixed(ids + seed, cells)
        keys = map(to_json, self._ids[rows].tolist())
        return dict(
            zip(keys, (sums >> np.uint64(64 - _MARK_BITS)).tolist(), strict=True)
        )

    def _refusal(self, by_position: bool) -> str:
        cause, fix = (
            (
                "by row position, and this pool does not show the same rows in the same "
                "order",
                "If it was sorted, pass each row's old position as sample_ids. ",
            )
            if by_position
            else ("for ids that now name rows with other values", "")
        )
        return (
            f"{self._store.path} holds labels {cause}. No label was bought or lost. {fix}"
            "For another pool, use another file. If the rows are the same and only their "
            "columns have changed, pass check_rows=False to CachedOracle."
        )
