"""The columns of a table that hold scores to judge."""

from collections.abc import Hashable
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skactiverank._table import Table


def score_positions(table: Table, columns: Any) -> tuple[int, ...]:
    """Find one column or several, by name or position."""
    wanted = list(columns) if pd.api.types.is_list_like(columns) else [columns]
    if not wanted:
        raise ValueError("evaluate must name at least one column of scores.")
    return tuple(table.position(column, "evaluate") for column in wanted)


def score_name(table: Table, position: int) -> Hashable:
    """Return a column's own name, or its position if it has none."""
    if not isinstance(table.data, pd.DataFrame):
        return position
    name: Hashable = table.data.columns[position : position + 1].tolist()[0]
    return name


def score_values(table: Table, position: int) -> NDArray[Any]:
    """Return a column as values that sort as the score does, or refuse it."""
    name, column = score_name(table, position), table.column(position)
    if (missing := column.isna().to_numpy()).any():
        raise ValueError(
            f"The score {name!r} is missing for {missing.sum():,} of {missing.size:,} "
            f"rows, first at position {missing.argmax():,}. All scores are judged on the "
            "same rows: leave those rows out, or fill in the value that they are treated "
            "as having."
        )
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return np.asarray(column.cat.codes)
    values = np.asarray(column.to_numpy())
    if values.dtype.kind in "biuf":
        return values
    for value in column:
        if not isinstance(value, Number | np.bool_) or isinstance(value, complex):
            text = column[pd.to_numeric(column, errors="coerce").isna()].tolist()
            raise ValueError(
                f"The score {name!r} holds {[*text, value][0]!r}, which is not a number. "
                "Give numbers, higher meaning riskier. Grades can be numbered, or be an "
                "ordered pandas Categorical that ends with the riskiest."
            )
    return values.astype(float)


def check_scores(table: Table, positions: tuple[int, ...]) -> None:
    """Refuse scores that cannot be told apart by name, or that rank nothing."""
    names = pd.Series([score_name(table, j) for j in positions])
    for name in names[names.duplicated()].tolist():
        raise ValueError(f"The score {name!r} is there twice. Give each its own name.")
    varied = [
        (values != values[0]).any()
        for values in (score_values(table, j) for j in positions)
    ]
    if not any(varied):
        raise ValueError(
            "Every row has the same score, so the AUC is 0.5 whatever the labels are, "
            "and none was bought. Check that these are the right columns."
        )
