"""Given scores, reduced to the order that each puts the rows in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._measures import auc_influence


@dataclass(frozen=True, eq=False)
class Order:
    """One score's levels, from the lowest. Equal scores share a level."""

    level: Ints
    """Of each row."""
    sizes: Ints
    """The rows at each level."""

    @property
    def normal_scores(self) -> Floats:
        """Each level's middle rank, as a quantile of the standard normal."""
        return np.asarray(
            ndtri((np.cumsum(self.sizes) - self.sizes / 2) / self.level.size)
        )

    def amounts(self, events: Floats) -> tuple[Floats, Floats]:
        """Return the events and non-events by level, from each row's share of an event."""
        by_level = np.bincount(self.level, events).astype(float)
        return by_level, np.maximum(self.sizes - by_level, 0)

    def influence(self, events: Floats) -> Floats:
        """Return the AUC's change for each row that turns from non-event to event."""
        return auc_influence(*self.amounts(events))[self.level]


@dataclass(frozen=True, eq=False)
class GivenScores:
    """Several orders of one pool."""

    orders: tuple[Order, ...]
    consensus: Floats
    """Each row's mean normal score."""

    @classmethod
    def of(cls, scores: Iterable[NDArray[Any]]) -> Self:
        """Rank arrays that have no missing value."""
        orders = tuple(
            Order(*np.unique(values, return_inverse=True, return_counts=True)[1:])
            for values in scores
        )
        total = np.zeros(orders[0].level.size)
        for order in orders:
            total += order.normal_scores[order.level]
        return cls(orders, total / len(orders))

    def axis(self, score: int) -> Floats:
        """Return each row's normal score under one of the orders."""
        order = self.orders[score]
        return order.normal_scores[order.level]
