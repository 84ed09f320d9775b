"""The part of each round that is drawn at random, with known chances."""

import math

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._measures import auc_influence

# Fewer draws leave the chosen rows' bias unchecked; more cost AUC.
_DRAWN_SHARE = 0.35
# At first a chosen row teaches most, and a draw tilted by a poor scorer tells least.
_EARLY_SHARE = 0.2
_EARLY_LABELS = 150
# A scorer is likeliest to be wrong where it is surest, so no row's chance falls below
# this share of the mean, and neither factor of the tilt reaches zero.
_UNIFORM_SHARE = 0.3
_LEAST_VARIANCE = 0.002
_LEAST_INFLUENCE = 0.1
# Beyond this a probability rounds to 0 or 1.
_LOG_ODDS_LIMIT = 30.0
# A search's tilt is flat over this many top rows, and one more for every two events found.
_FLAT_TOP = 20


def n_to_draw(n: int, n_before: int, *, informed: bool) -> int:
    """Return how many of a round's `n` rows to draw; the others are chosen first.

    `n_before` counts the owned labels and the questions of earlier rounds. Rounding
    follows that running total, so rounds of one row get their share too. Unless the
    sampler is `informed`, by a label or a prior score, it has nothing to choose by and
    draws every row.
    """
    if not informed:
        return n
    return _n_drawn_among(n_before + n) - _n_drawn_among(n_before)


def more_for_owned(n_drawn: int, n: int, n_owned: int, n_planned: int) -> int:
    """Return a round's draws, raised as far as owned labels outnumber those to buy.

    Owned labels have then taught the scorer most of what chosen rows would. What they
    cannot tell is the other rows' rate, and that takes draws.
    """
    return n_drawn + round((n - n_drawn) * (n_owned / (n_owned + n_planned)) ** 2)


def _n_drawn_among(n_labels: int) -> int:
    n_early = min(n_labels, _EARLY_LABELS)
    return math.ceil(_EARLY_SHARE * n_early + _DRAWN_SHARE * (n_labels - n_early))


def draw_chances(log_odds: Floats, n: int) -> Floats:
    """Return each free row's chance of being among `n` draws.

    The AUC is pinned down best by chances in proportion to |φ| √(p(1 − p)), where p is
    the row's probability and φ its `auc_influence`. These are mixed with equal chances.

    Parameters
    ----------
    log_odds : ndarray of shape (n_free,)
        Equal values, as when there is no scorer yet, give equal chances.
    n : int
        At most `n_free`.

    Returns
    -------
    ndarray of shape (n_free,)
        In (0, 1] and summing to `n`, or all 0 if `n` is.
    """
    if n in (0, log_odds.size):
        return np.full(log_odds.size, float(n > 0))
    values, index, counts = np.unique(
        log_odds.clip(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT),
        return_inverse=True,
        return_counts=True,
    )
    p, q = expit(values), expit(-values)
    influence = auc_influence(counts * p, counts * q) ** 2
    influence /= np.average(influence, weights=counts) or 1.0
    tilt = np.sqrt((p * q + _LEAST_VARIANCE) * (influence + _LEAST_INFLUENCE))[index]
    return capped(_UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * tilt / tilt.mean(), n)


def chances_to_count(log_odds: Floats, n: int, n_found: int) -> Floats:
    """Return each free row's chance of being among n draws, in (0, 1] and summing to n.

    Most of the chance falls as 1 / rank, so each doubling of the depth gets as many
    draws. The events left lie mostly near the top, but a scorer that is trained on its
    own top rows cannot say how near. Equal scores give equal chances.
    """
    if n == log_odds.size:
        return np.ones(n)
    return capped(_search_tilt(rankdata(-log_odds), np.ones(log_odds.size), n_found), n)


def draws_to_count(rates: Floats, n_rows: Floats, n_found: int, ratio: float) -> int:
    """Return about how many such draws would count the events to within `ratio`.

    That is the ratio of a 95% interval's ends. `rates` and `n_rows` are by rising score.
    """
    tilt = _search_tilt(np.cumsum(n_rows[::-1])[::-1] - n_rows / 2, n_rows, n_found)
    total = n_rows.sum()
    spread = total * n_rows @ (rates * (1 - rates) / tilt) / (n_rows @ rates) ** 2
    needed = spread * (2 * 1.96 / math.log(ratio)) ** 2
    # Rows are not drawn twice.
    return math.ceil(float(f"{needed * total / (needed + total):.2g}"))


def _search_tilt(ranks: Floats, n_rows: Floats, n_found: int) -> Floats:
    """Return each rank's chance over the mean one."""
    tilt = 1 / (ranks + _FLAT_TOP + n_found / 2)
    return _UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * tilt / np.average(
        tilt, weights=n_rows
    )


def capped(sizes: Floats, n: int) -> Floats:
    """Return min(c × sizes, 1), with c such that they sum to `n`."""
    falling = np.sort(sizes)[::-1]
    rest = np.cumsum(falling[::-1])[::-1]
    factors = (n - np.arange(n)) / rest[:n]
    return np.minimum(factors[np.argmax(factors * falling[:n] <= 1)] * sizes, 1.0)


def draw_systematic(
    log_odds: Floats, chances: Floats, rng: np.random.Generator
) -> Ints:
    """Return distinct positions, each included with exactly its chance.

    Rows are lined up by score, each as long as its chance, and taken at unit steps
    from a random start. That is one draw from each of many narrow cells of the score.
    `chances` must sum to a whole number.
    """
    shuffled = rng.permutation(chances.size)
    order = shuffled[np.argsort(log_odds[shuffled], kind="stable")]
    # Certain rows stay out of the line, where rounding could step on one twice.
    certain, line = order[chances[order] >= 1], order[chances[order] < 1]
    ends = np.cumsum(chances[line])
    steps = rng.random() + np.arange(round(chances.sum()) - certain.size)
    return np.append(certain, line[np.searchsorted(ends[:-1], steps, side="right")])
