"""The three rules of Track-and-Stop: what to aim for, what to draw and when to stop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import ceil, log, sqrt
from typing import Any, Protocol

import numpy as np

from skactiverank._base._arrays import Floats, Ints
from skactiverank.exploration._problem import Problem


class Target(Protocol):
    """Chooses an answer at the observed means."""

    def choose(self, means: Floats, counts: Floats, rtol: float) -> tuple[Any, Floats]:
        """Return the answer to work towards, and its weights at `means`."""
        ...


class Plain:
    """The answer that looks quickest to prove."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def choose(self, means: Floats, counts: Floats, rtol: float) -> tuple[Any, Floats]:
        """Return the answer to work towards, and its weights at `means`."""
        return self._problem._oracle(means, rtol)


# A slow answer seldom gets this much evidence by luck before a quick one shows.
_LUCKY_START = 6.0


class FirstInRegion:
    """The first answer in a fixed order that is an oracle answer in the region.

    Without an order, a plain run serves as the pilot until some answer's statistic
    reaches 6 + √ln(1/δ), which is a vanishing part of the whole run as δ falls.
    """

    def __init__(self, problem: Problem, order: list[Any] | None, delta: float) -> None:
        self._problem, self._order = problem, order
        self._pilot_evidence = _LUCKY_START + np.sqrt(-np.log(delta))

    def choose(self, means: Floats, counts: Floats, rtol: float) -> tuple[Any, Floats]:
        """Return the answer to work towards, and its weights at `means`."""
        problem = self._problem
        distances = problem.oracle_distances(means, counts) or {}
        if self._order is None:
            self._order = self._order_from_pilot(means, counts, distances)
        price = problem.family._mixture(means, counts)[1]
        radius = 3 * np.log1p(counts.sum()) + price.sum()
        for answer in self._order or ():
            if distances[answer] <= radius:
                weights = problem._weights(answer, means, rtol)
                if np.ptp(weights) > 0 or problem._statistic(answer, means, counts):
                    return answer, weights
                # All weights are oracle weights for an answer that looks wrong. If
                # the problem has no preference, the plain ones waste least.
                break
        return problem._oracle(means, rtol)

    def _order_from_pilot(
        self, means: Floats, counts: Floats, distances: Mapping[Any, float]
    ) -> list[Any] | None:
        evidence = {
            answer: self._problem._statistic(answer, means, counts)
            for answer in self._problem._correct(means)
        }
        if max(evidence.values()) < self._pilot_evidence:
            return None
        return sorted(distances, key=lambda a: (-evidence.get(a, 0), distances[a]))


PATIENCE = 2.0
"""The heuristic keeps an answer that costs at most this many times the cheapest."""


class KeptWhileCheap:
    """The last answer, while it is correct and not much dearer than the cheapest."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._kept: list[Any] = []

    def choose(self, means: Floats, counts: Floats, rtol: float) -> tuple[Any, Floats]:
        """Return the answer to work towards, and its weights at `means`."""
        problem = self._problem
        best, best_weights = problem._oracle(means, rtol)
        for kept in self._kept:
            if kept != best and problem.is_correct(kept, means):
                weights = problem._weights(kept, means, rtol)
                speed = problem._statistic(kept, means, weights)
                if PATIENCE * speed >= problem._statistic(best, means, best_weights):
                    return kept, weights
        self._kept = [best]
        return best, best_weights


def make_target(
    problem: Problem, n_arms: int, sticky: bool, order: Any, delta: float
) -> Target:
    """Return the rule for these settings, before any draw is paid for."""
    if not sticky:
        if order is not None:
            raise ValueError("order applies only with sticky=True; got sticky=False.")
        return Plain(problem)
    possible = problem.oracle_distances(np.full(n_arms, 0.5), np.ones(n_arms))
    if possible is None:
        if order is not None:
            raise ValueError(
                f"{type(problem).__name__} defines no oracle_distances, so its sticky "
                "runs use a heuristic that takes no order. Leave order as None."
            )
        return KeptWhileCheap(problem)
    if order is None:
        return FirstInRegion(problem, None, delta)
    answers = list(possible)
    first = list(order) if isinstance(order, Iterable) else []
    if not first or any(answer not in answers for answer in first):
        raise ValueError(f"order must list answers among {answers}; got {order!r}.")
    first = [answers[answers.index(answer)] for answer in first]
    return FirstInRegion(problem, list(dict.fromkeys(first + answers)), delta)


def furthest_behind(deficits: Floats, n: int) -> Ints:
    """Give n draws, one after another, to whichever arm has the largest deficit."""
    draws = np.zeros(deficits.size, dtype=np.int64)
    if n > 1:
        # Whole draws down to a common level leave fewer than one per arm to give.
        totals = np.sort(deficits)[::-1].cumsum()
        level = ((totals - n) / np.arange(1, deficits.size + 1)).max()
        draws = np.maximum(deficits - level, 0).astype(np.int64)
    draws[(draws - deficits).argsort(kind="stable")[: n - draws.sum()]] += 1
    return draws


def with_exploration(weights: Floats, t: int, n: int) -> Floats:
    """Return the weights of rounds t to t + n - 1, summed, for C-tracking.

    Round s gives each arm at least 1 / (2 √(K² + s)). The sum is taken as the
    integral from t to t + n, so it is the same however the rounds are batched.
    """
    start = weights.size**2 + t
    floor = n / (sqrt(start + n) + sqrt(start))
    return (n - weights.size * floor) * weights + floor


class CumulativeTracking:
    """C-tracking: follow the sum of all the weights so far."""

    def __init__(self, counts: Ints) -> None:
        self._summed = counts.astype(float)

    def draws(self, weights: Floats, counts: Ints, n: int) -> Ints:
        """Return the next n draws per arm."""
        self._summed += with_exploration(weights, int(counts.sum()), n)
        return furthest_behind(self._summed - counts, n)


class DirectTracking:
    """D-tracking: follow t times the latest weights, after arms below √t - K / 2."""

    def draws(self, weights: Floats, counts: Ints, n: int) -> Ints:
        """Return the next n draws per arm."""
        t = int(counts.sum()) + n - 1
        fewest = ceil(sqrt(t) - counts.size / 2)
        if counts.min() >= fewest:
            return furthest_behind(t * weights - counts, n)
        n_forced = min(int(np.maximum(fewest - counts, 0).sum()), n)
        forced = furthest_behind(-counts.astype(float), n_forced)
        return forced + furthest_behind(t * weights - counts - forced, n - n_forced)


# How many standard deviations of one batch to keep between statistic and threshold.
_CLEARANCE = 2.5


@dataclass(frozen=True)
class Standing:
    """An answer's statistic, beside the threshold that it must exceed."""

    answer: Any
    statistic: float
    threshold: float

    @property
    def gap(self) -> float:
        """What the statistic lacks, as a z-score. It is below 0 once it has passed."""
        return sqrt(2 * self.threshold) - sqrt(2 * self.statistic)

    @property
    def quiet_growth(self) -> float:
        """The share by which the draws can grow with little chance of passing.

        Growth by the share g moves a z-score by about g z / 2, give or take √g.
        """
        return min((self.gap / _CLEARANCE) ** 2, self.gap / sqrt(2 * self.threshold))


@dataclass(frozen=True)
class StopRule:
    """The likelihood-ratio test, with the proven threshold or the heuristic one."""

    problem: Problem
    delta: float
    proven: bool

    def leader(self, answers: list[Any], means: Floats, counts: Floats) -> Standing:
        """Return the answer that is nearest to passing, or furthest beyond."""
        standings = (self._standing(answer, means, counts) for answer in answers)
        return min(standings, key=lambda standing: standing.gap)

    def _standing(self, answer: Any, means: Floats, counts: Floats) -> Standing:
        if self.proven:
            return Standing(
                answer, *self.problem._test(answer, means, counts, self.delta)
            )
        threshold = log(log(counts.sum()) + 1) - log(self.delta)
        return Standing(
            answer, self.problem._statistic(answer, means, counts), threshold
        )
