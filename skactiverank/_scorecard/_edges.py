"""Round numbers and dates at which a column may be cut."""

import math
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from skactiverank._arrays import Floats
from skactiverank._table._rounding import blurred

# Narrower in the tails, where rare events live.
_QUANTILES = np.r_[0.005, 0.015, 0.03, np.linspace(0.05, 0.95, 19), 0.97, 0.985, 0.995]
# A value that this share of the rows hold, such as 0, can have a bin to itself.
_COMMON_SHARE = 0.05
# An edge may stray from its quantile by this part of the way to the next one.
_LEEWAY = 0.4


def candidate_edges(numbers: Floats, is_date: bool) -> Floats:
    """Return rising edges near fixed quantiles, which leave no bin empty."""
    numbers = numbers[~np.isnan(numbers)]
    values, counts = np.unique(
        np.floor(numbers) if is_date else numbers, return_counts=True
    )
    # Gap i lies between values i and i + 1. Each edge is sought in a run of gaps.
    first = last = np.arange(max(values.size - 1, 0))
    if first.size > _QUANTILES.size:
        below = np.cumsum(counts)[:-1] / counts.sum()
        steps = np.diff(np.r_[0, _QUANTILES, 1])
        reach = _LEEWAY * np.minimum(steps[:-1], steps[1:])
        common = np.flatnonzero(counts >= _COMMON_SHARE * counts.sum())
        beside = np.r_[common - 1, common].clip(0, below.size - 1)
        first, last = (
            np.r_[beside, np.rint(np.interp(at, below, first)).astype(np.intp)]
            for at in (_QUANTILES - reach, _QUANTILES + reach)
        )
    roundest: Callable[[float, float], float] = _roundest_day if is_date else _roundest
    edges = np.unique(
        [roundest(*pair) for pair in zip(values[first], values[last + 1], strict=True)]
    )
    edges = blurred(edges, values, counts)
    return np.ceil(edges) if is_date else edges


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    start, end = Decimal(repr(float(low))), Decimal(repr(float(high)))
    top = max(abs(start), abs(end)).adjusted()
    for power in range(top, top - 17, -1):
        for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            least, most = math.floor(start / step) + 1, math.floor(end / step)
            if (
                least <= most
                and low < (edge := float((least + most) // 2 * step)) <= high
            ):
                return edge
    return float(high)


def _roundest_day(low: float, high: float) -> float:
    """Return the start of a year or a month if there is one, in days as for `_roundest`."""
    for unit in "YM":
        start = np.datetime64(int(high), "D").astype(f"M8[{unit}]").astype("M8[D]")
        if (day := float(start.astype(np.int64))) > low:
            return day
    return (low + high) // 2 + ((low + high) // 2 == low)
