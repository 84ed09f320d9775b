"""Each cell's event rate and the overall one, from draws that a policy steered."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from skactiverank._arrays import Floats
from skactiverank._certificate import Evidence
from skactiverank._estimate._rate_model import QUANTILES

_OWN_QUANTILES = np.array([[0.05], [0.95]])


@dataclass(frozen=True, eq=False)
class EventRates:
    """Estimates with approximate 95% intervals; arrays have one entry per cell."""

    by_cell: Floats
    lower: Floats
    upper: Floats
    overall: float
    overall_interval: tuple[float, float]


def estimate_event_rates(evidence: Evidence, rates: Floats) -> EventRates:
    """Summarise `rates` from `draw_rates`, with cells weighted by `evidence.weights`."""
    events, others = evidence.n_events, evidence.n_labels - evidence.n_events
    lower, by_cell, upper = np.quantile(rates, QUANTILES, axis=0)
    # The posterior is right on average over cells, but often misses the most unusual
    # one. So each interval also holds what the cell's own labels suggest.
    own_lower, own_upper = betaincinv(events + 0.5, others + 0.5, _OWN_QUANTILES)
    low, overall, high = np.quantile(rates @ evidence.weights, QUANTILES).tolist()
    # Labels of one class leave the prior to pick among tiny rates, and it is too bold.
    unseen_rate = 1 - 0.05 ** (1 / n) if (n := int(evidence.n_labels.sum())) else 1.0
    if not events.any():
        low, high = 0.0, max(high, unseen_rate)
    if not others.any():
        low, high = min(low, 1 - unseen_rate), 1.0
    return EventRates(
        by_cell,
        np.where(events > 0, np.minimum(lower, own_lower), 0.0),
        np.where(others > 0, np.maximum(upper, own_upper), 1.0),
        overall,
        (low, high),
    )
