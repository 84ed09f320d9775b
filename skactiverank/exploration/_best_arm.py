"""The arm with the highest mean, exactly or nearly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

from skactiverank._base._arrays import Floats, Ints
from skactiverank.exploration._families import Family, check_family
from skactiverank.exploration._pairs import PairProblem
from skactiverank.exploration._problem import check_arm, check_counts


def distances_to_top(
    family: Family, means: Floats, counts: Floats, floor: float = -np.inf
) -> Floats:
    """Return, per arm, the least Σ N_k d(μ_k, λ_k) that makes it the highest.

    The arm must also reach `floor`. It meets the arms above it at their pooled mean,
    as in isotonic regression.
    """
    order = np.argsort(-means)
    m, n = means[order], np.maximum(counts[order], 1e-300)
    # Entry (k, l) pools arm k with the l highest arms, all of which must precede it.
    pooled = ((m * n)[:, None] + np.r_[0, np.cumsum(m * n)[:-1]]) / (
        n[:, None] + np.r_[0, np.cumsum(n)[:-1]]
    )
    level = pooled.max(axis=1, where=np.tri(m.size, dtype=bool), initial=floor)
    level = np.clip(level, *family._mean_range)[:, None]
    moves = (m > level) | np.eye(m.size, dtype=bool)
    distances = np.empty(m.size)
    distances[order] = np.where(moves, family._divergence(m, level), 0) @ n
    return distances


class _HighArm(PairProblem):
    """An answer is an arm that no other leads by more than the margin.

    A pair's cost rises with the mean of the arm ahead and falls with that of the arm
    behind, so the highest arm is always the quickest to prove.
    """

    def answers(self, means: Floats) -> list[int]:
        """Return the correct arms, highest first."""
        means = self._checked(means)
        order = np.argsort(-means, kind="stable")
        return order[means[order[0]] - means[order] <= self._margin].tolist()

    def oracle_distances(self, means: Floats, counts: Floats) -> dict[int, float]:
        """Say how far each arm is from being the highest; see `Problem`."""
        means = self._checked(means)
        distances = distances_to_top(
            self.family, means, check_counts(counts, means.size)
        )
        return dict(enumerate(distances.tolist()))

    def _pairs(self, answer: Any, n_arms: int) -> tuple[Ints, Ints]:
        arm, others = check_arm(answer, n_arms), np.arange(n_arms - 1)
        return np.full(n_arms - 1, arm), others + (others >= arm)


@dataclass(frozen=True)
class BestArm(_HighArm):
    """Find the arm with the highest mean. The answer is its position.

    A tie for the highest mean has no finite answer time: use `EpsilonBestArm`.

    Parameters
    ----------
    family : Gaussian, optional
        How the draws are distributed. By default they are 0 or 1.

    Examples
    --------
    >>> from skactiverank.exploration import BestArm
    >>> means = [0.5, 0.45, 0.43, 0.4]
    >>> round(BestArm().characteristic_time(means), 1)
    989.8
    >>> BestArm().oracle_weights(means).round(2).tolist()
    [0.42, 0.39, 0.14, 0.06]
    """

    @property
    def _margin(self) -> float:
        return 0.0

    def weights_for(self, answer: Any, means: Floats, rtol: float = 1e-6) -> Floats:
        """Return the shares of draws that prove `answer` soonest; see `Problem`."""
        means = self._checked(means)
        rivals = self._pairs(answer, means.size)[1]
        weights, best = np.ones(means.size), float(means[answer])
        if best - means[rivals].max() > 1e-9 * abs(best):
            weights[rivals] = _rival_ratios(
                self.family, best, means[rivals].tolist(), rtol
            )
        return weights / weights.sum()


@dataclass(frozen=True)
class EpsilonBestArm(_HighArm):
    """Find any arm within `eps` of the highest mean. The answer is its position.

    Parameters
    ----------
    eps : float
        How far below the highest mean an answer may be: above 0, and below 1 for
        draws of 0 or 1.
    family : Gaussian, optional
        How the draws are distributed. By default they are 0 or 1.

    Examples
    --------
    >>> from skactiverank.exploration import EpsilonBestArm
    >>> problem = EpsilonBestArm(0.1)
    >>> problem.answers([0.2, 0.65, 0.7])
    [2, 1]
    >>> round(problem.characteristic_time([0.2, 0.4, 0.5, 0.55, 0.7]), 1)
    42.1
    """

    eps: float

    def __post_init__(self) -> None:
        check_family(self.family)._check_margin("eps", self.eps)

    @property
    def _margin(self) -> float:
        return float(self.eps)


def _rival_ratios(
    family: Family, best: float, rivals: list[float], rtol: float
) -> list[float]:
    """Return each rival's draws per draw of the best arm.

    At the optimum every pair has the same cost, and the pairs' ratios of divergences
    sum to 1 (Garivier and Kaufmann, 2016). Plain floats make this several times
    faster than the linear programme.
    """
    runner_up, divergence = max(rivals), family._shift_divergence

    def divergences(rival: float, ratio: float) -> tuple[float, float]:
        rise = (best - rival) / (1 + ratio)
        return divergence(best, -ratio * rise), divergence(rival, rise)

    def cost(ratio: float, rival: float, less: float = 0.0) -> float:
        if ratio == 0:
            return -less
        down, up = divergences(rival, ratio)
        return down + ratio * up - less

    def matching(ratio: float) -> list[float]:
        level = cost(ratio, runner_up)
        return [
            brentq(cost, 0, ratio, (rival, level), xtol=1e-30, rtol=rtol)
            if cost(ratio, rival, level) > 0
            else ratio
            for rival in rivals
        ]

    def imbalance(ratio: float) -> float:
        pairs = map(divergences, rivals, matching(ratio))
        return sum(down / up for down, up in pairs) - 1

    # With one rival the ratio is at most e - 1, and more rivals only lower it.
    return matching(brentq(imbalance, 0.01 / len(rivals), 2, rtol=rtol))
