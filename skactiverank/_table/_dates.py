"""Read text as dates, with or without a time of day."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._table._strings import Text, mask, matching, text_array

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


def read_dates(text: Text, dots_vary: bool) -> dict[str, np.ndarray]:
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


def has_dotted_dates(column: Text) -> bool:
    """Tell whether a column holds text such as 31.01.2024."""
    is_text = pa.types.is_large_string(column.type)
    return is_text and bool(matching(column, r"^\d\d?\.\d\d?\.\d\d").any())


def _assemble(parts: Text, day_field: str, month_field: str) -> np.ndarray:
    year, month, day = (
        _number(parts, name).astype(np.int64)
        for name in ("year", month_field, day_field)
    )
    is_short = np.asarray(pc.binary_length(parts.field("year"))) == 2
    year += is_short * np.where(year < 30, 2000, 1900)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    hour, half = _number(parts, "hour"), parts.field("half")
    valid = (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    valid &= (hour < 24) & (year > 0)
    hour = np.where(mask(pc.equal(half, "")), hour, hour % 12)
    hour += 12 * mask(pc.equal(half, "pm"))
    offset = 60 * _number(parts, "zone_hour") + _number(parts, "zone_minute")
    offset *= np.where(mask(pc.equal(parts.field("sign"), "-")), -1, 1)
    seconds = 60 * (60 * hour + _number(parts, "minute") - offset)
    seconds += _number(parts, "second")
    return np.where(valid, days + np.rint(seconds * 1e6).astype("m8[us]"), _NO_DATE)


def _number(parts: Text, name: str) -> np.ndarray:
    text = parts.field(name)
    if text[0].as_py() in _MONTHS:
        return np.asarray(pc.index_in(text, value_set=text_array(_MONTHS))) + 1.0
    return np.array(pc.utf8_lpad(text, 1, "0").cast(pa.float64()))
