"""The default policy: draw where the order is still in doubt."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from skactiverank._base._arrays import Floats, Ints
from skactiverank._base._pickling import public
from skactiverank._certificate._planning import (
    blame_for_bound,
    blame_for_regret,
    could_certify,
)
from skactiverank.policies._protocol import CellView, share_out, shortfall

# Below this many draws per cell, the bound is too loose to point anywhere.
_DRAWS_TO_READ_THE_BOUND = 30
# Cells that a scorer thinks pure still need draws: its errors there cost most AUC.
_DISTRUST = 0.1


@public("skactiverank.policies")
@dataclass(frozen=True)
class Adaptive:
    """Draw from the cells whose place in the order is still in doubt.

    When the proven bound is the aim and the budget can reach it, doubt is measured
    by the cuts that the certificate still fails. Otherwise it is measured by the
    regret that the posterior expects. With learned cells, the first draws are spread
    so as to measure the scorer's AUC.

    Examples
    --------
    >>> from skactiverank import simulate
    >>> from skactiverank.policies import Adaptive
    >>> run = simulate([0.05, 0.55, 0.6], policy=Adaptive())
    >>> int(run.counts.argmin())
    0
    """

    def allocate(self, view: CellView, n: int) -> Ints | None:
        """Say how many draws to take from each cell; see `Policy.allocate`."""
        evidence = view._evidence
        held = view.n_labels + view.n_pending
        if view.stop == "policy" and evidence.bound_for_stopping <= view.epsilon:
            return None
        if not evidence.one_class and self._aims_at_bound(view):
            shares = blame_for_bound(evidence)
        elif evidence.hint is not None and evidence.hint.learned:
            shares = self._for_learned_cells(view, expit(evidence.hint.log_odds), n)
        elif evidence.one_class or held.sum() < view.weights.size:
            # Small cells get more than their mass, or they would never be seen.
            shares = shortfall(np.sqrt(view.weights), held, n)
        else:
            shares = blame_for_regret(evidence, view.rng)
        return share_out(shares, n, view.n_available, view.rng)

    @staticmethod
    def _for_learned_cells(view: CellView, expected: Floats, n: int) -> Floats:
        """Serve the AUC estimate first: a trained scorer's order is seldom far off.

        Neyman's allocation is taken from the scorer and not from the draws, which
        would bias the rates that they measure.
        """
        overall = view.weights @ expected
        spread = expected * (1 - expected) + _DISTRUST * overall * (1 - overall)
        held = view.n_labels + view.n_pending
        shares = shortfall(view.weights * np.sqrt(spread), held, n)
        if held.min() < _DRAWS_TO_READ_THE_BOUND:
            return shares
        return shares / n + blame_for_regret(view._evidence, view.rng) / 2

    @staticmethod
    def _aims_at_bound(view: CellView) -> bool:
        return (
            view.stop in ("guaranteed", "policy")
            and view.n_labels.sum() >= _DRAWS_TO_READ_THE_BOUND * view.weights.size
            and could_certify(view._evidence, view.labels_left)
        )
