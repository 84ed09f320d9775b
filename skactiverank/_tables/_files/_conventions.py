"""Settle how a column is written: by the file, or else by the pool's file.

A value such as 1,234 or 01/02/2024 can be read in two ways. Each column keeps every
reading that fits all its cells, and what is known from elsewhere settles the rest.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._tables._files._cells import Cells, Grid
from skactiverank._tables._files._errors import FileError, shown
from skactiverank._tables._files._options import ReadOptions
from skactiverank._tables._text import Readings, has_dotted_dates
from skactiverank._tables._values import WITH_A_POINT

Conventions = dict[str, dict[str, dict[str, Any]]]
"""Under "columns", for each column of numbers or dates, those that apply of:

decimal_mark : "." or ","
unit : "%", or a currency as it was written
date_order : "dmy" or "mdy"
dotted_dates : True, if written as 31.01.2024

These names are stored in campaigns, so they never change.
"""

_FIELDS = {"number": "decimal_mark", "date": "date_order"}
_CHOICES = {"number": {".", ","}, "date": {"dmy", "mdy"}}
_IN_WORDS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}


@dataclass
class Draft:
    """A column's kind, and its values under each convention that fits."""

    kind: str
    text: Cells
    readings: Readings = field(default_factory=dict)
    unit: str = ""
    is_styled: bool = False
    """Whether its cells are more than plain numbers."""

    @property
    def proven(self) -> str:
        """The only convention that fits, or ""."""
        return next(iter(self.readings)) if len(self.readings) == 1 else ""


@dataclass(frozen=True)
class Precedent:
    """What is known of a column from the pool: its conventions, and its values."""

    written: Mapping[str, Any] = field(default_factory=dict)
    values: pd.Series | None = None

    def convention(self, kind: str) -> str:
        """Return the pool's decimal mark or date order, or ""."""
        return str(self.written.get(_FIELDS.get(kind, ""), ""))


def settle(
    drafts: Mapping[str, Draft],
    pool: Mapping[str, Precedent],
    grid: Grid,
    options: ReadOptions,
) -> tuple[dict[str, np.ndarray], Conventions]:
    """Return the values of each column that is not text, and how it was written."""
    proven = {draft.proven for draft in drafts.values()}
    if "," in proven:
        grid.source += ", decimal comma"
    proven |= {options.decimal or "", options.dates or ""}
    # A column that is written as it was in the pool shows no change in the others.
    changed = {
        d.proven for n, d in drafts.items() if d.proven != pool[n].convention(d.kind)
    }
    values, written = {}, {}
    for name, draft in drafts.items():
        if not draft.readings:
            continue
        usual = pool[name].convention(draft.kind)
        evident = proven & _CHOICES.get(draft.kind, set())
        if len(draft.readings) == 1:
            key = draft.proven
        elif usual and (usual in evident or not evident & changed):
            key = _as_in_pool(name, draft, pool[name], grid)
        else:
            key = min(evident) if len(evident) == 1 else _by_default(name, draft, grid)
        if usual and key not in ("", usual):
            grid.notes.append(
                f"Column {shown(name)} is read with {_IN_WORDS[key]}, though the pool "
                f"has {_IN_WORDS[usual]}."
            )
        values[name] = draft.readings[key]
        if draft.kind == "number":
            _check_unit(name, draft, values[name], pool[name], grid)
            _check_serial_dates(name, values[name], pool[name], grid)
        if facts := _facts(draft, key, evident):
            written[name] = facts
    return values, {"columns": written}


def _facts(draft: Draft, key: str, evident: set[str]) -> dict[str, Any]:
    """Say how a column is written; where it does not show that, as the others are."""
    if draft.kind not in _FIELDS:
        return {}
    facts = {
        _FIELDS[draft.kind]: key or (min(evident) if len(evident) == 1 else ""),
        "unit": draft.unit,
        "dotted_dates": draft.kind == "date" and has_dotted_dates(draft.text),
    }
    return {name: fact for name, fact in facts.items() if fact}


def _as_in_pool(name: str, draft: Draft, pool: Precedent, grid: Grid) -> str:
    """Follow the pool, unless the values then lie where the pool's never did."""
    usual = pool.convention(draft.kind)
    if draft.kind == "number":
        ours = draft.readings[usual]
        (other,) = (values for key, values in draft.readings.items() if key != usual)
        differs = ours != other
        (ours_in, ours_off), (other_in, other_off) = (
            _fit(values[differs], pool.values) for values in (ours, other)
        )
        if other_in > ours_in and other_off < ours_off:
            raise _ambiguous(name, draft, grid)
    grid.notes.append(
        f"Column {shown(name)} is read with {_IN_WORDS[usual]}, as in the pool."
    )
    return usual


def _by_default(name: str, draft: Draft, grid: Grid) -> str:
    # Where the decimal mark is a comma, programs separate by something else.
    has_commas = grid.separator == "," and len(grid.columns) > 1
    cell = draft.text[_first_doubt(draft)].as_py()
    if draft.kind == "number" and has_commas and "." in cell:
        return "."
    # Those who write a decimal comma put the sign after the amount, or a space between.
    is_grouped = re.search(r"(?<!R)[$£¥₹€]\d", cell) or (
        draft.unit in WITH_A_POINT and grid.separator != ";"
    )
    if is_grouped and "," in cell:
        return "."
    raise _ambiguous(name, draft, grid)


def _first_doubt(draft: Draft) -> int:
    first, second = draft.readings.values()
    return int(((first != second) & pd.notna(first)).argmax())


def _ambiguous(name: str, draft: Draft, grid: Grid) -> FileError:
    row = _first_doubt(draft)
    values = [reading[row] for reading in draft.readings.values()]
    if draft.kind == "date":
        both = " or ".join(str(value.astype("datetime64[D]")) for value in values)
        choice = "--dates dmy if the day comes first, or --dates mdy if the month does"
    else:
        both = " or ".join(f"{value:.15g}" for value in values)
        choice = "--decimal . or --decimal , to name the decimal mark"
    return FileError(
        f"{shown(draft.text[row].as_py())} in column {shown(name)} could be {both}. "
        f"Pass {choice}.",
        grid.lines[row],
    )


def _check_unit(
    name: str, draft: Draft, values: np.ndarray, pool: Precedent, grid: Grid
) -> None:
    """Notice another currency, or a percent sign that has come or gone."""
    ours, usual = draft.unit, pool.written.get("unit", "")
    is_known = pool.written or pool.values is not None
    if ours == usual or not is_known or not magnitudes(values).size:
        return
    if "%" not in (ours, usual):
        if ours and usual:
            grid.warnings.append(
                f"Column {shown(name)} is in {ours} here and in {usual} in the pool. "
                "Nothing was converted."
            )
        return
    where = "here but not in the pool" if ours == "%" else "in the pool but not here"
    change = f"Column {shown(name)} has percent signs {where}, and 45% is read as 0.45"
    # Without a sign, 45% may be 0.45 or 45. The pool's values tell which.
    ours_in, ours_off = _fit(values, pool.values)
    other_in, other_off = _fit(values * (100 if ours == "%" else 0.01), pool.values)
    if other_in >= ours_in and other_off < ours_off:
        raise FileError(
            f"{change}, so its values are 100 times too "
            f"{'small' if ours == '%' else 'large'}. Write them as the pool does.",
            grid.lines[np.argmax(np.abs(values) > 0)],
        )
    if ours_in > other_in:
        grid.notes.append(f"{change}.")
    else:
        grid.warnings.append(f"{change}. Check that both are on one scale.")


_DATE_NAME = re.compile(
    r"(?i:(?<![a-z])(date|datum|fecha|dt|dob|timestamp)(?![a-z])|_(at|on)$)|Date(?![a-z])"
)
_FIRST_SERIAL, _LAST_SERIAL = 7306, 54_789  # the years 1920 and 2050


def _check_serial_dates(
    name: str, values: np.ndarray, pool: Precedent, grid: Grid
) -> None:
    """Notice dates that a spreadsheet saved as its count of days."""
    if pool.written or pool.values is not None or not _DATE_NAME.search(name):
        return
    days = values[~pd.isna(values)]
    if days.size and days.min() >= _FIRST_SERIAL and days.max() <= _LAST_SERIAL:
        date = np.datetime64("1899-12-30") + int(days[0])
        grid.warnings.append(
            f"Column {shown(name)} is read as numbers, but may be dates that a spreadsheet "
            f"saved as serial numbers: {int(days[0])} would be {date}. If so, format it as "
            "dates and save again, or later files must write it this way too."
        )


def _fit(values: np.ndarray, pool: pd.Series | None) -> tuple[float, float]:
    """Compare sizes with the pool's: the share in its range, and the medians' gap."""
    if pool is None:
        return 0, 0
    ours, theirs = magnitudes(values), magnitudes(pool.dropna().to_numpy(float))
    if not (ours.size and theirs.size):
        return 0, 0
    inside = (ours >= theirs.min() - 1e-9) & (ours <= theirs.max() + 1e-9)
    return float(inside.mean()), float(abs(np.median(ours) - np.median(theirs)))


def magnitudes(values: np.ndarray) -> np.ndarray:
    """Return the orders of magnitude of the values that have one."""
    return np.log10(np.abs(values[np.isfinite(values) & (values != 0)]))
