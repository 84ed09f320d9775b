"""The baselines of *Active Bipartite Ranking*."""

from dataclasses import dataclass

import numpy as np

from skactiverank._base._arguments import check_fraction, check_positive
from skactiverank._base._arrays import Ints
from skactiverank._base._pickling import public
from skactiverank.policies._active_rank import observed_rates, paper_bounds
from skactiverank.policies._protocol import CellView, random_cells, share_out, shortfall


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


@public("skactiverank.policies")
@dataclass(frozen=True)
class ActiveClassification:
    """Draw evenly from the cells that could be on either side of a threshold.

    This is "active classification" in Cheshire, Clémençon and Laurent (2023),
    section 4. The cell whose observed rate is nearest the threshold always stays.

    Parameters
    ----------
    threshold : float, default=0.5
        The event rate that separates the two classes.
    c : float, default=1
        The constant in the exploration rate β = c ln(t² K² / δ), with t the most
        draws that any cell has had.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> from skactiverank.policies import ActiveClassification
    >>> policy = ActiveClassification()
    >>> run = simulate([0.1, 0.15, 0.5], policy=policy, budget=2000, stop="budget")
    >>> int(run.counts.argmax())
    2
    """

    threshold: float = 0.5
    c: float = 1.0

    def __post_init__(self) -> None:
        check_fraction("threshold", self.threshold)
        check_positive("c", self.c)

    def allocate(self, view: CellView, n: int) -> Ints:
        """Say how many draws to take from each cell; see `Policy.allocate`."""
        t, n_cells = int(view.n_labels.max()), view.weights.size
        lower, upper = paper_bounds(
            view.n_events, view.n_labels, t, n_cells, view.delta, self.c
        )
        active = (lower <= self.threshold) & (self.threshold <= upper)
        distance = np.abs(observed_rates(view.n_events, view.n_labels) - self.threshold)
        active[np.where(view.n_available > 0, distance, np.inf).argmin()] = True
        shares = active.astype(float)
        if (view.n_labels == 0).any():
            shares = shortfall(shares, view.n_labels + view.n_pending, n)
        return share_out(shares, n, view.n_available, view.rng)
