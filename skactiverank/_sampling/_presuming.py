"""Rows that stand in as non-events beside labels that are nearly all events.

Chargebacks come from all over the pool, and no non-event comes with them. A scorer that
saw them alone would take whatever is ordinary for risky.
"""

import numpy as np

from skactiverank._streams import Stream
from skactiverank._study import LabelledRows, Ledger, Pool, Purpose

_PER_EVENT, _MOST_SPARE = 100, 2000
# Where events are more common than this, too many of the stand-ins would be wrong.
_HIGHEST_RATE = 0.25


def with_presumed(pool: Pool, ledger: Ledger, known: LabelledRows) -> LabelledRows:
    """Return the labels, and then any stand-ins. These only train, and count nowhere."""
    given = pool.training_labels(ledger.given().y)
    surplus = int(2 * given.sum() - given.size)
    drawn = ledger.bought & (ledger.purpose == Purpose.DRAWN)
    if surplus <= 0 or not drawn.any():
        return known
    if (
        np.average(ledger.label[drawn], weights=1 / ledger.chance[drawn])
        > _HIGHEST_RATE
    ):
        return known
    others = np.setdiff1d(np.flatnonzero(ledger.askable), known.rows)
    n = min(_PER_EVENT * surplus, surplus + _MOST_SPARE, others.size // 2)
    # Other rows for each fit, so that no event stays hidden among them.
    rows = Stream.PRESUMED.generator(pool.seed, known.y.size).choice(
        others, n, replace=False
    )
    return LabelledRows(
        np.append(known.rows, rows), np.append(known.y, np.zeros_like(rows))
    )
