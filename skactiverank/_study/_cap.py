"""Cutting a batch short where the money ends."""

import numpy as np

from skactiverank._arrays import Ints
from skactiverank._study._ledger import Ledger, Proposal, Purpose


def within_cap(
    proposal: Proposal, order: Ints, ledger: Ledger, reserve: float
) -> tuple[Proposal, Ints]:
    """Return the proposal and the part of its random `order` that the cap allows.

    Draws end at the first row that does not fit, or once less than `reserve` is left.
    Passing over a dear draw for a cheap one would bias the sample. Those kept are a
    random part of all the draws, so their chances shrink in proportion.
    """
    if ledger.prices is None or ledger.budget.max_cost is None:
        return proposal, order
    rows, purpose = proposal.rows[order], proposal.purpose[order]
    prices = np.where(np.isin(rows, list(ledger.unasked)), 0.0, ledger.prices[rows])
    left = ledger.money_left - np.append(0.0, np.cumsum(prices))
    kept = np.logical_and.accumulate(np.maximum(prices, reserve) <= left[:-1])
    if kept.all():
        return proposal, order
    spare = left[kept.sum()]
    for i in np.flatnonzero(~kept & (purpose == Purpose.CHOSEN)):
        if max(prices[i], reserve) <= spare:
            kept[i], spare = True, spare - prices[i]
    drawn = purpose == Purpose.DRAWN
    share = (kept & drawn).sum() / max(drawn.sum(), 1)
    chance = proposal.chance * np.where(proposal.purpose == Purpose.DRAWN, share, 1.0)
    return Proposal(proposal.rows, proposal.purpose, chance), order[kept]
