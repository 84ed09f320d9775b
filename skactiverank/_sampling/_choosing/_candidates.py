"""Narrowing the free rows to a list that is quick to score and likely to be answered."""

import numpy as np
from scipy.special import expit

from skactiverank._arrays import Ints
from skactiverank._scorer import fit_blend
from skactiverank._study import PENDING, LabelledRows, Ledger, Pool

# Enough to hold a few dozen events at a rate of 0.1%, and quick to score.
_N_CANDIDATES = 30_000


def random_list(free: Ints, n: int, rng: np.random.Generator) -> Ints:
    """Return a simple random sample of the free rows, long enough to pick n from."""
    return rng.choice(free, min(free.size, max(_N_CANDIDATES, 4 * n)), replace=False)


def with_top_by_prior(pool: Pool, rows: Ints, free: Ints) -> Ints:
    """Add to a random list the free rows that the prior score puts highest.

    Rare events sit at the very top, which a random sample would mostly miss.
    """
    column = pool.prior_column
    if column is None or rows.size == free.size:
        return rows
    prior = column.encode(pool.table.column(column.position))[free]
    n_top = rows.size // 10
    return np.union1d(rows, free[np.argpartition(-prior, n_top)[:n_top]])


def answerable(
    pool: Pool, ledger: Ledger, free: Ints, n: int, rng: np.random.Generator
) -> Ints:
    """Thin out the free rows that look like skipped ones, keeping at least n.

    Rows that cannot be labelled stay the most uncertain for ever, so without this they
    would fill every batch.
    """
    settled = ledger.label != PENDING
    answered = LabelledRows(ledger.row[settled], (ledger.label[settled] >= 0) * 1)
    if answered.n_rarer == 0:
        return free
    rows = random_list(free, n, rng)
    fit = fit_blend(
        pool.features, pool.codes(answered.rows), answered.y, rng, final=False
    )
    chance = expit(fit.scorer.coded_log_odds(pool.codes(rows)))
    luck = rng.random(rows.size) / (chance / np.quantile(chance, 0.9)) ** 4
    return rows[luck <= max(1, np.sort(luck)[n - 1])]
