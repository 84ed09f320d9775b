"""A fitted scorecard as plain data."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skactiverank._arrays import Floats
from skactiverank._pickling import pickled_as
from skactiverank._scorecard._characteristic import Characteristic
from skactiverank._table import Table


@pickled_as("Card")
@dataclass(frozen=True, eq=False)
class Card:
    """The log-odds of the event: an intercept, plus a look-up for each column in use."""

    intercept: float
    characteristics: tuple[Characteristic, ...]

    def log_odds(self, table: Table) -> Floats:
        """Return each row's log-odds, the same to the last bit whatever the other rows."""
        total = np.full(table.n_rows, self.intercept)
        for part in self.characteristics:
            total += _added_by(part, table)
        return total

    def contributions(self, table: Table) -> Floats:
        """Return what each column adds to the intercept, shape (n_rows, n_columns)."""
        added = np.zeros((table.n_rows, table.n_columns))
        for part in self.characteristics:
            added[:, part.column.position] = _added_by(part, table)
        return added

    def rescaled(self, shift: float, scale: float) -> Self:
        """Return the card whose log-odds are `shift + scale *` this one's."""
        parts = (replace(c, log_odds=scale * c.log_odds) for c in self.characteristics)
        return type(self)(float(shift + scale * self.intercept), tuple(parts))


def _added_by(part: Characteristic, table: Table) -> Floats:
    return part.log_odds[part.slots(table.column(part.column.position))]
