"""When rows came, as numbers of days."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Floats
from skactiverank._tables._columns import Column, refuse_ambiguous
from skactiverank._tables._schema import Schema
from skactiverank._tables._source import Table
from skactiverank.exceptions import CampaignError

_DATED = ("date", "hour", "weekday")
# A larger number is a count of seconds, or a date written as 20240131.
_MOST_DAYS = 1_000_000
# A time is a slip if it lies so far past the others, and under this share of rows do.
_LEAP_DAYS, _LEAP_LIVES, _LEAPING_SHARE = 14, 2, 0.1


def read_times(time: Any, table: Table, schema: Schema) -> tuple[Floats, bool]:
    """Return each row's time in days, and whether those are dates.

    `time` is a column of the table, which is then read as the pool's is, or the times.
    """
    column = None
    if np.ndim(time) == 0:
        values = table.column(position := table.position(time, "time"))
        known = (
            c for c in schema.columns if c.position == position and c.kind in _DATED
        )
        column = next((replace(c, kind="date") for c in known), None)
    elif np.shape(time) == (table.n_rows,):
        values = pd.Series(time)
    else:
        raise ValueError(
            f"time must name a column of X, or hold one time for each of its "
            f"{table.n_rows:,} rows; got shape {np.shape(time)}."
        )
    column = column or Column.learn(0, "time", values)
    refuse_ambiguous([column])
    is_time = column.kind in ("date", "number") and values.dtype.kind not in "bm"
    days = column.encode(values) if is_time else np.full(table.n_rows, np.nan)
    if (wrong := np.flatnonzero(~(np.abs(days) < _MOST_DAYS))).size:
        raise ValueError(
            f"Every row needs a time: a date, or a number of days under a million. "
            f"{wrong.size:,} have none, such as {values.tolist()[wrong[0]]!r} in row "
            f"{wrong[0] + 1:,}. Fill them in, or convert them to dates."
        )
    return days, column.kind == "date"


def refuse_leap(times: Floats, before: float, lifetime: float, has_dates: bool) -> None:
    """Raise if a few rows lie so far ahead that they would retire all others for good.

    `before` is the newest time so far.
    """
    rising = np.maximum(np.sort(times), before)
    leaps = np.flatnonzero(np.diff(rising) >= max(_LEAP_DAYS, _LEAP_LIVES * lifetime))
    if (
        leaps.size
        and (n_ahead := times.size - 1 - leaps[-1]) < _LEAPING_SHARE * times.size
    ):
        last, first = as_days(np.floor(rising[leaps[-1] :][:2]), has_dates).astype(str)
        raise CampaignError(
            f"{n_ahead:,} of the {times.size:,} rows have times from {first} on, and all "
            f"others end on {last}. Age is measured from the newest row, so they would "
            "retire the rest for good. Correct their times or, if those are right, append "
            "them by themselves. No row was added."
        )


def as_days(days: Any, has_dates: bool) -> pd.Index:
    """Return whole days as the user counts them."""
    whole = np.asarray(days).astype(np.int64)
    return pd.Index(whole.astype("datetime64[D]") if has_dates else whole)
