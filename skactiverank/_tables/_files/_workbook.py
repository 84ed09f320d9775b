"""Read one sheet of a workbook into cells."""

import datetime
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np

from skactiverank._tables._files import _errors
from skactiverank._tables._files._cells import Grid, trimmed
from skactiverank._tables._files._errors import FileError, listed, shown
from skactiverank._tables._text import matching, text_array

_DAMAGE = (BadZipFile, ElementTree.ParseError, EOFError, RuntimeError, zlib.error)

_UNREADABLE = (
    "This is not a workbook, or it is damaged or has a password. Save it again as "
    ".xlsx without a password; unpack a zip archive first."
)


def read_workbook(path: Path, sheet: str | int | None) -> Grid:
    """Read the sheet asked for, or else the only visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_unpacked_size(path)
        # Given a name, the library would trust its suffix over the content.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            chosen, others = _choose(path, book, sheet)
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, *_DAMAGE) as error:
        raise FileError(_UNREADABLE) from error
    except BaseException as error:
        # Some damage makes the Rust reader panic, and that class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise FileError(_UNREADABLE) from error
        raise
    if not rows:
        raise FileError(f"The sheet {shown(chosen.name)} is empty.")
    grid = Grid([], np.arange(len(rows)) + 1, f"workbook, sheet {shown(chosen.name)}")
    for position, cells in enumerate(zip(*rows, strict=True)):
        grid.columns.append(trimmed(text_array(list(map(_text, cells)))))
        if {int, float} & set(map(type, cells)):
            grid.stored_numbers.add(position)
            is_number = np.array([type(cell) in (int, float) for cell in cells])
            if (pointed := is_number & matching(grid.columns[-1], r"\.")).any():
                grid.stored_fractions[position] = grid.lines[pointed]
    if others:
        grid.notes.append(f"Skipped the other sheets: {listed(others)}.")
    return grid


def _choose(path: Path, book: Any, sheet: str | int | None) -> tuple[Any, list[str]]:
    """Return the sheet to read, and the names of those passed over unasked."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def load(name: str) -> Any:
        _check_extent(path, name)
        return book.get_sheet_by_name(name, load_merged_cells=False)

    names = book.sheet_names
    if sheet is not None:
        by_key = {str(number): name for number, name in enumerate(names, start=1)}
        by_key |= {name.casefold(): name for name in names}
        if str(sheet).casefold() not in by_key:
            raise FileError(
                f"There is no sheet {shown(sheet)}. --sheet takes one of {listed(names)}."
            )
        return load(by_key[str(sheet).casefold()]), []
    visible = (
        load(about.name)
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible
        and about.typ == SheetTypeEnum.WorkSheet
    )
    used = [candidate for candidate in visible if candidate.start is not None]
    if not used:
        raise FileError("The workbook is empty.")
    # A sheet of one row or one column beside a table holds remarks.
    tables = [one for one in used if one.height > 1 and one.width > 1] or used
    if len(tables) > 1:
        raise FileError(
            f"The workbook has the sheets {listed([one.name for one in tables])}. "
            "Choose one with --sheet."
        )
    return tables[0], [one.name for one in used if one is not tables[0]]


def _text(cell: Any) -> str:
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        if abs(cell) >= 1e15:
            # The exponent shows that the last digits are lost.
            return np.format_float_scientific(float(cell), trim="-")
        return str(int(cell)) if cell % 1 == 0 else repr(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)


_CHUNK = 2**22
# A cell that has only a format closes at once, and takes no memory when read.
_FILLED = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>(?!</)')
_SPARE_CELLS = 100_000


def _check_unpacked_size(path: Path) -> None:
    """Refuse an archive that would unpack to more than the limit."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            _errors.check_bytes(sum(part.file_size for part in archive.infolist()))


def _check_extent(path: Path, sheet: str) -> None:
    """Refuse early: the reader allocates a sheet's whole rectangle, however empty."""
    if not is_zipfile(path):
        return
    rows: set[int] = set()
    columns: set[bytes] = set()
    n_filled = 0
    with ZipFile(path) as archive:
        for chunk in _chunks(archive, sheet):
            cells = _FILLED.findall(chunk)
            n_filled += len(cells)
            columns.update(letters for letters, _ in cells)
            rows.update(map(int, {row for _, row in cells}))
    if not rows:
        return
    right = max(columns, key=_column_number)
    n_cells = max(rows) * _column_number(right)
    if n_cells > _errors.MAX_SHEET_CELLS:
        cause = f"which is over the limit of {_errors.MAX_SHEET_CELLS:,} cells"
    elif n_cells > _SPARE_CELLS + min(10 * len(rows) * len(columns), 100 * n_filled):
        cause = f"but only {n_filled:,} of the cells up to there are filled"
    else:
        return
    raise FileError(
        f"The sheet {shown(sheet)} reaches cell {right.decode()}{max(rows)}, {cause}. "
        f"Delete stray cells in row {max(rows)} and column {right.decode()}, or copy "
        "the table to a new sheet."
    )


# What spreadsheets save with any sheet. Notes, pictures and charts have other parts.
_USUAL_PART = re.compile(
    r"\[Content_Types]\.xml|.*\.rels|.*/|doc(Props|Metadata)/.*|xl/((theme|persons"
    r"|printerSettings)/.*|(workbook|styles|sharedStrings|worksheets/\w+)\.xml)"
)
_ADDITION = re.compile(rb"<(\w+:)?(f|hyperlink|conditionalFormatting)\b")
_COLOUR = re.compile(rb'patternType="solid"')


def has_only_cells(path: Path) -> bool:
    """Tell a workbook of one sheet without notes, drawings, formulas or shading."""
    if not is_zipfile(path):
        return False
    try:
        with ZipFile(path) as archive:
            sheets, parts = list(_sheet_parts(archive)), archive.namelist()
            return (
                len(sheets) == 1
                and all(map(_USUAL_PART.fullmatch, parts))
                and not any(map(_ADDITION.search, _chunks(archive, sheets[0])))
                and not _COLOUR.search(archive.read("xl/styles.xml"))
            )
    except (*_DAMAGE, KeyError):
        return False


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))


def _chunks(archive: ZipFile, sheet: str) -> Iterator[bytes]:
    """Yield a sheet's XML in pieces that never split a tag."""
    if (name := _sheet_parts(archive).get(sheet)) not in archive.namelist():
        return
    with archive.open(str(name)) as part:
        rest = b""
        while chunk := part.read(_CHUNK):
            whole, mark, rest = (rest + chunk).rpartition(b"<")
            rest = mark + rest[:1000]
            yield whole


def _sheet_parts(archive: ZipFile) -> dict[str, str]:
    """Return where in the archive each sheet is kept, by its name."""
    parts = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(parts) <= set(archive.namelist()):
        return {}
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    targets = {
        link.get("Id"): link.get("Target", "").lstrip("/").removeprefix("xl/")
        for link in links
    }
    return {
        sheet.get("name", ""): f"xl/{targets.get(value)}"
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
