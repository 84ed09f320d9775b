"""Match ids that have been through a spreadsheet to the ids of the pool.

A spreadsheet reads digits as a number: it drops leading zeros, keeps 15 digits and may
show 6. An id is matched only if exactly one id of the pool could have become it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._files import _cells
from skactiverank._files._cells import Column
from skactiverank._files._errors import FileError, listed, shown
from skactiverank._table._strings import among, matching, text_array

_NUMBER = r"[+-]?[0-9]{1,100}(?:\.[0-9]{1,100})?(?:[eE][+-]?[0-9]{1,2})?"
_GROUPED = re.compile(r"[1-9]\d{0,2}([, ]\d{3})+(\.0+)?")
_KEPT_DIGITS = 15


class IdMatcher:
    """Find the pool's id for each id of one file.

    Parameters
    ----------
    ids : sequence of str or int
        Every id of the pool.
    cells : Arrow array
        Every id of the file.
    is_text_file : bool
        Whether ids like formulas were escaped, and numbers cannot be told from text.
    has_numbers : bool
        Whether a workbook stores any of the ids as a number.
    """

    def __init__(
        self, ids: Sequence[Any], cells: Column, is_text_file: bool, has_numbers: bool
    ) -> None:
        self._ids, self._pool = ids, _as_text(ids)
        written, bare = cells.to_pylist(), _cells.unescaped(cells).to_pylist()
        self._spellings = {
            a: (b, a) if is_text_file else (a, b)
            for a, b in zip(written, bare, strict=True)
        }
        self._exact = _positions(self._pool, [*written, *bare])
        # One id that no spreadsheet would have left alone vouches for a text file.
        self._intact = not has_numbers and (
            not is_text_file or any(map(_is_fragile, self._exact))
        )

    def match(self, cell: str) -> Any:
        """Return the pool's own id object, or raise a FileError."""
        spellings = self._spellings[cell]
        found = next((self._exact[s] for s in spellings if s in self._exact), [])
        if not (found and (self._intact or _is_fragile(cell))):
            found = sorted({*found, *self._by_value(cell)})
        found = found or self._by_loose_text.get(_loose(cell), [])
        if len(found) == 1:
            return self._ids[found[0]]
        if not found:
            raise FileError(
                f"The id {shown(cell)} is not in the pool. If a spreadsheet changed "
                "it, ask for the rows again as .xlsx, which keeps ids as text."
            )
        raise FileError(
            f"The id {shown(cell)} could be any of "
            f"{listed([self._ids[i] for i in found[:3]])}: spreadsheets drop leading "
            "zeros and round long numbers. Ask for the rows again as .xlsx, which "
            "keeps ids as text."
        )

    def _by_value(self, cell: str) -> list[int]:
        """Return up to three of the ids that a spreadsheet could show as this number."""
        cell = unicodedata.normalize("NFKC", cell).removeprefix("'")
        if _GROUPED.fullmatch(cell):
            cell = re.sub("[, ]", "", cell)
        cell = cell.replace(",", ".")
        if not re.fullmatch(_NUMBER, cell):
            return []
        value = Decimal(cell)
        slack = _slack(cell, value)
        values, positions = self._numbers
        low = np.searchsorted(values, np.nextafter(float(value - slack), -np.inf))
        high = np.searchsorted(
            values, np.nextafter(float(value + slack), np.inf), "right"
        )
        found = []
        # Floats only narrow the search, since they too cannot tell long ids apart.
        for position in positions[low:high]:
            distance = abs(Decimal(self._pool[position].as_py()) - value)
            if distance <= slack:
                found.append(int(position))
                if len(found) == 3:
                    break
        return found

    @cached_property
    def _numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """The values of the ids that look like numbers, sorted, and their positions."""
        is_number = matching(self._pool, f"^{_NUMBER}$")
        values = np.asarray(self._pool.filter(pa.array(is_number)).cast(pa.float64()))
        order = np.argsort(values, kind="stable")
        return values[order], np.flatnonzero(is_number)[order]

    @cached_property
    def _by_loose_text(self) -> dict[str, list[int]]:
        keys = pc.utf8_lower(pc.utf8_normalize(self._pool, "NFKD"))
        keys = pc.utf8_ltrim(keys, "'")
        return _positions(keys, [_loose(cell) for cell in self._spellings])


def _as_text(ids: Sequence[Any]) -> Column:
    try:
        column = pa.array(ids)
    except (pa.ArrowException, OverflowError):  # mixed types, or integers over 64 bits
        column = text_array([str(one) for one in ids])
    if isinstance(column, pa.ChunkedArray):
        column = column.cast(pa.large_string()).combine_chunks()
    return _cells.as_text(column)


def _positions(keys: Column, wanted: list[str]) -> dict[str, list[int]]:
    hits = np.flatnonzero(among(keys, wanted))
    found = defaultdict(list)
    for key, position in zip(keys.take(hits).to_pylist(), hits.tolist(), strict=True):
        found[key].append(position)
    return dict(found)


def _loose(cell: str) -> str:
    return unicodedata.normalize("NFKD", cell).lower().lstrip("'")


def _is_fragile(cell: str) -> bool:
    """Tell a numeric id that would not have survived being read as a number."""
    if re.fullmatch(r"\d+[eE]\d+", cell):
        return True
    if not (cell.isascii() and cell.isdigit()):
        return False
    return (cell[0] == "0" and len(cell) > 1) or len(cell.rstrip("0")) > _KEPT_DIGITS


def _slack(cell: str, value: Decimal) -> Decimal:
    """Return how far the true id may lie from a number as it is shown."""
    slack = Decimal(0)
    if value.adjusted() >= _KEPT_DIGITS and not _is_fragile(cell.lstrip("0")):
        slack = Decimal(10) ** (value.adjusted() + 1 - _KEPT_DIGITS) - 1
    if "e" in cell.lower():
        slack = max(slack, Decimal(10) ** int(value.as_tuple().exponent) / 2)
    return slack
