"""The two kinds of ranking that cannot be written without describing single rows."""

import warnings

import pandas as pd

from skactiverank._ranking import DefaultModel, Ranking
from skactiverank._ranking._reasons import uncalibrated
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import Segments


def warn_of_exposed_rows(ranking: Ranking, cells: pd.DataFrame | None) -> None:
    """Warn if the file will tell a reader the values of single rows of the pool."""
    model, partition = (
        uncalibrated(ranking.rule.model),
        getattr(ranking.cells, "partition", None),
    )
    n_alone = 0 if cells is None else (cells["n_rows"] == 1).sum()
    if isinstance(model, DefaultModel) and not model.scorer.kernel.averaged:
        exposure = (
            "An earlier version began this ranker, so its scorer holds the rounded values "
            f"of {len(model.scorer.kernel.landmarks)} rows of the pool, and so does the "
            "file. For one without them, fit again with these labels, or use init --from."
        )
    elif isinstance(partition, Segments) and n_alone:
        exposure = (
            f"The file lists each segment's values, and {n_alone:,} of the segments are a "
            "single row. To leave those out, fit on fewer or coarser columns."
        )
    else:
        return
    warnings.warn(exposure, RankingWarning, stacklevel=4)
