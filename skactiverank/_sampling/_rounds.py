"""What the samplers that choose and draw in every round have in common."""

import math

import numpy as np

from skactiverank._study import Ledger

# The learning curve gets a point each time the questions have grown by this factor.
_CURVE_STEP = 1.1


def round_size(ledger: Ledger, n: int | None, usual: int) -> int:
    """Return the rows to ask for: n, the batch size or `usual`, within a round's share."""
    asked_for = n or ledger.budget.batch_size
    if (even := ledger.even_share) is not None:
        return min(even, asked_for or even)
    return asked_for or usual


def is_on_curve(ledger: Ledger) -> bool:
    """Say whether the last round brought the questions past a step of the curve."""
    if not ledger.row.size:
        return False
    before = int(np.sum(ledger.round < ledger.n_rounds))
    steps = (
        math.floor(math.log(n + 1, _CURVE_STEP)) for n in (before, ledger.row.size)
    )
    return len(set(steps)) == 2
