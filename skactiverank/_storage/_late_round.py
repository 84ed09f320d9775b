"""Entering a round that was chosen while answers kept coming."""

from dataclasses import replace
from typing import Any

import numpy as np

from skactiverank._storage._contents import StoredStudy


def joined_with(
    before: StoredStudy, asked: StoredStudy, now: StoredStudy
) -> StoredStudy | None:
    """Return `asked`, which is `before` and a round, with the answers given since.

    The result is what those answers would have led to just after the round, so its
    chances hold. None means that there is no such order of events.
    """
    if _frame(before) != _frame(now):
        return None
    n_old, ledger = before.ledger.row.size, asked.ledger
    label = np.append(now.ledger.label, ledger.label[n_old:])
    unasked = dict(now.ledger.unasked)
    for ticket, row in enumerate(ledger.row[n_old:].tolist(), n_old):
        if row in before.ledger.unasked:
            if unasked.get(row) != before.ledger.unasked[row]:
                return None
        elif row in unasked:
            label[ticket] = unasked.pop(row)
    is_same = np.array_equal(label, ledger.label) and unasked == ledger.unasked
    ledger = replace(ledger, label=label, unasked=unasked)
    if not is_same and ledger.is_overspent:  # a skip has become a label
        return None
    return replace(
        asked,
        ledger=ledger,
        told_spellings=now.told_spellings,
        is_history_behind=not is_same,
    )


def _frame(study: StoredStudy) -> tuple[Any, ...]:
    """Return what no answer changes."""
    ledger = study.ledger
    sizes = ledger.row.size, ledger.owned.size, ledger.n_before_extension
    return study.sampler, ledger.budget, *sizes
