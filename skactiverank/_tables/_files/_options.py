"""What a user may state about a file, and finding the columns that they name."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from skactiverank._tables._files._errors import FileError, listed, shown

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "pipe", " ": "space"}
_SPELLED = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None means: detect it.

    Parameters
    ----------
    separator : str, optional
        One character, or "tab", "semicolon", "comma", "pipe" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        The name of a text encoding, such as "cp1252".
    header : int, optional
        The line of the column names, from 1; 0 if there are none.
    sheet : str or int, optional
        The name of a workbook's sheet, or its number from 1.
    dates : {"dmy", "mdy"}, optional
        Whether 01/02/2024 starts with the day or the month.
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | int | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            mark = _SPELLED.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
                raise FileError(
                    "--separator takes one ASCII character other than a quote, or "
                    f"'tab', not {self.separator!r}."
                )
            object.__setattr__(self, "separator", mark)
        if self.decimal not in (None, ".", ","):
            raise FileError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "dmy", "mdy"):
            raise FileError(f"--dates takes dmy or mdy, not {self.dates!r}.")
        if self.header is not None and self.header < 0:
            raise FileError(
                f"--header takes a line number, or 0 for no header, not {self.header}."
            )
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise FileError(
                    "--encoding takes a name such as utf-8, utf-16 or cp1252, not "
                    f"{self.encoding!r}."
                ) from None


DETECT = ReadOptions()


def folded(name: str) -> str:
    """Return the text without letter case, spaces or differences of Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def matches(names: Iterable[str], name: str) -> list[str]:
    """Return the name itself if it is there, or else all that fold to the same."""
    names, key = list(names), folded(name)
    return [name] if name in names else [n for n in names if folded(n) == key]


def find_name(names: Sequence[str], name: str) -> str:
    """Return the one of `names` that is meant by `name`."""
    found = matches(names, name)
    if len(found) == 1:
        return found[0]
    if found:
        raise FileError(f"{shown(name)} could be any of the columns {listed(found)}.")
    by_key = {folded(other): other for other in names}
    near = [by_key[key] for key in difflib.get_close_matches(folded(name), by_key)]
    hint = f" Did you mean {' or '.join(map(shown, near))}?" if near else ""
    raise FileError(
        f"There is no column {shown(name)}.{hint} The columns are {listed(names, 30)}."
    )


def find_column(frame: pd.DataFrame, name: str) -> str:
    """Return the column called `name`, exactly or apart from letter case and spaces.

    Raises
    ------
    FileError
        If no column or several match. The message lists near names.
    """
    return find_name([str(column) for column in frame.columns], name)


def unique_names(names: Sequence[str]) -> list[str]:
    """Name blank columns after their position, and number the repeated ones."""
    reserved = set(names)
    result: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        base = candidate = name or f"column_{position}"
        while candidate in result or (candidate != name and candidate in reserved):
            copies[base] = copies.get(base, 1) + 1
            candidate = f"{base}_{copies[base]}"
        result[candidate] = None
    return list(result)
