"""An estimated figure, with the terms that its error is made of."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from skactiverank._arrays import Floats

_Z = 1.96


@dataclass(frozen=True, eq=False)
class Figure:
    """Figures from the same labels subtract term by term, which pairs them.

    Attributes
    ----------
    value : float
    seen, expected : ndarray of shape (n_labels,)
        Two sets of terms whose squares add up to the variance from drawing rows: by the
        residuals that were seen, and by those that the working model expects.
    by_group : ndarray of shape (n_groups,)
        Each group's pull on the figure. Empty if rows have no groups.
    """

    value: float
    seen: Floats
    expected: Floats
    by_group: Floats

    def __sub__(self, other: Self) -> Self:
        return type(self)(
            self.value - other.value,
            self.seen - other.seen,
            self.expected - other.expected,
            self.by_group - other.by_group,
        )

    def within_pool(self) -> Self:
        """Return the figure for these very rows, and not for new groups."""
        return replace(self, by_group=self.by_group[:0])

    @property
    def reach(self) -> float:
        """Half the width of a symmetric 95% interval."""
        # A sample that missed the rare, heavy residuals looks surest, hence the larger.
        seen = self.seen @ self.seen
        drawing = max(seen, self.expected @ self.expected)
        squares, n_groups = self.by_group**2, self.by_group.size
        if not (squares**2).any():
            return float(_Z * np.sqrt(drawing))
        # The groups' pulls hold the noise of drawing too. A few may carry most of it.
        between = max(squares.sum() * n_groups / (n_groups - 1) - seen, 0)
        freedom = min(n_groups - 1, 3 * squares.sum() ** 2 / (squares @ squares))
        return float(np.sqrt(_Z**2 * drawing + stdtrit(freedom, 0.975) ** 2 * between))

    def interval(self) -> tuple[float, float]:
        """Return a symmetric 95% interval, for a figure from −1 to 1."""
        reach = self.reach
        return max(self.value - reach, -1.0), min(self.value + reach, 1.0)

    def share_interval(self) -> tuple[float, float]:
        """Return a 95% interval for a figure from 0 to 1."""
        return share_interval(self.value, self.reach)


def share_interval(share: float, reach: float) -> tuple[float, float]:
    """Return share ± reach, stretched toward one half as Wilson's interval is.

    Unlike one on the logit scale, it can reach 0 or 1, and keeps a width there.
    """
    if reach == 0:
        return share, share
    error = min(reach / _Z, 0.5)
    inner = min(max(share, error), 1 - error)
    pull = reach**2 / (inner * (1 - inner))
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return max(float(min(low, share - reach)), 0.0), min(
        float(max(high, share + reach)), 1.0
    )
