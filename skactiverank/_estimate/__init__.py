"""How good a ranking is, and the random draws that it takes to tell."""

from skactiverank._estimate._account import Account
from skactiverank._estimate._assessment import Assessment, assess
from skactiverank._estimate._calibration import Calibration
from skactiverank._estimate._cell_account import (
    CellCounts,
    assess_cells,
    with_curve_of,
)
from skactiverank._estimate._cell_order import estimate_cell_order
from skactiverank._estimate._chances import (
    chances_to_count,
    draw_chances,
    draw_systematic,
    draws_to_count,
    more_for_owned,
    n_to_draw,
)
from skactiverank._estimate._clustering import INDEPENDENT, Clustering, shifted_by_group
from skactiverank._estimate._curves import TO_FIND, TO_TEACH, Choice
from skactiverank._estimate._estimate import (
    USEFUL_RATIO,
    Draws,
    Estimate,
    has_useful_middle,
    no_estimate,
)
from skactiverank._estimate._event_rates import EventRates, estimate_event_rates
from skactiverank._estimate._forecast import Forecast, forecast
from skactiverank._estimate._held_out import on_final_scale, with_held_out
from skactiverank._estimate._rate_model import draw_rates
from skactiverank._estimate._weights import WeightedLabels, label_weights

__all__ = [
    "INDEPENDENT",
    "TO_FIND",
    "TO_TEACH",
    "USEFUL_RATIO",
    "Account",
    "Assessment",
    "Calibration",
    "CellCounts",
    "Choice",
    "Clustering",
    "Draws",
    "Estimate",
    "EventRates",
    "Forecast",
    "WeightedLabels",
    "assess",
    "assess_cells",
    "chances_to_count",
    "draw_chances",
    "draw_rates",
    "draw_systematic",
    "draws_to_count",
    "estimate_cell_order",
    "estimate_event_rates",
    "forecast",
    "has_useful_middle",
    "label_weights",
    "more_for_owned",
    "n_to_draw",
    "no_estimate",
    "on_final_scale",
    "shifted_by_group",
    "with_curve_of",
    "with_held_out",
]
