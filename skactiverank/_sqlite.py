"""Transactions on a SQLite file, all with one level of durability."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

# Another process may be adding a large table while it holds the file.
_WAIT_SECONDS = 600
_QUIET_SECONDS = 2
# Ctrl-C is not heard while SQLite waits, so it waits only this long at a time.
_ATTEMPT_SECONDS = 0.1


@contextmanager
def sqlite_transaction(path: Path, write: bool) -> Iterator[sqlite3.Connection]:
    """Yield a connection that holds its lock, and commit unless an error is raised."""
    connection = sqlite3.connect(path, timeout=_ATTEMPT_SECONDS, isolation_level=None)
    with closing(connection) as db:
        # EXTRA also syncs the folder, without which a power cut could undo a commit.
        _when_free(db, path, "PRAGMA synchronous = EXTRA")
        _when_free(db, path, "BEGIN IMMEDIATE" if write else "BEGIN")
        _when_free(db, path, "SELECT count(*) FROM sqlite_master")
        yield db
        _when_free(db, path, "COMMIT")


def _when_free(db: sqlite3.Connection, path: Path, statement: str) -> None:
    """Run a statement as soon as no other process is in its way."""
    start, told = time.monotonic(), False
    while True:
        try:
            db.execute(statement).fetchall()
            return
        except sqlite3.OperationalError as error:
            waited = time.monotonic() - start
            if (
                error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY
                or waited > _WAIT_SECONDS
            ):
                raise
        if waited > _QUIET_SECONDS and not told:
            told = True
            logging.getLogger("skactiverank").warning(
                "Waiting for another process to finish with %r. Ctrl-C gives up.",
                str(path),
            )
