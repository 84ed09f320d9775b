"""How good a ranking is, and the random draws that it takes to tell."""

from skactiverank._estimate._assessment import Assessment, assess
from skactiverank._estimate._calibration import Calibration
from skactiverank._estimate._chances import draw_chances, draw_systematic, n_to_draw
from skactiverank._estimate._cross_fit import cross_fitted
from skactiverank._estimate._estimate import Draws, Estimate, estimate, no_estimate
from skactiverank._estimate._forecast import Forecast, forecast
from skactiverank._estimate._held_out import on_final_scale, with_held_out
from skactiverank._estimate._weights import WeightedLabels, label_weights

__all__ = [
    "Assessment",
    "Calibration",
    "Draws",
    "Estimate",
    "Forecast",
    "WeightedLabels",
    "assess",
    "cross_fitted",
    "draw_chances",
    "draw_systematic",
    "estimate",
    "forecast",
    "label_weights",
    "n_to_draw",
    "no_estimate",
    "on_final_scale",
    "with_held_out",
]
