"""`goal="find"`: most labels go after events, and a few random ones count the rest."""

from dataclasses import replace

import numpy as np
from scipy.special import log_expit, softmax
from scipy.stats import rankdata

from skactiverank._base._arrays import Floats, Ints
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import Fit, Trainer
from skactiverank._quality._assessment import Assessment
from skactiverank._quality._curves import TO_FIND
from skactiverank._quality._draws import chances_to_count
from skactiverank._quality._estimate import Estimate
from skactiverank._study._choosing._sharpening import sharpened
from skactiverank._study._choosing._to_find import hunt, is_queue, without_copies
from skactiverank._study._ledger import Ledger, Purpose
from skactiverank._study._samplers._advice import when_stuck
from skactiverank._study._samplers._found import progress_in_words
from skactiverank._study._samplers._rounds import ChooseAndDraw
from skactiverank._study._samplers._spending import (
    bargains,
    draws_due,
    good_value,
    share_drawn,
)

# Each event shows where more are, so rounds start small. They then add a fixed share
# of the labels, so that their number grows with the logarithm of the budget.
_FIRST_BATCH, _GROWTH = 10, 0.05
# A round scores about this many values, which takes under a second, and never fewer
# rows than the default sampler does.
_SCORED_VALUES, _FEWEST_SCORED = 4_000_000, 30_000
# While every label is an event, this many random rows stand in for the other class.
_N_PRESUMED = 100
# A draw seldom finds an event, so this costs up to a tenth of the finds.
DRAWN_SHARE = 0.1
# In a queue, a draw takes the place of a likely event that then retires unseen. So only
# this share of its chance goes to count, and the rest to the rows that are next in line.
_COUNTING_IN_A_QUEUE = 0.15
# A scorer that is trained on its own top rows overrates the others, so a high value
# must not lift one of those as far as its probability suggests.
_VALUE_POWER = 0.7
# Rows of no value come last, but still in the order of their scores.
_LEAST_WORTH = 1e-100


class FindEvents(ChooseAndDraw):
    """Asks for likely events and for unusual rows, and draws a few rows at random."""

    name = "find events"
    choice = TO_FIND
    goal = "find"

    def _advice(
        self, estimate: Estimate, assessment: Assessment, pool: Pool, ledger: Ledger
    ) -> list[str | None]:
        """Give the share of events found, and what more labels would find."""
        share = share_drawn(self.settings.holdout, ledger, DRAWN_SHARE)
        return [
            progress_in_words(assessment, ledger, share),
            when_stuck(self, pool, ledger),
        ]

    def _usual_size(self, ledger: Ledger, planned: int) -> int:
        return max(_FIRST_BATCH, int(_GROWTH * ledger.n_charged))

    def _can_be_judged(self, ledger: Ledger) -> bool:
        has_draws = np.any(ledger.purpose == Purpose.DRAWN)
        return bool(has_draws and ledger.labelled().n_rarer > 0)

    def _training(
        self, pool: Pool, ledger: Ledger, free: Ints, rng: np.random.Generator
    ) -> tuple[Trainer, LabelledRows]:
        """While all labels are events, add random rows as non-events, for our scorer."""
        trainer, known = self.settings.trainer, ledger.labelled()
        if not (y := pool.training_labels(known.y)).size or not y.all():
            return trainer, known
        rows = rng.choice(free, min(free.size, _N_PRESUMED), replace=False)
        return replace(trainer, estimator=None), LabelledRows(
            np.append(known.rows, rows), np.append(known.y, np.zeros_like(rows))
        )

    def _listed(self, pool: Pool, free: Ints, n: int, rng: np.random.Generator) -> Ints:
        """Return all free rows, unless that is slow."""
        size = max(_SCORED_VALUES // pool.table.n_columns, _FEWEST_SCORED, 4 * n)
        return free if size >= free.size else rng.choice(free, size, replace=False)

    def _guide(
        self,
        fit: Fit,
        pool: Pool,
        known: LabelledRows,
        rows: Ints,
        log_odds: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        ours = fit.logistic is not None
        return sharpened(pool, known, rows, log_odds, rng) if ours else log_odds

    def _n_drawn(self, pool: Pool, ledger: Ledger, size: int) -> int:
        return draws_due(ledger, size, self.settings.holdout, DRAWN_SHARE)

    def _narrowed(
        self, pool: Pool, ledger: Ledger, rows: Ints, n: int, rng: np.random.Generator
    ) -> Ints:
        return without_copies(pool, ledger, rows, n)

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
        """Go after the most events, or the most value, for the money."""
        if log_odds is None:
            return hunt(pool, ledger, good_value(ledger, rows, n, rng), None, n, rng)
        return hunt(pool, ledger, rows, _promise(ledger, rows, log_odds), n, rng)

    def _chances(self, ledger: Ledger, log_odds: Floats, n: int) -> Floats:
        found = ledger.label[ledger.bought & ledger.live[ledger.row]]
        return chances_to_count(log_odds, n, int(found.sum()))

    def _leaning(
        self, ledger: Ledger, rows: Ints, log_odds: Floats, chances: Floats
    ) -> Floats:
        """Lean to cheap rows, to valuable ones and, in a queue, to the likeliest."""
        leaning = super()._leaning(ledger, rows, log_odds, chances)
        # Half goes by value, since events and value are both counted.
        leaning *= 1 + _worth(ledger, rows)
        if self.settings.holdout != "auto" or not is_queue(ledger):
            return leaning
        in_line = softmax(-rankdata(-_promise(ledger, rows, log_odds)) / chances.sum())
        counting = leaning / (leaning @ chances)
        return np.asarray(
            _COUNTING_IN_A_QUEUE * counting
            + (1 - _COUNTING_IN_A_QUEUE) * in_line / chances
        )


def _promise(ledger: Ledger, rows: Ints, log_odds: Floats) -> Floats:
    """Return scores that order rows by what their labels should find for the money."""
    gain = bargains(ledger, rows, 1.0) * _worth(ledger, rows) ** _VALUE_POWER
    return log_expit(log_odds) + np.log(gain) if np.ptp(gain) else log_odds


def _worth(ledger: Ledger, rows: Ints) -> Floats:
    """Return the rows' values over their mean, or ones if they have none."""
    if ledger.values is None or not (values := ledger.values[rows]).any():
        return np.ones(rows.size)
    return np.asarray(np.maximum(values / values.mean(), _LEAST_WORTH))
