"""The SQLite file behind `CachedOracle`."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skactiverank._sqlite import sqlite_transaction
from skactiverank.oracles._classes import is_missing, plain

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"skao")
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
            elif version > FORMAT_VERSION:
                raise ValueError(
                    f"{path} is an oracle cache of format {version}, and this version "
                    f"reads up to {FORMAT_VERSION}. Upgrade skactiverank."
                )
            # Format 1 lacks only the last two tables.
            for table, columns in _TABLES.items():
                db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            # Writing now shows a read-only file up before any label is bought.
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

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
            f"{self.path} is not an oracle cache, or is damaged. It was left as it is; "
            "choose another path."
        )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with sqlite_transaction(self.path, write=True) as db:
                yield db
        except sqlite3.OperationalError as error:
            raise OSError(
                f"Cannot use the oracle cache {self.path}: {error}. Check that its "
                "folder exists, can be written to and has room."
            ) from error
        except sqlite3.DatabaseError as error:
            raise ValueError(self._not_a_cache()) from error
