"""From a path to UTF-8 text: compression, size limits and encodings."""

import gzip
import re
import zlib
from pathlib import Path

import chardet

from skactiverank._files import _limits
from skactiverank._files._errors import FileError, listed

_CHUNK = 2**22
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


def read_bytes(path: Path, compressed: bool) -> bytes:
    """Read a text file, stopping as soon as it passes a limit."""
    _limits.check_bytes(path.stat().st_size)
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
                _limits.check_bytes(n_bytes)
                _limits.check_shape(n_rows=n_lines - 1)
                if open_line >= _limits.MAX_LINE_BYTES:
                    raise FileError(
                        "The line is over the limit of "
                        f"{_limits.MAX_LINE_BYTES // 2**20} MiB.",
                        n_lines + 1,
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileError("The gzip file is damaged or cut short.") from error
    return b"".join(chunks)


def to_utf8(data: bytes, stated: str | None) -> tuple[bytes, str, list[str]]:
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
    head = text[:8192]
    if sum(head.count(byte) for byte in range(1, 8)) > len(head) / 200 + 1:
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
