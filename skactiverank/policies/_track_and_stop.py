"""Track-and-Stop's sampling rule, applied to the ranking of cells."""

from dataclasses import dataclass

import numpy as np

from skactiverank._base._arguments import check_flag
from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import public
from skactiverank.exploration._pairs import sufficient_counts
from skactiverank.exploration._rules import PATIENCE, furthest_behind, with_exploration
from skactiverank.policies._protocol import CellView, share_out

# The cost of a tie is about the tolerance squared, which must exceed rounding error.
_SMALLEST_TOLERANCE = 1e-6


@public("skactiverank.policies")
@dataclass(frozen=True)
class TrackAndStop:
    """Track the weights that would prove the order of the cells soonest.

    The weights approximate those of `exploration.EpsilonRanking` at the posterior
    mean rates, with the tolerance ε p (1 - μ_max), and are followed by C-tracking.
    The run stops on the certificate, so the optimality of Track-and-Stop (Degenne
    and Koolen, 2019) does not carry over.

    Parameters
    ----------
    sticky : bool, default=False
        Whether to keep working towards one order while it stays within the
        tolerance and costs at most twice the sorted order. This is a heuristic.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> from skactiverank.policies import TrackAndStop
    >>> run = simulate([0.05, 0.55, 0.6], policy=TrackAndStop(sticky=True))
    >>> run.stop_reason, int(run.counts.argmin())
    ('order_certified', 0)
    """

    sticky: bool = False

    def __post_init__(self) -> None:
        check_flag("sticky", self.sticky)

    def allocate(self, view: CellView, n: int) -> Ints | None:
        """Say how many draws to take from each cell; see `Policy.allocate`."""
        if view.stop == "policy" and view._evidence.bound_for_stopping <= view.epsilon:
            return None
        held = view.n_labels + view.n_pending
        draws = np.zeros_like(held)
        cells = np.flatnonzero(view.n_available)
        if cells.size == 0:
            return draws
        wanted = self._wanted(view)[cells]
        summed = np.array(view.memory.get("summed", held), dtype=float)
        summed[cells] += with_exploration(wanted / wanted.sum(), int(held.sum()), n)
        view.memory["summed"] = summed
        # Ties break at random, or a small budget would reach only the first cells.
        deficits = (summed - held)[cells] + 1e-6 * view.rng.random(cells.size)
        draws[cells] = np.minimum(furthest_behind(deficits, n), view.n_available[cells])
        shares = np.zeros(held.size)
        shares[cells] = wanted
        left = n - int(draws.sum())
        return draws + share_out(shares, left, view.n_available - draws, view.rng)

    def _wanted(self, view: CellView) -> Floats:
        """Return each cell's weight, on any scale."""
        evidence = view._evidence
        unseen = (view.n_labels == 0) & (view.n_available > 0)
        if view.weights.size == 1 or evidence.one_class or unseen.any():
            return np.ones(view.weights.size)
        rates = evidence.posterior.mean
        tolerance = view.epsilon * float(view.weights @ rates) * (1 - rates.max())
        tolerance = max(tolerance, _SMALLEST_TOLERANCE)
        order = np.argsort(-rates, kind="stable")
        counts = sufficient_counts(order, rates, tolerance)
        if self.sticky:
            kept = np.asarray(view.memory.get("order", order))
            kept_counts = sufficient_counts(kept, rates, tolerance)
            if kept_counts.sum() <= PATIENCE * counts.sum():
                order, counts = kept, kept_counts
            view.memory["order"] = order
        return counts
