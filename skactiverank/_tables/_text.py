"""Text that holds booleans, numbers or dates, in the styles that people write them.

Files and data frames both ask here, and differ only in the spellings that they accept.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Arrow ships no type information.
Text = Any

Readings = dict[str, np.ndarray]
"""Values, with NaN or NaT where unfit, by convention: "." or "dmy", say; "" is any."""
Reader = Callable[[Text], Readings]

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT"}
    | {"\\N", "#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# In a column of text these may be categories, so they are gaps only among values.
PLACEHOLDERS = frozenset(
    {"-", "--", "–", "—", ".", "..", "na", "n.a.", "n/a", "nan", "none", "null"}
    | {"missing", "unknown"}
)
_SAMPLE = 1000


def text_array(values: Any) -> Text:
    """Return strings as an Arrow array that may hold more than 2 GB."""
    return pa.array(values, pa.large_string())


def mask(flags: Any) -> np.ndarray:
    """Return Arrow booleans as NumPy's, with nulls as False."""
    return np.asarray(pc.fill_null(flags, False), dtype=bool)


def matching(column: Text, pattern: str) -> np.ndarray:
    """Return which cells contain the pattern."""
    return mask(pc.match_substring_regex(column, pattern))


def among(column: Text, words: Any) -> np.ndarray:
    """Return which cells are one of the words."""
    return mask(pc.is_in(column, value_set=text_array(list(words))))


def without(column: Text, unwanted: np.ndarray) -> Text:
    """Replace some cells with nulls."""
    if not unwanted.any():
        return column
    # Not `if_else`, which corrupts sliced text in older releases of Arrow.
    return column.take(pa.array(np.arange(len(column)), mask=unwanted))


@dataclass(frozen=True)
class Verdict:
    """What some text holds.

    Attributes
    ----------
    kind : str
        The first kind that fits every word, or else "text".
    readings : dict
        The values under each convention that fits.
    misfits : dict
        For each kind that was tried in full and failed, which words it cannot read.
    """

    kind: str
    readings: Readings = field(default_factory=dict)
    misfits: dict[str, np.ndarray] = field(default_factory=dict)


def type_text(
    words: Text, counts: np.ndarray, readers: Mapping[str, Reader]
) -> Verdict:
    """Try each kind in turn on a column's distinct words.

    `counts` says how many rows hold each word. One that no row holds need not fit.
    """
    misfits = {}
    for kind, read in readers.items():
        if len(readers) > 1 and len(words) > _SAMPLE:
            sample = read(words[:_SAMPLE]).values()
            if all(pd.isna(values).mean() > 0.9 for values in sample):
                continue
        readings = read(words)
        unfit = {key: pd.isna(v) & (counts > 0) for key, v in readings.items()}
        if fitting := {key: readings[key] for key in unfit if not unfit[key].any()}:
            first, *others = fitting.values()
            agree = others and np.array_equal(first, others[0], equal_nan=True)
            return Verdict(kind, {"": first} if agree else fitting)
        misfits[kind] = min(unfit.values(), key=lambda flags: counts[flags].sum())
    return Verdict("text", misfits=misfits)


_TRUTHS = {"true": 1.0, "false": 0.0}
_LOOSE_TRUTHS = _TRUTHS | {"yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}


def read_booleans(text: Text, loose: bool) -> Readings:
    """Read true and false as 1 and 0; if `loose`, also yes, no, 1 and 0."""
    truths = _LOOSE_TRUTHS if loose else _TRUTHS
    found = pc.index_in(pc.utf8_lower(text), value_set=text_array(list(truths)))
    return {"": np.asarray(pa.array(list(truths.values())).take(found))}


_CODE = r"^(?:\+?0\d+|[+-]?\d{16,})$"
_UNIT = r"[$€£¥₹%]|R\$| (?:EUR|USD|GBP|CHF|JPY|kr|zł|Kč)$|^(?:EUR|USD|GBP|CHF|JPY) "


def _number_pattern(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    whole = (
        rf"\d+|[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+|(?:[ '’]\d{{3}})+)"
        r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    )
    number = (
        rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d{{1,3}})?"
    )
    return rf"^[+-]?(?:{number}|(?i:inf|infinity))$"


def has_codes(text: Text) -> bool:
    """Tell whether reading as numbers would lose leading zeros or last digits."""
    return bool(matching(text, _CODE).any())


def may_be_grouped(text: Text) -> bool:
    """Tell whether every point in the column could separate thousands."""
    pointed = text.filter(pc.match_substring(text, "."))
    grouped = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
    return len(pointed) > 0 and all(
        matching(part, grouped).all() for part in (pointed[:1000], pointed)
    )


def plain_numbers(text: Text) -> np.ndarray | None:
    """Return the numbers if all are written as programs write them, such as -1.5e3."""
    try:
        # A failing cast costs a full pass, so a sample goes first.
        text[:100].cast(pa.float64())
        return np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def styled_numbers(text: Text) -> Readings:
    """Return the numbers under each decimal mark, with NaN for what does not fit.

    A currency is dropped and a percentage divided by 100, if the whole column agrees.
    """
    text = _normalised(text)
    if unit := unit_of(text):
        text = pc.replace_substring_regex(text, f"^(-?)(?:{_UNIT}) ?", r"\1")
        text = pc.replace_substring_regex(text, f"^\\((?:{_UNIT}) ?", "(")
        text = pc.replace_substring_regex(text, f" ?(?:{_UNIT})(\\)?)$", r"\1")
    scale = 100 if unit == "%" else 1
    if matching(text, "[)-]$").any():
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    return {decimal: _read_numbers(text, decimal) / scale for decimal in ".,"}


def unit_of(text: Text) -> str:
    """Return the currency or percent sign on which a column agrees, or ""."""
    text = _normalised(text)
    if not (has_unit := matching(text, _UNIT)).any():
        return ""
    found = pc.extract_regex(text.filter(pa.array(has_unit)), f"(?P<unit>{_UNIT})")
    unit, *others = found.field(0).unique().to_pylist()
    is_bare = ~has_unit & matching(text, "[1-9]")
    return "" if others or (unit == "%" and is_bare.any()) else unit.strip()


def _normalised(text: Text) -> Text:
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    return pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")


def _read_numbers(text: Text, decimal: str) -> np.ndarray:
    text = without(text, ~matching(text, _number_pattern(decimal)))
    if decimal == ",":
        text = without(text, matching(text, ",.*,"))
    for mark in " '’" + ("," if decimal == "." else "."):
        text = pc.replace_substring(text, mark, "")
    return np.asarray(pc.replace_substring(text, decimal, ".").cast(pa.float64()))


_MONTHS = [
    "jan",
    "feb",
    "mar",
    "apr",
    "may",
    "jun",
    "jul",
    "aug",
    "sep",
    "oct",
    "nov",
    "dec",
]
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_CERTAIN = (
    rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_DAY}[ -]?{_NAME}[ -]?{_YEAR}",
    rf"{_NAME} {_DAY},? (?P<year>\d{{4}})",
)
# A short year needs padded days and months, or version numbers would pass.
_DOTTED = (
    rf"{_DAY}\.{_MONTH}\.(?P<year>\d{{4}})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
)
_EITHER_WAY = (rf"{_DAY}/{_MONTH}/{_YEAR}", rf"{_DAY}-{_MONTH}-(?P<year>\d{{4}})")
_NO_DATE = np.datetime64("NaT", "us")


def read_dates(text: Text, dots_vary: bool) -> Readings:
    """Return the dates with the day first and with the month first, NaT if unfit.

    Times with an offset become UTC. Dates with dots start with the day unless
    `dots_vary`. Two-digit years are 1930 to 2029, as in spreadsheets.
    """
    try:
        text[:100].cast(pa.timestamp("us"))
        iso = np.asarray(text.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        pass
    else:
        return {"dmy": iso, "mdy": iso}
    text = pc.utf8_lower(text)
    readings = {order: np.full(len(text), _NO_DATE) for order in ("dmy", "mdy")}
    for form in _CERTAIN + _DOTTED + _EITHER_WAY:
        pattern = f"^{form}{_TIME}$"
        if (fits := matching(text, pattern)).any():
            parts = pc.extract_regex(text.filter(pa.array(fits)), pattern)
            swap = form in _EITHER_WAY or (form in _DOTTED and dots_vary)
            readings["dmy"][fits] = dates = _assemble(parts, "day", "month")
            readings["mdy"][fits] = _assemble(parts, "month", "day") if swap else dates
    return readings


def _dates_in_days(text: Text) -> Readings:
    readings = read_dates(text, dots_vary=False).items()
    start, day = np.datetime64(0, "us"), np.timedelta64(1, "D")
    return {order: (dates - start) / day for order, dates in readings}


STYLED: dict[str, Reader] = {"number": styled_numbers, "date": _dates_in_days}
"""The spellings of a file, for the text of a data frame."""


def without_gaps(words: pd.Index) -> Text:
    """Return words without their padding, and nulls for those that stand for no value."""
    text = pc.utf8_trim_whitespace(
        text_array([w.encode(errors="replace") for w in words])
    )
    return without(
        text, among(text, MISSING) | among(pc.utf8_lower(text), PLACEHOLDERS)
    )


def has_dotted_dates(column: Text) -> bool:
    """Tell whether a column holds text such as 31.01.2024."""
    is_text = pa.types.is_large_string(column.type)
    return is_text and bool(matching(column, r"^\d\d?\.\d\d?\.\d\d").any())


def _assemble(parts: Text, day_field: str, month_field: str) -> np.ndarray:
    year, month, day = (
        _date_part(parts, name).astype(np.int64)
        for name in ("year", month_field, day_field)
    )
    is_short = np.asarray(pc.binary_length(parts.field("year"))) == 2
    year += is_short * np.where(year < 30, 2000, 1900)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    hour, half = _date_part(parts, "hour"), parts.field("half")
    valid = (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    valid &= (hour < 24) & (year > 0)
    hour = np.where(mask(pc.equal(half, "")), hour, hour % 12)
    hour += 12 * mask(pc.equal(half, "pm"))
    offset = 60 * _date_part(parts, "zone_hour") + _date_part(parts, "zone_minute")
    offset *= np.where(mask(pc.equal(parts.field("sign"), "-")), -1, 1)
    seconds = 60 * (60 * hour + _date_part(parts, "minute") - offset)
    seconds += _date_part(parts, "second")
    return np.where(valid, days + np.rint(seconds * 1e6).astype("m8[us]"), _NO_DATE)


def _date_part(parts: Text, name: str) -> np.ndarray:
    text = parts.field(name)
    if text[0].as_py() in _MONTHS:
        return np.asarray(pc.index_in(text, value_set=text_array(_MONTHS))) + 1.0
    return np.array(pc.utf8_lpad(text, 1, "0").cast(pa.float64()))
