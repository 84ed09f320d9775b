"""The SQLite file: checked records and rows, a log, and transactions over them all."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from skactiverank._base._safe_writes import (
    sqlite_cause,
    sqlite_transaction,
    written_whole,
)
from skactiverank._models._container import is_model_file
from skactiverank.exceptions import CampaignError

ARCHIVE_SIZE = "archive_size"
"""The record that counts the parts of rows that are put away."""
LOG = "log"
_CONTENTS = "contents"
_SQLITE, _MAGIC = b"SQLite format 3\0", b"skac"
_MAGIC_OFFSET = 68  # where SQLite keeps the application id
# SQLite refuses a single value of a gigabyte.
_PART_BYTES = 2**26
_LEAST_PAGE_BYTES = 512
PAGE_BYTES = 4096

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"

LogEntry = tuple[str, str | None, str | None, str]
"""The action, the id and the label as JSON, and a note."""
Row = tuple[Any, ...]


class DamagedError(CampaignError):
    """A campaign's file is not as it was written."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


def checksum(rows: list[Any]) -> bytes:
    """Return the checksum of a whole table."""
    return str(zlib.crc32(_as_json(rows))).encode()


def extended(before: bytes, rows: list[Any], was_empty: bool) -> bytes:
    """Return a table's checksum once these rows follow, without reading the others."""
    if was_empty:
        return checksum(rows)
    if not rows:
        return before
    more = b", " + _as_json(rows).removeprefix(b"[")
    return str(zlib.crc32(more, _without_closing_bracket(int(before)))).encode()


def _without_closing_bracket(crc: int) -> int:
    """Undo a CRC's last step, which shifts it by a byte and mixes in that byte alone."""
    shifted = (crc ^ zlib.crc32(b"]", low) for low in range(256))
    return next(rest << 8 | low for low, rest in enumerate(shifted) if rest < 2**24)


def _as_json(rows: list[Any]) -> bytes:
    return json.dumps(rows, default=repr).encode()


@dataclass
class Bookmark:
    """How far an append-only table has been read."""

    key: int | None = None
    checksum: bytes = b""


Seen = dict[str, tuple[Bookmark, list[Row]]]
"""What earlier transactions have read of each append-only table."""


def append_only(table: str) -> list[str]:
    """Return the statements that make a table refuse updates and deletes."""
    return [
        f"CREATE TRIGGER {table}_is_never_{verb} BEFORE {event} ON {table} "
        f"BEGIN SELECT RAISE(ABORT, 'the table {table} is append-only'); END"
        for verb, event in [("changed", "UPDATE"), ("cut", "DELETE")]
    ]


IN_EVERY_FORMAT = [
    f"PRAGMA application_id = {int.from_bytes(_MAGIC)}",
    "CREATE TABLE records "
    "(name TEXT, part INTEGER, crc INTEGER, data BLOB, PRIMARY KEY (name, part))",
    "CREATE TABLE log (entry INTEGER PRIMARY KEY, "
    "time TEXT, action TEXT, id TEXT, label TEXT, note TEXT)",
    *append_only("log"),
]


class Transaction:
    """Reads and writes that take effect together or not at all."""

    def __init__(self, db: sqlite3.Connection, seen: Seen | None = None) -> None:
        self._db, self._seen = db, {} if seen is None else seen
        self._records: dict[str, dict[str, bytes]] = {}
        self._rows: dict[str, list[Row]] = {}

    @property
    def version(self) -> int:
        """The file's format."""
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def execute(self, *statements: str) -> None:
        """Run statements that hold nothing of the user's."""
        for statement in statements:
            self._db.execute(statement)

    def check_pages(self) -> None:
        """Raise if SQLite finds the file damaged."""
        # Reading the definitions too shows that they are still text.
        definitions = "SELECT name, sql FROM sqlite_master WHERE type = 'table'"
        tables = [name for name, _ in self.query(definitions)]
        # That would read the whole history. Its records have checksums of their own.
        light = [f'("{name}")' for name in tables if name != "records"]
        for scope in light if self.has_record(ARCHIVE_SIZE) else [""]:
            if self.query(f"PRAGMA quick_check{scope}")[0][0] != "ok":
                raise sqlite3.DatabaseError("its pages do not fit together")
        # A record that its index has lost would pass for one that was never written.
        names = "SELECT name, part, rowid FROM records {} ORDER BY name, part"
        if self.query(names.format("")) != self.query(names.format("NOT INDEXED")):
            raise sqlite3.DatabaseError("its records do not match their index")

    def query(self, statement: str, *values: Any) -> list[Row]:
        """Return what a statement selects."""
        return self._db.execute(statement, values).fetchall()

    def change(self, statement: str, rows: Iterable[Row]) -> None:
        """Run a statement once for each row of values."""
        self._db.executemany(statement, rows)

    def amend(self, table: str, assignment: str, rows: Iterable[Row]) -> None:
        """Update an append-only table all the same. Each row ends with its key."""
        self.appended_rows(table)  # or the new checksum would hide any damage
        self.execute(f"DROP TRIGGER IF EXISTS {table}_is_never_changed")
        self.change(f"UPDATE {table} SET {assignment} WHERE rowid = ?", rows)
        self.execute(append_only(table)[0])
        self.seal(table)

    def leave_no_trace(self) -> None:
        """Commit by writing the whole file anew, so that nothing deleted stays in it.

        A commit and then VACUUM would be two steps, between which a kill could fall. So
        the state is copied out, and a backup writes it back in one transaction.
        """
        db = self._db
        with closing(sqlite3.connect("", isolation_level=None)) as fresh:
            for pragma in ("page_size", "application_id", "user_version"):
                fresh.execute(
                    f"PRAGMA {pragma} = {self.query(f'PRAGMA {pragma}')[0][0]}"
                )
            fresh.execute("BEGIN")
            for (statement,) in self.query(
                "SELECT sql FROM sqlite_master WHERE sql > ''"
            ):
                fresh.execute(statement)
            for (table,) in self.query(_TABLES):
                rows = db.execute(f'SELECT * FROM "{table}"')
                marks = ", ".join("?" * len(rows.description))
                fresh.executemany(f'INSERT INTO "{table}" VALUES ({marks})', rows)
            # A file is cut short only after its commit, so blank pages cover the rest.
            fresh.execute("CREATE TABLE padding (blank BLOB)")
            n_pages = self.query("PRAGMA page_count")[0][0]
            while (n := n_pages - fresh.execute("PRAGMA page_count").fetchone()[0]) > 0:
                blank = min(n * _LEAST_PAGE_BYTES, _PART_BYTES)
                fresh.execute("INSERT INTO padding VALUES (zeroblob(?))", (blank,))
            fresh.execute("DROP TABLE padding")
            fresh.execute("COMMIT")
            # The lock outlasts the rollback, so that no other writer comes in between.
            self.execute("PRAGMA locking_mode = EXCLUSIVE", "ROLLBACK")
            self.execute("PRAGMA locking_mode = NORMAL")
            fresh.backup(db)
        self.execute("BEGIN")

    def read(self, prefix: str, to_replace: bool = True) -> dict[str, bytes]:
        """Return the records whose names start with `prefix`, by the rest of the name.

        They are kept in memory, for `write` to compare with, if they are `to_replace`.
        """
        found = self._matching(f"{prefix}*")
        records = {name.removeprefix(prefix): data for name, data in found.items()}
        self._records[prefix] = dict(records) if to_replace else {}
        if records.pop(_CONTENTS, None) != _contents(records):
            raise sqlite3.DatabaseError(f"some {prefix} records are missing")
        return records

    def read_one(self, name: str) -> bytes:
        """Return one record."""
        if not (found := self._matching(name)):
            raise sqlite3.DatabaseError(f"the record {name} is missing")
        return found[name]

    def write(
        self, prefix: str, records: Mapping[str, bytes], to_replace: bool = True
    ) -> None:
        """Replace the records last read under `prefix`, touching only those that differ."""
        old = self._records.get(prefix, {})
        new = {**records, _CONTENTS: _contents(records)}
        self._records[prefix] = new if to_replace else {}
        for name in sorted({*old, *new}):
            if new.get(name) != old.get(name):
                self.write_one(prefix + name, new.get(name, b""))

    def remove(self, prefix: str) -> None:
        """Remove the records whose names start with `prefix`."""
        self._db.execute("DELETE FROM records WHERE name GLOB ?", (f"{prefix}*",))
        self._records = {
            p: r for p, r in self._records.items() if not p.startswith(prefix)
        }

    def has_record(self, name: str) -> bool:
        """Say whether there is such a record."""
        return bool(self.query("SELECT 1 FROM records WHERE name = ?", name))

    def create_table(self, table: str, columns: str) -> None:
        """Add a table whose rows are guarded by a checksum."""
        self._db.execute(f"CREATE TABLE {table} ({columns})")
        self.seal(table)

    def has_table(self, table: str) -> bool:
        """Say whether the file has, or should have, such a table."""
        return self.has_record(f"checksum/{table}")

    def last_key(self, table: str) -> int | None:
        """Return the key of an append-only table's last row, if it has one."""
        key: int | None
        (key,) = self._db.execute(f"SELECT max(rowid) FROM {table}").fetchone()
        return key

    def rows(self, table: str) -> list[Row]:
        """Return such a table's rows, in the order of its first column."""
        if table not in self._rows:
            rows = self._select(table)
            if checksum(rows) != self.read_one(f"checksum/{table}"):
                raise sqlite3.DatabaseError(f"the table {table} fails its checksum")
            self._rows[table] = rows
        return self._rows[table]

    def appended_rows(self, table: str) -> list[Row]:
        """Return an append-only table's rows, reading only those not seen before."""
        bookmark, rows = self._seen.get(table, (Bookmark(), []))
        if (new := self.rows_after(table, bookmark := replace(bookmark))) is None:
            self._seen.pop(table, None)
            return self.appended_rows(table)
        self._seen[table] = bookmark, (rows := rows + new)
        return rows

    def insert(self, table: str, rows: Iterable[Row]) -> None:
        """Add rows to such a table, replacing any with the same key."""
        if rows := list(rows):
            marks = ", ".join("?" * len(rows[0]))
            self._db.executemany(
                f"INSERT OR REPLACE INTO {table} VALUES ({marks})", rows
            )
            self.seal(table)

    def append(self, table: str, rows: Iterable[Row]) -> None:
        """Add rows to an append-only table, in a time that does not grow with it."""
        if rows := list(rows):
            name = f"checksum/{table}"
            end = Bookmark(self.last_key(table), self.read_one(name))
            marks = ", ".join("?" * len(rows[0]))
            self._db.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            self.write_one(name, self._after(table, end)[1])

    def rows_after(self, table: str, bookmark: Bookmark) -> list[Row] | None:
        """Return an append-only table's rows after a bookmark, and move it to the end.

        None means that the table no longer starts with the rows that were read.
        """
        rows, expected = self._after(table, bookmark)
        if expected != self.read_one(f"checksum/{table}"):
            if bookmark.key is None:
                raise sqlite3.DatabaseError(f"the table {table} fails its checksum")
            return None
        if rows:
            bookmark.key, bookmark.checksum = rows[-1][0], expected
        return rows

    def log(self, entries: Iterable[LogEntry]) -> None:
        """Add to the log, stamped with the time in UTC."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self.append(LOG, ((None, now, *entry) for entry in entries))

    def read_log(self) -> list[Row]:
        """Return the whole log, oldest first, each entry after its time."""
        # Earlier formats had no checksum for it.
        rows = self.rows(LOG) if self.has_table(LOG) else self._select(LOG)
        return [row[1:] for row in rows]

    def _select(self, table: str) -> list[Row]:
        return self._db.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall()

    def _after(self, table: str, bookmark: Bookmark) -> tuple[list[Row], bytes]:
        """Return the rows after a bookmark, and the checksum that they lead to."""
        at_start = bookmark.key is None
        query = f"SELECT * FROM {table} WHERE rowid > ? ORDER BY rowid"
        rows = self._db.execute(query, (-1 if at_start else bookmark.key,)).fetchall()
        return rows, extended(bookmark.checksum, rows, at_start)

    def seal(self, table: str) -> None:
        """Give a table the checksum of the rows that it now has."""
        self._rows[table] = self._select(table)
        self.write_one(f"checksum/{table}", checksum(self._rows[table]))

    def _matching(self, pattern: str) -> dict[str, bytes]:
        parts: dict[str, list[bytes]] = {}
        query = (
            "SELECT name, crc, data FROM records WHERE name GLOB ? ORDER BY name, part"
        )
        for name, crc, data in self._db.execute(query, (pattern,)):
            if not isinstance(data, bytes) or zlib.crc32(data) != crc:
                raise sqlite3.DatabaseError(f"the record {name} fails its checksum")
            parts.setdefault(name, []).append(data)
        return {name: b"".join(pieces) for name, pieces in parts.items()}

    def write_one(self, name: str, data: bytes) -> None:
        """Write one record, in place of any of that name."""
        self._db.execute("DELETE FROM records WHERE name = ?", (name,))
        for part, start in enumerate(range(0, len(data), _PART_BYTES)):
            piece = data[start : start + _PART_BYTES]
            row = name, part, zlib.crc32(piece), piece
            self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?)", row)


def _contents(records: Mapping[str, bytes]) -> bytes:
    """List the records and their sizes, so that a lost one is noticed."""
    return json.dumps({name: len(records[name]) for name in sorted(records)}).encode()


def refuse_existing(path: Path) -> None:
    """Raise if a campaign cannot be created at `path`."""
    if os.path.lexists(path):
        raise FileExistsError(
            f"{path} already exists, and a campaign never overwrites. Choose another name."
        )
    if not path.parent.is_dir():
        raise FileNotFoundError(
            f"The folder {path.parent} does not exist. Create it first."
        )


@contextmanager
def new_file(path: Path) -> Iterator[Transaction]:
    """Fill a campaign under a hidden name, so that `path` is whole or absent."""
    try:
        with (
            written_whole(path, overwrite=False, private=True) as draft,
            _explained(path),
            sqlite_transaction(draft, write=True) as db,
        ):
            file = Transaction(db)
            file.execute(*IN_EVERY_FORMAT)
            yield file
    except FileExistsError:
        refuse_existing(path)  # it has appeared in the meantime
        raise


@contextmanager
def transaction(path: Path, write: bool, seen: Seen) -> Iterator[Transaction]:
    """Open the file. There is one writer at a time."""
    if not path.exists():
        raise FileNotFoundError(f"There is no campaign at {path}. Check the name.")
    with _explained(path), sqlite_transaction(path, write) as db:
        if db.execute("PRAGMA application_id").fetchone()[0] != int.from_bytes(_MAGIC):
            raise sqlite3.DatabaseError("it has no campaign's mark")
        yield Transaction(db, seen)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Tell a foreign file, a damaged one and a failing disk apart."""
    try:
        yield
    except sqlite3.Error as error:
        if (refusal := sqlite_cause(error)) and not path.is_dir():
            raise OSError(
                f"Cannot use {path}. {refusal}. This step was not saved, and all earlier "
                "ones are safe."
            ) from error
        cause = str(error).partition(" with text ")[0]  # without the user's values
        if not is_campaign_file(path):
            raise CampaignError(_no_campaign(path)) from error
        raise DamagedError(
            f"{path} is a campaign, but it is damaged: {cause}. Restore it from a copy, or "
            f"get its labels out with: skactiverank labels {path} --out labels.csv",
            cause,
        ) from error


def _no_campaign(path: Path) -> str:
    if is_model_file(path):
        return (
            f"{path} is a model, not a campaign. Name the campaign that it came from."
        )
    if path.is_file() and not path.stat().st_size:
        return (
            f"{path} is empty, so it is damaged or is not a campaign. Copy it again, or "
            "check the name."
        )
    return f"{path} is not a campaign file. Check the name."


def is_campaign_file(path: Path) -> bool:
    """Say whether a file starts as a campaign does, whole or not."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        page = file.read(PAGE_BYTES)
    if len(page) < _MAGIC_OFFSET + len(_MAGIC):
        return bool(page) and _SQLITE.startswith(page[: len(_SQLITE)])
    # Two marks, since damage may have struck one.
    return (
        page.startswith(_MAGIC, _MAGIC_OFFSET) or append_only(LOG)[0].encode() in page
    )
