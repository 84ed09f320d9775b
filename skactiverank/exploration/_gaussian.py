"""Arms whose draws are normal, with a known standard deviation."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from skactiverank._arguments import check_positive
from skactiverank._arrays import Bools, Floats, Ints
from skactiverank.exploration._family import Family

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
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and self._is_draw(value)):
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
