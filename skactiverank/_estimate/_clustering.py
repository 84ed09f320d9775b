"""How much less the rows of few groups tell than as many independent rows would."""

from dataclasses import dataclass

import numpy as np

from skactiverank._arrays import Floats, Ints


@dataclass(frozen=True)
class Clustering:
    """Two design effects, each 1 for independent rows."""

    of_labels: Floats | float = 1.0
    """For each label, how many like it tell what one independent label does."""
    of_rows: float = 1.0
    """The size of a typical row's group. Its rows are taken to score alike."""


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
