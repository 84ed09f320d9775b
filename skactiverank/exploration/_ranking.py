"""Order the arms, up to a tolerance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank.exploration._bernoulli import BERNOULLI
from skactiverank.exploration._family import check_family
from skactiverank.exploration._pairs import PairProblem, pair_divergences


@dataclass(frozen=True)
class EpsilonRanking(PairProblem):
    """Order the arms so that none exceeds an earlier one by more than `tolerance`.

    The answer is a tuple of positions, highest mean first. There are too many orders
    to search, so `answers` gives the sorted one alone, `characteristic_time` is that
    order's, and sticky runs use a heuristic. `is_correct` and `statistic` take any
    order.

    Parameters
    ----------
    tolerance : float
        The largest inversion to accept: above 0, and below 1 for draws of 0 or 1.
    family : Gaussian, optional
        How the draws are distributed. By default they are 0 or 1.

    Examples
    --------
    >>> from skactiverank.exploration import EpsilonRanking
    >>> problem = EpsilonRanking(0.1)
    >>> problem.answers([0.2, 0.5, 0.45])
    [(1, 2, 0)]
    >>> problem.is_correct((2, 1, 0), [0.2, 0.5, 0.45])
    True
    """

    tolerance: float

    _rtol = 1e-6

    def __post_init__(self) -> None:
        check_family(self.family)._check_margin("tolerance", self.tolerance)

    @property
    def _margin(self) -> float:
        return float(self.tolerance)

    def answers(self, means: Floats) -> list[tuple[int, ...]]:
        """Return the sorted order, in a list."""
        return [tuple(np.argsort(-self._checked(means), kind="stable").tolist())]

    def _pairs(self, answer: Any, n_arms: int) -> tuple[Ints, Ints]:
        order, places = np.asarray(answer), np.arange(n_arms)
        if (
            order.shape != places.shape
            or order.dtype.kind not in "iu"
            or (np.sort(order) != places).any()
        ):
            raise ValueError(
                f"answer must list each arm from 0 to {n_arms - 1} once; "
                f"got {answer!r}."
            )
        earlier, later = np.nonzero(places[:, None] < places)
        return order[earlier], order[later]


def sufficient_counts(order: Ints, means: Floats, tolerance: float) -> Floats:
    """Return Bernoulli counts that give `order` a statistic of 1 or more, in linear time.

    Each arm gets the inverse of its cheapest pair's cost at one draw each. That pair
    is with the lowest arm before it or the highest after it. Counts are infinite
    where the order is wrong.
    """
    ranked = means[order]
    lowest_before = np.minimum.accumulate(ranked)[:-1]
    highest_after = np.maximum.accumulate(ranked[::-1])[::-1][1:]
    as_later = np.add(
        *pair_divergences(BERNOULLI, lowest_before, ranked[1:], 0.5, tolerance)
    )
    as_earlier = np.add(
        *pair_divergences(BERNOULLI, ranked[:-1], highest_after, 0.5, tolerance)
    )
    counts = np.empty(means.size)
    with np.errstate(divide="ignore"):
        counts[order] = 1 / np.minimum(
            np.r_[np.inf, as_later], np.r_[as_earlier, np.inf]
        )
    return counts
