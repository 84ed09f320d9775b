"""Joining neighbouring bins whose effects hardly differ."""

from dataclasses import replace

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._scorecard._characteristic import UNSEEN, Characteristic


def merged(
    part: Characteristic, n_ordered: int, weights: Floats, price: float
) -> Characteristic:
    """Give runs of slots their mean effect, which keeps a monotone one monotone."""
    log_odds = part.log_odds.copy()
    slots = (
        np.arange(n_ordered)
        if n_ordered
        else np.argsort(log_odds[:UNSEEN], kind="stable")
    )
    starts = cheapest_runs(log_odds[slots], weights[slots], price)
    mass = np.add.reduceat(weights[slots], starts)
    means = np.add.reduceat((weights * log_odds)[slots], starts) / mass
    log_odds[slots] = np.repeat(means, np.diff(starts, append=slots.size))
    if not part.n_bins:
        return replace(part, log_odds=log_odds)
    firsts = np.r_[starts, part.n_bins : part.n_slots]
    return replace(
        part,
        edges=part.edges[starts[1:] - 1],
        log_odds=log_odds[firsts],
        shares=np.add.reduceat(part.shares, firsts),
    )


def cheapest_runs(values: Floats, weights: Floats, price: float) -> Ints:
    """Return where runs start, for the least weighted squared error plus a price each."""
    mass, first, second = (np.r_[0, np.cumsum(weights * values**k)] for k in range(3))
    cost, start_of = np.zeros(mass.size), np.zeros(mass.size, dtype=np.intp)
    for end in range(1, mass.size):
        error = (
            second[end]
            - second[:end]
            - (first[end] - first[:end]) ** 2 / (mass[end] - mass[:end])
        )
        start_of[end] = np.argmin(cost[:end] + error)
        cost[end] = (cost[:end] + error)[start_of[end]] + price
    starts = [start_of[-1]]
    while starts[-1]:
        starts.append(start_of[starts[-1]])
    return np.array(starts[::-1])
