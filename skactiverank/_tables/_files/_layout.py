"""Cut the table out of a sheet or text file: drop titles, blank rows and totals."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median_low, multimode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._tables._files._cells import Grid, unescaped
from skactiverank._tables._files._errors import FileError, counted, shown
from skactiverank._tables._files._options import folded, unique_names
from skactiverank._tables._text import MISSING, PLACEHOLDERS, mask, text_array

Row = list[str]

_HEAD_ROWS, _MOST_TITLES = 200, 50
_NO_UNIT = {"", "-", "--", "–", "—"}
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]? ?[-−]?[.,]?\d[\d.,:/'\s+-]*(e[-+]?\d+|T[\d:.+Z-]+| ?[AP]M)?"
    r" ?[%$€£¥]?\)?|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|true|false|-?inf",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Z]|(?i:x|v|f|q|var|col|column|field)[ _]?\d+")


def _is_value(cell: str) -> bool:
    """Tell whether a cell looks like a number, a date or a boolean."""
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return not (cell in MISSING or cell.lower() in PLACEHOLDERS or _is_value(cell))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


class _Head:
    """The first rows of a file that are not blank, with their lines and widths.

    The evidence is contrast: a column of numbers or dates has words in its header.
    """

    def __init__(
        self, rows: list[Row], lines: Sequence[int], widths: list[int]
    ) -> None:
        self.rows, self.lines = rows, lines
        self.value_columns = []
        for j, cells in enumerate(zip(*rows[len(rows) // 2 :], strict=True)):
            if sum(map(_is_value, cells)) > sum(map(_is_word, cells)):
                self.value_columns.append(j)
        # A row with too many fields must not make the header look incomplete.
        usual = max(*multimode(widths), median_low(widths[len(rows) // 2 :]))
        self.fullest = max(
            _filled(row)
            for row, width in zip(rows, widths, strict=True)
            if width <= usual
        )

    def find_header(self, expected: Sequence[str]) -> int | None:
        """Return the position of the header, or None if the data come at once."""
        wanted = set(map(folded, expected))
        top = range(min(len(self.rows), _MOST_TITLES))
        wide = [i for i in top if self._is_wide(i)] or [0]
        for i in (top if len(wanted) > 1 else wide) if wanted else ():
            if wanted <= set(map(folded, self.rows[i])):
                return i
        first = wide[0]
        for i in wide:
            if self._is_names(i):
                return self._best_of_stack(i)
            # Pairs such as "Exported,2024-01-31" may stand above a narrow table.
            if _filled(self.rows[i]) > 2 or not self._has_caption(i):
                break
        if self._is_unusual_header(first):
            return first
        if first > 0:
            raise self._ambiguous(first - 1, "a title or an incomplete header")
        return None

    def is_units(self, i: int) -> bool:
        """Tell whether a row gives units or descriptions instead of data."""
        if i >= len(self.rows) - 1:
            return False
        row = self.rows[i]
        if not row[0] and set(row) <= _NO_UNIT:
            return True
        words, values = self._contrast(i)
        if values or not words or self._n_recurring(i):
            return False
        return not row[0] or (words > 1 and not any(map(str.isdigit, row[0])))

    def _is_wide(self, i: int) -> bool:
        row = self.rows[i]
        is_comment = row[0].startswith(("# ", "```")) and _filled(row) < self.fullest
        return (_filled(row) > self.fullest / 2 and not is_comment) or self._is_index(i)

    def _is_index(self, i: int) -> bool:
        """Tell the header of a saved Series, whose first cell is blank."""
        return self.fullest == 2 and not self.rows[i][0] and self._is_names(i)

    def _has_caption(self, i: int) -> bool:
        following = range(i + 1, min(i + 10, len(self.rows)))
        return _is_word(self.rows[i][0]) and any(
            self._is_names(k)
            and (_filled(self.rows[k]) > 2 or self.lines[k] > self.lines[k - 1] + 1)
            for k in following
        )

    def _contrast(self, i: int) -> tuple[int, int]:
        """Count the words and the values that a row has in the columns of values."""
        cells = [self.rows[i][j] for j in self.value_columns]
        return sum(map(_is_word, cells)), sum(map(_is_value, cells))

    def _is_names(self, i: int) -> bool:
        words, values = self._contrast(i)
        return words > 0 and values == 0

    def _n_recurring(self, i: int) -> int:
        """Count a row's words that occur again further down their column."""
        row = self.rows[i]
        below = [other for other in self.rows[i + 1 :] if other != row]
        return sum(
            _is_word(cell) and any(other[j] == cell for other in below)
            for j, cell in enumerate(row)
        )

    def _best_of_stack(self, i: int) -> int:
        """Choose between two rows of words: groups, codes or units, and the names."""
        below = i + 1
        if below >= len(self.rows) - 1 or not self._is_names(below):
            return i
        upper, lower = (set(self.rows[k]) - {""} for k in (i, below))
        if len(lower) < len(upper) or self._n_recurring(below):
            return i
        if len(lower) > len(upper) or all(map(_CODE.fullmatch, upper)):
            return self._best_of_stack(below)
        if not self.is_units(below):
            return i
        raise FileError(
            f"This line and line {self.lines[below]} both look like column names. "
            f"Choose with --header {self.lines[i]} or --header {self.lines[below]}.",
            self.lines[i],
        )

    def _is_unusual_header(self, i: int) -> bool:
        """Decide about a first row that has values in it, or no values below it."""
        row = self.rows[i]
        words, values = self._contrast(i)
        if not values:
            return self._n_recurring(i) < max(1, _filled(row) / 2)
        if words >= values:
            return True
        if self._n_recurring(i):
            return False
        if _counts_up(row) and not any(map(_counts_up, self.rows[i + 1 : i + 4])):
            return True
        if words:
            raise self._ambiguous(i, "column names or data")
        return False

    def _ambiguous(self, i: int, choice: str) -> FileError:
        return FileError(
            f"This line could be {choice}. Pass --header {self.lines[i]} if it names "
            "the columns, or --header 0 if no line does. If the columns are split "
            "wrongly, pass --separator.",
            self.lines[i],
        )


def _counts_up(row: Row) -> bool:
    """Tell names such as 0, 1, 2 or 2023, 2024."""
    cells = [cell for cell in row if _is_value(cell)]
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    usual_start = numbers[0] == 0 or 1900 < numbers[0] < 2100 or len(numbers) > 3
    return usual_start and all(b == a + 1 for a, b in pairwise(numbers))


def cut_out_table(
    grid: Grid, header: int | None, expected: Sequence[str], partly_filled: bool
) -> Grid:
    """Return the data rows under their column names, and note what was left out.

    Parameters
    ----------
    grid : Grid
        Every cell of the file.
    header : int, optional
        The line of the names, 0 for none, or None to detect it.
    expected : sequence of str
        Names that give the header away.
    partly_filled : bool
        Whether this is a file of answers. Any row may then leave out its last field,
        and none is taken for a row of units, which would lose an answer.
    """
    used = np.zeros(len(grid.lines), bool)
    for column in grid.columns:
        used |= _not_blank(column)
    rows = np.flatnonzero(used)
    if not len(rows):
        raise FileError("The file is empty.")
    top, rows = _split_at_header(grid, rows, header, expected, not partly_filled)
    titles = [""] * len(grid.columns) if top is None else grid.rows(np.array([top]))[0]
    rows = _without_footers(grid, rows)
    if top is not None:
        rows = _without_repeats(grid, rows, titles)
    if not len(rows):
        raise FileError("The table has column names but no rows.")
    body = slice(rows[0], rows[-1])
    if n_blank := int(np.diff(grid.lines)[body][~used[body]].sum()):
        grid.notes.append(f"Skipped {counted(n_blank, 'blank row')}.")
    if rows[-1] - rows[0] + 1 == len(rows):
        columns = [column.slice(rows[0], len(rows)) for column in grid.columns]
    else:
        columns = [column.take(rows) for column in grid.columns]
    kept = [j for j, c in enumerate(columns) if titles[j] or _not_blank(c).any()]
    if top is None:
        # Names follow positions here, so an empty column still holds its place.
        kept = list(range(kept[0], kept[-1] + 1))
    if grid.widths is not None:
        _check_widths(grid, top, rows, kept[-1] + 1, partly_filled)
    return replace(
        grid,
        columns=[columns[j] for j in kept],
        lines=grid.lines[rows],
        widths=None,
        names=_names([titles[j] for j in kept], grid),
        stored_numbers={k for k, j in enumerate(kept) if j in grid.stored_numbers},
        stored_fractions={
            k: grid.stored_fractions[j]
            for k, j in enumerate(kept)
            if j in grid.stored_fractions
        },
    )


def _not_blank(column: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(column)) > 0


def _split_at_header(
    grid: Grid,
    rows: np.ndarray,
    line: int | None,
    expected: Sequence[str],
    drop_units: bool,
) -> tuple[int | None, np.ndarray]:
    """Return the header's row, if there is one, and the rows below it."""
    if line == 0:
        grid.source += ", no header"
        return None, rows
    start = int(np.searchsorted(grid.lines[rows], line or 0))
    if line and (start == len(rows) or grid.lines[rows[start]] != line):
        raise FileError("--header names a line on which no row starts.", line)
    sample = rows[start : start + _HEAD_ROWS]
    widths = [0] * len(sample) if grid.widths is None else grid.widths[sample].tolist()
    head = _Head(grid.rows(sample), grid.lines[sample].tolist(), widths)
    found = 0 if line else head.find_header(expected)
    if found is None:
        grid.source += ", no header"
        grid.notes.append(
            f"Line {head.lines[0]} looks like data, so the columns are numbered. If it "
            f"holds their names, pass --header {head.lines[0]}."
        )
        return None, rows
    grid.source += f", header on line {head.lines[found]}"
    if n_above := start + found:
        grid.notes.append(f"Skipped {counted(n_above, 'line')} above the header.")
    if has_units := drop_units and head.is_units(found + 1):
        grid.notes.append(
            f"Skipped line {head.lines[found + 1]}, which holds units or descriptions."
        )
    return int(sample[found]), rows[start + found + 1 + has_units :]


_MOST_FOOTERS = 10
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totale|totaal|total général|итого|合计|合計):?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"```|# .*|\(?\d+ rows?( affected| selected)?[).]?")


def _without_footers(grid: Grid, rows: np.ndarray) -> np.ndarray:
    tail = rows[-_MOST_FOOTERS - 1 :]
    cells = [[cell for cell in row if cell] for row in grid.rows(tail)]
    # Notes under a table are lone phrases, set off from full rows by a blank one.
    lone = [len(row) == 1 and " " in row[0] for row in cells]
    end = len(tail)
    for k in range(len(tail) - 1, 0, -1):
        set_off = tail[k] > tail[k - 1] + 1 and len(cells[k - 1]) > 1
        is_remark = len(cells[k]) == 1 and _REMARK.fullmatch(cells[k][0])
        is_total = _TOTAL.fullmatch(cells[k][0]) and _is_total(grid, rows, tail[k])
        if (set_off and all(lone[k:end])) or (k == end - 1 and (is_remark or is_total)):
            end = k
    for k in range(end, len(tail)):
        grid.notes.append(
            f"Skipped line {grid.lines[tail[k]]} below the table: {shown(cells[k][0])}."
        )
    return rows[: len(rows) - len(tail) + end]


def _is_total(grid: Grid, rows: np.ndarray, row: int) -> bool:
    """Tell a row of sums from a row about something that is called "Total"."""
    (j, word), *rest = (
        (j, cell) for j, cell in enumerate(grid.rows(np.array([row]))[0]) if cell
    )
    is_only = mask(pc.equal(grid.columns[j], word))[rows].sum() == 1
    return bool(is_only and rest) and all(_is_value(cell) for _, cell in rest)


def _without_repeats(grid: Grid, rows: np.ndarray, titles: list[str]) -> np.ndarray:
    """Drop the further headers that joining files end to end leaves."""
    if len(titles) - titles.count("") < 2:
        return rows
    same = rows
    for column, title in zip(grid.columns, titles, strict=True):
        if len(same):
            same = same[mask(pc.equal(column, title))[same]]
    if not len(same):
        return rows
    grid.notes.append(f"Skipped {counted(len(same), 'repeat')} of the header.")
    return np.setdiff1d(rows, same, assume_unique=True)


def _check_widths(
    grid: Grid, top: int | None, rows: np.ndarray, needed: int, partly_filled: bool
) -> None:
    """Refuse rows whose fields may have slipped into the wrong columns."""
    assert grid.widths is not None
    widths = grid.widths[rows]
    allowed = int(np.bincount(widths).argmax() if top is None else grid.widths[top])
    long = widths > len(grid.columns)
    for column in grid.columns[allowed:]:
        long |= _not_blank(column)[rows]
    # A blank extra field is harmless on every row; on a few, it was pushed there.
    if not partly_filled and (widths > allowed).mean() < 0.5:
        long |= widths > allowed
    needed = min(needed, allowed)
    short = widths < needed
    # Excel leaves a blank last field out, but on whole runs of rows.
    lacks_last = widths == needed - 1
    if partly_filled or lacks_last.sum() > 1:
        short &= ~lacks_last
        if lacks_last.any() and not partly_filled:
            grid.warnings.append(
                f"{counted(int(lacks_last.sum()), 'row')} lack a field, first on line "
                f"{grid.lines[rows[lacks_last.argmax()]]}. The last was taken as blank."
            )
    if (long | short).any():
        bad = (long | short).argmax()
        cause = (
            "Put quotes around text that contains the separator"
            if long[bad]
            else "Complete or remove the row"
        )
        raise FileError(
            f"The row has {counted(widths[bad], 'field')}, but the table has "
            f"{counted(allowed, 'column')}. {cause}; or, if the layout was mistaken, "
            "pass --separator or --header.",
            grid.lines[rows[bad]],
        )


def _names(titles: list[str], grid: Grid) -> list[str]:
    if grid.separator is not None:
        titles = unescaped(text_array(titles)).to_pylist()
    titles = [" ".join(unicodedata.normalize("NFC", t).split()) for t in titles]
    names = unique_names(titles)
    for title, name in zip(titles, names, strict=True):
        if title and title != name:
            grid.repeated.add(title)
            grid.notes.append(
                f"Renamed another column {shown(title)} to {shown(name)}."
            )
    return names
