"""Read one sheet of a workbook into cells."""

import datetime
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from skactiverank._files import _limits
from skactiverank._files._cells import Grid, trimmed
from skactiverank._files._errors import FileError, listed, shown
from skactiverank._table._strings import text_array

_EXTENT = re.compile(rb'dimension ref="(?:[A-Z]+\d+:)?([A-Z]{1,3})(\d{1,9})"')
_UNREADABLE = (
    "This is not a workbook, or it is damaged or has a password. Save it again as "
    ".xlsx without a password; unpack a zip archive first."
)


def read_workbook(path: Path, sheet: str | int | None) -> Grid:
    """Read the sheet asked for, or else the only visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        # Given a name, the library would trust its suffix over the content.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            chosen, others = _choose(book, sheet)
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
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
        if any(type(cell) is float and cell % 1 for cell in cells):
            grid.stored_fractions.add(position)
    if others:
        grid.notes.append(f"Skipped the other sheets: {listed(others)}.")
    return grid


def _check_size(path: Path) -> None:
    """Refuse early: the reader allocates a sheet's whole rectangle, however empty."""
    with zipfile.ZipFile(path) as archive:
        _limits.check_bytes(sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent is None:
                continue
            letters, n_rows = extent[1], int(extent[2])
            n_columns = sum((c - 64) * 26**i for i, c in enumerate(reversed(letters)))
            if n_rows * n_columns > _limits.MAX_SHEET_CELLS:
                raise FileError(
                    f"A sheet reaches cell {letters.decode()}{n_rows}, which is over "
                    f"the limit of {_limits.MAX_SHEET_CELLS:,} cells. Delete stray "
                    "cells, or save the table as CSV."
                )


def _choose(book: Any, sheet: str | int | None) -> tuple[Any, list[str]]:
    """Return the sheet to read, and the names of those passed over unasked."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = book.sheet_names
    if sheet is not None:
        by_key = {str(number): name for number, name in enumerate(names, start=1)}
        by_key |= {name.casefold(): name for name in names}
        if str(sheet).casefold() not in by_key:
            raise FileError(
                f"There is no sheet {shown(sheet)}. --sheet takes one of {listed(names)}."
            )
        return book.get_sheet_by_name(by_key[str(sheet).casefold()]), []
    visible = (
        book.get_sheet_by_name(about.name)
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
