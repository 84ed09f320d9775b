"""Give each column of a file its type, or that of the pool's column."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from skactiverank._base._pickling import pickled_as
from skactiverank._tables._embeddings import vector_length
from skactiverank._tables._files import _cells
from skactiverank._tables._files._cells import Cells, Grid, is_vector_type
from skactiverank._tables._files._conventions import (
    Conventions,
    Draft,
    Precedent,
    magnitudes,
    settle,
)
from skactiverank._tables._files._errors import FileError, shown
from skactiverank._tables._files._options import DETECT, ReadOptions
from skactiverank._tables._text import (
    MISSING,
    PLACEHOLDERS,
    Reader,
    Readings,
    among,
    has_codes,
    mask,
    matching,
    may_be_grouped,
    plain_numbers,
    read_booleans,
    read_dates,
    styled_numbers,
    text_array,
    type_text,
    unit_of,
    without,
)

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


def kind_of(values: pd.Series) -> str:
    """Return "number", "date", "boolean", "vector", "text" or "empty"."""
    present = values.dropna()
    if present.empty:
        return "empty"
    if vector_length(present):
        return "vector"
    # One word, however late, makes text of a column of Python's own numbers.
    is_mixed = values.dtype == object or isinstance(values.dtype, pd.CategoricalDtype)
    sample = present if is_mixed else present.head(_SAMPLE)
    return _KINDS.get(infer_dtype(sample.tolist()), "text")


def typed_frame(
    grid: Grid,
    options: ReadOptions,
    kinds: Mapping[str, str],
    pool: Mapping[str, Precedent],
) -> tuple[pd.DataFrame, Conventions, pd.DataFrame]:
    """Type the columns, as `kinds` says for those it names; `EXACT` is raw text.

    The last two results are as in `LoadedTable`.
    """
    drafts = {
        name: _draft(grid, j, kinds.get(name), options, pool[name])
        for j, name in enumerate(grid.names)
    }
    values, conventions = settle(drafts, pool, grid, options)
    columns = {name: _series(draft, values.get(name)) for name, draft in drafts.items()}
    frame = pd.DataFrame(columns, copy=False)
    written = {
        name: cells
        for (name, draft), source in zip(drafts.items(), grid.columns, strict=True)
        if (cells := _as_written(source, draft)) is not None
    }
    return frame, conventions, pd.DataFrame(written, frame.index, copy=False)


def _as_written(source: Cells, draft: Draft) -> pd.Series | None:
    """Return the cells that lose their spelling by being typed, if there are any."""
    if not pa.types.is_large_string(source.type):
        return source.to_pandas() if getattr(source.type, "tz", None) else None
    is_lost = mask(pc.not_equal(source, ""))
    if not draft.is_styled:
        is_lost = is_lost & mask(pc.is_null(draft.text))
    return without(source, ~is_lost).to_pandas() if is_lost.any() else None


def _draft(
    grid: Grid, j: int, kind: str | None, options: ReadOptions, pool: Precedent
) -> Draft:
    text = grid.columns[j]
    if not pa.types.is_large_string(text.type):
        if kind in (None, (stored := _stored(text)).kind):
            return stored
        text = _cells.as_text(text)
    elif grid.source == "Parquet":
        kind = kind or "text"
    if grid.separator is not None:
        text = _cells.unescaped(text)
    text = without(text, among(text, [""] if kind == EXACT else MISSING))
    if kind == EXACT and (rounded := matching(text, _ROUNDED)).any():
        row = rounded.argmax()
        grid.warnings.append(
            f"Column {shown(grid.names[j])} has {shown(text[row].as_py())} on line "
            f"{grid.lines[row]}. A spreadsheet may have rounded these ids."
        )
    if kind == "vector" and text.null_count < len(text):
        raise FileError(
            f"Column {shown(grid.names[j])} holds vectors in the pool, but not here. Give "
            "a Parquet file in which it holds lists of numbers."
        )
    if kind in ("text", "vector", EXACT):
        return Draft(kind, text)
    if text.null_count == len(text) and kind is None:
        return Draft("number", text, {"": np.full(len(text), np.nan)})
    if j not in grid.stored_fractions or kind not in (None, "number"):
        return _text_draft(grid, j, text, kind, options, pool)
    # A workbook's own numbers have no decimal mark, so only its text is read.
    is_stored = np.isin(grid.lines, grid.stored_fractions[j])
    own = np.asarray(without(text, ~is_stored).cast(pa.float64()))
    places = np.where(is_stored, len(text), np.arange(len(text)))
    rest = pa.concat_arrays([text, text_array(["0"])]).take(places)
    draft = _text_draft(grid, j, rest, kind, options, pool)
    readings = {key: np.where(is_stored, own, v) for key, v in draft.readings.items()}
    return replace(draft, text=text, readings=readings)


def _text_draft(
    grid: Grid,
    j: int,
    text: Cells,
    kind: str | None,
    options: ReadOptions,
    pool: Precedent,
) -> Draft:
    if kind in (None, "number") and options.decimal != ",":
        numbers = plain_numbers(text)
        may_be_codes = kind is None and j not in grid.stored_fractions
        if numbers is not None and may_be_codes and has_codes(text):
            return Draft("text", text)
        if numbers is not None and (options.decimal or not may_be_grouped(text)):
            mark = "." if pc.any(pc.match_substring(text, ".")).as_py() else ""
            return Draft("number", text, {mark: numbers})
    return _styled_draft(grid, grid.names[j], text, kind, options, pool)


def _stored(column: Cells) -> Draft:
    if is_vector_type(column.type):
        return Draft("vector", column)
    if pa.types.is_timestamp(column.type):
        return Draft("date", column, {"": np.asarray(column)})
    kind = "boolean" if pa.types.is_boolean(column.type) else "number"
    return Draft(kind, column, {"": np.asarray(column.cast(pa.float64()))})


def _styled_draft(
    grid: Grid,
    name: str,
    text: Cells,
    kind: str | None,
    options: ReadOptions,
    pool: Precedent,
) -> Draft:
    """Type the distinct values, and explain a near miss."""
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    # Missing cells point one past the end, where each reading gets a gap.
    codes = np.asarray(pc.fill_null(encoded.indices, len(distinct)))
    is_gap = among(pc.utf8_lower(distinct), PLACEHOLDERS)
    counts = np.bincount(codes, minlength=len(distinct) + 1)[:-1] * ~is_gap
    distinct = without(distinct, is_gap)
    if kind is None and (is_gap.all() or has_codes(distinct)):
        return Draft("text", text)
    readers = _readers(options, pool, loose=kind is not None)
    verdict = type_text(distinct, counts, {kind: readers[kind]} if kind else readers)
    for candidate, wrong in verdict.misfits.items():
        row = np.append(wrong, False)[codes].argmax()
        cause = f"{shown(text[row].as_py())} is not a {candidate}"
        stated = {"number": options.decimal, "date": options.dates}.get(candidate)
        is_ruled_out = stated and any(
            pd.notna(values).all()
            for values in _readers(DETECT, pool, False)[candidate](distinct).values()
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
    unit = unit_of(distinct) if verdict.kind == "number" else ""
    return Draft(verdict.kind, text, spread, unit, is_styled=bool(spread))


def _readers(options: ReadOptions, pool: Precedent, loose: bool) -> dict[str, Reader]:
    """Return the spellings that a file may use for each kind."""
    dotted_order = pool.written.get("dotted_dates") and pool.convention("date")
    dots_vary = "mdy" in (options.dates, dotted_order)

    def only(stated: str | None, readings: Readings) -> Readings:
        return {stated: readings[stated]} if stated else readings

    return {
        "boolean": lambda text: read_booleans(text, loose),
        "number": lambda text: only(options.decimal, styled_numbers(text)),
        "date": lambda text: only(options.dates, read_dates(text, dots_vary)),
    }


def _series(draft: Draft, values: np.ndarray | None) -> pd.Series:
    if values is None:
        text = draft.text
        if (
            draft.kind not in (EXACT, "vector")
            and not pc.all(pc.string_is_ascii(text)).as_py()
        ):
            text = _composed(text)
        series = text.to_pandas()
        return series.where(series.notna(), np.nan)
    if draft.kind == "boolean":
        is_gap = np.isnan(values)
        truths = pd.Series(values == 1)
        return truths.astype(object).mask(is_gap, np.nan) if is_gap.any() else truths
    if draft.kind == "number" and (np.abs(values) < 1e15).all():
        whole = values.astype(np.int64)
        values = whole if (whole == values).all() else values
    return pd.Series(values)


def _composed(text: Cells) -> Cells:
    """Unify accents and no-break spaces, so that look-alikes are one category."""
    encoded = pc.replace_substring(text, "\u00a0", " ").dictionary_encode()
    words = [unicodedata.normalize("NFC", w) for w in encoded.dictionary.to_pylist()]
    return text_array(words).take(encoded.indices)


@pickled_as("Outline")
@dataclass(frozen=True)
class Outline:
    """A column's kind, and its least, median and greatest order of magnitude, if any."""

    kind: str
    sizes: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Outline a column. The sizes are rounded, so that they are no row's values."""
        kind = kind_of(values)
        if kind != "number":
            return cls(kind)
        if not (sizes := magnitudes(values.dropna().to_numpy(float))).size:
            return cls(kind)
        low, middle, high = 100 * np.quantile(sizes, [0, 0.5, 1])
        rounded = np.array([np.floor(low), np.rint(middle), np.ceil(high)]) / 100
        return cls(kind, tuple(rounded.clip(max=308).tolist()))


EXAMPLES: dict[str, Any] = {
    "number": 0.0,
    "date": pd.Timestamp(0),
    "boolean": True,
    "vector": [0.0],
    "text": "text",
    "empty": None,
}
"""A value of each kind."""


def stand_in(names: Sequence[str], outlines: Sequence[Outline]) -> pd.DataFrame:
    """Return made-up rows that `read_table` takes, as `like`, for the pool."""
    columns = (
        [10**size for size in o.sizes] or [EXAMPLES[o.kind]] * 3 for o in outlines
    )
    return pd.DataFrame(dict(zip(names, columns, strict=True)))
