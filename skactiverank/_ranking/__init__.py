"""The predictor that a study delivers. It holds no row of the pool and no label."""

from skactiverank._ranking._cells import (
    CellIndex,
    LearnedCells,
    apply_partition,
    find_cells,
    locate,
)
from skactiverank._ranking._models import (
    CalibratedModel,
    DefaultModel,
    Model,
    UserModel,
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
from skactiverank._ranking._squeeze import EXTREME

__all__ = [
    "EXTREME",
    "Bands",
    "ByCell",
    "ByScore",
    "CalibratedModel",
    "CellIndex",
    "DefaultModel",
    "Flat",
    "LearnedCells",
    "Model",
    "OwnedCells",
    "PoolScores",
    "Ranking",
    "UserModel",
    "WithinBands",
    "apply_partition",
    "find_cells",
    "locate",
]
