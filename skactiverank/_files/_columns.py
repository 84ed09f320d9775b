"""Give each column its type.

A value such as 1,234 or 01/02/2024 can be read in two ways. Each column keeps every
reading that fits all its cells, and the other columns of the file settle the rest.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from skactiverank._files import _cells
from skactiverank._files._cells import Column, Grid
from skactiverank._files._errors import FileError, shown
from skactiverank._files._options import DETECT, ReadOptions
from skactiverank._table._dates import read_dates
from skactiverank._table._numbers import (
    has_codes,
    may_be_grouped,
    plain_numbers,
    styled_numbers,
)
from skactiverank._table._strings import among, matching, text_array, without
from skactiverank._table._text import Reader, Readings, read_booleans, type_text

EXACT = "exact"
_KINDS = {
    **dict.fromkeys(
        ("integer", "floating", "mixed-integer-float", "decimal"), "number"
    ),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
    "boolean": "boolean",
}
_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d\d$"
_SAMPLE = 1000


@dataclass
class _Draft:
    """A column's kind, and its values under each convention that fits ("": any)."""

    kind: str
    text: Column
    readings: dict[str, np.ndarray] = field(default_factory=dict)


def kind_of(values: pd.Series) -> str:
    """Return "number", "date", "boolean", "text" or "empty"."""
    present = values.dropna()
    if present.empty:
        return "empty"
    return _KINDS.get(infer_dtype(present.head(_SAMPLE).tolist()), "text")


def typed_frame(
    grid: Grid, options: ReadOptions, kinds: Mapping[str, str]
) -> pd.DataFrame:
    """Type the columns, as `kinds` says for those it names; `EXACT` is raw text."""
    assert grid.names is not None
    drafts = {
        name: _draft(grid, j, kinds.get(name), options)
        for j, name in enumerate(grid.names)
    }
    proven = {
        next(iter(draft.readings))
        for draft in drafts.values()
        if len(draft.readings) == 1
    }
    if "," in proven:
        grid.source += ", decimal comma"
    columns = {name: _finish(name, d, proven, grid) for name, d in drafts.items()}
    return pd.DataFrame(columns, copy=False)


def _draft(grid: Grid, j: int, kind: str | None, options: ReadOptions) -> _Draft:
    assert grid.names is not None
    text = grid.columns[j]
    if not pa.types.is_large_string(text.type):
        if kind in (None, (stored := _stored(text)).kind):
            return stored
        text = _cells.as_text(text)
    elif grid.source == "Parquet":
        kind = kind or "text"
    if grid.separator is not None:
        text = _cells.unescaped(text)
    text = without(text, among(text, [""] if kind == EXACT else _cells.MISSING))
    if kind == EXACT and (rounded := matching(text, _ROUNDED)).any():
        row = rounded.argmax()
        grid.warnings.append(
            f"Column {shown(grid.names[j])} has {shown(text[row].as_py())} on line "
            f"{grid.lines[row]}. A spreadsheet may have rounded these ids."
        )
    if kind in ("text", EXACT):
        return _Draft(kind, text)
    if text.null_count == len(text) and kind is None:
        return _Draft("number", text, {"": np.full(len(text), np.nan)})
    if j in grid.stored_fractions and kind in (None, "number"):
        # A workbook's own numbers have no decimal mark, so only its text is read.
        is_stored = np.isin(grid.lines, grid.stored_fractions[j])
        own = np.asarray(without(text, ~is_stored).cast(pa.float64()))
        places = np.where(is_stored, len(text), np.arange(len(text)))
        rest = pa.concat_arrays([text, text_array(["0"])]).take(places)
        draft = _text_draft(grid, grid.names[j], rest, kind, options)
        readings = {k: np.where(is_stored, own, v) for k, v in draft.readings.items()}
        return replace(draft, text=text, readings=readings)
    return _text_draft(grid, grid.names[j], text, kind, options)


def _text_draft(
    grid: Grid, name: str, text: Column, kind: str | None, options: ReadOptions
) -> _Draft:
    if kind in (None, "number") and options.decimal != ",":
        numbers = plain_numbers(text)
        if numbers is not None and kind is None and has_codes(text):
            return _Draft("text", text)
        if numbers is not None and (options.decimal or not may_be_grouped(text)):
            mark = "." if pc.any(pc.match_substring(text, ".")).as_py() else ""
            return _Draft("number", text, {mark: numbers})
    return _styled_draft(grid, name, text, kind, options)


def _stored(column: Column) -> _Draft:
    if pa.types.is_timestamp(column.type):
        return _Draft("date", column, {"": np.asarray(column)})
    kind = "boolean" if pa.types.is_boolean(column.type) else "number"
    return _Draft(kind, column, {"": np.asarray(column.cast(pa.float64()))})


def _styled_draft(
    grid: Grid, name: str, text: Column, kind: str | None, options: ReadOptions
) -> _Draft:
    """Type the distinct values, and explain a near miss."""
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    # Missing cells point one past the end, where each reading gets a gap.
    codes = np.asarray(pc.fill_null(encoded.indices, len(distinct)))
    is_gap = among(pc.utf8_lower(distinct), _cells.PLACEHOLDERS)
    counts = np.bincount(codes, minlength=len(distinct) + 1)[:-1] * ~is_gap
    distinct = without(distinct, is_gap)
    if kind is None and (is_gap.all() or has_codes(distinct)):
        return _Draft("text", text)
    readers = _readers(options, loose=kind is not None)
    verdict = type_text(distinct, counts, {kind: readers[kind]} if kind else readers)
    for candidate, wrong in verdict.misfits.items():
        row = np.append(wrong, False)[codes].argmax()
        cause = f"{shown(text[row].as_py())} is not a {candidate}"
        stated = {"number": options.decimal, "date": options.dates}.get(candidate)
        is_ruled_out = stated and any(
            pd.notna(values).all()
            for values in _readers(DETECT, False)[candidate](distinct).values()
        )
        if is_ruled_out:
            option = "--decimal" if candidate == "number" else "--dates"
            cause += f" under {option} {stated}"
        if kind:
            raise FileError(
                f"{cause}, but column {shown(name)} holds {kind}s in the pool. Correct "
                "the cell or leave it blank.",
                grid.lines[row],
            )
        if is_ruled_out or counts[wrong].sum() <= counts.sum() / 2:
            grid.warnings.append(
                f"Column {shown(name)} is read as text, because on line "
                f"{grid.lines[row]} {cause}. If it should hold {candidate}s, correct that."
            )
            break
    spread = {
        key: np.append(values, np.array([None], values.dtype))[codes]
        for key, values in verdict.readings.items()
    }
    return _Draft(verdict.kind, text, spread)


def _readers(options: ReadOptions, loose: bool) -> dict[str, Reader]:
    """Return the spellings that a file may use for each kind."""

    def only(stated: str | None, readings: Readings) -> Readings:
        return {stated: readings[stated]} if stated else readings

    return {
        "boolean": lambda text: read_booleans(text, loose),
        "number": lambda text: only(options.decimal, styled_numbers(text)),
        "date": lambda text: only(options.dates, read_dates(text, options.dates)),
    }


def _finish(name: str, draft: _Draft, proven: set[str], grid: Grid) -> pd.Series:
    if not draft.readings:
        text = draft.text
        if draft.kind != EXACT and not pc.all(pc.string_is_ascii(text)).as_py():
            text = _composed(text)
        series = text.to_pandas()
        return series.where(series.notna(), np.nan)
    values = draft.readings[_convention(name, draft, proven, grid)]
    if draft.kind == "boolean":
        is_gap = np.isnan(values)
        truths = pd.Series(values == 1)
        return truths.astype(object).mask(is_gap, np.nan) if is_gap.any() else truths
    if draft.kind == "number" and (np.abs(values) < 1e15).all():
        whole = values.astype(np.int64)
        values = whole if (whole == values).all() else values
    return pd.Series(values)


def _composed(text: Column) -> Column:
    """Unify accents and no-break spaces, so that look-alikes are one category."""
    encoded = pc.replace_substring(text, "\u00a0", " ").dictionary_encode()
    words = [unicodedata.normalize("NFC", w) for w in encoded.dictionary.to_pylist()]
    return text_array(words).take(encoded.indices)


def _convention(name: str, draft: _Draft, proven: set[str], grid: Grid) -> str:
    """Choose between two readings of a column, or ask the user to."""
    keys = list(draft.readings)
    if len(keys) == 1:
        return keys[0]
    if len(supported := proven.intersection(keys)) == 1:
        return supported.pop()
    first, second = draft.readings.values()
    row = ((first != second) & pd.notna(first)).argmax()
    cell = draft.text[row].as_py()
    if draft.kind == "date":
        both = " or ".join(str(v[row].astype("datetime64[D]")) for v in (first, second))
        choice = "--dates dmy if the day comes first, or --dates mdy if the month does"
    elif "." in cell and grid.separator == "," and len(grid.columns) > 1:
        # Where the decimal mark is a comma, programs separate by something else.
        return "."
    else:
        both = f"{first[row]:.15g} or {second[row]:.15g}"
        choice = "--decimal . or --decimal , to name the decimal mark"
    raise FileError(
        f"{shown(cell)} in column {shown(name)} could be {both}. Pass {choice}.",
        grid.lines[row],
    )
