"""Read a Parquet file or a folder of them, whose columns come named and typed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from skactiverank._tables._files import _errors
from skactiverank._tables._files._cells import (
    Cells,
    Grid,
    check_lengths,
    is_vector_type,
)
from skactiverank._tables._files._errors import FileError, shown
from skactiverank._tables._files._options import unique_names

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(path: Path) -> Grid:
    """Return columns of numbers, booleans, timestamps, vectors or text; rows are lines."""
    table = _read_folder(path) if path.is_dir() else _read_files([path])[0]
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


def _read_files(paths: list[Path]) -> list[Any]:
    """Return each file's table, if they are within the limits together."""
    from pyarrow import parquet

    n_rows = n_bytes = 0
    for path in paths:
        with _opened(path, len(paths) > 1) as file:
            about = parquet.read_metadata(file)
        n_rows += about.num_rows
        groups = map(about.row_group, range(about.num_row_groups))
        n_bytes += sum(group.total_byte_size for group in groups)
        _errors.check_shape(n_rows, about.num_columns)
        _errors.check_bytes(n_bytes)
    tables = []
    for path in paths:
        with _opened(path, len(paths) > 1) as file:
            tables.append(_with_counted_index(parquet.ParquetFile(file).read()))
            tables[-1].validate(full=True)
    return tables


@contextmanager
def _opened(path: Path, is_named: bool) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        try:
            yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            name = f" {shown(path.name)}" * is_named
            raise FileError(
                f"The Parquet file{name} is damaged or cut short."
            ) from error


def _read_folder(folder: Path) -> Any:
    """Stack its files in the order of their names, with `key=value` folders as columns."""
    from pyarrow import dataset

    about = dataset.dataset(folder, pa.schema([]), "parquet")
    paths = sorted(map(Path, about.files))
    for path in paths:
        with path.open("rb") as file:
            if file.read(4) != b"PAR1":
                raise FileError(
                    f"A folder is read as Parquet files, and {shown(path.name)} is not "
                    "one. Move it, or name a single file."
                )
    if not paths:
        raise FileError("This folder holds no Parquet file.")
    tables = _read_files(paths)
    keys = [
        dict(unquote(part).split("=", 1) for part in parts if "=" in part)
        for parts in (path.parent.relative_to(folder).parts for path in paths)
    ]
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise FileError(f"Its files do not fit together: {error}") from error
    of_row = np.repeat(np.arange(len(paths)), list(map(len, tables)))
    for name in dict.fromkeys(name for own in keys for name in own):
        if name not in table.column_names:
            values = _typed([own.get(name, _NO_VALUE) for own in keys])
            table = table.append_column(name, values.take(of_row))
    return table


def _typed(names: list[str]) -> Cells:
    """Return the values that folders are named for: whole numbers, dates or text."""
    text = pa.array(
        [None if name == _NO_VALUE else name for name in names], pa.string()
    )
    for kind in (pa.int64(), pa.date32()):
        with suppress(pa.ArrowException):
            if (values := text.cast(kind)).cast(pa.string()) == text:
                return values
    return text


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


def _plain(name: str, column: Cells) -> Cells:
    kind = column.type
    if is_vector_type(kind):
        check_lengths(name, column)
        return column.cast(pa.large_list(kind.value_type)).combine_chunks()
    if types.is_floating(kind):
        return column.cast(pa.float64()).combine_chunks()
    if types.is_boolean(kind):
        return column.combine_chunks()
    if types.is_timestamp(kind) or types.is_date(kind):
        return column.cast(
            pa.timestamp("us", getattr(kind, "tz", None)), safe=False
        ).combine_chunks()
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
