"""`goal="cutoff"`: labels go where they could change a decision, and buy few events."""

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import Fit
from skactiverank._quality._assessment import Assessment
from skactiverank._quality._draws import capped
from skactiverank._quality._estimate import Estimate
from skactiverank._study._ledger import Ledger
from skactiverank._study._samplers._advice import when_stuck
from skactiverank._study._samplers._rounds import ChooseAndDraw
from skactiverank._study._samplers._spending import DRAW_POWER, draws_due, good_value

# The scorer may be wrong about any row, so this share of each chance is equal.
_EQUAL_SHARE = 0.3
# The rest peaks this far below the cut-off, in log-odds. A row on the safe side teaches as
# much as one on the other, and earns money where that one loses it.
_MARGIN = 0.3
# From there it falls at these rates per unit of log-odds, upward and downward.
_ABOVE, _BELOW = 4.0, 0.5


def _distance(excess: Floats) -> Floats:
    """Return how little rows are wanted, given their log-odds over the cut-off's."""
    return np.maximum(_ABOVE * (excess + _MARGIN), -_BELOW * (excess + _MARGIN))


class LearnCutoff(ChooseAndDraw):
    """Draws rows with known chances, mostly those that would about break even."""

    name = "learn cut-off"
    goal = "cutoff"
    price_power = DRAW_POWER

    def _advice(
        self, estimate: Estimate, assessment: Assessment, pool: Pool, ledger: Ledger
    ) -> list[str | None]:
        """Set the events bought beside those of random labels."""
        return [
            _bought_in_words(estimate, ledger),
            assessment.selection(),
            when_stuck(self, pool, ledger),
        ]

    def _guide(
        self,
        fit: Fit,
        pool: Pool,
        known: LabelledRows,
        rows: Ints,
        log_odds: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """Return the log-odds over the cut-off. A prior score is taken to straddle it."""
        if fit.model is not None:
            return log_odds - float(logit(self.settings.break_even))
        if (column := pool.prior_column) is None:
            return log_odds
        prior = pd.Series(column.read(pool.table)[rows])
        return np.asarray(ndtri(((prior.rank() - 0.5) / prior.count()).fillna(0.5)))

    def _n_drawn(self, pool: Pool, ledger: Ledger, size: int) -> int:
        return draws_due(ledger, size, self.settings.holdout, 1.0)

    def _choose(
        self,
        fit: Fit,
        pool: Pool,
        ledger: Ledger,
        rows: Ints,
        log_odds: Floats | None,
        n: int,
        rng: np.random.Generator,
    ) -> Ints:
        """Take the rows that are wanted most."""
        kept = np.isin(rows, good_value(ledger, rows, n, rng))
        excess = np.zeros(rows.size) if log_odds is None else log_odds
        return rows[np.lexsort((rng.random(rows.size), _distance(excess), ~kept))[:n]]

    def _chances(self, ledger: Ledger, log_odds: Floats, n: int) -> Floats:
        distance = _distance(log_odds)
        tilt = np.exp(distance.min() - distance)
        return capped(_EQUAL_SHARE + (1 - _EQUAL_SHARE) * tilt / tilt.mean(), n)


def _bought_in_words(estimate: Estimate, ledger: Ledger) -> str:
    y = ledger.label[ledger.bought]
    words = f"The {y.size:,} labels bought hold {y.sum():,} events."
    if estimate.reason is not None or not y.size:
        return words
    low, high = (y.size * rate for rate in estimate.event_rate_interval)
    return (
        f"{words} As many random labels would have held about "
        f"{y.size * estimate.event_rate:,.0f} ({low:,.0f} to {high:,.0f})."
    )
