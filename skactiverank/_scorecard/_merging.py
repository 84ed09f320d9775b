"""Joining neighbouring bins whose effects hardly differ."""

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._scorecard._characteristic import UNSEEN
from skactiverank._scorecard._shapes import Shapes

# To stay, a bin must explain this much variance of the log-odds, plus this part of its
# column's. So strong columns get about eight bins, and weak ones two or three.
_LEAST_VARIANCE, _LEAST_PART = 3e-4, 3e-3
_EMPTY_SLOT = 1e-9


def simplified(effect: Floats, shares: Floats, shape: Shapes) -> Floats:
    """Give runs of slots their mean effect, and a column that hardly matters none."""
    merged = _in_runs(effect, shares, shape) if effect[:UNSEEN].size else effect
    return merged if shares @ merged**2 > _LEAST_VARIANCE else np.zeros_like(merged)


def _in_runs(effect: Floats, shares: Floats, shape: Shapes) -> Floats:
    slots: Ints = np.arange(shape.n_ordered)
    if not slots.size:
        slots = np.argsort(effect[:UNSEEN], kind="stable")
    values, weights = effect[slots], shares[slots] + _EMPTY_SLOT
    price = _LEAST_VARIANCE + _LEAST_PART * float(shares @ effect**2)
    starts = cheapest_runs(values, weights, price)
    means = np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
    if shape.sign:  # the fit comes close, and this makes it exact
        means = shape.sign * np.maximum.accumulate(shape.sign * means)
    merged = effect.copy()
    merged[slots] = np.repeat(means, np.diff(starts, append=slots.size))
    return merged


def cheapest_runs(values: Floats, weights: Floats, price: float) -> Ints:
    """Return where runs start, for the least weighted squared error plus a price each."""
    mass, total = (np.r_[0, np.cumsum(terms)] for terms in (weights, weights * values))
    cost, start_of = np.zeros(mass.size), np.zeros(mass.size, dtype=np.intp)
    for end in range(1, mass.size):
        # The sum of squares is the same for every way to cut, and is left out.
        costs = cost[:end] - (total[end] - total[:end]) ** 2 / (mass[end] - mass[:end])
        start_of[end], cost[end] = costs.argmin(), costs.min() + price
    starts = [start_of[-1]]
    while starts[-1]:
        starts.append(start_of[starts[-1]])
    return np.array(starts[::-1])
