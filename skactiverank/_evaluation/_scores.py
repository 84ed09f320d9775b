"""Whatever the user holds scores in, as a table with a column for each."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skactiverank._table import Table, as_table
from skactiverank._table._source import is_dask

_ONLY_SCORE = "score"


def score_table(scores: Any) -> Table:
    """Wrap the scores. A lone one without a name is called "score"."""
    if any(map(is_dask, scores.values() if isinstance(scores, Mapping) else [scores])):
        raise TypeError("evaluate needs the scores in memory. Pass scores.compute().")
    if nw.dependencies.is_polars_lazyframe(scores):
        scores = as_table(scores).raw
    if isinstance(scores, Mapping):
        scores = _from_mapping(scores)
    elif isinstance(scores, pd.Series):
        scores = scores.to_frame(_ONLY_SCORE if scores.name is None else scores.name)
    elif nw.dependencies.is_into_series(scores):
        series = nw.from_native(scores, series_only=True)
        scores = series.alias(series.name or _ONLY_SCORE).to_frame().to_native()
    elif not hasattr(scores, "columns") and np.ndim(scores) == 1:
        scores = pd.DataFrame({_ONLY_SCORE: scores})
    elif not hasattr(scores, "columns") and np.ndim(scores) != 2:
        raise TypeError(
            "scores must be a table with a column for each score, one column, or a dict "
            f"of columns; got {type(scores).__name__} of shape {np.shape(scores)}."
        )
    table = as_table(scores)
    if table.n_columns > table.n_rows and not hasattr(scores, "columns"):
        raise ValueError(
            f"scores has {table.n_rows:,} rows and {table.n_columns:,} columns. Each score "
            "is a column: use np.column_stack, or a dict from name to score."
        )
    return table


def _from_mapping(scores: Mapping[Any, Any]) -> pd.DataFrame:
    """Join columns by position, since aligning them would change what the ids mean."""
    shapes = {name: np.shape(values) for name, values in scores.items()}
    if len(set(shapes.values())) != 1 or len(next(iter(shapes.values()))) != 1:
        raise ValueError(
            "scores must hold one or more columns of the same length; got the shapes "
            f"{shapes}. Of predict_proba, take [:, 1]."
        )
    indexes = [v.index for v in scores.values() if isinstance(v, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError(
            "The Series in scores have different indexes, so their rows may not match. "
            "Align them first, as with pd.DataFrame(scores)."
        )
    return pd.DataFrame(dict(scores))
