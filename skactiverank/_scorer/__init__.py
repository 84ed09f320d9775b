"""The default scorer behind learned cells, and the choice of its training rows."""

from skactiverank._scorer._cold_start import cold_start_rows
from skactiverank._scorer._features import Features
from skactiverank._scorer._fit import fit_scorer, fit_with_held_out
from skactiverank._scorer._model import Scorer
from skactiverank._scorer._queries import choose_rows
from skactiverank._scorer._schedule import N_CANDIDATES, batch_sizes

__all__ = [
    "N_CANDIDATES",
    "Features",
    "Scorer",
    "batch_sizes",
    "choose_rows",
    "cold_start_rows",
    "fit_scorer",
    "fit_with_held_out",
]
