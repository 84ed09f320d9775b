"""Keeping a scorer through rounds that add too few labels to change it."""

from dataclasses import dataclass, field

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._models._scorers import Fit
from skactiverank._study import LabelledRows, Ledger, Pool

# The learning curve gets a point each time the questions have grown by this factor.
_CURVE_STEP = 1.1
# In between, the scorer is refitted when either class has grown by this factor.
_CLASS_STEP = 1.3


def is_on_curve(ledger: Ledger) -> bool:
    """Say whether the last round brought the questions past a step of the curve."""
    return (
        ledger.n_rounds > 0 and _last_step(ledger.round, _CURVE_STEP) == ledger.n_rounds
    )


def labels_worth_a_fit(ledger: Ledger) -> LabelledRows:
    """Return the labels up to the last round that added enough for a new fit.

    Rounds of the usual size always do. The rule reads the ledger alone, so a campaign
    that is opened anew for each row asks what `fit` would.
    """
    last = max(
        _last_step(ledger.round, _CURVE_STEP),
        *(_last_step(ledger.round[ledger.label == y], _CLASS_STEP) for y in (0, 1)),
    )
    return ledger.labelled(ledger.round <= last)


def _last_step(rounds: Ints, factor: float) -> int:
    """Return the last of these rising rounds at which their count passed a power."""
    steps = np.floor(np.log(np.arange(rounds.size + 1) + 1) / np.log(factor))
    return int(rounds[np.diff(steps) > 0].max(initial=0))


@dataclass
class KeptFit:
    """A fit, what it was fitted on, and the scores that it has given."""

    pool: Pool
    known: LabelledRows
    fit: Fit
    _scores: Floats = field(init=False)

    def __post_init__(self) -> None:
        self._scores = np.full(self.pool.n_rows, np.nan)

    def is_of(self, pool: Pool, known: LabelledRows) -> bool:
        """Say whether fitting on these labels would give this fit again."""
        return (
            pool is self.pool
            and np.array_equal(known.rows, self.known.rows)
            and np.array_equal(known.y, self.known.y)
        )

    def scores(self, rows: Ints) -> Floats:
        """Return the scorer's log-odds for some rows of the pool."""
        new = rows[np.isnan(self._scores[rows])]
        self._scores[new] = self.fit.scores(self.pool, new)
        return self._scores[rows]
