"""The predictor that a study delivers. It holds no row of the pool and no label."""

from skactiverank._models._scorers import Calibrated, Scorer
from skactiverank._models._squeeze import EXTREME
from skactiverank._ranking._cells import (
    CellIndex,
    LearnedCells,
    apply_partition,
    find_cells,
    locate,
)
from skactiverank._ranking._ranking import PoolScores, Ranking
from skactiverank._ranking._rules import (
    Bands,
    ByCell,
    ByScore,
    Flat,
    OwnedCells,
    WithinBands,
)

__all__ = [
    "EXTREME",
    "Bands",
    "ByCell",
    "ByScore",
    "Calibrated",
    "CellIndex",
    "Flat",
    "LearnedCells",
    "OwnedCells",
    "PoolScores",
    "Ranking",
    "Scorer",
    "WithinBands",
    "apply_partition",
    "find_cells",
    "locate",
]
