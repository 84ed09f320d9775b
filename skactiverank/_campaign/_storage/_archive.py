"""Retired rows that nobody saw. They are read only when an id calls for them."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from skactiverank._base._arrays import Ints
from skactiverank._campaign._storage import _codec
from skactiverank._campaign._storage._contents import Part
from skactiverank._campaign._storage._database import ARCHIVE_SIZE, Transaction
from skactiverank._campaign._storage._diary import digest
from skactiverank._campaign._storage._format import read_part, write_part

# One late label reads one part, so they are kept small.
_PART_ROWS = 10_000


class Archive:
    """Parts as the pool has them, each with the sorted hashes of its ids.

    Those are a record and no SQL index, in which damage would pass for an unknown id.
    """

    def __init__(self, file: Transaction) -> None:
        self._file = file

    def add(self, rows: Part) -> None:
        """Put rows away."""
        n = rows.numbers.size
        for name, start in enumerate(range(0, n, _PART_ROWS), self._n_parts):
            part = rows.take(np.arange(start, min(start + _PART_ROWS, n)))
            self.replace(f"archive/{name}/", part)
            self._file.write_one(ARCHIVE_SIZE, str(name + 1).encode())

    def like(self, ids: Iterable[Any]) -> Iterator[Part]:
        """Yield the rows with these ids, or with ids that a spreadsheet could make them."""
        wanted = np.sort(_keys(ids if self._n_parts else ()))
        for prefix in self._prefixes():
            held = _codec.unpack_array(self._file.read_one(f"{prefix}keys"))
            if (held.take(held.searchsorted(wanted), mode="clip") == wanted).any():
                part = read_part(self._file, prefix)
                yield part.take(np.flatnonzero(np.isin(_keys(part.ids), wanted)))

    def parts(self) -> Iterator[tuple[str, Part]]:
        """Yield every part, after the name by which `replace` knows it."""
        for prefix in self._prefixes():
            yield prefix, read_part(self._file, prefix)

    def replace(self, prefix: str, part: Part | None) -> None:
        """Write a part anew, or remove it."""
        self._file.remove(prefix)
        if part is not None:
            keys = _codec.pack_array(np.sort(_keys(part.ids)))
            write_part(self._file, prefix, part, keys=keys)

    def _prefixes(self) -> Iterator[str]:
        every = (f"archive/{name}/" for name in range(self._n_parts))
        return (prefix for prefix in every if self._file.has_record(f"{prefix}owned"))

    @property
    def _n_parts(self) -> int:
        file = self._file
        return int(file.read_one(ARCHIVE_SIZE)) if file.has_record(ARCHIVE_SIZE) else 0


def _keys(ids: Iterable[Any]) -> Ints:
    return np.fromiter((digest(_respelled(key)) for key in ids), np.int64)


def _respelled(key: Any) -> str:
    """Drop from an id what a spreadsheet may change."""
    text = unicodedata.normalize("NFKD", str(key)).lower().removesuffix(".0")
    return text.lstrip("'0").replace(",", "")
