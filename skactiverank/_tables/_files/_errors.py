"""The error for a file that cannot be used, and the limits on its size."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skactiverank._base._safe_writes import cause_of

PathLike = str | os.PathLike[str]

MAX_ROWS = 100_000_000
MAX_COLUMNS = 16_384
MAX_FIELD = 1_000_000
MAX_LINE_BYTES = 16 * 2**20
MAX_BYTES = 32 * 2**30
MAX_SHEET_CELLS = 200_000_000


class FileError(ValueError):
    """A file cannot be read or written as asked.

    Parameters
    ----------
    cause : str
        What is wrong, and what settles it.
    line : int, optional
        The line of a text file, or the row of a sheet, counted from 1.
    path : str or path, optional
        The file.
    """

    def __init__(
        self, cause: str, line: int | None = None, path: PathLike | None = None
    ) -> None:
        super().__init__(cause)
        self.line = None if line is None else int(line)
        self.path = path

    def __str__(self) -> str:
        place = [] if self.path is None else [os.fspath(self.path)]
        if self.line is not None:
            place.append(f"line {self.line}")
        return f"{', '.join(place)}: {self.args[0]}" if place else self.args[0]


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name on errors raised inside, the system's included."""
    try:
        yield
    except FileError as error:
        error.path = path
        raise
    except PermissionError as error:
        cause = "Permission denied. If the file is open in a spreadsheet, close it."
        raise FileError(cause, path=path) from error
    except OSError as error:
        raise FileError(f"{cause_of(error)}.", path=path) from error
    except MemoryError as error:
        cause = "The table does not fit in memory. Use fewer rows or columns."
        raise FileError(cause, path=path) from error


def shown(value: object) -> str:
    """Quote a cell briefly, with control characters made harmless for a terminal."""
    if isinstance(value, str):
        return repr(str(value) if len(value) <= 60 else value[:57] + "...")
    return str(value)


def listed(values: Sequence[object], most: int = 12) -> str:
    """Quote the first few values."""
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + more


def counted(number: int, noun: str) -> str:
    """Write "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def check_shape(n_rows: int = 0, n_columns: int = 0, line: int | None = None) -> None:
    """Refuse too many rows or columns."""
    if n_rows > MAX_ROWS:
        raise FileError(f"The file is over the limit of {MAX_ROWS:,} rows.")
    if n_columns > MAX_COLUMNS:
        raise FileError(
            f"{n_columns:,} columns are over the limit of {MAX_COLUMNS:,}.", line
        )


def check_bytes(n_bytes: int) -> None:
    """Refuse a file that is too large once unpacked."""
    if n_bytes > MAX_BYTES:
        raise FileError(
            f"The file is over the limit of {MAX_BYTES / 2**30:g} GiB, unpacked."
        )


def long_field(line: int) -> FileError:
    """Return the error for a field over the limit."""
    return FileError(
        f"A field is over the limit of {MAX_FIELD:,} characters. Is a closing quote "
        "missing?",
        line,
    )
