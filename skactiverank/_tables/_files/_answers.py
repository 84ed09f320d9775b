"""Read the answers, or just the ids, from a file that was filled in by hand."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._tables._files._cells import Cells, Grid, as_text, unescaped
from skactiverank._tables._files._errors import (
    FileError,
    PathLike,
    listed,
    naming,
    shown,
)
from skactiverank._tables._files._options import (
    DETECT,
    ReadOptions,
    find_name,
    folded,
    matches,
)
from skactiverank._tables._files._read import open_cells, open_table
from skactiverank._tables._text import MISSING, among, matching, text_array

_NUMBER = r"[+-]?[0-9]{1,100}(?:\.[0-9]{1,100})?(?:[eE][+-]?[0-9]{1,2})?"
_GROUPED = re.compile(r"[1-9]\d{0,2}([, ]\d{3})+(\.0+)?")
_KEPT_DIGITS = 15

Ids = Sequence[Any] | Callable[[list[str]], Sequence[Any]]
"""The pool's ids, or a function that gives all those that a file's cells could mean."""


class _IdMatcher:
    """Find the pool's id for each id of one file.

    A spreadsheet reads digits as a number: it drops leading zeros, keeps 15 digits and may
    show 6. An id is matched only if exactly one id of the pool could have become it.

    Parameters
    ----------
    ids : sequence of str or int, or callable
    grid : Grid
        The file.
    position : int
        Its column of ids.
    """

    def __init__(self, ids: Ids, grid: Grid, position: int) -> None:
        cells = as_text(grid.columns[position])
        written, bare = cells.to_pylist(), unescaped(cells).to_pylist()
        # In a text file, ids like formulas are escaped, and numbers look like text.
        is_text_file, has_numbers = (
            bool(grid.separator),
            position in grid.stored_numbers,
        )
        self.cells: list[str] = written
        self._ids = ids([*written, *bare]) if callable(ids) else ids
        self._pool = _ids_as_text(self._ids)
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
        if len(found := self._candidates(cell)) == 1:
            return self._ids[found[0]]
        if not found:
            raise FileError(
                f"The id {shown(cell)} is not in the pool. Check how it is spelled. If a "
                "spreadsheet changed it, use .xlsx, which keeps ids as text."
            )
        raise FileError(
            f"The id {shown(cell)} could be any of "
            f"{listed([self._ids[i] for i in found[:3]])}: spreadsheets drop leading "
            "zeros and round long numbers. Ask for the rows again as .xlsx, which "
            "keeps ids as text."
        )

    def match_if_known(self, cell: str) -> Any:
        """Do as `match`, but return None in place of an error."""
        with suppress(FileError):
            return self.match(cell)

    def match_exactly(self, cell: str) -> Any:
        """Do as `match`, but take no other spelling. None means that no id is like it."""
        if not self._candidates(cell):
            return None
        key = self.match(cell)
        if not any(s in self._exact for s in self._spellings[cell]):
            raise FileError(
                f"The id {shown(cell)} is not in the pool, but {shown(key)} is. If that is "
                "the row, spell it so."
            )
        return key

    def _candidates(self, cell: str) -> list[int]:
        spellings = self._spellings[cell]
        found = next((self._exact[s] for s in spellings if s in self._exact), [])
        if not (found and (self._intact or _is_fragile(cell))):
            found = sorted({*found, *self._by_value(cell)})
        return found or self._by_loose_text.get(_loose(cell), [])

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


def _ids_as_text(ids: Sequence[Any]) -> Cells:
    try:
        column = pa.array(ids)
    except (pa.ArrowException, OverflowError):  # mixed types, or integers over 64 bits
        column = text_array([str(one) for one in ids])
    if isinstance(column, pa.ChunkedArray):
        column = column.cast(pa.large_string()).combine_chunks()
    return as_text(column)


def _positions(keys: Cells, wanted: list[str]) -> dict[str, list[int]]:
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


# Spreadsheets translate TRUE and FALSE when they save text.
_YES = {
    "yes",
    "y",
    "true",
    "t",
    "wahr",
    "vrai",
    "verdadero",
    "vero",
    "waar",
    Decimal(1),
}
_NO = {"no", "n", "false", "f", "falsch", "faux", "falso", "onwaar", Decimal(0)}
# "1,000" is left out, as it may be a thousand.
_NUMERIC_LABEL = re.compile(r"[+-]?\d+(\.\d*|,\d\d?)?(e[+-]?\d\d?)?", re.ASCII)


def parse_answer(text: str, event: Any, other: Any) -> Any:
    """Return `event` or `other` for a typed answer, or None for "skip".

    Letter case and the spelling of a number do not matter. Yes, true and 1 stand for
    one another only if the event is itself such a word. Otherwise "yes" could mean
    either "it is good" or "it is the event".

    Raises
    ------
    FileError
        If the text is anything else, or blank.
    """
    for label in event, other:
        if text.strip() == str(label):
            return label
    key, event_key, other_key = _key(text), _key(str(event)), _key(str(other))
    if event_key != other_key and key in (event_key, other_key):
        return event if key == event_key else other
    if key == "skip":
        return None
    if event_key in _YES and other_key in {*_NO, Decimal(-1)}:
        if key in _YES:
            return event
        # Between -1 and 1, a 0 may well mean "undecided".
        if key in _NO and (key, other_key) != (0, -1):
            return other
    cause = "could mean either label" if key in _YES | _NO else "is not an answer"
    raise FileError(
        f"{shown(text)} {cause}. Write {shown(event)}, {shown(other)} or 'skip'."
    )


def _key(text: str) -> str | Decimal:
    # An apostrophe is how a spreadsheet is told to keep text as it is.
    word = folded(text).removeprefix("'").replace("−", "-")
    is_number = _NUMERIC_LABEL.fullmatch(word) and len(text.split()) == 1
    return Decimal(word.replace(",", ".")) if is_number else word


@dataclass(frozen=True)
class Answers:
    """The answers in one file, in its order.

    Attributes
    ----------
    labels : dict
        From the pool's own id to one of the two labels, or to None for "skip".
    lines : dict
        From each of those ids to the line that first answered it.
    blank : list
        The pool's own id, or None if it has none such, for each row with no answer.
    """

    labels: dict[Any, Any]
    lines: dict[Any, int]
    blank: list[Any]

    @property
    def n_blank(self) -> int:
        """How many rows have an id but no answer."""
        return len(self.blank)


def read_answers(
    path: PathLike,
    options: ReadOptions = DETECT,
    *,
    id_column: str,
    ids: Ids,
    event: Any,
    other: Any,
) -> Answers:
    """Read ids and labels, ignoring every other column.

    Parameters
    ----------
    path : str or path
        The file, in any format that `read_table` takes.
    options : ReadOptions, optional
        What not to detect.
    id_column : str
        The column of ids. It and "label" are matched as by `find_column`.
    ids : sequence of str or int, or callable
        Every id of the pool, since a match is certain only if no other id fits.
    event, other : str, int or bool
        The two labels.

    Raises
    ------
    FileError
        For the first answered row with an unknown or uncertain id, an unknown label,
        or another answer than an earlier row gave.
    """
    with naming(path):
        grid = open_table(path, options, [id_column, "label"], partly_filled=True)
        id_at, label_at = (_position(grid, name) for name in (id_column, "label"))
        matcher = _IdMatcher(ids, grid, id_at)
        own = {folded(str(event)), folded(str(other))}
        blanks = {word for word in MISSING if folded(word) not in own}
        parse = cache(lambda word: parse_answer(word, event, other))
        labels: dict[Any, Any] = {}
        lines: dict[Any, int] = {}
        blank: list[Any] = []
        words = as_text(grid.columns[label_at]).to_pylist()
        for line, cell, word in zip(
            grid.lines.tolist(), matcher.cells, words, strict=True
        ):
            if word in blanks:
                blank += [matcher.match_if_known(cell)] if cell else []
                continue
            try:
                if not cell:
                    raise FileError(f"The answer {shown(word)} has no id.")
                key, label = matcher.match(cell), parse(word)
            except FileError as error:
                error.line = line
                raise
            if labels.setdefault(key, label) != label:
                raise FileError(
                    f"The id {shown(key)} has another answer on line {lines[key]}. "
                    "Keep one of the two.",
                    line,
                )
            lines.setdefault(key, line)
    return Answers(labels, lines, blank)


def read_listed_ids(
    path: PathLike, options: ReadOptions, *, id_column: str, ids: Ids, exactly: bool
) -> tuple[list[Any], int]:
    """Return the pool's ids that a file lists, and how many others it has.

    The file is a table with a column of ids, or one column with or without a heading.
    Unknown ids are refused, unless they are matched `exactly`.
    """
    with naming(path):
        grid = open_cells(Path(path), options)
        used = [j for j, c in enumerate(grid.columns) if any(as_text(c).to_pylist())]
        is_list = len(used) == 1
        if not is_list:
            first = [as_text(grid.columns[j])[0].as_py() for j in used]
            if len(grid.lines) == 1 and not grid.names and matches(first, id_column):
                return [], 0
            grid = open_table(path, options, [id_column], partly_filled=True)
        position = used[0] if is_list else _position(grid, id_column)
        matcher, found = _IdMatcher(ids, grid, position), []
        cells = [
            pair for pair in zip(grid.lines, matcher.cells, strict=True) if pair[1]
        ]
        if is_list and not grid.names and _is_heading(cells[0][1], id_column, matcher):
            del cells[0]
        for line, cell in cells:
            try:
                found.append(
                    matcher.match_exactly(cell) if exactly else matcher.match(cell)
                )
            except FileError as error:
                error.line = int(line)
                raise
    return [key for key in found if key is not None], found.count(None)


def _is_heading(cell: str, id_column: str, matcher: _IdMatcher) -> bool:
    is_word = not any(map(str.isdigit, cell)) and matcher.match_if_known(cell) is None
    return is_word or folded(cell) == folded(id_column)


def _position(grid: Grid, name: str) -> int:
    found = find_name(grid.names, name)
    if found in grid.repeated:
        raise FileError(f"Two columns are called {shown(found)}. Rename or remove one.")
    return grid.names.index(found)
