"""Round numbers that cut a column where its own values would, and give none away."""

import numpy as np

from skactiverank._base._arrays import Bools, Floats, Ints

FEWEST_ROWS = 5
"""A value that fewer rows hold may point to a person, so no model keeps it."""

# Enough for a price, or for noon on some day. Too few for an account or a telephone.
_SHORT_DIGITS = 6


def between(low: Floats, high: Floats) -> Floats:
    """Return the roundest number in the middle half of each range.

    That is `low` where no number lies between the two.
    """
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    found = np.where((low <= middle) & (middle < high), middle, low)
    for coarser in (0, 1):
        rounded = _to_power(middle, _power(2 * reach) + coarser)
        fits = (np.abs(rounded - middle) <= reach) & (low < rounded) & (rounded < high)
        found = np.where(fits, rounded, found)
    return found


def is_long(numbers: Floats) -> Bools:
    """Say which numbers have digits enough to name someone."""
    short = _to_power(numbers, _power(numbers) + 1 - _SHORT_DIGITS)
    return (numbers != 0) & ~np.isclose(short, numbers, rtol=1e-15, atol=0)


def blurred(edges: Floats, values: Floats, counts: Ints) -> Floats:
    """Let each long edge move past a few rows to a rounder place that none of them has.

    `values` are the column's distinct ones, rising, and `counts` their rows. How round an
    edge gets follows the gaps between them, so a large offset loses no low digit that
    matters. Of edges that end up in one gap, the first is kept.
    """
    if (long := is_long(edges)).any():
        through = np.cumsum(counts)
        below = np.append(0, through)[np.searchsorted(values, edges)]
        low, high = (
            values[np.searchsorted(through, rows).clip(max=values.size - 1)]
            for rows in (below + 1 - FEWEST_ROWS, below + FEWEST_ROWS)
        )
        edges = clear_of(np.where(long, between(low, high), edges), values)
    edges = np.sort(edges)
    return edges[np.unique(np.searchsorted(values, edges), return_index=True)[1]]


def clear_of(edges: Floats, values: Floats) -> Floats:
    """Move each long edge that is one of the rising values into the gap below it."""
    above = np.searchsorted(values, edges).clip(max=values.size - 1)
    taken = (values[above] == edges) & is_long(edges)
    return np.where(taken, between(values[(above - 1).clip(min=0)], edges), edges)


def cuts(values: Floats, counts: Ints, gaps: Ints) -> Floats:
    """Return round edges at or near some gaps. Gap i follows value i."""
    return blurred(between(values[gaps], values[gaps + 1]), values, counts)


def in_single(numbers: Floats) -> Floats:
    """Return what single precision makes of some numbers."""
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(float)


def as_typed(numbers: Floats) -> Floats:
    """Return 0.7 for single precision's 0.699999988, and any other number as it is."""
    stored = (in_single(numbers) == numbers) & (numbers != np.floor(numbers))
    typed = numbers.copy()
    typed[stored] = numbers[stored].astype(np.float32).astype(str).astype(float)
    # A fraction such as 1/1024 is exact, and has no short form.
    return np.where(is_long(typed), numbers, typed)


def for_both_precisions(edges: Floats) -> Floats:
    """Lower each edge so that its own value is at or above it in single precision too."""
    typed = as_typed(edges)
    single = in_single(typed)
    comes_back = (typed % 1 != 0) & (as_typed(single) == typed)
    return np.where(comes_back, np.minimum(typed, single), edges)


def _power(numbers: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.floor(np.log10(np.abs(numbers))))


def _to_power(numbers: Floats, power: Floats) -> Floats:
    """Round to multiples of powers of ten; NaN or infinity where floats run out."""
    with np.errstate(all="ignore"):
        # A tenth is no float, but ten is.
        up, down = 10 ** np.maximum(-power, 0), 10 ** np.maximum(power, 0)
        return np.asarray(np.rint(numbers * up / down) * down / up + 0.0)
