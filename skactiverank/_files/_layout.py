"""Cut the table out of a sheet or text file: drop titles, blank rows and totals."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._files._cells import Grid, unescaped
from skactiverank._files._errors import FileError, counted, shown
from skactiverank._files._header import Head, is_value
from skactiverank._files._names import unique_names
from skactiverank._table._strings import mask, text_array

_HEAD_ROWS = 200
_MOST_FOOTERS = 10
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totale|totaal|total général|итого|合计|合計):?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"```|# .*|\(?\d+ rows?( affected| selected)?[).]?")


def cut_out_table(
    grid: Grid, header: int | None, expected: Sequence[str], partly_filled: bool
) -> Grid:
    """Return the data rows under their column names, and note what was left out.

    Parameters
    ----------
    grid : Grid
        Every cell of the file.
    header : int, optional
        The line of the names, 0 for none, or None to detect it.
    expected : sequence of str
        Names that give the header away.
    partly_filled : bool
        Whether this is a file of answers. Any row may then leave out its last field,
        and none is taken for a row of units, which would lose an answer.
    """
    used = np.zeros(len(grid.lines), bool)
    for column in grid.columns:
        used |= _not_blank(column)
    rows = np.flatnonzero(used)
    if not len(rows):
        raise FileError("The file is empty.")
    top, rows = _split_at_header(grid, rows, header, expected, not partly_filled)
    titles = [""] * len(grid.columns) if top is None else grid.rows(np.array([top]))[0]
    rows = _without_footers(grid, rows)
    if top is not None:
        rows = _without_repeats(grid, rows, titles)
    if not len(rows):
        raise FileError("The table has column names but no rows.")
    body = slice(rows[0], rows[-1])
    if n_blank := int(np.diff(grid.lines)[body][~used[body]].sum()):
        grid.notes.append(f"Skipped {counted(n_blank, 'blank row')}.")
    if rows[-1] - rows[0] + 1 == len(rows):
        columns = [column.slice(rows[0], len(rows)) for column in grid.columns]
    else:
        columns = [column.take(rows) for column in grid.columns]
    kept = [j for j, c in enumerate(columns) if titles[j] or _not_blank(c).any()]
    if top is None:
        # Names follow positions here, so an empty column still holds its place.
        kept = list(range(kept[0], kept[-1] + 1))
    if grid.widths is not None:
        _check_widths(grid, top, rows, kept[-1] + 1, partly_filled)
    return replace(
        grid,
        columns=[columns[j] for j in kept],
        lines=grid.lines[rows],
        widths=None,
        names=_names([titles[j] for j in kept], grid),
        stored_numbers={k for k, j in enumerate(kept) if j in grid.stored_numbers},
        stored_fractions={
            k: grid.stored_fractions[j]
            for k, j in enumerate(kept)
            if j in grid.stored_fractions
        },
    )


def _not_blank(column: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(column)) > 0


def _split_at_header(
    grid: Grid,
    rows: np.ndarray,
    line: int | None,
    expected: Sequence[str],
    drop_units: bool,
) -> tuple[int | None, np.ndarray]:
    """Return the header's row, if there is one, and the rows below it."""
    if line == 0:
        grid.source += ", no header"
        return None, rows
    start = int(np.searchsorted(grid.lines[rows], line or 0))
    if line and (start == len(rows) or grid.lines[rows[start]] != line):
        raise FileError("--header names a line on which no row starts.", line)
    sample = rows[start : start + _HEAD_ROWS]
    widths = [0] * len(sample) if grid.widths is None else grid.widths[sample].tolist()
    head = Head(grid.rows(sample), grid.lines[sample].tolist(), widths)
    found = 0 if line else head.find_header(expected)
    if found is None:
        grid.source += ", no header"
        grid.notes.append(
            f"Line {head.lines[0]} looks like data, so the columns are numbered. If it "
            f"holds their names, pass --header {head.lines[0]}."
        )
        return None, rows
    grid.source += f", header on line {head.lines[found]}"
    if n_above := start + found:
        grid.notes.append(f"Skipped {counted(n_above, 'line')} above the header.")
    if has_units := drop_units and head.is_units(found + 1):
        grid.notes.append(
            f"Skipped line {head.lines[found + 1]}, which holds units or descriptions."
        )
    return int(sample[found]), rows[start + found + 1 + has_units :]


def _without_footers(grid: Grid, rows: np.ndarray) -> np.ndarray:
    tail = rows[-_MOST_FOOTERS - 1 :]
    cells = [[cell for cell in row if cell] for row in grid.rows(tail)]
    # Notes under a table are lone phrases, set off from full rows by a blank one.
    lone = [len(row) == 1 and " " in row[0] for row in cells]
    end = len(tail)
    for k in range(len(tail) - 1, 0, -1):
        set_off = tail[k] > tail[k - 1] + 1 and len(cells[k - 1]) > 1
        is_remark = len(cells[k]) == 1 and _REMARK.fullmatch(cells[k][0])
        is_total = _TOTAL.fullmatch(cells[k][0]) and _is_total(grid, rows, tail[k])
        if (set_off and all(lone[k:end])) or (k == end - 1 and (is_remark or is_total)):
            end = k
    for k in range(end, len(tail)):
        grid.notes.append(
            f"Skipped line {grid.lines[tail[k]]} below the table: {shown(cells[k][0])}."
        )
    return rows[: len(rows) - len(tail) + end]


def _is_total(grid: Grid, rows: np.ndarray, row: int) -> bool:
    """Tell a row of sums from a row about something that is called "Total"."""
    (j, word), *rest = (
        (j, cell) for j, cell in enumerate(grid.rows(np.array([row]))[0]) if cell
    )
    is_only = mask(pc.equal(grid.columns[j], word))[rows].sum() == 1
    return bool(is_only and rest) and all(is_value(cell) for _, cell in rest)


def _without_repeats(grid: Grid, rows: np.ndarray, titles: list[str]) -> np.ndarray:
    """Drop the further headers that joining files end to end leaves."""
    if len(titles) - titles.count("") < 2:
        return rows
    same = rows
    for column, title in zip(grid.columns, titles, strict=True):
        if len(same):
            same = same[mask(pc.equal(column, title))[same]]
    if not len(same):
        return rows
    grid.notes.append(f"Skipped {counted(len(same), 'repeat')} of the header.")
    return np.setdiff1d(rows, same, assume_unique=True)


def _check_widths(
    grid: Grid, top: int | None, rows: np.ndarray, needed: int, partly_filled: bool
) -> None:
    """Refuse rows whose fields may have slipped into the wrong columns."""
    assert grid.widths is not None
    widths = grid.widths[rows]
    allowed = int(np.bincount(widths).argmax() if top is None else grid.widths[top])
    long = widths > len(grid.columns)
    for column in grid.columns[allowed:]:
        long |= _not_blank(column)[rows]
    # A blank extra field is harmless on every row; on a few, it was pushed there.
    if not partly_filled and (widths > allowed).mean() < 0.5:
        long |= widths > allowed
    needed = min(needed, allowed)
    short = widths < needed
    # Excel leaves a blank last field out, but on whole runs of rows.
    lacks_last = widths == needed - 1
    if partly_filled or lacks_last.sum() > 1:
        short &= ~lacks_last
        if lacks_last.any() and not partly_filled:
            grid.warnings.append(
                f"{counted(int(lacks_last.sum()), 'row')} lack a field, first on line "
                f"{grid.lines[rows[lacks_last.argmax()]]}. The last was taken as blank."
            )
    if (long | short).any():
        bad = (long | short).argmax()
        cause = (
            "Put quotes around text that contains the separator"
            if long[bad]
            else "Complete or remove the row"
        )
        raise FileError(
            f"The row has {counted(widths[bad], 'field')}, but the table has "
            f"{counted(allowed, 'column')}. {cause}; or, if the layout was mistaken, "
            "pass --separator or --header.",
            grid.lines[rows[bad]],
        )


def _names(titles: list[str], grid: Grid) -> list[str]:
    if grid.separator is not None:
        titles = unescaped(text_array(titles)).to_pylist()
    titles = [" ".join(unicodedata.normalize("NFC", t).split()) for t in titles]
    names = unique_names(titles)
    for title, name in zip(titles, names, strict=True):
        if title and title != name:
            grid.repeated.add(title)
            grid.notes.append(
                f"Renamed another column {shown(title)} to {shown(name)}."
            )
    return names
