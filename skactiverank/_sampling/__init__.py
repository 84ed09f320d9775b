"""The samplers: each way to choose rows, and to conclude from their labels."""

from skactiverank._models._own_scorer import another_scorer
from skactiverank._models._scorers import Trainer
from skactiverank._sampling._baselines import RandomLabels, UncertainLabels
from skactiverank._sampling._cell_draws import with_known_chances
from skactiverank._sampling._start import (
    MOST_LABELS_TO_RECUT,
    SAMPLERS,
    start_ledger,
    start_study,
)

__all__ = [
    "MOST_LABELS_TO_RECUT",
    "SAMPLERS",
    "RandomLabels",
    "Trainer",
    "UncertainLabels",
    "another_scorer",
    "start_ledger",
    "start_study",
    "with_known_chances",
]
