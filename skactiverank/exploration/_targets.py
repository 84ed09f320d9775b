"""Which answer a run works towards, and so which weights it tracks."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from skactiverank._arrays import Floats
from skactiverank.exploration._problem import Problem

PATIENCE = 2.0
"""The heuristic keeps an answer that costs at most this many times the cheapest."""

# A slow answer seldom gets this much evidence by luck before a quick one shows.
_LUCKY_START = 6.0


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
