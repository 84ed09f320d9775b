"""How good a ranking is, estimated from random draws within cells."""

from skactiverank._estimate._cell_order import estimate_cell_order
from skactiverank._estimate._estimate import Draws, Estimate, estimate, no_estimate
from skactiverank._estimate._event_rates import EventRates, estimate_event_rates
from skactiverank._estimate._rate_model import draw_rates
from skactiverank._estimate._reordering import rates_fall_somewhere

__all__ = [
    "Draws",
    "Estimate",
    "EventRates",
    "draw_rates",
    "estimate",
    "estimate_cell_order",
    "estimate_event_rates",
    "no_estimate",
    "rates_fall_somewhere",
]
