"""Random sampling."""

from dataclasses import dataclass

from skactiverank._arrays import Ints
from skactiverank._pickling import public
from skactiverank.policies._protocol import CellView
from skactiverank.policies._rounding import random_cells


@public("skactiverank.policies")
@dataclass(frozen=True)
class Passive:
    """Draw rows at random, so each cell in proportion to its mass.

    This is "passive rank" in Cheshire, Clémençon and Laurent (2023), section 4.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> from skactiverank.policies import Passive
    >>> run = simulate([0.2, 0.3], [9, 1], policy=Passive(), budget=1000, stop="budget")
    >>> bool(850 < run.counts[0] < 950)
    True
    """

    def allocate(self, view: CellView, n: int) -> Ints:
        """Say how many draws to take from each cell; see `Policy.allocate`."""
        return random_cells(view.weights, n, view.n_available, view.rng)
