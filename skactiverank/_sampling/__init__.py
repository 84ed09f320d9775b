"""The samplers: each way to choose rows, and to conclude from their labels."""

from skactiverank._sampling._baselines import RandomLabels, UncertainLabels
from skactiverank._sampling._start import SAMPLERS, start_study
from skactiverank._sampling._trainer import ScorerTrainer

__all__ = [
    "SAMPLERS",
    "RandomLabels",
    "ScorerTrainer",
    "UncertainLabels",
    "start_study",
]
