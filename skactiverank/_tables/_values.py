"""A column's cells as numbers or days, whether they are stored as such or as text."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from skactiverank._base._arrays import Floats
from skactiverank._tables._text import (
    STYLED,
    Readings,
    Text,
    has_codes,
    mask,
    text_array,
    type_text,
    unit_of,
    without_gaps,
)

Reading = Literal["number", "date", "category"]
AGREED, AMBIGUOUS = "any", "either"
DURATIONS = {"timedelta", "timedelta64"}

_FEW_PLACEHOLDERS = 5
_GLANCE = 100
_TRUTHS = {"true": 1, "false": 0}
_DIGIT = re.compile(r"\d")
WITH_A_POINT = {"$", "£", "¥", "₹", "USD", "GBP", "JPY"}


def if_plain(levels: pd.Index) -> tuple[Reading, tuple[str, ...]] | None:
    """Return the kind of text that is written as programs do, and any words among it."""
    verdict = type_text(text_array(levels), np.ones(len(levels)), _PLAIN_READERS)
    if verdict.kind != "text":
        return "number" if verdict.kind == "number" else "date", ()
    is_word = verdict.misfits.get("number")
    if is_word is not None and is_word.sum() <= _FEW_PLACEHOLDERS:
        return "number", tuple(levels[is_word])
    return None


def style_of(levels: pd.Index, are_many: bool) -> tuple[Reading, str]:
    """Return the kind and the convention of text that is written as people do."""
    if not any(map(_DIGIT.search, levels[:_GLANCE])):
        return "category", ""
    text = without_gaps(levels).drop_null()
    # A few numbers may well be codes.
    readers = STYLED if are_many and not has_codes(text) else {"date": STYLED["date"]}
    verdict = type_text(text, np.ones(len(text)), readers)
    if (
        verdict.kind == "number"
        and "." in verdict.readings
        and unit_of(text) in WITH_A_POINT
    ):
        return "number", "."
    if verdict.kind == "text" or len(verdict.readings) > 1:
        return "category", AMBIGUOUS if verdict.readings else ""
    (convention,) = verdict.readings
    return "number" if verdict.kind == "number" else "date", convention or AGREED


def inferred_type(values: pd.Series) -> str:
    """Return pandas' name for what the cells that are not missing hold."""
    if isinstance(values.dtype, pd.ArrowDtype):
        return types.infer_dtype(values.dropna().head(100).tolist())
    return types.infer_dtype(values.dropna() if values.dtype == object else values)


def as_values(values: pd.Series, kind: str, convention: str) -> Floats:
    """Return numbers, or days for the kind "date"; or raise if a cell is neither."""
    plain = _as_numbers if kind == "number" else _as_days
    if values.dtype.kind in "biufM":
        return plain(values)
    if not convention:
        try:
            return plain(values)
        except ValueError:  # a later table may spell out what the pool had typed
            if kind == "number":
                return plain(values.astype(object).map(_if_truth))
            convention = AGREED
    codes, cells = pd.factorize(values.astype(object))
    is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
    found = np.full(len(cells) + 1, np.nan)
    found[:-1][~is_text] = plain(pd.Series(cells[~is_text], dtype=object))
    found[:-1][is_text] = _as_styled(cells[is_text], kind, convention)
    return found[codes]


def _if_truth(cell: object) -> object:
    return _TRUTHS.get(cell.lower(), cell) if isinstance(cell, str) else cell


def _as_styled(words: pd.Index, kind: str, convention: str) -> Floats:
    readings = STYLED[kind](text := without_gaps(words))
    if convention == AGREED:
        first, second = readings.values()
        found = np.where((first == second) | np.isnan(second), first, np.nan)
        found = np.where(np.isnan(first), second, found)
    else:
        found = readings[convention]
    if (unread := np.isnan(found) & mask(text.is_valid())).any():
        word = words[unread][0][:40]
        raise ValueError(f"{word!r} is not written as the pool's are, or is ambiguous.")
    return found


def _as_numbers(values: pd.Series) -> Floats:
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if values.dtype.kind not in "biuf":
        if inferred_type(values) in DURATIONS:
            values = pd.to_timedelta(values.astype(object)) / pd.Timedelta(days=1)
        else:
            values = values.astype(object).where(values.notna(), np.nan)
    # A copy, since pandas 2 lets a write to the result reach the user's own table.
    return np.array(values.to_numpy(dtype=float, na_value=np.nan))


def _as_days(values: pd.Series) -> Floats:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif values.dtype.kind in "biuf" and values.notna().any():
        raise ValueError("it holds numbers.")
    elif isinstance(values.dtype, pd.ArrowDtype | pd.CategoricalDtype):
        values = values.astype(object)
    # Microseconds reach dates such as 9999-12-31, which overflow in nanoseconds.
    try:
        utc = pd.to_datetime(values, utc=True, format="ISO8601").dt.tz_localize(None)
        moments = utc.to_numpy().astype("datetime64[us]")
    except pd.errors.OutOfBoundsDatetime:  # pandas 2 reaches them only one at a time
        moments = np.array(
            [pd.Timestamp(v).asm8.astype("datetime64[us]") for v in values]
        )
    since = moments - np.datetime64(0, "us")
    return np.asarray(since / np.timedelta64(1, "D"))


def _plain_numbers(words: Text) -> Readings:
    text = words.to_pandas()
    numbers = _all_or_none(_as_numbers, text)
    if np.isnan(numbers).any():
        numbers = pd.to_numeric(text.astype(object), errors="coerce").to_numpy(float)
    return {"": numbers}


def _plain_dates(words: Text) -> Readings:
    return {"": _all_or_none(_as_days, words.to_pandas())}


def _all_or_none(read: Callable[[pd.Series], Floats], text: pd.Series) -> Floats:
    """Read every word, with 0 for one such as "nan"; or return NaN for all."""
    with warnings.catch_warnings(), suppress(TypeError, ValueError, OverflowError):
        warnings.simplefilter("ignore")
        return np.nan_to_num(read(text))
    return np.full(len(text), np.nan)


# A frame's text is only taken for what `Column.encode` can read back.
_PLAIN_READERS = {"number": _plain_numbers, "date": _plain_dates}
