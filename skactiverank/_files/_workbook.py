"""Read one sheet of a workbook into cells."""

import datetime
from pathlib import Path
from typing import Any

import numpy as np

from skactiverank._files._cells import Grid, trimmed
from skactiverank._files._errors import FileError, listed, shown
from skactiverank._files._xlsx import DAMAGE, check_extent, check_unpacked_size
from skactiverank._table._strings import matching, text_array

_UNREADABLE = (
    "This is not a workbook, or it is damaged or has a password. Save it again as "
    ".xlsx without a password; unpack a zip archive first."
)


def read_workbook(path: Path, sheet: str | int | None) -> Grid:
    """Read the sheet asked for, or else the only visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        check_unpacked_size(path)
        # Given a name, the library would trust its suffix over the content.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            chosen, others = _choose(path, book, sheet)
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, *DAMAGE) as error:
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
        check_extent(path, name)
        return book.get_sheet_by_name(name)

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
