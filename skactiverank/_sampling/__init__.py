"""The samplers: each way to choose rows, and to conclude from their labels."""

from skactiverank._sampling._baselines import RandomLabels, UncertainLabels
from skactiverank._sampling._cell_draws import with_known_chances
from skactiverank._sampling._start import (
    NO_PROOF,
    SAMPLERS,
    asking_for_a_proof,
    start_ledger,
    start_study,
)
from skactiverank._sampling._trainer import ScorerTrainer, another_scorer

__all__ = [
    "NO_PROOF",
    "SAMPLERS",
    "RandomLabels",
    "ScorerTrainer",
    "UncertainLabels",
    "another_scorer",
    "asking_for_a_proof",
    "start_ledger",
    "start_study",
    "with_known_chances",
]
