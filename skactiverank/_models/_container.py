"""The bytes of a model file, and reading each of its values as what it must be.

A line that names the format and its version, a line with the SHA-256 of the rest, and a
ZIP archive. In that, `model.json` holds the model, with each array's type and shape in
its place, and `arrays.bin` holds the arrays' numbers end to end.
"""

import hashlib
import io
import json
import math
import re
import zipfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from skactiverank._base._arrays import Floats, Ints

FORMAT_VERSION = 2

_MAGIC = b"skactiverank model "
_FIRST_LINE = re.compile(re.escape(_MAGIC) + rb"([1-9]\d{0,8})\n")
_DOCUMENT, _ARRAYS = "model.json", "arrays.bin"
_MOST_BYTES = {_DOCUMENT: 32 * 2**20, _ARRAYS: 2**30}
_CHECKSUM_BYTES = len("sha256 \n") + 64
_TYPES = {"float64": "<f8", "float32": "<f4", "int64": "<i8"}
_CAMPAIGN = b"SQLite format 3"
_OTHER_FILES = {
    _CAMPAIGN: " If it is a campaign, `skactiverank export` writes its model.",
    b"\x80": " If it is a pickled ranker that you trust, read it with upgrade_pickle.",
}

T = TypeVar("T")
Source = bytes | io.BufferedReader

MOST_COLUMNS = 2**24


class UnfitError(ValueError):
    """The contents are not those of a model."""


def is_model_file(path: Path) -> bool:
    """Say whether a file starts as a model does, whole or not."""
    start = _start_of(path, len(_MAGIC))
    return bool(start) and _MAGIC.startswith(start)


def is_database(path: Path) -> bool:
    """Say whether a file is a campaign, an oracle's cache or another database."""
    return _start_of(path, len(_CAMPAIGN)) == _CAMPAIGN


def packed(document: dict[str, Any]) -> bytes:
    """Return all but the first line, for plain values with arrays among them."""
    numbers = bytearray()

    def in_its_place(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value.item()
        kind = value.dtype.name if value.dtype.kind == "f" else "int64"
        place = {"array": kind, "shape": value.shape, "offset": len(numbers)}
        numbers.extend(value.astype(_TYPES[kind]).tobytes())
        return place

    text = json.dumps(document, default=in_its_place, allow_nan=False)
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        # With no date inside, one model always gives the same bytes.
        for name, data in {_DOCUMENT: text.encode(), _ARRAYS: bytes(numbers)}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    body.seek(0)
    return _checksum_line(body) + body.getvalue()


def first_line() -> bytes:
    """Return what a file of this version starts with."""
    return b"%s%d\n" % (_MAGIC, FORMAT_VERSION)


def read_first_line(file: io.BufferedReader, path: Path) -> int:
    """Return a file's format, unless it is foreign, newer or too large."""
    line = file.readline(len(_MAGIC) + 10)
    if not line or not line.startswith(_MAGIC[: len(line)]):
        hints = (v for start, v in _OTHER_FILES.items() if line.startswith(start))
        hint = next(hints, "" if line else " It is empty.")
        raise ValueError(f"{path} is not a skactiverank model.{hint}")
    if not (found := _FIRST_LINE.fullmatch(line)):
        raise UnfitError("its first line gives no version")
    if (version := int(found[1])) > FORMAT_VERSION:
        raise ValueError(
            f"{path} is from a newer skactiverank: it has format {version}, and this "
            f"version reads up to {FORMAT_VERSION}. Upgrade skactiverank."
        )
    if path.stat().st_size > (most := sum(_MOST_BYTES.values())):
        raise UnfitError(f"it is over the limit of {most >> 20:,} MiB")
    return version


def unpacked(source: Source) -> Any:
    """Read what `packed` gave. Of a file, only the model itself is ever in memory."""
    body = io.BytesIO(source) if isinstance(source, bytes) else source
    if body.readline(_CHECKSUM_BYTES) != _checksum_line(body):
        raise UnfitError(
            "it was cut short, padded or changed, for its checksum does not match"
        )
    with zipfile.ZipFile(body) as archive:
        for name, most in _MOST_BYTES.items():
            if archive.getinfo(name).compress_type != zipfile.ZIP_DEFLATED:
                raise UnfitError(f"{name} is not deflated")
            if archive.getinfo(name).file_size > most:
                raise UnfitError(f"{name} is over the limit of {most >> 20:,} MiB")
        with archive.open(_DOCUMENT) as file, archive.open(_ARRAYS) as numbers:
            text = file.read(_MOST_BYTES[_DOCUMENT])
            size = archive.getinfo(_ARRAYS).file_size
            return json.loads(text, object_hook=lambda v: _filled(v, numbers, size))


def _filled(value: dict[str, Any], numbers: Any, size: int) -> Any:
    """Put the next array in its place. Each byte is read once, whatever is claimed."""
    if value.keys() != {"array", "shape", "offset"} or not isinstance(
        value["array"], str
    ):
        return value
    kind, shape = np.dtype(_TYPES[value["array"]]), value["shape"]
    if len(shape) > 2 or not all(isinstance(n, int) and 0 <= n <= size for n in shape):
        raise UnfitError("an array has an impossible shape")
    n_bytes = math.prod(shape) * kind.itemsize
    if value["offset"] != numbers.tell() or numbers.tell() + n_bytes > size:
        raise UnfitError(f"an array is not where {_DOCUMENT} says")
    return np.frombuffer(numbers.read(n_bytes), kind).reshape(shape).astype(kind.name)


def _checksum_line(rest: io.BufferedIOBase) -> bytes:
    digest = hashlib.sha256()
    while chunk := rest.read(2**20):
        digest.update(chunk)
    return f"sha256 {digest.hexdigest()}\n".encode()


def _start_of(path: Path, n_bytes: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(n_bytes)


@dataclass(frozen=True)
class Entry:
    """A value, and where it is in the document. In a shape, None is any length."""

    value: Any
    place: str = "model"

    def __getitem__(self, name: str) -> "Entry":
        self.must(isinstance(self.value, dict) and name in self.value, f"hold {name}")
        return Entry(self.value[name], f"{self.place}.{name}")

    def get(self, name: str, default: Any = None) -> "Entry":
        """Return an entry that is left out where it has its default."""
        self.must(isinstance(self.value, dict), "hold entries")
        return Entry(self.value.get(name, default), f"{self.place}.{name}")

    def must(self, holds: Any, what: str) -> None:
        """Refuse the file unless something holds."""
        if not holds:
            raise UnfitError(f"{self.place} must {what}")

    def items(self, most: int = MOST_COLUMNS, least: int = 0) -> list["Entry"]:
        """Return the entries of a list."""
        fits = isinstance(self.value, list) and least <= len(self.value) <= most
        self.must(fits, f"be a list of {least:,} to {most:,} entries")
        return [Entry(v, f"{self.place}[{k}]") for k, v in enumerate(self.value)]

    def optional(self, read: Callable[["Entry"], T]) -> T | None:
        """Read it, unless it is null."""
        return None if self.value is None else read(self)

    def text(self) -> str:
        """Return a string."""
        self.must(isinstance(self.value, str), "be text")
        return str(self.value)

    def texts(self, size: int | None = None) -> list[str]:
        """Return a list of strings."""
        items = self.items() if size is None else self.items(size, size)
        return [item.text() for item in items]

    def one_of(self, choices: Collection[str]) -> Any:
        """Return one of some words."""
        self.must(self.text() in choices, f"be one of {', '.join(choices)}")
        return self.value

    def flag(self) -> bool:
        """Return true or false."""
        self.must(isinstance(self.value, bool), "be true or false")
        return bool(self.value)

    def whole(self, low: int = 0, end: int = 2**63) -> int:
        """Return an integer from `low` to below `end`."""
        fits = type(self.value) is int and low <= self.value < end
        self.must(fits, f"be a whole number from {low} to {end - 1}")
        return int(self.value)

    def among(self, listed: Sequence[T]) -> T:
        """Return the thing that this entry refers to by number."""
        return listed[self.whole(0, len(listed))]

    def number(self) -> float:
        """Return a finite number."""
        fits = type(self.value) in (int, float) and math.isfinite(self.value)
        self.must(fits, "be a number")
        return float(self.value)

    def reals(self, *shape: int | None) -> Floats:
        """Return an array of floats, which may be NaN or infinite."""
        return self._array("f", shape)

    def floats(self, *shape: int | None) -> Floats:
        """Return an array of finite floats."""
        self.must(np.isfinite(values := self.reals(*shape)).all(), "be finite")
        return values

    def rising(self, *shape: int | None) -> Floats:
        """Return an array of floats that never fall along its last axis."""
        values = self.reals(*shape)
        in_order = (values[..., :-1] <= values[..., 1:]).all()
        self.must(in_order and not np.isnan(values).any(), "be in rising order")
        return values

    def ints(self, *shape: int | None, low: int = 0, end: Any = 2**63 - 1) -> Ints:
        """Return an array of integers from `low` to below `end`, which is broadcast."""
        values = self._array("i", shape)
        self.must(((low <= values) & (values < end)).all(), "be within its range")
        return values

    def distinct(self, size: int | None = None, low: int = 0) -> Ints:
        """Return one or more integers that rise strictly."""
        values = self.ints(size, low=low)
        self.must(values.size and (np.diff(values) > 0).all(), "be in rising order")
        return values

    def _array(self, kind: str, shape: tuple[int | None, ...]) -> Any:
        array = self.value
        self.must(
            isinstance(array, np.ndarray)
            and (array.dtype.kind, array.ndim) == (kind, len(shape))
            and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)),
            f"be {'floats' if kind == 'f' else 'integers'} of shape {shape}",
        )
        return array


def optional(write: Callable[[T], Any], value: T | None) -> Any:
    """Write a value, unless it is None."""
    return None if value is None else write(value)
