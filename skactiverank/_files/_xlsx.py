"""Look inside an .xlsx archive for what the reader of cells does not tell."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

from skactiverank._files import _limits
from skactiverank._files._errors import FileError, shown

DAMAGE = (BadZipFile, ElementTree.ParseError, EOFError, RuntimeError, zlib.error)

_CHUNK = 2**22
# A cell that has only a format closes at once, and takes no memory when read.
_FILLED = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>(?!</)')
_SPARE_CELLS = 100_000
# What spreadsheets save with any sheet. Notes, pictures and charts have other parts.
_USUAL_PART = re.compile(
    r"\[Content_Types]\.xml|.*\.rels|.*/|doc(Props|Metadata)/.*|xl/((theme|persons"
    r"|printerSettings)/.*|(workbook|styles|sharedStrings|worksheets/\w+)\.xml)"
)
_ADDITION = re.compile(rb"<(\w+:)?(f|hyperlink|conditionalFormatting)\b")
_COLOUR = re.compile(rb'patternType="solid"')


def check_unpacked_size(path: Path) -> None:
    """Refuse an archive that would unpack to more than the limit."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            _limits.check_bytes(sum(part.file_size for part in archive.infolist()))


def check_extent(path: Path, sheet: str) -> None:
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
    if n_cells > _limits.MAX_SHEET_CELLS:
        cause = f"which is over the limit of {_limits.MAX_SHEET_CELLS:,} cells"
    elif n_cells > _SPARE_CELLS + min(10 * len(rows) * len(columns), 100 * n_filled):
        cause = f"but only {n_filled:,} of the cells up to there are filled"
    else:
        return
    raise FileError(
        f"The sheet {shown(sheet)} reaches cell {right.decode()}{max(rows)}, {cause}. "
        f"Delete stray cells in row {max(rows)} and column {right.decode()}, or copy "
        "the table to a new sheet."
    )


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
    except (*DAMAGE, KeyError):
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
