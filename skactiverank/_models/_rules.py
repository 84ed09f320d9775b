"""The cell that a row falls in, and the ways in which a ranking gives it log-odds."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from scipy.special import expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import pickled_as
from skactiverank._models._scorers import Scorer, squeeze
from skactiverank._tables._source import Table, as_table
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


class Rule(Protocol):
    """Scores rows, each without regard to the others."""

    @property
    def model(self) -> Scorer | None:
        """The scorer behind it, if there is one."""

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds of the event."""


@pickled_as("Flat")
@dataclass(frozen=True)
class Flat:
    """One score for all rows, while the labels hold one class."""

    level: float
    model: ClassVar[None] = None

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds of the event."""
        return np.full(table.n_rows, self.level)


@pickled_as("OwnedCells")
@dataclass(frozen=True)
class OwnedCells:
    """Cells whose every row was owned. They are ranked, but nothing is certified."""

    keys: Ints
    n_rows: Ints
    log_odds: Floats


@pickled_as("ByCell")
@dataclass(frozen=True)
class ByCell:
    """One score for all rows of a cell."""

    partition: Partition
    keys: Ints
    of_cell: Floats
    """One value per key, then one for rows that are in no cell."""
    owned_only: OwnedCells | None
    model: ClassVar[None] = None

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds of the event."""
        return self.of_numbers(apply_partition(self.partition, table))

    def of_numbers(self, numbers: Ints) -> Floats:
        """Return the log-odds of cells, given by the partition's own numbers."""
        log_odds = self.of_cell[find_cells(self.keys, numbers)]
        if self.owned_only is not None:
            spare = find_cells(self.owned_only.keys, numbers)
            log_odds[spare >= 0] = self.owned_only.log_odds[spare[spare >= 0]]
        return log_odds


@pickled_as("ByScore")
@dataclass(frozen=True)
class ByScore:
    """A scorer's own log-odds."""

    model: Scorer

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds of the event."""
        return self.model.decision_function(table)


@pickled_as("Bands")
@dataclass(frozen=True)
class Bands:
    """Each cell's own range of log-odds, and the scorer that places rows in it."""

    model: Scorer
    shift: float
    scale: float
    low: Floats
    high: Floats

    def place(self, scores: Floats, cells: Ints) -> Floats:
        """Calibrate the scorer's scores, and bring each within its cell's band."""
        wanted = self.shift + self.scale * scores
        return squeeze(wanted, self.low[cells], self.high[cells])


@pickled_as("WithinBands")
@dataclass(frozen=True)
class WithinBands:
    """Frozen cells in the order of their draws, and a scorer's order within each."""

    cells: LearnedCells
    bands: Bands

    @property
    def model(self) -> Scorer:
        """The scorer that orders rows within cells."""
        return self.bands.model

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds of the event."""
        return self.with_bands(table)[0]

    def with_bands(self, table: Table) -> tuple[Floats, Ints]:
        """Return each row's log-odds of the event, and its frozen cell."""
        scores = self.model.decision_function(table)
        # With no refit, these scores also give the cells.
        frozen = (
            scores if self.cells.model is self.model else self.cells.log_odds(table)
        )
        cells = self.cells.band_of(frozen)
        return self.bands.place(scores, cells), cells
