"""Counts in about ten bins, and the population stability index between two sets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, xlogy

from skactiverank._arrays import Floats, Ints

_N_BINS = 10
_MOST_CATEGORIES = 20
# The usual marks in credit scoring.
SHIFTING_PSI, MOVED_PSI = 0.1, 0.25
# Small enough that a table of a hundred columns raises one false alarm in a hundred.
_LUCK = 1e-4


@dataclass(frozen=True, eq=False)
class Histogram:
    """The pool's rows in bins that are closed on the right. The last holds NaN."""

    edges: Floats
    counts: Ints

    @classmethod
    def of_numbers(cls, values: Floats) -> Self:
        """Cut at the deciles."""
        present = values[~np.isnan(values)]
        distinct, counts = np.unique(present, return_counts=True)
        return cls.of_tally(distinct, counts, values.size - present.size)

    @classmethod
    def of_tally(cls, distinct: Floats, counts: Ints, n_missing: int = 0) -> Self:
        """Cut rising values at the gaps nearest the deciles; a few get a bin each."""
        gaps, through = np.arange(max(distinct.size - 1, 0)), np.cumsum(counts)
        if distinct.size > _N_BINS:
            deciles = through[-1] * np.arange(1, _N_BINS) / _N_BINS
            gaps = np.unique(np.interp(deciles, through[:-1], gaps).round().astype(int))
        edges = distinct[gaps]
        if distinct.size == 1:  # any other value is news
            edges = np.r_[np.nextafter(distinct, -np.inf), distinct]
        inside = np.bincount(np.searchsorted(edges, distinct), counts, edges.size + 1)
        return cls(edges, np.append(inside, n_missing).astype(np.int64))

    @classmethod
    def of_categories(cls, codes: Floats, n_levels: int) -> Self:
        """Give the first categories a bin each, and one more to all higher codes."""
        edges = np.arange(min(n_levels, _MOST_CATEGORIES), dtype=float)
        return cls(edges, _count(edges, codes))

    def count(self, values: Floats) -> Ints:
        """Return how many of some other values fall in each bin."""
        return _count(self.edges, values)

    def psi(self, counts: Ints) -> float:
        """Return Σ (q − p) ln(q / p), with p the pool's shares and q those of `counts`.

        A bin that is empty on one side gets half a row there, or the other side's share
        if that is less: a few rows cannot be blamed for missing a rare bin.
        """
        n, m = self.counts.sum(), counts.sum()
        used = self.counts + counts > 0
        p, q = self.counts[used] / n, counts[used] / m
        p, q = (
            np.where(p > 0, p, np.minimum(0.5 / n, q)),
            np.where(q > 0, q, np.minimum(0.5 / m, p)),
        )
        return float((q - p) @ np.log(q / p))

    def verdict(self, counts: Ints) -> str:
        """Name the index's size, unless a G-test says that chance could have given it."""
        if (psi := self.psi(counts)) < SHIFTING_PSI:
            return "stable"
        seen = np.array([self.counts, counts])[:, self.counts + counts > 0]
        expected = np.outer(seen.sum(axis=1) / seen.sum(), seen.sum(axis=0))
        if chdtrc(seen.shape[1] - 1, 2 * xlogy(seen, seen / expected).sum()) > _LUCK:
            return "too few rows"
        return "shifting" if psi < MOVED_PSI else "moved"


def _count(edges: Floats, values: Floats) -> Ints:
    bins = np.where(np.isnan(values), edges.size + 1, np.searchsorted(edges, values))
    return np.bincount(bins, minlength=edges.size + 2)
