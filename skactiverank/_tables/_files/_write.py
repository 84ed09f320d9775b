"""Write a table whole or not at all, in a form that spreadsheets open safely."""

import codecs
import datetime
import gzip
import io
import math
import os
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from skactiverank._base._safe_writes import written_whole
from skactiverank._tables._files._cells import Cells, described, escaped, vector_column
from skactiverank._tables._files._errors import FileError, PathLike, naming, shown
from skactiverank._tables._text import text_array

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx")
_EXISTS = "The file already exists. Choose another name, or pass --overwrite."


def check_writable(path: PathLike, overwrite: bool = False, *, n_rows: int = 0) -> None:
    """Raise the FileError that `write_table` would for this path, without writing.

    `n_rows`, if known, is checked against the size of a workbook's sheet.
    """
    target = Path(path)
    with naming(path):
        if target.is_dir():
            raise FileError("This is a folder. Name a file in it, such as rows.csv.")
        if _suffix(target) == ".xlsx":
            _check_sheet_shape(n_rows, 0)
        if not target.parent.is_dir():
            raise FileError(f"There is no folder {target.parent}.")
        if os.path.lexists(target) and not overwrite:
            raise FileError(_EXISTS)
        if not os.access(target.resolve().parent, os.W_OK | os.X_OK):
            raise FileError(f"The folder {target.parent} is read-only.")
        if target.exists() and not os.access(target, os.W_OK):
            raise FileError("The file is read-only.")


def write_table(
    frame: pd.DataFrame,
    path: PathLike,
    *,
    text_columns: Iterable[str] = (),
    overwrite: bool = False,
) -> None:
    """Write the columns of a frame, without its index.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table.
    path : str or path
        Ends in .csv, .tsv, .csv.gz, .parquet or .xlsx.
    text_columns : iterable of str
        Columns, such as ids, that a workbook must store as text even if they hold
        numbers. Parquet keeps their type.
    overwrite : bool, default=False
        Whether to replace an existing file.

    Raises
    ------
    FileError
        If the file cannot be written. An existing file is then left as it was.
    """
    check_writable(path, overwrite, n_rows=len(frame))
    names = [str(name) for name in frame.columns]
    table = pa.table([_to_arrow(values) for _, values in frame.items()], names=names)
    with naming(path):
        try:
            with written_whole(path, overwrite) as draft, draft.open("wb") as file:
                _write(table, file, _suffix(Path(path)), set(text_columns))
        except FileExistsError:
            raise FileError(_EXISTS) from None


def _suffix(path: Path) -> str:
    for suffix in _SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise FileError(f"The name must end in one of {', '.join(_SUFFIXES)}.")


def _to_arrow(values: pd.Series) -> Cells:
    """Return numbers, booleans, timestamps or vectors where they fit, or else text."""
    if (vectors := vector_column(values)) is not None:
        return vectors
    try:
        column = pa.array(values, from_pandas=True)
        if types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        kind = column.type
        if types.is_decimal(kind):
            return column.cast(pa.float64())
        if types.is_string(kind) or types.is_large_string(kind) or types.is_null(kind):
            return column.cast(pa.large_string())
        usual = (types.is_integer, types.is_floating, types.is_boolean, types.is_date)
        if types.is_timestamp(kind) or any(is_kind(kind) for is_kind in usual):
            return column
    except (pa.ArrowException, OverflowError):  # mixed types, or integers over 64 bits
        pass
    cells = zip(values, values.isna(), strict=True)
    return text_array([None if is_gap else str(value) for value, is_gap in cells])


def _write(table: Any, file: IO[bytes], suffix: str, text_columns: set[str]) -> None:
    if suffix == ".parquet":
        from pyarrow import parquet

        parquet.write_table(table, file)
        return
    columns = [_coarsest(described(column)) for column in table.columns]
    table = pa.table(columns, names=table.column_names)
    if suffix == ".xlsx":
        from xlsxwriter.exceptions import XlsxFileError

        # Zipped in memory, so that a full disk fails here and not in a finaliser.
        packed = io.BytesIO()
        try:
            # Scratch files go beside the draft, so no other disk can be the full one.
            _write_workbook(table, packed, text_columns, Path(file.name).parent)
        except XlsxFileError as error:
            if isinstance(cause := error.__context__, OSError):
                # This closes the library's archive, which fails if `packed` goes first.
                traceback.clear_frames(cause.__traceback__)
                raise cause from None
            raise FileError(f"The workbook could not be built: {error}") from error
        file.write(packed.getbuffer())
    elif suffix == ".csv.gz":
        # No name or time inside, so the same table gives the same bytes.
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0) as text:
            _write_text(table, text, ",")
    else:
        _write_text(table, file, "\t" if suffix == ".tsv" else ",")


def _coarsest(column: Cells) -> Cells:
    """Drop a time of day, or a fraction of a second, that is zero throughout."""
    if not types.is_timestamp(column.type):
        return column
    moments = column.cast(pa.timestamp("us"), safe=False)
    present = np.asarray(pc.drop_null(moments))
    for unit, kind in ("D", pa.date32()), ("s", pa.timestamp("s")):
        if (present.astype(f"datetime64[{unit}]") == present).all():
            return moments.cast(kind)
    return moments


def _write_text(table: Any, file: Any, separator: str) -> None:
    from pyarrow import csv

    columns = [
        escaped(column) if types.is_large_string(column.type) else column
        for column in table.columns
    ]
    names = escaped(text_array(table.column_names)).to_pylist()
    # Without the mark, Excel reads UTF-8 in the local code page.
    file.write(codecs.BOM_UTF8)
    csv.write_csv(
        pa.table(columns, names=names), file, csv.WriteOptions(delimiter=separator)
    )


_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_INSTEAD = "Write .csv or .parquet instead."


def _check_sheet_shape(n_rows: int, n_columns: int) -> None:
    """Refuse a table that a sheet would cut short."""
    if n_rows >= _SHEET_ROWS or n_columns > _SHEET_COLUMNS:
        size = f"{n_rows:,} rows" if n_rows >= _SHEET_ROWS else f"{n_columns:,} columns"
        raise FileError(
            f"A workbook holds at most {_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} "
            f"columns, and the table has {size}. {_INSTEAD}"
        )


def _write_workbook(
    table: Any, file: IO[bytes], text_columns: set[str], scratch: Path
) -> None:
    """Write an Arrow table to one sheet, under a header that stays in view."""
    from xlsxwriter import Workbook

    _check_sheet_shape(*table.shape)
    names = table.column_names
    columns = [
        column.cast(pa.large_string()) if name in text_columns else column
        for name, column in zip(names, table.columns, strict=True)
    ]
    widths = [_width(name, column) for name, column in zip(names, columns, strict=True)]
    with Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True, "num_format": "@"})
        for j, (name, column) in enumerate(zip(names, columns, strict=True)):
            style = book.add_format({"num_format": _number_format(column)})
            sheet.set_column(j, j, widths[j], style)
            _write_cell(sheet, 0, j, name, bold)
        i = 0
        for batch in pa.table(columns, names=names).to_batches(10_000):
            for row in zip(
                *(cells.to_pylist() for cells in batch.columns), strict=True
            ):
                i += 1
                for j, value in enumerate(row):
                    if value is not None:
                        _write_cell(sheet, i, j, value)


def _width(name: str, column: Any) -> int:
    longest = 19 if types.is_timestamp(column.type) else 10
    if types.is_large_string(column.type) or types.is_integer(column.type):
        longest = _longest(column.cast(pa.large_string())) or 10
    if max(longest, _longest(pa.array([name]))) > _CELL_CHARACTERS:
        raise FileError(
            f"Column {shown(name)} has text over the {_CELL_CHARACTERS:,} characters "
            f"that a workbook's cell holds, where an emoji counts as two. {_INSTEAD}"
        )
    return min(max(longest, len(name)) + 2, 50)


def _longest(text: Any) -> int:
    """Return the greatest length in UTF-16 units, which is how spreadsheets count."""
    pairs = pc.count_substring_regex(text, r"[\x{10000}-\x{10FFFF}]")
    return pc.max(pc.add(pc.utf8_length(text), pairs)).as_py() or 0


def _number_format(column: Any) -> str:
    if types.is_timestamp(column.type):
        return "yyyy-mm-dd hh:mm:ss"
    if types.is_date(column.type):
        return "yyyy-mm-dd"
    if types.is_integer(column.type):
        return "0"
    # The text format keeps a cell from turning into a formula when it is edited.
    return "@" if types.is_large_string(column.type) else "General"


def _write_cell(sheet: Any, i: int, j: int, value: Any, *style: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(i, j, value)
    elif isinstance(value, datetime.date) and value.year > 1900:
        sheet.write_datetime(i, j, value)
    elif (isinstance(value, int) and abs(value) < 10**15) or (
        isinstance(value, float) and math.isfinite(value)
    ):
        sheet.write_number(i, j, value)
    elif (text := str(value)).startswith("<r>") and text.endswith("</r>"):
        # The library would copy such text into the file as markup.
        sheet.write_rich_string(i, j, text[:1], text[1:2], text[2:], *style)
    else:
        sheet.write_string(i, j, text, *style)
