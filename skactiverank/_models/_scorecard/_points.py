"""A card as a table of points, with the evidence for each bin."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from skactiverank._base._arguments import (
    check_optional_count,
    check_positive,
    is_number,
)
from skactiverank._base._arrays import Floats
from skactiverank._models._scorecard._card import Card, Characteristic


@dataclass(frozen=True)
class Scale:
    """How log-odds become points."""

    pdo: float
    base_points: float
    base_odds: float
    decimals: int | None

    def __post_init__(self) -> None:
        check_positive("pdo", self.pdo)
        check_positive("base_odds", self.base_odds)
        check_optional_count("decimals", self.decimals, 0)
        if not is_number(self.base_points) or not np.isfinite(self.base_points):
            raise ValueError(
                f"base_points must be a finite number; got {self.base_points!r}."
            )

    def base(self, card: Card) -> Floats:
        """Return the points that every row has."""
        log_odds = np.log(self.base_odds) + card.intercept
        return self._rounded(self.base_points - self.pdo / np.log(2) * log_odds)

    def of(self, part: Characteristic) -> Floats:
        """Return the points of each slot."""
        return self._rounded(0 - self.pdo / np.log(2) * part.log_odds)

    def _rounded(self, points: Floats) -> Floats:
        if self.decimals is None:
            return points
        rounded = np.round(points, self.decimals) + 0.0  # never -0.0
        return rounded if self.decimals else rounded.astype(np.int64)


def points_table(card: Card, scale: Scale) -> pd.DataFrame:
    """Return a row for the base, and one for each bin of each column in use."""
    rows = [("(base)", "every row", 1.0, scale.base(card))]
    counts = [card.totals]
    for part in card.characteristics:
        points = scale.of(part)
        for name, slots in part.bins():
            share = part.shares[slots].sum()
            rows.append((part.column.name, name, share, points[slots[0]]))
            if part.counts is not None:
                counts.append(part.counts[1:, slots].sum(axis=1))
    table = pd.DataFrame(rows, columns=["column", "bin", "share", "points"])
    return table if card.totals is None else table.assign(**_evidence(np.array(counts)))


def _evidence(counts: Floats) -> dict[str, Floats]:
    """Weigh each bin's labels and events against those of all rows, which come first."""
    n_labels, n_events = (counts if (counts % 1).any() else counts.astype(np.int64)).T
    both = np.array([n_labels - n_events, n_events], dtype=float)
    # Half a row of each class keeps finite the weight of a bin that has only one.
    of_others, of_events = (both + 0.5 * (both <= 0).any(axis=0)) / both[:, :1]
    woe = np.where(n_labels == 0, 0.0, np.log(of_others / of_events))
    iv = (of_others - of_events) * woe + 0.0
    return {"n_labels": n_labels, "n_events": n_events, "woe": woe, "iv": iv}
