"""How an arm's draws are distributed: as 0 or 1, or normally."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import log1p
from typing import Any, ClassVar

import numpy as np

from skactiverank._base._arguments import check_fraction, check_positive, is_number
from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._base._numerics import kl
from skactiverank._certificate._confidence import mixture_cost


class Family(ABC):
    """Distributions that a mean sets apart, with a divergence d between two means.

    The divergence must stay the same when both means x become 1 - x.
    """

    _total_type: ClassVar[type]
    """The type of a sum of draws."""
    _mean_range: ClassVar[tuple[float, float]]
    """Where a mean may be moved to without making a divergence infinite."""
    _valid_means: ClassVar[str]
    _valid_draw: ClassVar[str]
    """Words for error messages."""

    @abstractmethod
    def _are_means(self, values: Floats) -> Bools:
        """Say which values can be a mean."""

    @abstractmethod
    def _is_draw(self, value: Any) -> bool:
        """Say whether a number can be a draw."""

    @abstractmethod
    def _check_level(self, name: str, value: Any) -> None:
        """Raise unless means can lie on both sides of `value`."""

    @abstractmethod
    def _check_margin(self, name: str, value: Any) -> None:
        """Raise unless one mean can lead another by `value`."""

    @abstractmethod
    def _totals(self, draws: Ints, means: Floats, rng: np.random.Generator) -> Any:
        """Simulate each arm's sum over this many draws."""

    @abstractmethod
    def _divergence(self, a: Floats, b: Floats | float) -> Floats:
        """Return d(a, b)."""

    @abstractmethod
    def _shift_divergence(self, mean: float, shift: float) -> float:
        """Return d(mean, mean + shift), keeping its digits when the shift is small."""

    @abstractmethod
    def _meeting_point(
        self, ahead: Floats, behind: Floats, share: Floats | float, margin: float
    ) -> Floats:
        """Return the x that minimises share d(ahead, x) + (1 - share) d(behind, x + m).

        Here m is the margin, which `behind` does not yet lead by.
        """

    @abstractmethod
    def _mixture(self, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Return each arm's usable count W and price R, given its observed mean m.

        At the true mean μ, exp(W d(m, μ) - R) is a supermartingale that starts at 1.
        The proven thresholds rest on this alone.
        """


def check_family(family: Any) -> Family:
    """Return `family` if it is one."""
    if not isinstance(family, Family):
        raise ValueError(
            "family must be an instance such as exploration.Gaussian(sigma=1), or be "
            f"left out for draws of 0 or 1; got {family!r}."
        )
    return family


_EDGE = 1e-15


@dataclass(frozen=True)
class Bernoulli(Family):
    """The family of every problem that names no other."""

    _total_type = int
    _mean_range = (_EDGE, 1 - _EDGE)
    _valid_means = "lie between 0 and 1"
    _valid_draw = "0, 1, False or True, unless the problem has family=Gaussian(sigma)"

    def _are_means(self, values: Floats) -> Bools:
        return (values >= 0) & (values <= 1)

    def _is_draw(self, value: Any) -> bool:
        return value in (0, 1)

    def _check_level(self, name: str, value: Any) -> None:
        check_fraction(name, value)

    def _check_margin(self, name: str, value: Any) -> None:
        check_fraction(name, value)

    def _totals(self, draws: Ints, means: Floats, rng: np.random.Generator) -> Ints:
        return rng.binomial(draws, means)

    def _divergence(self, a: Floats, b: Floats | float) -> Floats:
        return kl(a, b)

    def _shift_divergence(self, mean: float, shift: float) -> float:
        ones = mean * log1p(max(shift / mean, 1e-16 - 1)) if mean > 0 else 0.0
        rest = 1 - mean
        zeros = rest * log1p(max(-shift / rest, 1e-16 - 1)) if mean < 1 else 0.0
        return -ones - zeros

    def _meeting_point(
        self, ahead: Floats, behind: Floats, share: Floats | float, margin: float
    ) -> Floats:
        x = share * ahead + (1 - share) * (behind - margin)
        if margin > 0:
            x = _middle_root(ahead, behind, share, margin)
            x = np.minimum(np.maximum(x, behind - margin), ahead)
        # Rounding onto 0 or 1 would make a finite divergence infinite.
        return np.minimum(np.maximum(x, _EDGE), 1 - margin - _EDGE)

    def _mixture(self, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Average the likelihood over a Beta(½, ½) mean."""
        return counts, mixture_cost(means * counts, counts)


BERNOULLI = Bernoulli()


def _middle_root(a: Floats, b: Floats, s: Floats | float, margin: float) -> Floats:
    """Solve s (x - a) y (y - 1) + (1 - s) (y - b) x (x - 1) = 0 for y = x + margin.

    This cubic is the first-order condition. Its signs at -margin, 0, 1 - margin and 1
    alternate, so the middle of its three real roots is the minimiser.
    """
    rest, spread = 1 - s, margin * (margin - 1)
    c2 = s * (2 * margin - 1 - a) + rest * (margin - b - 1)
    c1 = s * (spread - a * (2 * margin - 1)) - rest * (margin - b)
    c0 = -s * a * spread
    radius = np.sqrt(np.maximum(c2 * c2 / 9 - c1 / 3, 1e-30))
    cosine = (c2 * c1 / 6 - c2**3 / 27 - c0 / 2) / radius**3
    angle = np.arccos(np.minimum(np.maximum(cosine, -1), 1))
    x = 2 * radius * np.cos((angle - 2 * np.pi) / 3) - c2 / 3
    # Viète's formula loses half its digits where two roots nearly meet, as they do
    # for rare events. A Newton step restores them.
    slope = (3 * x + 2 * c2) * x + c1
    return np.asarray(x - (((x + c2) * x + c1) * x + c0) / np.minimum(slope, -1e-9))


# Beyond this, a square would overflow.
_LARGEST = 1e150


@dataclass(frozen=True)
class Gaussian(Family):
    """Normal draws with a known standard deviation, as a problem's `family`.

    The divergence is d(x, y) = (x - y)² / (2σ²). Means, thresholds and tolerances are
    in the draws' own units.

    Parameters
    ----------
    sigma : float, default=1
        The standard deviation of every arm. The proven threshold also holds for any
        arms that are `sigma`-sub-Gaussian: normal ones that vary less, or draws within
        a range of width 2 `sigma`. It does not hold if `sigma` is too small.

    Examples
    --------
    >>> from skactiverank.exploration import BestArm, Gaussian, track_and_stop
    >>> problem = BestArm(family=Gaussian(sigma=5))
    >>> round(problem.characteristic_time([20, 18]))
    50
    >>> track_and_stop(problem, [-3.0, 20.0, 18.0], delta=0.01).answer
    1
    """

    sigma: float = 1.0

    _total_type = float
    _mean_range = (-np.inf, np.inf)
    _valid_means = "be finite"
    _valid_draw = "a finite number"

    def __post_init__(self) -> None:
        check_positive("sigma", self.sigma)

    def _are_means(self, values: Floats) -> Bools:
        return np.abs(values) < _LARGEST

    def _is_draw(self, value: Any) -> bool:
        return bool(-_LARGEST < float(value) < _LARGEST)

    def _check_level(self, name: str, value: Any) -> None:
        if not (is_number(value) and self._is_draw(value)):
            raise ValueError(f"{name} must be a finite number; got {value!r}.")

    def _check_margin(self, name: str, value: Any) -> None:
        check_positive(name, value)

    def _totals(self, draws: Ints, means: Floats, rng: np.random.Generator) -> Floats:
        return rng.normal(draws * means, self.sigma * np.sqrt(draws))

    def _divergence(self, a: Floats, b: Floats | float) -> Floats:
        return ((a - b) / self.sigma) ** 2 / 2

    def _shift_divergence(self, mean: float, shift: float) -> float:
        return (shift / self.sigma) ** 2 / 2

    def _meeting_point(
        self, ahead: Floats, behind: Floats, share: Floats | float, margin: float
    ) -> Floats:
        return ahead + (1 - share) * (behind - margin - ahead)

    def _mixture(self, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Average the likelihood ratio over a mean drawn from N(μ, σ²)."""
        return counts**2 / (counts + 1), np.log1p(counts) / 2
