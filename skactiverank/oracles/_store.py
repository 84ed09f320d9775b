"""The SQLite file behind `CachedOracle`."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skactiverank._sqlite import sqlite_transaction
from skactiverank.oracles._classes import is_missing, plain

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"skao")
_TABLES = (
    "CREATE TABLE answers (id TEXT, draw INTEGER, label TEXT, PRIMARY KEY (id, draw))",
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)",
)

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
                for statement in _TABLES:
                    db.execute(statement)
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            elif application != _APPLICATION_ID:
                raise ValueError(self._not_a_cache())
            elif version > FORMAT_VERSION:
                raise ValueError(
                    f"{path} is an oracle cache of format {version}, and this version "
                    f"reads up to {FORMAT_VERSION}. Upgrade skactiverank."
                )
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
