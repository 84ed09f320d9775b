"""What a built-in partition learned from the pool, for storage and for drawing it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skactiverank._arrays import Ints
from skactiverank._table import Column
from skactiverank.partitions._axes import Axis, Intervals, Values


@dataclass(frozen=True)
class Coordinate:
    """One column's bins, and the bin of each of the partition's cells."""

    axis: Axis
    bins: Ints


def coordinates(partition: Any) -> list[Coordinate]:
    """Return where a fitted partition's cells lie along each column that it cuts."""
    return list(map(Coordinate, partition._axes, partition._bins))


def fitted_facts(partition: Any) -> dict[str, Any]:
    """Return the cuts and the occupied cells, as arrays and plain values."""
    facts: dict[str, Any] = {"n_columns": partition.n_features_in_, "axes": []}
    for number, axis in enumerate(partition._axes):
        if isinstance(axis, Intervals):
            cut, facts[f"points/{number}"] = "intervals", axis.edges
        else:
            cut = "values and the rest" if axis.others else "values"
            facts[f"points/{number}"] = axis.values
        column = axis.column
        facts["axes"].append(
            {
                "cut": cut,
                "column": [column.position, column.name, column.kind, column.levels],
            }
        )
    facts["bins"] = np.array(partition._bins)
    facts["keys"] = np.concatenate(partition._keys)
    facts["keys_per_stage"] = [len(keys) for keys in partition._keys]
    return facts


def with_facts(partition: Any, facts: dict[str, Any]) -> Any:
    """Return a copy of the partition, fitted as `fitted_facts` describes."""
    fitted = clone(partition)
    fitted._axes = []
    for number, axis in enumerate(facts["axes"]):
        position, name, kind, levels = axis["column"]
        column, points = (
            Column(position, name, kind, tuple(levels)),
            facts[f"points/{number}"],
        )
        fitted._axes.append(
            Intervals(column, points)
            if axis["cut"] == "intervals"
            else Values(column, points, others=axis["cut"] != "values")
        )
    stages = np.split(facts["keys"], np.cumsum(facts["keys_per_stage"])[:-1])
    fitted._keys, fitted._bins = list(map(pd.Index, stages)), list(facts["bins"])
    fitted.n_features_in_, fitted.n_cells_ = facts["n_columns"], stages[-1].size
    return fitted
