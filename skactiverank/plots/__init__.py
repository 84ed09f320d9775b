"""Plots of a fitted `ActiveBipartiteRanker`, in scikit-learn's Display convention."""

from skactiverank.plots._allocation import AllocationDisplay
from skactiverank.plots._cell_rates import CellRatesDisplay
from skactiverank.plots._events_found import EventsFoundDisplay
from skactiverank.plots._grid_map import GridMapDisplay
from skactiverank.plots._learning_curve import LearningCurveDisplay
from skactiverank.plots._progress import ProgressDisplay
from skactiverank.plots._roc_band import RocBandDisplay
from skactiverank.plots._stability import StabilityDisplay

__all__ = [
    "AllocationDisplay",
    "CellRatesDisplay",
    "EventsFoundDisplay",
    "GridMapDisplay",
    "LearningCurveDisplay",
    "ProgressDisplay",
    "RocBandDisplay",
    "StabilityDisplay",
]
