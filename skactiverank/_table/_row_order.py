"""Refusing per-row values whose order is not, or may not be, the table's.

Values are matched to rows by position, as in scikit-learn, and pandas users expect the
index to decide.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._table._source import Table, is_dask


def refuse_other_order(table: Table, **columns: Any) -> None:
    """Raise if a column's index has the table's rows, or the ids, in another order."""
    ids, rows = columns.get("sample_ids", ()), table.index
    known = {} if rows is None else {"the table's rows": rows}
    for name, values in columns.items():
        if is_dask(values):
            refuse_shuffled(name, values)
            own = values.index.compute()
        elif isinstance(values, pd.Series | pd.DataFrame):
            own = values.index
        else:
            continue
        if rows is not None and own.equals(rows):
            continue
        others = dict(known)
        # A fresh 0, 1, 2, ... names no ids.
        if (
            values is not ids
            and np.ndim(ids) == 1
            and not own.equals(pd.RangeIndex(len(own)))
        ):
            others["the sample_ids"] = pd.Index(np.asarray(ids))
        for what, index in others.items():
            if _is_reordered(own, index):
                raise ValueError(
                    f"The index of {name} has {what} in another order, and values are "
                    "matched by position. To match by index, reorder it with .loc. If the "
                    f"order is right, pass {name}.to_numpy()."
                )
        known[f"the rows of {name}"] = own


def _is_reordered(own: pd.Index, rows: pd.Index) -> bool:
    return bool(
        len(own) == len(rows)
        and own.nlevels == rows.nlevels
        and not own.equals(rows)
        and own.isin(rows).all()
        and rows.isin(own).all()
        # `equals` also tells int64 from Int64.
        and not own.astype(object).equals(rows.astype(object))
    )


def refuse_shuffled(name: str, collection: Any) -> None:
    """Raise if a Dask collection's rows come in whichever order its tasks finish."""
    steps, seen = [collection.expr.lower_completely()], set()
    while steps:
        step = steps.pop()
        if is_shuffle(step):
            raise no_fixed_order(name)
        if step._name not in seen and not type(step).__name__.startswith("Sort"):
            seen.add(step._name)
            steps += step.dependencies()


def is_shuffle(step: Any) -> bool:
    """Say whether a step of a lowered Dask expression keeps no order."""
    return bool(re.search("DiskShuffle|P2P", type(step).__name__))


def no_fixed_order(name: str) -> ValueError:
    """Return the error for matching a Dask collection by position."""
    return ValueError(
        f"{name} can come in another order each time Dask computes it, as after a merge, "
        "so its rows cannot be matched by position. Take X and every per-row argument "
        "from one frame, as in frame[columns] and frame['id'], and give an oracle "
        "sample_ids. Or persist or compute that frame first."
    )
