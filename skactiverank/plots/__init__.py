"""Plots of a fitted ranker or a back-test, in scikit-learn's Display convention."""

from skactiverank.plots._backtest import BacktestDisplay
from skactiverank.plots._cells import AllocationDisplay, CellRatesDisplay
from skactiverank.plots._curves import LearningCurveDisplay, ProgressDisplay
from skactiverank.plots._daily import DailyDisplay
from skactiverank.plots._events_found import EventsFoundDisplay
from skactiverank.plots._grid_map import GridMapDisplay
from skactiverank.plots._roc import RocBandDisplay
from skactiverank.plots._stability import StabilityDisplay

__all__ = [
    "AllocationDisplay",
    "BacktestDisplay",
    "CellRatesDisplay",
    "DailyDisplay",
    "EventsFoundDisplay",
    "GridMapDisplay",
    "LearningCurveDisplay",
    "ProgressDisplay",
    "RocBandDisplay",
    "StabilityDisplay",
]
