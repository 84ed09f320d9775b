"""Tell whether a filled-in batch can be replaced without losing anyone's work."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from skactiverank._tables._files._cells import as_text, unescaped
from skactiverank._tables._files._columns import kind_of
from skactiverank._tables._files._errors import FileError, PathLike, naming
from skactiverank._tables._files._options import DETECT, ReadOptions
from skactiverank._tables._files._read import open_cells, read_table
from skactiverank._tables._files._workbook import has_only_cells
from skactiverank._tables._files._write import write_table

_AS_WRITTEN = ReadOptions(separator=",", decimal=".", header=1)


def holds_only(path: PathLike, table: pd.DataFrame, ours: str = "(?!)") -> bool:
    """Say whether a file holds nothing but rows of a table of questions, and answers.

    Rows may be sorted or left out, and a spreadsheet may have respelled numbers and
    dates. Anything else counts as someone's work: a note, shading, a formula, another
    sheet, column or row, or a changed cell. So does a file that cannot be read.

    Parameters
    ----------
    path : str or path
        The file.
    table : pandas.DataFrame
        The questions: ids in the first column, and room for answers in the last. What
        the file holds in that last column is not looked at.
    ours : str, optional
        A pattern for the names of further columns that the program itself may have added.
    """
    with tempfile.TemporaryDirectory() as scratch:
        # Both sides pass through the reader, so both are trimmed and typed alike.
        write_table(table, blank := Path(scratch, "questions.csv"))
        try:
            with naming(path):
                return _has_only_rows_of(Path(path), blank, table, re.compile(ours))
        except FileError:
            return False


def _has_only_rows_of(
    path: Path, blank: Path, table: pd.DataFrame, added: re.Pattern[str]
) -> bool:
    our_text, their_text = _cells_of(blank), _cells_of(path)
    if our_text is None or their_text is None:
        return False
    kept = [name in table or not added.fullmatch(name) for name in their_text[0]]
    if our_text.shape[1] != (their_text := their_text[:, kept]).shape[1]:
        return False
    for ids in (our_text[1:, 0], their_text[1:, 0]):  # spreadsheets drop leading zeros
        ids[:] = [key.lstrip("0") if key.isdigit() else key for key in ids]
    places = {key: row for row, key in enumerate(our_text[:, 0])}
    rows = np.array([places.get(key, -1) for key in their_text[:, 0]])
    if (our_text[0] != their_text[0]).any() or (rows[1:] < 1).any():
        return False
    same = (our_text[rows] == their_text)[1:, :-1]
    if same.all():
        return True
    vectors = [str(name) for name, v in table.items() if kind_of(v) == "vector"]
    untyped = str(table.columns[0]), str(table.columns[-1]), *vectors
    ours = read_table(blank, _AS_WRITTEN, text_columns=untyped, like=table)
    theirs = read_table(
        path, text_columns=untyped, like=ours.frame, conventions=ours.conventions
    )
    frame = theirs.frame[
        [n for n in theirs.frame if n in table or not added.fullmatch(n)]
    ]
    if frame.shape != (len(same), ours.frame.shape[1]):
        return False
    return all(
        (same[:, j] | _agree(ours.frame.iloc[rows[1:] - 1, j], frame.iloc[:, j])).all()
        for j in range(same.shape[1])
    )


def _cells_of(path: Path) -> np.ndarray | None:
    """Return the text of all rows and columns in use, or None if there is more to it."""
    grid = open_cells(path, DETECT)
    is_workbook = grid.separator is None and not grid.names
    if is_workbook and not has_only_cells(path):
        return None
    if grid.widths is not None and grid.widths.max() > len(grid.columns):
        return None
    columns = map(as_text, grid.columns)
    if grid.separator is not None:
        columns = map(unescaped, columns)
    cells = np.column_stack([np.asarray(column) for column in columns])
    if grid.names:
        cells = np.vstack([np.array(grid.names, dtype=object), cells])
    filled = cells != ""
    return cells[filled.any(axis=1)][:, filled.any(axis=0)] if filled.any() else None


def _agree(ours: pd.Series, theirs: pd.Series) -> np.ndarray:
    """Compare values as closely as a spreadsheet keeps them. Gaps agree with nothing."""
    first, second = ours.to_numpy(), theirs.to_numpy()
    if {first.dtype.kind, second.dtype.kind} <= set("if"):
        return np.isclose(first, second, rtol=1e-9, atol=0)
    if first.dtype.kind == second.dtype.kind == "M":
        return np.asarray(abs(first - second) <= np.timedelta64(1, "ms"))
    return np.asarray(first.astype(object) == second.astype(object))
