"""Read a Parquet file, whose columns come named and typed."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from skactiverank._tables._files import _errors
from skactiverank._tables._files._cells import (
    Column,
    Grid,
    check_lengths,
    is_vector_type,
)
from skactiverank._tables._files._errors import FileError, shown
from skactiverank._tables._files._options import unique_names


def read_parquet(path: Path) -> Grid:
    """Return columns of numbers, booleans, timestamps, vectors or text; rows are lines."""
    from pyarrow import parquet

    with path.open("rb") as file:
        try:
            reader = parquet.ParquetFile(file)
            about = reader.metadata
            _errors.check_shape(about.num_rows, about.num_columns)
            groups = map(about.row_group, range(about.num_row_groups))
            _errors.check_bytes(sum(group.total_byte_size for group in groups))
            table = _with_counted_index(reader.read())
            table.validate(full=True)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise FileError("The Parquet file is damaged or cut short.") from error
    grid = Grid([], np.arange(len(table)) + 1, "Parquet")
    names = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        # pandas stores a nameless index under this name; row numbers are no feature.
        if name.startswith("__index_level_") and types.is_integer(column.type):
            grid.notes.append("Skipped the row numbers that pandas stored.")
            continue
        names.append(name)
        grid.columns.append(_plain(name, column))
    if not (len(table) and names):
        raise FileError("The table has no rows.")
    grid.names = unique_names(names)
    return grid


def _with_counted_index(table: Any) -> Any:
    """Add a named index such as 1, 2, 3, of which pandas stores only the ends."""
    # Metadata that does not fit was left by a program that has since changed the rows.
    with suppress(ValueError, TypeError, KeyError):
        for index in table.schema.pandas_metadata["index_columns"]:
            if isinstance(index, dict) and index["name"] not in (
                None,
                *table.column_names,
            ):
                ids = range(index["start"], index["stop"], index["step"])
                if len(ids) == len(table):
                    column = pa.array(np.arange(ids.start, ids.stop, ids.step))
                    table = table.append_column(str(index["name"]), column)
    return table


def _plain(name: str, column: Column) -> Column:
    kind = column.type
    if is_vector_type(kind):
        check_lengths(name, column)
        return column.cast(pa.large_list(kind.value_type)).combine_chunks()
    if types.is_floating(kind):
        return column.cast(pa.float64()).combine_chunks()
    if types.is_boolean(kind):
        return column.combine_chunks()
    if types.is_timestamp(kind) or types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False).combine_chunks()
    if types.is_duration(kind):
        ticks = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        days = pc.divide(ticks.cast(pa.float64(), safe=False), 86_400e6)
        return days.combine_chunks()
    if types.is_integer(kind) or types.is_decimal(kind):
        numbers = column.cast(pa.float64(), safe=False)
        if (pc.max(pc.abs(numbers)).as_py() or 0) < 1e15:
            return numbers.combine_chunks()
    try:
        text = column.cast(pa.large_string()).combine_chunks()
    except pa.ArrowException as error:
        raise FileError(
            f"Column {shown(name)} holds {kind}, not numbers, dates, text or lists of "
            "numbers. Remove it."
        ) from error
    lengths = pc.utf8_length(text)
    if (longest := pc.max(lengths).as_py() or 0) > _errors.MAX_FIELD:
        raise _errors.long_field(pc.index(lengths, longest).as_py() + 1)
    return text
