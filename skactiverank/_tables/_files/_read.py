"""Read a table from any supported file, and say what was understood."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from skactiverank._tables._files._cells import Grid
from skactiverank._tables._files._columns import EXACT, kind_of, typed_frame
from skactiverank._tables._files._conventions import Conventions, Precedent
from skactiverank._tables._files._delimited import read_bytes, read_delimited
from skactiverank._tables._files._errors import FileError, PathLike, counted, naming
from skactiverank._tables._files._layout import cut_out_table
from skactiverank._tables._files._options import DETECT, ReadOptions, folded, matches
from skactiverank._tables._files._parquet import read_parquet
from skactiverank._tables._files._workbook import read_workbook

_FOREIGN = {
    b"SQLite format 3": "a database or a campaign",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"ARROW1": "a Feather file",
}


def open_table(
    path: PathLike, options: ReadOptions, expected: Sequence[str], partly_filled: bool
) -> Grid:
    """Return the named columns of a file's table, without titles or blank rows.

    `expected` and `partly_filled` are those of `cut_out_table`.
    """
    grid = open_cells(Path(path), options)
    if grid.names:
        return grid
    return cut_out_table(grid, options.header, expected, partly_filled)


def open_cells(path: Path, options: ReadOptions) -> Grid:
    """Return every cell of a text file or a sheet, or a Parquet file's columns."""
    if path.is_dir():
        return read_parquet(path)
    if not path.exists():
        raise FileError("There is no such file.")
    if not path.is_file():
        raise FileError("This is a pipe or a device. Save the table to a file first.")
    with path.open("rb") as file:
        start = file.read(16)
    for magic, what in _FOREIGN.items():
        if start.startswith(magic):
            raise FileError(f"This is {what}, not a CSV, workbook or Parquet file.")
    if start.startswith(b"PAR1\x15"):
        return read_parquet(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(path, options.sheet)
    compressed = start.startswith(b"\x1f\x8b")
    return read_delimited(read_bytes(path, compressed), options, compressed)


@dataclass(frozen=True, eq=False)
class LoadedTable:
    """A table, and how it was read.

    Attributes
    ----------
    frame : pandas.DataFrame
        Typed columns with unique names, and a RangeIndex.
    lines : ndarray of shape (n_rows,)
        The line on which each row starts; for Parquet, the row's number from 1.
    path, source : str
        The file, and its format in words.
    notes, warnings : tuple of str
        What was skipped, and what the user should check.
    conventions : dict
        How each column of numbers or dates was written, ready for JSON. Pass it to
        `read_table` with a later table.
    written : pandas.DataFrame
        The cells that `frame` no longer spells as the file does, such as "71%", "NA" or
        a time with its zone. Other cells are blank, and other columns left out.
    """

    frame: pd.DataFrame
    lines: np.ndarray
    path: str
    source: str
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    conventions: Conventions = field(default_factory=dict)
    written: pd.DataFrame = field(default_factory=pd.DataFrame)

    def written_of(self, names: Iterable[str]) -> pd.DataFrame | None:
        """Return some columns of `written`, or None if it has none of them."""
        kept = self.written.filter(names)
        return kept if kept.shape[1] else None

    def describe(self) -> str:
        """Return the format, the size, each column's type and anything skipped."""
        n_rows, n_columns = self.frame.shape
        # A name could hold control characters that a terminal would obey.
        names = [n if n.isprintable() else repr(n) for n in self.frame.columns]
        width = min(max(map(len, names)), 40)
        report = [
            f"Read {self.path}: {self.source}.",
            f"{counted(n_rows, 'row')} and {counted(n_columns, 'column')}:",
        ]
        for name, (_, values) in zip(names, self.frame.items(), strict=True):
            n_missing = values.isna().sum()
            gaps = f", {n_missing:,} missing" if 0 < n_missing < n_rows else ""
            report.append(f"  {name:<{width}}  {kind_of(values)}{gaps}")
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join([*report, *self.notes, *warnings])


def read_table(
    path: PathLike,
    options: ReadOptions = DETECT,
    *,
    text_columns: Iterable[str] = (),
    like: pd.DataFrame | None = None,
    conventions: Conventions | None = None,
) -> LoadedTable:
    """Read a CSV-like file, a workbook or a Parquet file.

    Parameters
    ----------
    path : str or path
        The file, or a folder of Parquet files. Content decides the format, not the name.
    options : ReadOptions, optional
        What not to detect.
    text_columns : iterable of str
        Columns, such as ids, to keep as written; only a blank cell is missing. They
        are matched as by `find_column`, and need not be there.
    like : pandas.DataFrame, optional
        Columns of the same name, apart from letter case and spaces, take its name
        and its kind: number, date, boolean, vector or text.
    conventions : dict, optional
        Those of the pool's file. They settle what neither `options` nor this file does.

    Raises
    ------
    FileError
        If the file is missing, damaged, ambiguous or over a limit.
    """
    text_columns = list(text_columns)
    with naming(path):
        grid = open_table(path, options, text_columns, partly_filled=False)
        models = {} if like is None else {str(name): v for name, v in like.items()}
        written = (conventions or {}).get("columns", {})
        grid.names = _respelled(grid.names, list(models or written))
        kinds = {name: kind_of(values) for name, values in models.items()}
        kinds = {name: kind for name, kind in kinds.items() if kind != "empty"}
        pool = {
            name: Precedent(
                written.get(name, {}), models[name] if name in kinds else None
            )
            for name in grid.names
        }
        for name in text_columns:
            kinds |= dict.fromkeys(matches(grid.names, name), EXACT)
        frame, found, spelled = typed_frame(grid, options, kinds, pool)
    notes, warnings = tuple(grid.notes), tuple(grid.warnings)
    return LoadedTable(
        frame, grid.lines, os.fspath(path), grid.source, notes, warnings, found, spelled
    )


def _respelled(names: list[str], models: list[str]) -> list[str]:
    """Give each name the spelling of the one model that it alone matches."""
    pairs: dict[str, tuple[list[str], list[str]]] = {}
    for side, spellings in enumerate((names, models)):
        for spelling in spellings:
            pairs.setdefault(folded(spelling), ([], []))[side].append(spelling)
    new = {ours[0]: to[0] for ours, to in pairs.values() if len(ours) == len(to) == 1}
    return [new.get(name, name) for name in names]
