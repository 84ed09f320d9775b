"""How many rows a round asks about, and the short list that they are chosen from."""

import numpy as np
from scipy.special import expit

from skactiverank._base._arrays import Ints
from skactiverank._models._blend._fit import fit_blend
from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._study._ledger import PENDING, Ledger

_FIRST_BATCH = 30
_GROWTH = 0.45

# Enough to hold a few dozen events at a rate of 0.1%, and quick to score.
_N_CANDIDATES = 30_000


def batch_sizes(n_labels: int) -> list[int]:
    """Return the size of each training round.

    Each round adds a fixed share of the labels so far, because that is what it
    takes to change the model. Rounds grow only with the logarithm of the budget.

    Parameters
    ----------
    n_labels : int
        How many training labels there are to spend.

    Returns
    -------
    list of int
        Positive sizes that add up to `n_labels`.

    Examples
    --------
    >>> batch_sizes(200)
    [30, 30, 30, 40, 70]
    """
    smallest = min(_FIRST_BATCH, max(n_labels // 3, 10))
    sizes: list[int] = []
    spent = 0
    while spent < n_labels:
        size = max(smallest, int(_GROWTH * spent))
        left = n_labels - spent
        sizes.append(left if left < 1.5 * size else size)
        spent += sizes[-1]
    return sizes


def next_batch_size(sizes: list[int], spent: int) -> int:
    """Return how many labels bring the `spent` ones to the end of the next round."""
    marks = np.cumsum(sizes or [0])
    # Skips must not leave a tiny round before the next mark.
    ahead = marks[(marks > 1.1 * spent + marks[0] / 2) | (marks == marks[-1])]
    return int(ahead[0]) - spent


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
    prior = column.read(pool.table)[free]
    n_top = rows.size // 10
    return np.union1d(rows, free[np.argpartition(-prior, n_top)[:n_top]])


def answerable(
    pool: Pool, ledger: Ledger, free: Ints, n: int, rng: np.random.Generator
) -> Ints:
    """Thin out the free rows that look like skipped ones, keeping at least n.

    Rows that cannot be labelled stay the most uncertain for ever, so without this they
    would fill every batch.
    """
    settled = (ledger.label != PENDING) & ledger.standing & ledger.are_kept(ledger.row)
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
