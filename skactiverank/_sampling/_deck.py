"""The rows that may be drawn, shuffled once within each cell."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skactiverank._arrays import Bools, Ints
from skactiverank._sampling._cell_loop import UNLIMITED


@dataclass
class Deck:
    """Cell i can still deal `rows[starts[i] : ends[i]]`."""

    rows: Ints
    starts: Ints
    ends: Ints
    repeat: bool
    """Whether dealt rows go back in."""

    @classmethod
    def shuffle(
        cls,
        drawable: Bools,
        cell_of_row: Ints,
        n_cells: int,
        repeat: bool,
        rng: np.random.Generator,
    ) -> Self:
        """Group the drawable rows by cell, in random order within each."""
        # NumPy sorts small integer types in linear time. The other rows go last.
        cells = cell_of_row.astype(np.min_scalar_type(n_cells))
        cells[~drawable] = n_cells
        sizes = np.bincount(cells, minlength=n_cells)[:n_cells]
        ends = np.cumsum(sizes)
        rows = np.argsort(cells, kind="stable")[: ends[-1]]
        for size, end in zip(sizes[sizes > 1], ends[sizes > 1], strict=True):
            rng.shuffle(rows[end - size : end])
        return cls(rows, ends - sizes, ends, repeat)

    @property
    def available(self) -> Ints:
        """How many draws each cell can still give."""
        left = self.ends - self.starts
        return np.where(left > 0, UNLIMITED, 0) if self.repeat else left

    def deal(self, draws: Ints, rng: np.random.Generator) -> Ints:
        """Return the next `draws[i]` rows of each cell i."""
        cells = np.repeat(np.arange(draws.size), draws)
        if self.repeat:
            return self.rows[rng.integers(self.starts[cells], self.ends[cells])]
        within = np.arange(cells.size) - (np.cumsum(draws) - draws)[cells]
        dealt = self.rows[self.starts[cells] + within]
        self.starts = self.starts + draws
        return dealt

    def close(self, cells: Bools) -> None:
        """Deal no more rows from these cells."""
        self.starts = np.where(cells, self.ends, self.starts)
