"""The scikit-learn estimators, and what the other front ends may know of them."""

from skactiverank._estimators._active import (
    ActiveBipartiteRanker,
    ranker_of,
    settings_of,
)
from skactiverank._estimators._base import n_earlier_of
from skactiverank._estimators._baselines import PassiveRanker, UncertaintySamplingRanker
from skactiverank._estimators._judged import calibration_check, doubts_of, events_found
from skactiverank._estimators._predictor import checked_table, event_of, ranking_of

__all__ = [
    "ActiveBipartiteRanker",
    "PassiveRanker",
    "UncertaintySamplingRanker",
    "calibration_check",
    "checked_table",
    "doubts_of",
    "event_of",
    "events_found",
    "n_earlier_of",
    "ranker_of",
    "ranking_of",
    "settings_of",
]
