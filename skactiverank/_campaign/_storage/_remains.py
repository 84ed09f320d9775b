"""Reading the few parts of a damaged file that its labels need, and no others."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skactiverank._campaign._storage import _codec, _format, _format_1
from skactiverank._campaign._storage._database import (
    IN_EVERY_FORMAT,
    PAGE_BYTES,
    Row,
    Transaction,
    checksum,
)
from skactiverank._campaign._storage._draft import classes_of
from skactiverank._study._settings import Settings

_PAGE_COUNT = slice(28, 32)


@dataclass(frozen=True)
class Rows:
    """The rows in use, but for erased ones."""

    ids: dict[int, Any]
    """By number, in that order."""
    owned: dict[Any, Any]
    """The labels that came with the table, by id."""
    spellings: list[Any]
    """The two labels, the event last."""


@contextmanager
def opened(path: Path) -> Iterator[Transaction]:
    """Open a file even if it lacks pages, or some of its tables' definitions are broken."""
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA writable_schema = ON")
        yield Transaction(db)


def renew_first_page(path: Path) -> None:
    """Replace the header and the list of tables, leaving only the records and the log.

    Those are made first, so they start on the same pages in every campaign.
    """
    fresh = path.with_name(f"{path.name}.fresh")
    with closing(sqlite3.connect(fresh, isolation_level=None)) as db:
        Transaction(db).execute(
            f"PRAGMA page_size = {PAGE_BYTES}",
            "PRAGMA synchronous = OFF",
            *IN_EVERY_FORMAT,
        )
    page = bytearray(fresh.read_bytes()[:PAGE_BYTES])
    page[_PAGE_COUNT] = bytes(4)  # so that the file's size counts
    with path.open("r+b") as file:
        file.write(page)


def first_rows(file: Transaction, table: str) -> tuple[list[Row], bool]:
    """Return an append-only table up to the first lost row, and if its checksum holds."""
    found: list[Row] = []
    with suppress(sqlite3.Error):
        # One at a time, since a cursor reads ahead and fails a row too soon.
        query = f"SELECT * FROM {table} WHERE rowid = ?"
        while row := file.query(query, len(found) + 1):
            found += row
    with suppress(sqlite3.Error):
        return found, checksum(found) == _record(file, f"checksum/{table}")
    return found, False


def id_column(file: Transaction) -> str:
    """Return the name that the ids had in the table."""
    return str(_codec.unpack_json(_record(file, "sheet/layout"))["id_column"])


def rows(file: Transaction) -> Rows:
    """Read the ids and the owned labels, without the rows' values."""
    if file.version == 1:
        stored = _format_1.read_pool(file)
        study = _format_1.read_study(file, stored)
        told = study.owned_spellings + study.told_spellings
        spellings = classes_of(Settings(**study.settings), told).by_code.tolist()
        ids, codes = dict(enumerate(stored.ids.tolist())), stored.whole.owned.tolist()
        return Rows(ids, _spelled(dict(enumerate(codes)), ids, spellings), spellings)
    owned: dict[int, int] = {}
    ids, first = {}, 0
    for part, size in file.rows("parts"):
        prefix = f"pool/{part}/"
        there = _codec.unpack_json(_record(file, f"{prefix}contents"))
        defaults = {"numbers": range(first, first + size), "erased": [False] * size}
        numbers, erased, codes = (
            _codec.unpack_array(_record(file, prefix + name)).tolist()
            if name in there
            else defaults[name]
            for name in ("numbers", "erased", "owned")
        )
        keys = _codec.unpack_json(_record(file, f"{prefix}ids")) or numbers
        named = zip(numbers, keys, erased, strict=True)
        ids |= {number: key for number, key, is_erased in named if not is_erased}
        owned.update(zip(numbers, codes, strict=True))
        first += size
    settings, told = Settings(**_format.named_values(file, "settings")), []
    if settings.classes is None:
        facts = _format.named_values(file, "facts")
        told = facts["owned_spellings"] + facts["told_spellings"]
    spellings = classes_of(settings, told).by_code.tolist()
    return Rows(dict(sorted(ids.items())), _spelled(owned, ids, spellings), spellings)


def answers(file: Transaction) -> tuple[dict[Any, Any], bool]:
    """Return the ledger's labels by id, and whether its checksum holds."""
    known, is_checked = rows(file), True
    if file.version == 1:
        ledger = _format_1.read_study(file, _format_1.read_pool(file)).ledger
        codes = dict(enumerate(ledger.by_row().tolist()))
    else:
        found, is_checked = first_rows(file, "answers")
        last = {
            (question is None, row): _format.OUTCOMES[outcome]
            for _, question, row, outcome, _ in found
            if outcome in _format.OUTCOMES
        }
        # As in the ledger, the answer to a question comes before an unasked label.
        in_order = sorted(last.items(), key=lambda item: not item[0][0])
        codes = {row: code for (_, row), code in in_order if code >= 0}
    return _spelled(codes, known.ids, known.spellings), is_checked


def _spelled(
    codes: dict[int, int], ids: dict[int, Any], spellings: list[Any]
) -> dict[Any, Any]:
    return {ids[n]: spellings[y] for n, y in codes.items() if y >= 0 and n in ids}


def _record(file: Transaction, name: str) -> bytes:
    """Read a record, unless a damaged index leads to another one."""
    places = "SELECT rowid FROM records WHERE name = ?"
    names = file.query(
        f"SELECT DISTINCT name FROM records WHERE rowid IN ({places})", name
    )
    if names != [(name,)]:
        raise sqlite3.DatabaseError(f"the record {name} is missing")
    return file.read_one(name)
