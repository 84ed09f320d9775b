"""The paper's baseline that narrows every interval alike."""

from dataclasses import dataclass

import numpy as np

from skactiverank._arguments import check_positive
from skactiverank._arrays import Ints
from skactiverank._pickling import public
from skactiverank.policies._paper_bounds import paper_bounds
from skactiverank.policies._protocol import CellView
from skactiverank.policies._rounding import share_out, shortfall


@public("skactiverank.policies")
@dataclass(frozen=True)
class Naive:
    """Draw from the cell with the widest interval.

    This is "naive rank" in Cheshire, Clémençon and Laurent (2023), section 4. A
    batch levels the widest intervals, taking each to shrink as 1/√N.

    Parameters
    ----------
    c : float, default=1
        The constant in the exploration rate β = c ln(t² K² / δ), with t the number
        of draws so far.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> from skactiverank.policies import Naive
    >>> run = simulate([0.02, 0.5], policy=Naive(), budget=2000, stop="budget")
    >>> int(run.counts.argmax())
    1
    """

    c: float = 1.0

    def __post_init__(self) -> None:
        check_positive("c", self.c)

    def allocate(self, view: CellView, n: int) -> Ints:
        """Say how many draws to take from each cell; see `Policy.allocate`."""
        t, n_cells = int(view.n_labels.sum()), view.weights.size
        lower, upper = paper_bounds(
            view.n_events, view.n_labels, t, n_cells, view.delta, self.c
        )
        widths = (upper - lower) * (view.n_available > 0)
        if n == 1 and not view.n_pending.any():
            return (np.arange(n_cells) == widths.argmax()).astype(np.int64)
        wanted = np.maximum(view.n_labels, 1) * widths**2
        shares = shortfall(wanted, view.n_labels + view.n_pending, n)
        return share_out(shares, n, view.n_available, view.rng)
