"""Whether any mean is below a threshold, and which."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skactiverank._base._arguments import check_flag
from skactiverank._base._arrays import Floats
from skactiverank.exploration._best_arm import distances_to_top
from skactiverank.exploration._families import BERNOULLI, Family, check_family
from skactiverank.exploration._problem import Problem, check_arm, check_counts


@dataclass(frozen=True)
class _Threshold(Problem):
    """The two problems differ only when some arm is low."""

    gamma: float
    family: Family = field(default=BERNOULLI, kw_only=True)

    def __post_init__(self) -> None:
        check_family(self.family)._check_level("gamma", self.gamma)

    def _contenders(self, means: Floats) -> list[Any]:
        return self._correct(means)[:1]

    def _with_one_low(self, means: Floats, counts: Floats) -> Floats:
        """Return the nearest means at which some arm is low."""
        point = means.copy()
        if means.min() > self.gamma:
            costs = counts * self.family._divergence(means, self.gamma)
            point[costs.argmin()] = self.gamma
        return point

    def _weights_for_none_low(self, means: Floats) -> Floats:
        divergences = self.family._divergence(means, self.gamma) * (means > self.gamma)
        weights = 1 / divergences if divergences.all() else np.ones(means.size)
        return weights / weights.sum()

    def _distance_to_none_low(self, means: Floats, counts: Floats) -> float:
        raised = np.maximum(means, self.gamma)
        return float(counts @ self.family._divergence(means, raised))


@dataclass(frozen=True)
class MinimumThreshold(_Threshold):
    """Decide whether the lowest mean is below `gamma`. The answer is True or False.

    Parameters
    ----------
    gamma : float
        The threshold, which for draws of 0 or 1 lies between them. A lowest mean equal
        to it has no finite answer time.
    family : Gaussian, optional
        How the draws are distributed. By default they are 0 or 1.

    Examples
    --------
    >>> from skactiverank.exploration import MinimumThreshold
    >>> problem = MinimumThreshold(0.5)
    >>> problem.oracle_weights([0.6, 0.7, 0.8]).round(2).tolist()
    [0.74, 0.18, 0.08]
    >>> problem.oracle_weights([0.6, 0.3, 0.4]).tolist()
    [0.0, 1.0, 0.0]
    """

    def answers(self, means: Floats) -> list[bool]:
        """Return the one correct answer, in a list."""
        return [bool(self._checked(means).min() < self.gamma)]

    def closest_alternative(self, answer: Any, means: Floats, counts: Floats) -> Floats:
        """Return the nearest means at which `answer` is wrong; see `Problem`."""
        means = self._checked(means)
        if check_flag("answer", answer):
            return np.maximum(means, self.gamma)
        return self._with_one_low(means, counts)

    def weights_for(self, answer: Any, means: Floats, rtol: float = 1e-6) -> Floats:
        """Return the shares of draws that prove `answer` soonest; see `Problem`."""
        means = self._checked(means)
        if check_flag("answer", answer):
            return (np.arange(means.size) == means.argmin()).astype(float)
        return self._weights_for_none_low(means)

    def oracle_distances(self, means: Floats, counts: Floats) -> dict[bool, float]:
        """Say how far each answer is from being correct; see `Problem`."""
        means = self._checked(means)
        counts = check_counts(counts, means.size)
        return {
            True: self._statistic(False, means, counts),
            False: self._distance_to_none_low(means, counts),
        }


@dataclass(frozen=True)
class AnyLowArm(_Threshold):
    """Find any arm whose mean is below `gamma`.

    The answer is the arm's position, or None if no arm is that low.

    Parameters
    ----------
    gamma : float
        The threshold, which for draws of 0 or 1 lies between them. A lowest mean equal
        to it has no finite answer time.
    family : Gaussian, optional
        How the draws are distributed. By default they are 0 or 1.

    Examples
    --------
    >>> from skactiverank.exploration import AnyLowArm
    >>> problem = AnyLowArm(0.5)
    >>> problem.answers([0.4, 0.6, 0.3]), problem.answers([0.6, 0.7])
    ([2, 0], [None])
    >>> round(problem.characteristic_time([0.4, 0.6, 0.3]), 2)
    12.15
    """

    def answers(self, means: Floats) -> list[int | None]:
        """Return the low arms, lowest first, or ``[None]``."""
        means = self._checked(means)
        order = np.argsort(means, kind="stable")
        return order[means[order] < self.gamma].tolist() or [None]

    def closest_alternative(self, answer: Any, means: Floats, counts: Floats) -> Floats:
        """Return the nearest means at which `answer` is wrong; see `Problem`."""
        point = self._checked(means).copy()
        if answer is None:
            return self._with_one_low(point, counts)
        arm = check_arm(answer, point.size)
        point[arm] = max(point[arm], self.gamma)
        return point

    def weights_for(self, answer: Any, means: Floats, rtol: float = 1e-6) -> Floats:
        """Return the shares of draws that prove `answer` soonest; see `Problem`."""
        means = self._checked(means)
        if answer is None:
            return self._weights_for_none_low(means)
        return (np.arange(means.size) == check_arm(answer, means.size)).astype(float)

    def oracle_distances(
        self, means: Floats, counts: Floats
    ) -> dict[int | None, float]:
        """Say how far each arm is from being low and the lowest; see `Problem`."""
        means = self._checked(means)
        counts = check_counts(counts, means.size)
        lowest = distances_to_top(self.family, 1 - means, counts, 1 - self.gamma)
        distances: dict[int | None, float] = dict(enumerate(lowest.tolist()))
        distances[None] = self._distance_to_none_low(means, counts)
        return distances
