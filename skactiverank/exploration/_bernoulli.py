"""Arms whose draws are 0 or 1."""

from dataclasses import dataclass
from math import log1p
from typing import Any

import numpy as np

from skactiverank._arguments import check_fraction
from skactiverank._arrays import Bools, Floats, Ints
from skactiverank._confidence import kl, mixture_cost
from skactiverank.exploration._family import Family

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
