"""From a summary to HTML, with every value escaped."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any

import jinja2
import pandas as pd

from skactiverank._estimate import has_useful_middle
from skactiverank._files import counted
from skactiverank.plots._style import one_line
from skactiverank.report._summary import Summary

_NOTHING = "–"
_LONGEST_TEXT = 200
_ROUNDING: dict[str, Callable[[float], int]] = {
    "nearest": round,
    "down": math.floor,
    "up": math.ceil,
}


def render(title: str, summary: Summary, figures: dict[str, str]) -> str:
    """Fill in the template of a ranking's report."""
    return fill("report.html.jinja", **vars(summary), title=title, figures=figures)


def fill(template: str, **values: Any) -> str:
    """Fill in any of our templates."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skactiverank.report", "_templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        text=text,
        value=value,
        number=number,
        percent=percent,
        outward=outward,
        counted=counted,
    )
    environment.globals.update(has_useful_middle=has_useful_middle)
    return environment.get_template(template).render(values)


def text(value: Any, width: int = _LONGEST_TEXT) -> str:
    """Write one of the user's values, at a bounded length."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, datetime):
        value = f"{value:%Y-%m-%d %H:%M:%S %Z}".strip()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)  # a gap in a column turns its ids and labels into floats
    return one_line(value, width)


def value(cell: Any) -> str:
    """Write one cell of the user's table, short enough for a line of reasons."""
    if not pd.api.types.is_scalar(cell):
        return "a vector"
    if isinstance(cell, float) and not cell.is_integer() and not math.isnan(cell):
        return f"{cell:.0f}" if abs(cell) >= 10_000 else f"{cell:.4g}"
    return text(cell, 60).removesuffix(" 00:00:00") or "missing"


def number(value: float, digits: int = 0, rounding: str = "nearest") -> str:
    """Write a figure. A guarantee is rounded outward, so that it stays true."""
    if pd.isna(value):
        return _NOTHING
    # The inner rounding keeps 0.07 from going up to 0.071 on a float's last bit.
    rounded = _ROUNDING[rounding](round(value * 10**digits, 9)) / 10**digits
    return f"{rounded:,.{digits}f}".replace("-", "−")


def percent(share: float, digits: int | None = None, rounding: str = "nearest") -> str:
    """Write a share, by default with enough digits that a rare event is not 0.0%."""
    if pd.isna(share):
        return _NOTHING
    digits = _digits(share) if digits is None else digits
    return f"{number(100 * share, digits, rounding)}%"


def outward(lower: float, upper: float) -> str:
    """Write a guaranteed range of shares."""
    digits = _digits(upper)
    return f"{percent(lower, digits, 'down')} to {percent(upper, digits, 'up')}"


def _digits(share: float) -> int:
    return 1 + (0 < share < 0.01) + (0 < share < 0.001)
