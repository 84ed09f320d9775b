"""From a path to the cells of CSV-like text: compression, encodings and delimiters."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._tables._files import _errors
from skactiverank._tables._files._cells import Cells, Grid, trimmed
from skactiverank._tables._files._errors import FileError, counted, listed
from skactiverank._tables._files._options import SEPARATORS, ReadOptions

_CHUNK = 2**22


def read_bytes(path: Path, compressed: bool) -> bytes:
    """Read a text file, stopping as soon as it passes a limit."""
    _errors.check_bytes(path.stat().st_size)
    chunks = []
    n_bytes = n_lines = open_line = 0
    try:
        with gzip.open(path) if compressed else path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                chunks.append(chunk)
                n_bytes += len(chunk)
                ends = chunk.count(b"\n") or chunk.count(b"\r")
                n_lines += ends
                open_line = 0 if ends else open_line + len(chunk)
                _errors.check_bytes(n_bytes)
                _errors.check_shape(n_rows=n_lines - 1)
                if open_line >= _errors.MAX_LINE_BYTES:
                    raise FileError(
                        "The line is over the limit of "
                        f"{_errors.MAX_LINE_BYTES // 2**20} MiB.",
                        n_lines + 1,
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileError("The gzip file is damaged or cut short.") from error
    return b"".join(chunks)


_UNICODE = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
)
# What spreadsheets save in, but for the Central European and Baltic code pages. Those
# would be taken for Western text too often, and turn Muñoz into Muńoz.
_CODE_PAGES = (
    *("cp1252", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp932", "cp949", "cp950", "gb18030"),
)
_WORDS_SHOWN = 5
# Cells may hold any control character, but no header holds this one.
_BINARY = re.compile(rb"[^\r\n\0]*\0")


def _to_utf8(data: bytes, stated: str | None) -> tuple[bytes, str, list[str]]:
    """Return the text as UTF-8, its encoding, and a warning if that was a guess."""
    # The library names no encoding for a header such as "BMI", which starts like a
    # picture.
    encoding = (
        stated
        or chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=_UNICODE + _CODE_PAGES,
            prefer_superset=False,
            compat_names=False,
        )["encoding"]
        or "utf-8"
    )
    if encoding in ("ascii", "utf-8-sig"):
        encoding = "utf-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
        raise FileError(
            f"The text is not valid {encoding}: the file is damaged, or has another "
            "encoding. Save it as UTF-8, or name the encoding with --encoding.",
            max(before.count("\n"), before.count("\r")) + 1,
        ) from error
    if not stated and _BINARY.match(text):
        raise FileError(
            "This is not a CSV file, workbook or Parquet file, or its encoding is "
            "unusual. If it is text, name the encoding with --encoding."
        )
    if stated or encoding in _UNICODE or not (words := _telling_words(text)):
        return text, encoding, []
    warning = (
        f"The encoding {encoding} is a guess, and gives {listed(words)}. If these look "
        "wrong, pass --encoding, such as cp1250 for Central European text."
    )
    return text, encoding, [warning]


def _telling_words(text: bytes) -> list[str]:
    """Return the first few words that another code page would spell differently."""
    if not (first := re.search(rb"[\x80-\xff]", text)):
        return []
    nearby = text[max(first.start() - 60, 0) : first.start() + 2**16]
    words = re.split(r'[ \t\r\n,;|"]+', nearby.decode(errors="ignore"))
    return list(dict.fromkeys(w for w in words if not w.isascii()))[:_WORDS_SHOWN]


_HEAD_ROWS = 200
# Larger batches are slower, as the garbage collector keeps visiting their rows.
_BATCH_ROWS = 2_000
_SPARE_CELLS = 10_000
_SPARE_COLUMNS = 100
_DECLARATION = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_MARKUP = re.compile(
    rb'\s*(<(!doctype|html|\?xml|table)|\[\s*\{|\{\s*")', re.IGNORECASE
)

Record = tuple[int, int, list[str]]
"""A row's first line, last line and fields."""
Block = tuple[list[Cells], np.ndarray, np.ndarray]
"""The columns, lines and widths of some rows."""


def read_delimited(data: bytes, options: ReadOptions, compressed: bool) -> Grid:
    """Decode the bytes, find the separator and split every row."""
    data, encoding, warnings = _to_utf8(data, options.encoding)
    if _MARKUP.match(data):
        raise FileError(
            "This is HTML, XML or JSON, not a table. Save it as CSV or as .xlsx."
        )
    separator = options.separator
    if declared := _DECLARATION.match(data):
        separator = separator or declared[1].decode()
        data = data[declared.end() :]
    with _field_limit():
        separator = separator or _detect_separator(data)
        blocks = _split(data, separator)
    parts, lines, widths = zip(*blocks, strict=True)
    columns = [trimmed(pa.concat_arrays(pieces)) for pieces in zip(*parts, strict=True)]
    source = (
        f"{'gzipped ' if compressed else ''}text, separator "
        f"{SEPARATORS.get(separator, repr(separator))}, encoding {encoding}"
    )
    grid = Grid(
        columns, np.concatenate(lines), source, separator, np.concatenate(widths)
    )
    grid.warnings += warnings
    return grid


@contextmanager
def _field_limit() -> Iterator[None]:
    # The csv module has one limit for the whole process.
    previous = csv.field_size_limit(_errors.MAX_FIELD)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _detect_separator(data: bytes) -> str:
    """Pick the separator that gives the most rows the same number of fields."""
    head = list(islice(filter(str.strip, _lines(data)), _HEAD_ROWS))
    support: dict[str, int] = {}
    for mark in SEPARATORS:
        try:
            rows = csv.reader(head, delimiter=mark, skipinitialspace=True)
            widths = Counter(map(len, rows))
        except csv.Error:
            continue
        width, count = max(widths.items(), key=lambda w: w[::-1], default=(0, 0))
        if mark == " ":
            # Spaces occur in any text, so they separate only as a last resort.
            if not support and width > 2 and count == len(head) > 1:
                support[mark] = count
        elif width > 1:
            support[mark] = count
        elif head and mark in head[0] and len(widths) == 2:
            support[mark] = 0  # rows that leave out their blank second field
    # Commas lose ties to tabs and semicolons, as they also occur within numbers.
    return max(support, key=support.__getitem__, default=",")


def _split(data: bytes, separator: str) -> list[Block]:
    """Split every row.

    Python's reader takes the top of the file, where titles are. Arrow's, which is ten
    times faster, takes the rest if that is regular: one line per row, all equally wide.
    """
    records = _records(data, separator)
    head = list(islice(records, _HEAD_ROWS))
    if not head:
        raise FileError("The file is empty.")
    widths = np.array([len(fields) for _, _, fields in head], np.int32)
    width = _columns_to_keep(data, separator, widths)
    blocks = [(*_block(head, width)[:2], widths)]
    if regular := _regular_block(data, separator, _usual_width(widths), head[-1][1]):
        # A title may have more fields than the table under it.
        columns, lines, widths = regular
        blank = pa.repeat(pa.scalar("", pa.large_string()), len(lines))
        return [*blocks, (columns + [blank] * (width - len(columns)), lines, widths)]
    while batch := list(islice(records, _BATCH_ROWS)):
        # Each field takes a byte at least, so more cells than that are padding.
        if (len(blocks) - 1) * _BATCH_ROWS * width > 4 * len(data) + _SPARE_CELLS:
            line, _, fields = min(batch, key=lambda row: len(row[2]) or width)
            raise FileError(
                f"The row has {counted(len(fields), 'field')}, like many others, but "
                f"the table starts with {_usual_width(widths):,} columns. Complete or "
                "remove the short rows.",
                line,
            )
        blocks.append(_block(batch, width))
    return blocks


def _columns_to_keep(data: bytes, separator: str, widths: np.ndarray) -> int:
    """Return the widest of the first rows, unless it would blow up all the others.

    A row that is cut here keeps its true width, and is refused for it later.
    """
    n_lines = (data.count(b"\n") or data.count(b"\r")) + 1
    mean = data.count(separator.encode()) / n_lines + 1
    # The mean shows a table below many titles, but one long row inflates it.
    usual = max(_usual_width(widths), min(mean, np.sort(widths)[-2:][0]))
    spare = min(_SPARE_CELLS / n_lines, _SPARE_COLUMNS)
    return int(np.clip(widths.max(), 1, max(2 * usual, spare)))


def _usual_width(widths: np.ndarray) -> int:
    """Return the commonest width in the later half, which is past the titles."""
    filled = widths[widths > 0]
    return int(np.bincount(filled[len(filled) // 2 :], minlength=1).argmax())


def _records(data: bytes, separator: str) -> Iterator[Record]:
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(data):
            consumed.append(line)
            yield line
        consumed.append("")  # reached within a row only if its quote never closes

    first, follows_blank = 1, False
    try:
        for fields in csv.reader(
            remembered(), delimiter=separator, skipinitialspace=True
        ):
            if len(consumed) > 1:
                _check_quotes(consumed, separator, first)
            _errors.check_shape(n_columns=len(fields), line=first)
            # One row stands for a run of blank lines, which would each be padded.
            is_blank = len(fields) < 2 and not "".join(fields).strip()
            if not (is_blank and follows_blank):
                yield first, first + len(consumed) - 1, fields
            follows_blank = is_blank
            first += len(consumed)
            consumed.clear()
    except csv.Error as error:
        raise _errors.long_field(first) from error


def _check_quotes(lines: Iterable[str], separator: str, line: int) -> None:
    """Refuse a stray quote, which would swallow the rows that follow it."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise FileError(
            "A quote opens here and is not closed where the field ends. Close or "
            "remove it; or, if the separator was mistaken, pass --separator.",
            line,
        ) from error


def _block(records: list[Record], width: int) -> Block:
    lines, _, rows = zip(*records, strict=True)
    widths = np.fromiter(map(len, rows), np.int32, len(rows))
    for position in np.flatnonzero(widths != width):
        fields = rows[position]
        if len(fields) > width and not "".join(fields[width:]).strip():
            widths[position] = width
        fields[:] = fields[:width] + [""] * (width - len(fields))
    cells = pa.array(rows, pa.large_list(pa.large_string())).flatten()
    starts = np.arange(len(rows)) * width
    return [cells.take(starts + j) for j in range(width)], np.array(lines), widths


def _regular_block(data: bytes, separator: str, width: int, skip: int) -> Block | None:
    """Split the lines after the first `skip`, or return None if they need more care."""
    from pyarrow import csv as arrow_csv

    start = sum(len(line.encode()) for line in islice(_lines(data), skip))
    if start == len(data) or separator == " " or not width:
        return None
    if b'"' in data and (
        data.count(b'"', start) % 2 or data.find(f'{separator} "'.encode(), start) >= 0
    ):
        return None
    n_lines = data.count(b"\n", start) + (not data.endswith((b"\n", b"\r")))
    if b"\r" in data:
        n_lines += data.count(b"\r", start) - data.count(b"\r\n", start)
    if n_lines * width > len(data):  # Arrow would pad each blank line to a full row
        return None
    names = [str(j) for j in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            arrow_csv.ReadOptions(column_names=names, block_size=2**24),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    longest = max(pc.max(pc.binary_length(c)).as_py() or 0 for c in table.columns)
    if len(table) != n_lines or longest > _errors.MAX_FIELD:
        return None
    return (
        [column.combine_chunks() for column in table.columns],
        np.arange(n_lines) + skip + 1,
        np.full(n_lines, width, np.int32),
    )
