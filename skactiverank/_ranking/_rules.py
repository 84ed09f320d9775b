"""The ways in which a ranking turns a row into log-odds of the event."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._models._scorers import Scorer
from skactiverank._models._squeeze import squeeze
from skactiverank._pickling import pickled_as
from skactiverank._ranking._cells import LearnedCells, apply_partition, find_cells
from skactiverank._table import Table
from skactiverank.partitions import Partition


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
