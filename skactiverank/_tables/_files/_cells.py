"""Columns of text cells: the form that every format is brought to before typing."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from skactiverank._tables._embeddings import stacked, vector_length
from skactiverank._tables._files._errors import FileError, shown
from skactiverank._tables._text import mask, matching, text_array, without

# An Arrow array. Arrow ships no type information.
Cells = Any

_PADDING = " \t\r\n\0\x1a\u00a0\u202f\u3000\u200b\ufeff"


@dataclass
class Grid:
    """The cells of a file, titles and blank rows included.

    Attributes
    ----------
    columns : list of Arrow arrays
        Trimmed text, "" where blank. Parquet columns keep their types and nulls.
    lines : ndarray of shape (n_rows,)
        The line on which each row starts.
    source : str
        The format, in words.
    separator : str, optional
        Set for text files only.
    widths : ndarray of shape (n_rows,), optional
        How many fields each row of a text file has.
    names : list of str
        The column names, once they are known.
    repeated : set of str
        The names that the header has more than once.
    stored_numbers : set of int
        The columns in which a workbook stores numbers rather than text.
    stored_fractions : dict
        For a column, the lines on which such a number was given a decimal point.
    notes, warnings : list of str
        What was skipped, and what may have been misread.
    """

    columns: list[Cells]
    lines: np.ndarray
    source: str
    separator: str | None = None
    widths: np.ndarray | None = None
    names: list[str] = field(default_factory=list)
    repeated: set[str] = field(default_factory=set)
    stored_numbers: set[int] = field(default_factory=set)
    stored_fractions: dict[int, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def rows(self, positions: np.ndarray) -> list[list[str]]:
        """Return a few rows as lists."""
        picked = [column.take(positions).to_pylist() for column in self.columns]
        return [list(row) for row in zip(*picked, strict=True)]


def trimmed(column: Cells) -> Cells:
    """Remove the spaces and padding around each cell."""
    return pc.utf8_trim(column, _PADDING)


def as_text(column: Cells) -> Cells:
    """Return a column of any type as text, with "" for nulls."""
    if pa.types.is_floating(column.type):
        # Whole numbers would otherwise get an exponent.
        with suppress(pa.ArrowInvalid):
            column = without(column, mask(pc.is_nan(column))).cast(pa.int64())
    return trimmed(pc.fill_null(described(column).cast(pa.large_string()), ""))


_FORMULA = r"'*\s*(?:[=@]|[+\-](?s:.))|'*[\t\r]"
_SIGNED_NUMBER = r"^[+\-]\d+(?:\.\d+)?$"


def escaped(column: Cells) -> Cells:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Text that already looks escaped gets another, so `unescaped` undoes this exactly.
    """
    risky = matching(column, f"^(?:{_FORMULA})") & ~matching(column, _SIGNED_NUMBER)
    if not risky.any():
        return column
    marks = text_array(["", "'"])
    return pc.binary_join_element_wise(marks.take(risky.astype(int)), column, marks[0])


def unescaped(column: Cells) -> Cells:
    """Undo `escaped`."""
    if not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^'({_FORMULA})", r"\1")


_SHOWN_NUMBERS = 4


def is_vector_type(kind: Any) -> bool:
    """Say whether an Arrow type is a list of numbers."""
    lists = (types.is_list, types.is_large_list, types.is_fixed_size_list)
    numbers = (types.is_floating, types.is_integer, types.is_boolean)
    return any(f(kind) for f in lists) and any(f(kind.value_type) for f in numbers)


def check_lengths(name: str, column: Any) -> None:
    """Refuse lists that are empty or of several lengths, naming the row."""
    lengths = np.asarray(pc.fill_null(pc.list_value_length(column), -1))
    if not (present := lengths[lengths >= 0]).size:
        return
    usual = max(int(np.bincount(present).argmax()), 1)
    for row in np.flatnonzero((lengths >= 0) & (lengths != usual))[:1]:
        raise FileError(
            f"Column {shown(name)} has a list of length {lengths[row]} here. A column of "
            "vectors needs lists of one length, with a number or more in each. Make "
            "them so, leave the odd ones missing, or remove the column.",
            int(row) + 1,
        )


def vector_column(values: pd.Series) -> Any:
    """Return a column of vectors as Arrow lists, or None for any other column."""
    if not (length := vector_length(values)):
        return None
    numbers = pa.array(stacked(values, length).ravel())
    lists = pa.FixedSizeListArray.from_arrays(numbers, length)
    gaps = values.isna().to_numpy()
    return lists.cast(pa.large_list(pa.float64())).take(
        pa.array(np.arange(len(values)), mask=gaps)
    )


def _describe_vector(cell: Any) -> str:
    """Write the first few numbers. Hundreds would tell a reader no more."""
    first = ", ".join(f"{x:.4g}" for x in np.asarray(cell[:_SHOWN_NUMBERS], float))
    rest = f", ... {len(cell):,} numbers" if len(cell) > _SHOWN_NUMBERS else ""
    return f"[{first}{rest}]"


def described(column: Any) -> Any:
    """Return a column of vectors as text, and any other as it is."""
    if not is_vector_type(column.type):
        return column
    cells = np.asarray(column)
    return text_array([None if c is None else _describe_vector(c) for c in cells])
