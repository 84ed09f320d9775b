"""How often two labellers say the same of a row."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import binomtest

from skactiverank._campaign._assignments import Case
from skactiverank._study import SKIPPED


@dataclass(frozen=True)
class Agreement:
    """The rows with two opinions, counted by what was said before any was settled."""

    counts: np.ndarray
    """Of shape (2, 2), by the first label's code and then the second's."""
    n_unsure: int
    """The rows that one of the two could not label. They count in no figure."""

    @classmethod
    def of(cls, cases: Iterable[Case]) -> Self:
        """Count the pairs of opinions."""
        counts, n_unsure = np.zeros((2, 2), dtype=int), 0
        for case in cases:
            if case.first and case.second:
                if SKIPPED in (pair := (case.first.label, case.second.label)):
                    n_unsure += 1
                else:
                    counts[pair] += 1
        return cls(counts, n_unsure)

    @property
    def n_pairs(self) -> int:
        """The rows with two labels."""
        return int(self.counts.sum())

    @property
    def share(self) -> float:
        """The share of them on which the two agree."""
        return float(np.trace(self.counts) / self.n_pairs) if self.n_pairs else np.nan

    @property
    def share_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for that share."""
        if not self.n_pairs:
            return np.nan, np.nan
        test = binomtest(int(np.trace(self.counts)), self.n_pairs)
        low, high = test.proportion_ci(method="wilson")
        return low, high

    @property
    def kappa(self) -> float:
        """Cohen's kappa between first and second opinions; NaN if all are one label."""
        n = self.n_pairs
        by_chance = int(self.counts.sum(axis=0) @ self.counts.sum(axis=1))
        if by_chance == n * n:
            return np.nan
        return float((n * np.trace(self.counts) - by_chance) / (n * n - by_chance))


def is_disputed(case: Case) -> bool:
    """Say whether the second labeller gave a label that the first did not."""
    first, second = case.first, case.second
    return bool(first and second and second.label not in (first.label, SKIPPED))
