"""Numbers that are codes and no amounts, such as a bureau's −9999 for "no record"."""

from itertools import product

import numpy as np

from skactiverank._base._arrays import Floats
from skactiverank._tables._rounding import FEWEST_ROWS

_LEAST_ROWS, _LEAST_SHARE = 10, 0.003
_MOST_AT_AN_END = 5
# Among fewer values than this, one may well be far from the others, as a long term is.
_MANY_VALUES = 10
_WIDE_GAP = 5


def sentinels(numbers: Floats, weights: Floats | None = None) -> Floats:
    """Return the common values that lie far below or above the rest, rising.

    Examples
    --------
    >>> sentinels(np.r_[np.arange(300, 850), [-9999, -8888, 850] * 20]).tolist()
    [-9999.0, -8888.0]
    """
    weights = np.ones(numbers.size) if weights is None else weights
    known = ~np.isnan(numbers)
    values, where = np.unique(numbers[known] / 2, return_inverse=True)
    counts = np.bincount(where, weights[known]).astype(float)
    common = counts >= max(_LEAST_ROWS, _LEAST_SHARE * weights.sum())
    common &= np.bincount(where) >= FEWEST_ROWS  # however much a few rows weigh
    n_low, n_high = (
        range(np.flatnonzero(end[:_MOST_AT_AN_END]).max(initial=-1) + 2)
        for end in (common, common[::-1])
    )
    for low, high in sorted(product(n_low, n_high), key=sum, reverse=True)[:-1]:
        rest = slice(low, max(values.size - high, 0))
        if values[rest].size > 2 and _stands_apart(values, counts, rest):
            common[rest] = False
            return 2 * values[common]
    return values[:0]


def _stands_apart(values: Floats, counts: Floats, rest: slice) -> bool:
    """Say whether the values outside a slice are far from those in it."""
    inside, through = values[rest], np.cumsum(counts[rest])
    first, last = inside[
        np.searchsorted(through, through[-1] * np.array([0.005, 0.995]))
    ]
    far = last - first if inside.size >= _MANY_VALUES else _WIDE_GAP * np.ptp(inside)
    far = max(far, _WIDE_GAP * (step := np.median(np.diff(inside))))
    if rest.stop < values.size and values[rest.stop] - inside[-1] <= far:
        return False
    if not rest.start:
        return True
    below = values[rest.start - 1]
    # However widely amounts vary, a negative number stands out if none of them is.
    is_negative = below < 0 <= inside[0] and inside.size >= _MANY_VALUES
    return bool(inside[0] - below > (_WIDE_GAP * step if is_negative else far))
