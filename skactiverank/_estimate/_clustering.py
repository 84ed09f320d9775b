"""How much less the rows of few groups tell than as many independent rows would."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from skactiverank._arrays import Floats, Ints
from skactiverank._certificate import fit_line
from skactiverank._estimate._weights import WeightedLabels


@dataclass(frozen=True)
class Clustering:
    """Two design effects, each 1 for independent rows."""

    of_labels: float = 1.0
    """How many labels it takes to tell what one independent label does."""
    of_rows: float = 1.0
    """The size of a typical row's group. Its rows are taken to score alike."""

    @classmethod
    def measure(
        cls, scores: Floats, labels: WeightedLabels, groups: Ints, rows_per_group: float
    ) -> Self:
        """Compare the residuals summed by group with the residuals one by one.

        `scores` and `groups` have one entry per row that `labels` may refer to.
        """
        used = labels.where(labels.counting)
        if not used.n_rarer:
            return cls(1.0, rows_per_group)
        own = scores[used.rows]
        own = (own - own.mean()) / (own.std() or 1.0)
        # A line, which cannot absorb what the groups share.
        shift, slope = fit_line(own, used.y, np.ones_like(used.y), False)
        residuals = used.y - expit(shift + slope * own)
        by_group = np.bincount(groups[used.rows], residuals)
        return cls(
            max(float(by_group @ by_group / (residuals @ residuals)), 1.0),
            rows_per_group,
        )


INDEPENDENT = Clustering()


def shifted_by_group(
    scores: Floats, rows: Ints, held_out: Floats, groups: Ints
) -> Floats:
    """Return a pool's scores as they would be had no row of their own group been seen.

    Labelled `rows` take their held-out scores, and the other rows of a group move as its
    labelled ones do on average.
    """
    size = int(groups.max()) + 1
    moves = np.bincount(groups[rows], held_out - scores[rows], size)
    fair = (
        scores + (moves / np.maximum(np.bincount(groups[rows], None, size), 1))[groups]
    )
    fair[rows] = held_out
    return np.asarray(fair)
