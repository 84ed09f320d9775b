"""Random draws with known chances, and how many rows each label then stands for."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._quality._estimate import USEFUL_RATIO
from skactiverank._quality._levels import auc_influence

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

# If every awaited answer is a non-event, the event rate is overstated by this share
# of itself, a third of its standard error. Zero would let one lost row block all.
_MOST_PENDING = 0.02
# What rounding leaves of a sum of shares that is 0.
_NO_SHARE = 1e-12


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


def n_draws_needed(rates: Floats, n_rows: Floats, n_found: int) -> int:
    """Return about how many such draws would count the events to `USEFUL_RATIO`.

    That is the ratio of a 95% interval's ends. `rates` and `n_rows` are by rising score.
    """
    tilt = _search_tilt(np.cumsum(n_rows[::-1])[::-1] - n_rows / 2, n_rows, n_found)
    total = n_rows.sum()
    spread = total * n_rows @ (rates * (1 - rates) / tilt) / (n_rows @ rates) ** 2
    needed = spread * (2 * 1.96 / math.log(USEFUL_RATIO)) ** 2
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


@dataclass(frozen=True, eq=False)
class WeightedLabels:
    """Labels, each with its row and its weight.

    Attributes
    ----------
    rows, y : ndarray of shape (n,)
        Positions in the pool, which may repeat, and 1 for an event.
    weights : ndarray of shape (n,)
        The rows that each label stands for in a fair sample of the pool. An asked label
        of weight 0 does not count yet.
    asked : ndarray of shape (n,)
        False for an owned or unasked label. Nobody knows how such rows were selected,
        so each speaks for itself and says nothing of any other row.
    drawn : ndarray of shape (n,)
        True for a row that was asked about at random, with a known chance.
    thinned : ndarray of shape (n,)
        The share of the pool's rows with unasked labels when this one was asked about,
        over that share today.
    """

    rows: Ints
    y: Ints
    weights: Floats
    asked: Bools
    drawn: Bools
    thinned: Floats

    @classmethod
    def bought(
        cls,
        rows: Ints,
        y: Ints,
        weights: Floats,
        drawn: Bools | bool = True,
        thinned: Floats | float = 0.0,
    ) -> Self:
        """Return labels that were all asked for."""
        asked = np.ones(rows.size, dtype=bool)
        return cls(rows, y, weights, asked, asked & drawn, asked * thinned)

    @property
    def n_rarer(self) -> int:
        """The count of the rarer class."""
        return int(min(self.y.sum(), self.y.size - self.y.sum()))

    @property
    def counting(self) -> Bools:
        """Which labels speak for rows that have none."""
        return self.asked & (self.weights > 0)

    def after_given(self, rows: Ints, y: Ints, weights: Floats) -> Self:
        """Return some labels that were not asked for, and then these."""
        no = np.zeros(rows.size, dtype=bool)
        given = rows, y, weights, no, no, 0.0 * no
        return type(self)(*map(np.append, given, vars(self).values()))

    def where(self, kept: Bools) -> Self:
        """Return some of the labels."""
        return type(self)(*(values[kept] for values in vars(self).values()))


def label_weights(
    rounds: Ints,
    chances: Floats,
    labelled: Bools,
    pending: Bools,
    *,
    exhausted: bool = False,
    joined: Ints | int = 0,
    retired: Ints | None = None,
) -> Floats:
    """Return each question's weight, 0 unless its label may count.

    Every round with draws estimates the whole pool: its drawn rows stand for 1/π rows
    each, and its chosen rows and all earlier ones for themselves. With aₜ the share of
    all answered draws that round t holds, a label of that round weighs

        aₜ / π + Σ over later rounds of a.

    Answered draws also stand for their round's skipped ones. Events often come back
    sooner than other answers, so rounds count only up to the last one by which 98% of
    all questions are settled. Later rounds cannot count even when complete, since
    small rounds are completed sooner if they hold events.

    Parameters
    ----------
    rounds : ndarray of shape (n_questions,)
        Rising with time, in any order.
    chances : ndarray of shape (n_questions,)
        π, the chance that the row had in its round; 1 for a chosen row.
    labelled, pending : ndarray of shape (n_questions,)
        A question that is neither was skipped.
    exhausted : bool
        Whether every row has been asked. Once they are settled, all weigh 1.
    joined : int or ndarray of shape (n_questions,)
        The last round before the row was in the pool. Only later rounds estimate such
        rows, so their shares a are scaled to add up to 1.
    retired : ndarray of shape (n_questions,), optional
        The last round while the row was live. The same holds of the rounds up to that.

    Returns
    -------
    ndarray of shape (n_questions,)
    """
    numbers, rounds = np.unique(rounds, return_inverse=True)
    n_pending = np.cumsum(np.bincount(rounds, pending))
    settled = n_pending <= _MOST_PENDING * np.cumsum(np.bincount(rounds))
    counted = labelled & (rounds <= np.flatnonzero(settled).max(initial=-1))
    drawn = chances < 1
    n_answered = np.bincount(rounds, drawn & counted)
    if not n_answered.any() or (exhausted and settled[-1]):
        return counted.astype(float)
    shares = n_answered / n_answered.sum()
    later = np.cumsum(shares[::-1])[::-1] - shares
    with_skips = np.bincount(rounds, drawn) / n_answered.sum()
    own = np.where(drawn, with_skips[rounds] / chances, shares[rounds])
    # A chosen row that no draw has followed yet would otherwise weigh nothing.
    since = np.searchsorted(numbers, joined, side="right") if np.any(joined) else 0
    last = -1 if retired is None else np.searchsorted(numbers, retired, "right") - 1
    total = own + later[rounds] - later[last]
    reach = (shares + later)[since] - later[last]
    is_reached = reach > _NO_SHARE
    weights = np.where(is_reached, total / np.where(is_reached, reach, 1.0), 1.0)
    weights[weights < _NO_SHARE] = 1.0
    return np.where(counted, weights, 0.0)
