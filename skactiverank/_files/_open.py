"""Tell a file's format from its first bytes, since names often mislead."""

from collections.abc import Sequence
from pathlib import Path

from skactiverank._files._bytes import read_bytes
from skactiverank._files._cells import Grid
from skactiverank._files._delimited import read_delimited
from skactiverank._files._errors import FileError, PathLike
from skactiverank._files._layout import cut_out_table
from skactiverank._files._options import ReadOptions
from skactiverank._files._parquet import read_parquet
from skactiverank._files._workbook import read_workbook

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
    if grid.names is not None:
        return grid
    return cut_out_table(grid, options.header, expected, partly_filled)


def open_cells(path: Path, options: ReadOptions) -> Grid:
    """Return every cell of a text file or a sheet, or a Parquet file's columns."""
    if path.is_dir():
        raise FileError("This is a folder, not a file.")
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
