"""The two kinds of ranking that cannot be written without describing single rows."""

import warnings

import pandas as pd

from skactiverank._ranking import Ranking
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import Segments


def warn_of_exposed_rows(ranking: Ranking, cells: pd.DataFrame | None) -> None:
    """Warn if the file will tell a reader the values of single rows of the pool."""
    exposure = ranking.rule.model and ranking.rule.model.inner.exposure()
    n_alone = 0 if cells is None else (cells["n_rows"] == 1).sum()
    if n_alone and isinstance(getattr(ranking.cells, "partition", None), Segments):
        exposure = (
            f"The file lists each segment's values, and {n_alone:,} of the segments are a "
            "single row. To leave those out, fit on fewer or coarser columns."
        )
    if exposure:
        warnings.warn(exposure, RankingWarning, stacklevel=4)
