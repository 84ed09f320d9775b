"""Find the row of column names among the first rows of a file.

The evidence is contrast: a column of numbers or dates has words in its header.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low, multimode

from skactiverank._files._cells import MISSING, PLACEHOLDERS
from skactiverank._files._errors import FileError
from skactiverank._files._names import folded

Row = list[str]

_MOST_TITLES = 50
_NO_UNIT = {"", "-", "--", "–", "—"}
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]? ?[-−]?[.,]?\d[\d.,:/'\s+-]*(e[-+]?\d+|T[\d:.+Z-]+| ?[AP]M)?"
    r" ?[%$€£¥]?\)?|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|true|false|-?inf",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Z]|(?i:x|v|f|q|var|col|column|field)[ _]?\d+")


def is_value(cell: str) -> bool:
    """Tell whether a cell looks like a number, a date or a boolean."""
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return not (cell in MISSING or cell.lower() in PLACEHOLDERS or is_value(cell))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


class Head:
    """The first rows of a file that are not blank, with their lines and widths."""

    def __init__(
        self, rows: list[Row], lines: Sequence[int], widths: list[int]
    ) -> None:
        self.rows, self.lines = rows, lines
        self.value_columns = []
        for j, cells in enumerate(zip(*rows[len(rows) // 2 :], strict=True)):
            if sum(map(is_value, cells)) > sum(map(_is_word, cells)):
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
        return sum(map(_is_word, cells)), sum(map(is_value, cells))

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
    cells = [cell for cell in row if is_value(cell)]
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    usual_start = numbers[0] == 0 or 1900 < numbers[0] < 2100 or len(numbers) > 3
    return usual_start and all(b == a + 1 for a, b in pairwise(numbers))
