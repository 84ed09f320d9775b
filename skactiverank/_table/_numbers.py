"""Read text as numbers, in the styles that spreadsheets and ledgers print."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skactiverank._table._strings import Text, matching, without

_CODE = r"^(?:\+?0\d+|[+-]?\d{16,})$"
_UNIT = r"[$€£¥₹%]|R\$| (?:EUR|USD|GBP|CHF|JPY|kr|zł|Kč)$|^(?:EUR|USD|GBP|CHF|JPY) "


def _pattern(decimal: str) -> str:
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


def styled_numbers(text: Text) -> dict[str, np.ndarray]:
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
    return {decimal: _read(text, decimal) / scale for decimal in ".,"}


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


def _read(text: Text, decimal: str) -> np.ndarray:
    text = without(text, ~matching(text, _pattern(decimal)))
    if decimal == ",":
        text = without(text, matching(text, ",.*,"))
    for mark in " '’" + ("," if decimal == "." else "."):
        text = pc.replace_substring(text, mark, "")
    return np.asarray(pc.replace_substring(text, decimal, ".").cast(pa.float64()))
