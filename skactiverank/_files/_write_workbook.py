"""Write a table as a workbook in which text is never a formula or a link."""

import datetime
import io
import math
import tempfile
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._files._errors import FileError, shown

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
_INSTEAD = "Write .csv or .parquet instead."


def check_sheet_shape(n_rows: int, n_columns: int) -> None:
    """Refuse a table that a sheet would cut short."""
    if n_rows >= SHEET_ROWS or n_columns > SHEET_COLUMNS:
        size = f"{n_rows:,} rows" if n_rows >= SHEET_ROWS else f"{n_columns:,} columns"
        raise FileError(
            f"A workbook holds at most {SHEET_ROWS - 1:,} rows and {SHEET_COLUMNS:,} "
            f"columns, and the table has {size}. {_INSTEAD}"
        )


def write_workbook(table: Any, file: IO[bytes], text_columns: set[str]) -> None:
    """Write an Arrow table to one sheet, under a header that stays in view."""
    from xlsxwriter import Workbook

    check_sheet_shape(*table.shape)
    names = table.column_names
    columns = [
        column.cast(pa.large_string()) if name in text_columns else column
        for name, column in zip(names, table.columns, strict=True)
    ]
    widths = [_width(name, column) for name, column in zip(names, columns, strict=True)]
    # Zipped in memory, so that a full disk fails here and not in a finaliser.
    packed = io.BytesIO()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Workbook(packed, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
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
    file.write(packed.getbuffer())


def _width(name: str, column: Any) -> int:
    longest = 19 if pa.types.is_timestamp(column.type) else 10
    if pa.types.is_large_string(column.type) or pa.types.is_integer(column.type):
        longest = _longest(column.cast(pa.large_string())) or 10
    if max(longest, _longest(pa.array([name]))) > CELL_CHARACTERS:
        raise FileError(
            f"Column {shown(name)} has text over the {CELL_CHARACTERS:,} characters "
            f"that a workbook's cell holds, where an emoji counts as two. {_INSTEAD}"
        )
    return min(max(longest, len(name)) + 2, 50)


def _longest(text: Any) -> int:
    """Return the greatest length in UTF-16 units, which is how spreadsheets count."""
    pairs = pc.count_substring_regex(text, r"[\x{10000}-\x{10FFFF}]")
    return pc.max(pc.add(pc.utf8_length(text), pairs)).as_py() or 0


def _number_format(column: Any) -> str:
    if pa.types.is_timestamp(column.type):
        return "yyyy-mm-dd hh:mm:ss"
    if pa.types.is_date(column.type):
        return "yyyy-mm-dd"
    if pa.types.is_integer(column.type):
        return "0"
    # The text format keeps a cell from turning into a formula when it is edited.
    return "@" if pa.types.is_large_string(column.type) else "General"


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
