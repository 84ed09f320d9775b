"""Retired rows that nobody saw. They are read only when an id calls for them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from skactiverank._campaign._storage._contents import Part
from skactiverank._campaign._storage._database import ARCHIVE, Transaction
from skactiverank._campaign._storage._format import read_part, write_part

# One late label reads one part, so they are kept small.
_PART_ROWS = 10_000


class Archive:
    """Parts as the pool has them, and an index from an id to its part."""

    def __init__(self, file: Transaction) -> None:
        self._file = file

    def add(self, rows: Part) -> None:
        """Put rows away."""
        self._file.execute(
            f"CREATE TABLE IF NOT EXISTS {ARCHIVE} (key BLOB, pool_row INTEGER, "
            "part INTEGER, PRIMARY KEY (key, pool_row)) WITHOUT ROWID"
        )
        n = rows.numbers.size
        for name, start in enumerate(range(0, n, _PART_ROWS), self._n_parts):
            part = rows.take(np.arange(start, min(start + _PART_ROWS, n)))
            write_part(self._file, f"{ARCHIVE}/{name}/", part)
            self._file.change(
                f"INSERT OR REPLACE INTO {ARCHIVE} VALUES (?, ?, {name})",
                zip(map(_key, part.ids), part.numbers.tolist(), strict=True),
            )
            self._file.write_one(f"{ARCHIVE}_size", str(name + 1).encode())

    def like(self, ids: Iterable[Any]) -> Iterator[Part]:
        """Yield the rows with these ids, or with ids that a spreadsheet could make them."""
        numbers = defaultdict(list)
        query = f"SELECT part, pool_row FROM {ARCHIVE} WHERE key = ?"
        for key in set(map(_key, ids)) if self._n_parts else ():
            for name, number in self._file.query(query, key):
                numbers[name].append(number)
        for name, wanted in sorted(numbers.items()):
            part = read_part(self._file, f"{ARCHIVE}/{name}/")
            yield part.take(np.flatnonzero(np.isin(part.numbers, wanted)))

    def parts(self) -> Iterator[tuple[str, Part]]:
        """Yield every part, after the name by which `replace` knows it."""
        for prefix in (f"{ARCHIVE}/{name}/" for name in range(self._n_parts)):
            if self._file.has_record(f"{prefix}owned"):
                yield prefix, read_part(self._file, prefix)

    def replace(self, prefix: str, before: Part, after: Part | None) -> None:
        """Write a part again, with some of its rows or none."""
        self._file.remove(prefix)
        if after is not None:
            write_part(self._file, prefix, after)
        gone = ~np.isin(before.numbers, [] if after is None else after.numbers)
        self._file.change(
            f"DELETE FROM {ARCHIVE} WHERE key = ? AND pool_row = ?",
            zip(
                map(_key, before.ids[gone]), before.numbers[gone].tolist(), strict=True
            ),
        )

    @property
    def _n_parts(self) -> int:
        name = f"{ARCHIVE}_size"
        return int(self._file.read_one(name)) if self._file.has_record(name) else 0


def _key(key: Any) -> bytes:
    """Drop from an id what a spreadsheet may change."""
    text = unicodedata.normalize("NFKD", str(key)).lower().removesuffix(".0")
    return text.lstrip("'0").replace(",", "").encode(errors="surrogatepass")
