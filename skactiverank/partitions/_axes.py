"""Ways to cut one column into bins. Missing values get a bin of their own."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._numerics import n_below
from skactiverank._base._pickling import pickled_as
from skactiverank._tables._columns import Column
from skactiverank._tables._rounding import (
    FEWEST_ROWS,
    as_typed,
    between,
    blurred,
    in_single,
    is_long,
)

# Beyond this many rows, quantiles come from a sample.
_QUANTILE_ROWS = 1_000_000


class Axis(Protocol):
    """One column's bins, numbered from 0; bin `size` holds the missing values."""

    @property
    def column(self) -> Column:
        """The column that is cut."""

    @property
    def size(self) -> int:
        """The number of bins for values that are present."""

    def bins(self, values: Floats) -> Ints:
        """Return each value's bin, or `size` + 1 for a value that has none."""

    def describe(self, number: int) -> str:
        """Say which values a bin below `size` holds; empty if it holds all."""


@pickled_as("Intervals")
@dataclass(frozen=True)
class Intervals:
    """Bins between edges, closed on the left; the outer two are unbounded."""

    column: Column
    edges: Floats

    @property
    def size(self) -> int:
        """The number of bins for values that are present."""
        return self.edges.size + 1

    def bins(self, values: Floats) -> Ints:
        """Return each value's bin."""
        bins = n_below(np.nextafter(self.edges, -np.inf), values).astype(np.int64)
        bins[np.isnan(values)] = self.size
        return bins

    def describe(self, number: int) -> str:
        """Say which values a bin holds."""
        ends = as_typed(self.edges[max(number - 1, 0) : number + 1])
        text = [self.column.show(end) for end in ends]
        if len(set(text)) < len(text):
            text = [self.column.show(end, digits=12) for end in ends]
        if not text:
            return ""
        if number == 0:
            return f"{self.column.name} < {text[0]}"
        if number == self.edges.size:
            return f"{self.column.name} >= {text[0]}"
        return f"{text[0]} <= {self.column.name} < {text[1]}"


@pickled_as("Values")
@dataclass(frozen=True)
class Values:
    """One bin per listed value, and with `others` one more for all the rest."""

    column: Column
    values: Floats
    others: bool = False

    @property
    def size(self) -> int:
        """The number of bins for values that are present."""
        return self.values.size + self.others

    def bins(self, values: Floats) -> Ints:
        """Return each value's bin."""
        rest = self.values.size if self.others else self.size + 1
        bins = np.where(np.isnan(values), self.size, rest)
        ways = [self.values]
        if (self.values % 1).any():  # a fraction may come in the other precision
            typed = as_typed(self.values)
            ways[:0] = typed, np.where(is_long(typed), typed, in_single(typed))
        for listed in ways:
            found = np.searchsorted(listed, values)
            bins = np.where(np.append(listed, np.nan)[found] == values, found, bins)
        return bins

    def describe(self, number: int) -> str:
        """Say which value a bin holds."""
        if number == self.values.size:
            return f"{self.column.name} is any other"
        return (
            f"{self.column.name} = {self.column.show(self.values[number], digits=12)}"
        )


def at_round_quantiles(axis: Intervals, values: Floats) -> Intervals:
    """Move each edge from `quantile_edges` off its value, unless that is a common one."""
    edges, ordered = axis.edges, np.sort(values[~np.isnan(values)])
    starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    # An edge moves past a few values at most, and a tally of all would double the memory.
    places = np.searchsorted(starts, np.searchsorted(ordered, edges))
    near = places[:, None] + np.arange(-2 * FEWEST_ROWS, 2 * FEWEST_ROWS)
    near = np.unique(near.clip(0, starts.size - 2))
    distinct, counts = ordered[starts[near]], starts[near + 1] - starts[near]
    at = np.searchsorted(distinct, edges)
    telling = (counts[at] < FEWEST_ROWS) | is_long(edges)
    edges = np.where(telling, between(distinct[at - 1], edges), edges)
    return replace(axis, edges=blurred(edges, distinct, counts))


def quantile_edges(values: Floats, levels: Floats) -> Floats:
    """Return distinct edges at these quantiles, none of which opens an empty bin."""
    if values.size > _QUANTILE_ROWS:
        values = np.random.default_rng(0).choice(values, _QUANTILE_ROWS)
    ordered = np.sort(values[~np.isnan(values)])
    if not ordered.size:
        return ordered
    ranks = np.minimum(np.rint(levels * ordered.size).astype(int), ordered.size - 1)
    # An edge at the lowest value moves up, so that a crowd there is a bin of its own.
    ranks = np.maximum(ranks, np.searchsorted(ordered, ordered[0], side="right"))
    return np.unique(ordered[ranks[ranks < ordered.size]])
