"""Problems whose answers claim that some arms do not overtake others, such as a ranking."""

from abc import abstractmethod
from dataclasses import dataclass, field
from math import log
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skactiverank._base._arrays import Floats, Ints
from skactiverank.exploration._families import BERNOULLI, Family, check_family
from skactiverank.exploration._problem import Problem, maximin_weights

_FIRST_SHARES = np.array([0.01, 0.05, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
# Below this a divergence is rounding error, and its inverse no count to plan with.
_NEGLIGIBLE = 1e-15


def _overtaking_point(
    family: Family, ahead: Floats, behind: Floats, share: Floats | float, margin: float
) -> tuple[Floats, Floats]:
    """Return the nearest means at which `behind` leads `ahead` by `margin`.

    They minimise share d(ahead, x) + (1 - share) d(behind, x + margin). A pair that
    already has that lead stays where it is.
    """
    x = family._meeting_point(ahead, behind, share, margin)
    holds = behind - ahead < margin
    return np.where(holds, x, ahead), np.where(holds, x + margin, behind)


def _pair_divergences(
    family: Family, ahead: Floats, behind: Floats, share: Floats | float, margin: float
) -> tuple[Floats, Floats]:
    """Return each arm's divergence to the pair's overtaking point."""
    x, y = _overtaking_point(family, ahead, behind, share, margin)
    return family._divergence(ahead, x), family._divergence(behind, y)


@dataclass(frozen=True)
class PairProblem(Problem):
    """An answer is wrong when, in one of its pairs, the arm behind leads by a margin."""

    family: Family = field(default=BERNOULLI, kw_only=True)

    _fewest_arms = 2
    _rtol = 1e-9

    def __post_init__(self) -> None:
        check_family(self.family)

    @property
    @abstractmethod
    def _margin(self) -> float:
        """The lead that an answer tolerates."""

    @abstractmethod
    def _pairs(self, answer: Any, n_arms: int) -> tuple[Ints, Ints]:
        """Return the arm ahead and the arm behind, for each claim of the answer."""

    def is_correct(self, answer: Any, means: Any) -> bool:
        """Return whether `answer` is correct at these means."""
        means = self._checked(means)
        ahead, behind = self._pairs(answer, means.size)
        return bool((means[behind] - means[ahead] <= self._margin).all())

    def closest_alternative(self, answer: Any, means: Floats, counts: Floats) -> Floats:
        """Return the nearest means at which `answer` is wrong; see `Problem`."""
        point, counts = self._checked(means).copy(), np.asarray(counts, dtype=float)
        ahead, behind = self._pairs(answer, point.size)
        if (point[behind] - point[ahead] < self._margin).all():
            weakest = self._costs(ahead, behind, point, counts).argmin()
            i, j = ahead[[weakest]], behind[[weakest]]
            point[i], point[j] = _overtaking_point(
                self.family,
                point[i],
                point[j],
                _share(counts[i], counts[j]),
                self._margin,
            )
        return point

    def weights_for(self, answer: Any, means: Floats, rtol: float = 1e-6) -> Floats:
        """Return the shares of draws that prove `answer` soonest; see `Problem`."""
        means = self._checked(means)
        ahead, behind = self._pairs(answer, means.size)
        unit_costs = self._costs(ahead, behind, means, np.ones(means.size))
        if unit_costs.min() < _NEGLIGIBLE:
            return np.full(means.size, 1 / means.size)

        def planes(pairs: Ints, share: Floats) -> csr_array:
            i, j = ahead[pairs], behind[pairs]
            divergences = _pair_divergences(
                self.family, means[i], means[j], share, self._margin
            )
            where = np.tile(np.arange(pairs.size), 2), np.concatenate([i, j])
            shape = pairs.size, means.size
            return csr_array((np.concatenate(divergences), where), shape=shape)

        def evaluate(counts: Floats) -> tuple[float, csr_array]:
            costs = self._costs(ahead, behind, means, counts)
            pairs = _weakest_pairs(ahead, behind, costs)
            share = _share(counts[ahead[pairs]], counts[behind[pairs]])
            return float(costs.min()), planes(pairs, share)

        smallest = np.full(means.size, np.inf)
        np.minimum.at(smallest, ahead, unit_costs)
        np.minimum.at(smallest, behind, unit_costs)
        pairs = _weakest_pairs(ahead, behind, unit_costs)
        first = planes(
            np.repeat(pairs, _FIRST_SHARES.size), np.tile(_FIRST_SHARES, pairs.size)
        )
        return maximin_weights(evaluate, 1 / smallest, rtol, first)

    def _contenders(self, means: Floats) -> list[Any]:
        return self._correct(means)[:1]

    def _costs(
        self, ahead: Ints, behind: Ints, means: Floats, counts: Floats
    ) -> Floats:
        n_ahead, n_behind = counts[ahead], counts[behind]
        down, up = _pair_divergences(
            self.family,
            means[ahead],
            means[behind],
            _share(n_ahead, n_behind),
            self._margin,
        )
        return n_ahead * down + n_behind * up

    def _statistic(self, answer: Any, means: Floats, counts: Floats) -> float:
        return float(self._costs(*self._pairs(answer, means.size), means, counts).min())

    def _test(
        self, answer: Any, means: Floats, counts: Floats, delta: float
    ) -> tuple[float, float]:
        """Test each pair with an equal part of delta, and return the weakest.

        Every wrong answer has a false claim among as many fixed pairs as it has
        claims. For an arm, those are the pairs that include the best arm.
        """
        ahead, behind = self._pairs(answer, means.size)
        usable, price = self.family._mixture(means, counts)
        costs = self._costs(ahead, behind, means, usable)
        thresholds = price[ahead] + price[behind] + (log(ahead.size) - log(delta))
        weakest = (costs / thresholds).argmin()
        return float(costs[weakest]), float(thresholds[weakest])


def _share(n_ahead: Floats, n_behind: Floats) -> Floats:
    return np.asarray(n_ahead / np.maximum(n_ahead + n_behind, 1e-300))


def _weakest_pairs(ahead: Ints, behind: Ints, costs: Floats) -> Ints:
    """Return each arm's cheapest pair as the arm ahead, and as the arm behind."""
    order = np.argsort(costs, kind="stable")
    firsts = [np.unique(side[order], return_index=True)[1] for side in (ahead, behind)]
    return order[np.union1d(*firsts)]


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
        *_pair_divergences(BERNOULLI, lowest_before, ranked[1:], 0.5, tolerance)
    )
    as_earlier = np.add(
        *_pair_divergences(BERNOULLI, ranked[:-1], highest_after, 0.5, tolerance)
    )
    counts = np.empty(means.size)
    with np.errstate(divide="ignore"):
        counts[order] = 1 / np.minimum(
            np.r_[np.inf, as_later], np.r_[as_earlier, np.inf]
        )
    return counts
