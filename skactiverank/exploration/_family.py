"""All that the algorithms need to know about how an arm's draws are distributed."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from skactiverank._arrays import Bools, Floats, Ints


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
