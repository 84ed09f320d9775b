"""The SQLite file behind `CachedOracle`, and how it knows its rows again."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._base._arrays import Ints
from skactiverank._base._safe_writes import sqlite_cause, sqlite_transaction
from skactiverank._tables._same_rows import Hashes, cell_hashes, column_hashes, mixed
from skactiverank._tables._source import Table
from skactiverank.oracles._classes import is_missing, plain

_FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"skao")
_ID_BYTES = slice(68, 72)  # where SQLite keeps the application id
_TABLES = {
    "answers": "id TEXT, draw INTEGER, label TEXT, PRIMARY KEY (id, draw)",
    "facts": "name TEXT PRIMARY KEY, value TEXT",
    "pools": "pool INTEGER PRIMARY KEY, columns TEXT UNIQUE, outline TEXT",
    "marks": "pool INTEGER, id TEXT, mark INTEGER, PRIMARY KEY (pool, id)",
}
_POOL = "(SELECT pool FROM pools WHERE columns = ?)"

Key = tuple[str, int]
"""An id as JSON, and how many times one fit had asked for it before."""


def to_json(value: Any) -> str:
    """Write an id or a label so that 7 and "7" stay apart."""
    return json.dumps(None if is_missing(value) else plain(value), default=str)


class Store:
    """Answers by id, each on disk before the call that saves it returns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._transaction() as db:
            (application,) = db.execute("PRAGMA application_id").fetchone()
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if (
                application == 0
                and not db.execute("SELECT 1 FROM sqlite_master").fetchone()
            ):
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            elif application != _APPLICATION_ID:
                raise ValueError(self._not_a_cache())
            elif version > _FORMAT_VERSION:
                raise ValueError(
                    f"{path} is an oracle cache of format {version}, and this version "
                    f"reads up to {_FORMAT_VERSION}. Upgrade skactiverank."
                )
            if db.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("its pages do not fit together")
            # Format 1 lacks only the last two tables.
            for table, columns in _TABLES.items():
                db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            # Writing now shows a read-only file up before any label is bought.
            db.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")

    def load(self, keys: Iterable[Key]) -> dict[int, Any]:
        """Return the saved labels by position in `keys`."""
        query = "SELECT label FROM answers WHERE id = ? AND draw = ?"
        with self._transaction() as db:
            rows = (db.execute(query, key).fetchone() for key in keys)
            return {i: json.loads(row[0]) for i, row in enumerate(rows) if row}

    def first_labels(self) -> dict[str, Any]:
        """Return the first saved label of each id, by the id as JSON, without skips."""
        query = "SELECT id, label FROM answers WHERE draw = 0 AND label != 'null'"
        with self._transaction() as db:
            return {key: json.loads(label) for key, label in db.execute(query)}

    def save(self, keys: Iterable[Key], labels: Iterable[Any]) -> None:
        """Save labels, replacing any under the same keys."""
        rows = ((*key, to_json(label)) for key, label in zip(keys, labels, strict=True))
        with self._transaction() as db:
            db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", rows)

    def discard(self, keys: Iterable[Key]) -> None:
        """Forget labels that turned out not to belong to their keys."""
        with self._transaction() as db:
            db.executemany("DELETE FROM answers WHERE id = ? AND draw = ?", keys)

    def ids(self) -> list[str]:
        """Return each id that has an answer, as JSON."""
        with self._transaction() as db:
            return [key for (key,) in db.execute("SELECT DISTINCT id FROM answers")]

    def pools(self) -> list[tuple[list[str], dict[str, Any]]]:
        """Return the columns' names and the outline of each pool that has used the file."""
        with self._transaction() as db:
            rows = db.execute("SELECT columns, outline FROM pools")
            return [(json.loads(names), json.loads(outline)) for names, outline in rows]

    def marks(self, names: list[str]) -> dict[str, int]:
        """Return the marks of the pool with these columns, by id as JSON."""
        query = f"SELECT id, mark FROM marks WHERE pool = {_POOL}"
        with self._transaction() as db:
            return dict(db.execute(query, (json.dumps(names),)))

    def save_marks(
        self, names: list[str], marks: dict[str, int], outline: Any = None
    ) -> None:
        """Save marks for the pool with these columns, and its outline if one is given."""
        columns = json.dumps(names)
        with self._transaction() as db:
            if outline is not None:
                # A fit that never got an answer leaves no claim on the file.
                if not db.execute("SELECT 1 FROM answers LIMIT 1").fetchone():
                    db.execute("DELETE FROM pools")
                    db.execute("DELETE FROM marks")
                db.execute(
                    f"INSERT OR REPLACE INTO pools VALUES ({_POOL}, ?, ?)",
                    (columns, columns, json.dumps(outline)),
                )
            (pool,) = db.execute(f"SELECT {_POOL}", (columns,)).fetchone()
            db.executemany(
                "INSERT OR REPLACE INTO marks VALUES (?, ?, ?)",
                ((pool, *pair) for pair in marks.items()),
            )

    def fact(self, name: str, value: Any) -> Any:
        """Return what is saved under `name`, first saving `value` if nothing is."""
        with self._transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO facts VALUES (?, ?)", (name, to_json(value))
            )
            row = db.execute(
                "SELECT value FROM facts WHERE name = ?", (name,)
            ).fetchone()
            return json.loads(row[0])

    def _not_a_cache(self) -> str:
        return (
            f"{self.path} is not an oracle cache. It is untouched; choose another path."
        )

    def _starts_as_a_cache(self) -> bool:
        with self.path.open("rb") as file:
            start = file.read(_ID_BYTES.stop)
        is_cut = len(start) < _ID_BYTES.stop and start.startswith(b"SQLite")
        return is_cut or int.from_bytes(start[_ID_BYTES]) == _APPLICATION_ID

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with sqlite_transaction(self.path, write=True) as db:
                yield db
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            if isinstance(error, sqlite3.Error) and (cause := sqlite_cause(error)):
                raise OSError(
                    f"Cannot use the oracle cache {self.path}. {cause}."
                ) from error
            if not self._starts_as_a_cache():
                raise ValueError(self._not_a_cache()) from error
            raise ValueError(
                f"The oracle cache {self.path} is damaged or cut short. It was left as it "
                "is. Restore it from a copy, since another path buys its labels again."
            ) from error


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
        sums = np.zeros_like(ids)
        seeds = dict(zip(names, cell_hashes(names), strict=True))
        for position, cells in enumerate(column_hashes(table, _PRECISION)):
            if (seed := seeds.get(table.name(position))) is not None:
                sums += mixed(ids + seed, cells)
        keys = map(to_json, self._ids[rows].tolist())
        return dict(
            zip(keys, (sums >> np.uint64(64 - _MARK_BITS)).tolist(), strict=True)
        )

    def _refusal(self, by_position: bool) -> str:
        cause, fix = "for ids that now name rows with other values", ""
        if by_position:
            cause = (
                "by row position, and this pool does not show the same rows in the same "
                "order"
            )
            fix = "If it was sorted, pass each row's old position as sample_ids. "
        return (
            f"{self._store.path} holds labels {cause}. No label was bought or lost. {fix}"
            "For another pool, use another file. If the rows are the same and only their "
            "columns have changed, pass check_rows=False to CachedOracle."
        )
