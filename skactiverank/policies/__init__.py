"""Policies: which cells to draw from next, given only the counts so far."""

from skactiverank.policies._active_rank import ActiveRank
from skactiverank.policies._adaptive import Adaptive
from skactiverank.policies._baselines import ActiveClassification, Naive, Passive
from skactiverank.policies._protocol import CellView, Policy
from skactiverank.policies._track_and_stop import TrackAndStop

__all__ = [
    "ActiveClassification",
    "ActiveRank",
    "Adaptive",
    "CellView",
    "Naive",
    "Passive",
    "Policy",
    "TrackAndStop",
]
