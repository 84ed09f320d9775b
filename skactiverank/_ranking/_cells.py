"""Which cell a row falls in."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import expit

from skactiverank._arrays import Floats, Ints
from skactiverank._models._scorers import Scorer
from skactiverank._pickling import pickled_as
from skactiverank._table import Table, as_table
from skactiverank.partitions import Partition
from skactiverank.partitions._product import ProductPartition


@pickled_as("LearnedCells")
@dataclass(frozen=True)
class LearnedCells:
    """Bands of a fitted scorer's log-odds; cell 0 is the lowest."""

    model: Scorer | None
    """None if the training labels held one class, which leaves one cell."""
    edges: Floats

    def fit(self, X: Any) -> "LearnedCells":
        """Return the cells as they are: they are frozen."""
        return self

    def apply(self, X: Any) -> Ints:
        """Return each row's band."""
        return self.band_of(self.log_odds(as_table(X)))

    def band_of(self, log_odds: Floats) -> Ints:
        """Return the band of each score."""
        return np.searchsorted(self.edges, log_odds)

    def log_odds(self, table: Table) -> Floats:
        """Return the scores that the bands cut."""
        if self.model is None:
            return np.zeros(table.n_rows)
        return self.model.decision_function(table)

    @property
    def is_calibrated(self) -> bool:
        """Whether the bands are of the very probabilities that are delivered."""
        return self.model is not None and self.model.is_calibrated

    def describe(self) -> list[str]:
        """Return one line of text per cell."""
        ends = [f"{value:.3g}" for value in (0, *expit(self.edges), 1)]
        what = "probability" if self.is_calibrated else "model score"
        return [f"{what} {low} to {high}" for low, high in pairwise(ends)]


@pickled_as("CellIndex")
@dataclass(frozen=True)
class CellIndex:
    """The cells that hold pool rows, numbered from the highest event rate."""

    partition: Partition
    keys: Ints
    """The partition's own number for each cell, rising."""
    numbers: Ints
    """Each key's row in `cells_`, then a final -1 for rows that are in no cell."""

    @classmethod
    def ordered_by(cls, scores: Floats, partition: Partition, keys: Ints) -> Self:
        """Give the cell of highest score the number 0."""
        order = np.argsort(-scores, kind="stable")
        return cls(partition, keys, np.append(np.argsort(order), -1))

    @property
    def order(self) -> Ints:
        """The position in `keys` of each row of `cells_`."""
        return np.argsort(self.numbers[:-1])

    def apply(self, table: Table) -> Ints:
        """Return each row's number, or -1."""
        return self.numbers[locate(self.partition, self.keys, table)]

    def describe(self) -> list[str]:
        """Return one line of text for each key."""
        if not hasattr(self.partition, "describe"):
            return [f"cell {key}" for key in self.keys]
        described = list(self.partition.describe())
        return [described[key] for key in self.keys]


def find_cells(keys: Ints, numbers: Ints) -> Ints:
    """Turn a partition's own numbers into positions in `keys`, or -1."""
    if keys[-1] == keys.size - 1 and numbers.min() >= -1 and numbers.max() < keys.size:
        return numbers
    found = np.minimum(np.searchsorted(keys, numbers), keys.size - 1)
    return np.where(keys[found] == numbers, found, -1)


def locate(partition: Partition, keys: Ints, table: Table) -> Ints:
    """Return each row's position in `keys`, or -1."""
    return find_cells(keys, apply_partition(partition, table))


def apply_partition(partition: Partition, table: Table) -> Ints:
    """Return the partition's own number for each row, checking a user's answer."""
    ours = isinstance(partition, ProductPartition | LearnedCells)
    numbers = np.asarray(partition.apply(table if ours else table.raw))
    if numbers.shape != (table.n_rows,) or numbers.dtype.kind not in "iub":
        raise ValueError(
            f"{type(partition).__name__}.apply must return one integer per row; got "
            f"shape {numbers.shape} and type {numbers.dtype} for {table.n_rows} rows."
        )
    return numbers.astype(np.int64, copy=False)
