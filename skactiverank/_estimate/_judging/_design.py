"""Which rows to draw, so that each AUC and each difference is pinned down."""

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._chances import capped, draw_systematic
from skactiverank._estimate._judging._given import GivenScores

# The guess is likeliest to be wrong where it is surest, so nothing may reach zero.
_LEAST_VARIANCE = 0.03
_LEAST_INFLUENCE = 0.1
_UNIFORM_SHARE = 0.2
# How much the differences count, beside the AUCs themselves.
_DIFFERENCE_WEIGHT = 0.9
# Below this share of the influence, a disagreement between scores is only rounding.
_ROUNDING = 1e-9
# Drawing from a random list this long is as good as from all rows, and spares their sorts.
_FEWEST_LISTED = 100_000
_LISTED_PER_DRAW = 50


def draw_for_scores(
    scores: GivenScores,
    probability: Floats,
    free: Ints,
    n: int,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Draw n of the `free` rows, and return them with the chances that they had."""
    if n == free.size:
        return free, np.ones(n)
    n_free, n_listed = free.size, max(_FEWEST_LISTED, _LISTED_PER_DRAW * n)
    if n_free > n_listed:
        free = np.sort(rng.choice(free, n_listed, replace=False, shuffle=False))
    chances = capped(_worth(scores, probability)[free], n)
    drawn = draw_systematic(_path(scores, free, chances), chances, rng)
    return free[drawn], chances[drawn] * (free.size / n_free)


def _worth(scores: GivenScores, probability: Floats) -> Floats:
    """Return what each row's label is worth, with a mean of 1.

    An AUC is pinned down best by chances in proportion to |φ| √(p(1 − p)), where φ is
    the row's influence on it. For a difference, φ is the difference of two influences.
    The mean square of those over all pairs follows from the variance of φ over the
    scores, so the work grows with the scores and not with their pairs.
    """
    total, squares, each = np.zeros((3, probability.size))
    for order in scores.orders:
        influence = order.influence(probability)
        total += influence
        squares += (square := influence**2)
        if order.sizes.size > 1:
            each += square / square.mean()
    apart = np.maximum(squares - total**2 / len(scores.orders), 0)
    apart /= apart.mean() + _ROUNDING * squares.mean()
    variance = probability * (1 - probability)
    worth = np.sqrt(
        (variance + _LEAST_VARIANCE * variance.mean())
        * (each / each.mean() + _DIFFERENCE_WEIGHT * apart + _LEAST_INFLUENCE)
    )
    return np.asarray(_UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * worth / worth.mean())


def _path(scores: GivenScores, free: Ints, chances: Floats) -> Floats:
    """Return each free row's place on a path that winds through the plane of the scores.

    It crosses strips of the consensus, back and forth by how far the first score
    departs from that. Even steps along it spread the draws in both directions.
    """
    consensus = scores.consensus[free]
    if len(scores.orders) == 1:
        return consensus
    order = np.argsort(consensus)
    strip = np.empty(free.size)
    strip[order] = np.cumsum(chances[order]) // np.ceil(np.sqrt(chances.sum() / 2))
    departure = scores.axis(0)[free] - consensus
    return np.asarray(strip + np.arctan(departure) / np.pi * (1 - 2 * (strip % 2)))
