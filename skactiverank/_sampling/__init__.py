"""The samplers: each way to choose rows, and to conclude from their labels."""

from skactiverank._models._own_scorer import another_scorer
from skactiverank._models._scorers import Trainer
from skactiverank._sampling._baselines import RandomLabels, UncertainLabels
from skactiverank._sampling._cell_draws import with_known_chances
from skactiverank._sampling._start import (
    NO_PROOF,
    SAMPLERS,
    asking_for_a_proof,
    start_ledger,
    start_study,
)

__all__ = [
    "NO_PROOF",
    "SAMPLERS",
    "RandomLabels",
    "Trainer",
    "UncertainLabels",
    "another_scorer",
    "asking_for_a_proof",
    "start_ledger",
    "start_study",
    "with_known_chances",
]
