"""What Track-and-Stop needs to know about a question."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from math import log
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array, vstack

from skactiverank._base._arguments import is_number
from skactiverank._base._arrays import Floats
from skactiverank.exceptions import RankingWarning
from skactiverank.exploration._families import BERNOULLI, Family, check_family


def check_means(
    family: Family, means: Any, fewest: int = 1, name: str = "means"
) -> Floats:
    """Return the means of at least `fewest` arms as an array."""
    values = _numbers(name, means)
    if values.size < fewest:
        raise ValueError(
            f"This problem needs {fewest} or more arms; got {values.size} in {name}."
        )
    if not (valid := family._are_means(values)).all():
        arm = int(valid.argmin())
        raise ValueError(
            f"{name} must {family._valid_means}; got {values[arm]} for arm {arm}."
        )
    return values


def check_counts(counts: Any, n_arms: int) -> Floats:
    """Return one finite count of at least 0 per arm. Fractions are allowed."""
    values = _numbers("counts", counts)
    if values.size != n_arms or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"counts must be {n_arms} finite numbers of at least 0, one per arm; "
            f"got {counts!r}."
        )
    return values


def check_arm(answer: Any, n_arms: int) -> int:
    """Return `answer` if it is the position of an arm."""
    if not is_number(answer, Integral) or not 0 <= int(answer) < n_arms:
        raise ValueError(
            f"answer must be an arm from 0 to {n_arms - 1}; got {answer!r}."
        )
    return int(answer)


def _numbers(name: str, values: Any) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
        if array.ndim == 1:
            return array
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a list with one number per arm; got {values!r}.")


_MAX_ROUNDS = 500
# The solver's tolerance is absolute, so a large right-hand side buys three digits.
_LEVEL = 1e3
_LARGEST_COEFFICIENT = 1e9


def maximin_weights(
    evaluate: Callable[[Floats], tuple[float, csr_array]],
    guess: Floats,
    rtol: float,
    cuts: csr_array | None = None,
) -> Floats:
    """Return weights whose statistic is within the share `rtol` of the largest.

    `evaluate(counts)` gives the statistic, and the divergences to the nearest
    alternatives, one per row. Each row is a plane above the statistic. `guess` holds
    counts above 0 with a statistic near 1, and `cuts` any planes known beforehand.
    """
    if cuts is None:
        cuts = evaluate(guess)[1]
    best, best_value, gap = guess / guess.sum(), 0.0, 1.0
    for _ in range(_MAX_ROUNDS):
        # Counts are in units of the guess, since arms can differ by many powers of 10.
        scaled = cuts.copy()
        scaled.data = np.minimum(cuts.data * guess[cuts.indices], _LARGEST_COEFFICIENT)
        plan = milp(guess / guess.mean(), constraints=LinearConstraint(scaled, _LEVEL))
        if not plan.success:
            break
        # An arm with no draws at all would leave its nearest alternative undefined.
        counts = guess * np.maximum(plan.x / _LEVEL, rtol * 1e-3)
        value, new_cuts = evaluate(counts)
        if value / counts.sum() > best_value:
            best, best_value = counts / counts.sum(), value / counts.sum()
        gap = 1 - best_value * (guess @ plan.x) / _LEVEL
        if gap <= rtol:
            break
        cuts = vstack([cuts, new_cuts], format="csr")
    if gap > max(rtol, 1e-3):
        warnings.warn(
            f"The search for oracle weights ended up to {gap:.1%} short of the best. "
            "Answers stay valid, but may take more draws than they need.",
            RankingWarning,
            stacklevel=2,
        )
    return best


# Stands in for an infinite divergence, which a count of 0 must cancel.
_FAR = 1e100


class Problem(ABC):
    """A question about the means of some arms, with one or more correct answers.

    A subclass defines `answers` and `closest_alternative`, and gets the rest. It may
    add `weights_for` for speed and `oracle_distances` for the exact sticky rule.
    Answers are hashable values. Those four methods are given float arrays with one
    entry per arm, which they must leave unchanged.

    Attributes
    ----------
    family : Gaussian, optional
        How the draws are distributed. They are 0 or 1 unless a subclass sets this.

    Examples
    --------
    Is the first arm's mean above one half?

    >>> from skactiverank.exploration import Problem
    >>> class FirstIsHigh(Problem):
    ...     def answers(self, means):
    ...         return [bool(means[0] > 0.5)]
    ...     def closest_alternative(self, answer, means, counts):
    ...         first = min(means[0], 0.5) if answer else max(means[0], 0.5)
    ...         return [first, *means[1:]]
    >>> FirstIsHigh().oracle_weights([0.7, 0.2]).round(3).tolist()
    [1.0, 0.0]
    """

    family: Family = BERNOULLI
    _fewest_arms: ClassVar[int] = 1
    _rtol: ClassVar[float] = 1e-6

    @abstractmethod
    def answers(self, means: Floats) -> Sequence[Any]:
        """Return the answers that are correct at these means: at least one."""

    @abstractmethod
    def closest_alternative(
        self, answer: Any, means: Floats, counts: Floats
    ) -> ArrayLike:
        """Return the means λ nearest to `means` at which `answer` is wrong.

        The distance is Σ N_k d(μ_k, λ_k), with N the counts and d the family's
        divergence. A point on the border will do. If `answer` is already wrong,
        return `means`. The error guarantee holds only if no alternative is nearer.
        """

    def weights_for(self, answer: Any, means: Floats, rtol: float = 1e-6) -> Floats:
        """Return the shares of draws that prove `answer` soonest.

        By default a linear programme finds them from `closest_alternative`.

        Parameters
        ----------
        answer : object
            The answer to prove. If it is wrong at `means`, any shares will do.
        means : ndarray of shape (n_arms,)
            The arms' means.
        rtol : float, default=1e-6
            The share by which the statistic may fall short of its maximum.

        Returns
        -------
        ndarray of shape (n_arms,)
        """
        means = self._checked(means)

        def evaluate(counts: Floats) -> tuple[float, csr_array]:
            divergences = self._divergences(answer, means, counts)
            return float(counts @ divergences), csr_array(divergences[None])

        ones = np.ones(means.size)
        value = self._statistic(answer, means, ones)
        if value == 0:
            return ones / means.size
        return maximin_weights(evaluate, ones / value, rtol)

    def oracle_distances(
        self, means: Floats, counts: Floats
    ) -> Mapping[Any, float] | None:
        """Say how far the means must move for each answer to be an oracle answer.

        Returns
        -------
        mapping or None
            For every possible answer, the least Σ N_k d(μ_k, λ_k) over the λ at
            which no answer is quicker to prove. With None, the default, sticky runs
            use a heuristic in place of the confidence region.
        """
        return None

    def is_correct(self, answer: Any, means: ArrayLike) -> bool:
        """Return whether `answer` is correct at these means."""
        return answer in self.answers(self._checked(means))

    def statistic(self, answer: Any, means: ArrayLike, counts: ArrayLike) -> float:
        """Return the log likelihood ratio of `answer` against its best alternative.

        Parameters
        ----------
        answer : object
            The answer to test.
        means, counts : array-like of shape (n_arms,)
            Each arm's observed mean and number of draws.

        Returns
        -------
        float
            D(N, μ, ¬answer), the least Σ N_k d(μ_k, λ_k) over the λ at which the
            answer is wrong.
        """
        means = self._checked(means)
        return self._statistic(answer, means, check_counts(counts, means.size))

    def characteristic_time(self, means: ArrayLike) -> float:
        """Return T*: as δ falls, no method averages under T* ln(1/δ) draws.

        It is infinite when the means lie on the border of every correct answer.
        """
        means = self._checked(means)
        answer, weights = self._oracle(means, self._rtol)
        value = self._statistic(answer, means, weights)
        return 1 / value if value > 0 else np.inf

    def oracle_weights(self, means: ArrayLike) -> Floats:
        """Return shares of draws that attain T*; one such, if there are several.

        Raises
        ------
        ValueError
            If the characteristic time is infinite.
        """
        means = self._checked(means)
        self._check_answerable(means)
        return self._oracle(means, self._rtol)[1]

    def _checked(self, means: Any) -> Floats:
        return check_means(check_family(self.family), means, self._fewest_arms)

    def _check_answerable(self, means: Floats, advice: str = "") -> None:
        ones = np.ones(means.size)
        if not any(self._statistic(a, means, ones) for a in self._correct(means)):
            raise ValueError(
                f"{type(self).__name__} has no finite answer time at the means "
                f"{means.tolist()}: the slightest change could make any answer wrong, "
                f"so no number of draws proves one.{advice}"
            )

    def _correct(self, means: Floats) -> list[Any]:
        if answers := list(self.answers(means)):
            return answers
        raise ValueError(
            f"{type(self).__name__}.answers must return at least one answer, even at "
            f"ties; got none for the means {means.tolist()}."
        )

    def _contenders(self, means: Floats) -> list[Any]:
        """Return answers among which one is an oracle answer."""
        return self._correct(means)

    def _oracle(self, means: Floats, rtol: float) -> tuple[Any, Floats]:
        """Return an answer that is quickest to prove, and its weights."""
        plans = [(a, self._weights(a, means, rtol)) for a in self._contenders(means)]
        if len(plans) == 1:
            return plans[0]
        return max(plans, key=lambda plan: self._statistic(plan[0], means, plan[1]))

    def _weights(self, answer: Any, means: Floats, rtol: float) -> Floats:
        weights = np.asarray(self.weights_for(answer, means, rtol), dtype=float)
        if weights.shape != means.shape or not (
            weights.min() >= 0 and abs(weights.sum() - 1) < 1e-6
        ):
            raise ValueError(
                f"{type(self).__name__}.weights_for must return {means.size} shares "
                f"of at least 0 that sum to 1; got {weights.tolist()}."
            )
        return weights

    def _divergences(self, answer: Any, means: Floats, counts: Floats) -> Floats:
        point = np.asarray(self.closest_alternative(answer, means, counts), float)
        if point.shape != means.shape or not self.family._are_means(point).all():
            raise ValueError(
                f"{type(self).__name__}.closest_alternative must return {means.size} "
                f"means, which must {self.family._valid_means}; got {point.tolist()}."
            )
        return np.minimum(self.family._divergence(means, point), _FAR)

    def _statistic(self, answer: Any, means: Floats, counts: Floats) -> float:
        return float(counts @ self._divergences(answer, means, counts))

    def _test(
        self, answer: Any, means: Floats, counts: Floats, delta: float
    ) -> tuple[float, float]:
        """Return a statistic and the proven threshold that it must exceed.

        Above it, the arms' joint confidence sequence excludes every alternative.
        """
        usable, price = self.family._mixture(means, counts)
        return self._statistic(answer, means, usable), float(price.sum()) - log(delta)
