"""How good a ranking is, judged from every label that was asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from skactiverank._base._arrays import Bools, Floats
from skactiverank._base._pickling import pickled_as
from skactiverank._quality import _levels
from skactiverank._quality._account import Account, share_interval
from skactiverank._quality._calibration import Calibration
from skactiverank._quality._check import LabelSums
from skactiverank._quality._curves import (
    TO_TEACH,
    Choice,
    expected_log_odds,
    plausible_curves,
)
from skactiverank._quality._draws import WeightedLabels
from skactiverank._quality._estimate import (
    FEWEST_OF_A_CLASS,
    FPR_GRID,
    Estimate,
    no_estimate,
    on_grid,
    too_few_of_a_class,
)
from skactiverank._quality._held_out import INDEPENDENT, Clustering
from skactiverank._quality._levels import Levels

# Each label helps to score the others, so held-out scores vary together.
HELD_OUT_SPREAD = 1.5
# With no curve to vary, intervals come from this many pools like the one at hand.
_N_POOLS = 200
WHOLE_POOL = "all rows"
UNOWNED = "the rows that had no label"


@pickled_as("Assessment")
@dataclass(frozen=True, eq=False)
class Assessment:
    """All that the estimates need, in a size that does not grow with the pool.

    Attributes
    ----------
    account : Account or None
        None if it has no rows.
    calibration : Calibration
        Turns its scores into the delivered log-odds.
    n_found : float
        The events among all labels of these rows.
    left : ndarray of shape (3,)
        The events among the other rows, and the ends of their interval.
    n_labels, n_events : int
        The labels that count, and the events among them.
    reason : str or None
        Why there are no estimates, if there are none.
    description : str
        Which rows these are.
    whole_pool : Assessment or None
        The same with the owned rows, if there are any.
    sums : LabelSums or None
        What tests the probabilities, if this is of all rows and they can be tested.
    value : ndarray of shape (4,) or None
        If events have values: that of those found, and then `left` in value.
    """

    account: Account | None
    calibration: Calibration
    n_found: float
    left: Floats
    n_labels: int
    n_events: int
    reason: str | None
    description: str
    whole_pool: "Assessment | None" = None
    sums: LabelSums | None = None
    value: Floats | None = None

    @property
    def of_all_rows(self) -> "Assessment":
        """The same, with the owned rows if there are any."""
        return self.whole_pool or self

    def auc(self) -> tuple[float, float, float]:
        """Return the AUC and the ends of its interval, or three NaNs."""
        if self.account is None or self.reason is not None:
            return np.nan, np.nan, np.nan
        # A few events leave the prior surer than they can make anyone. From n of them,
        # a chance ranking's AUC has a variance of 1 / 12n, on the arcsine scale too.
        n_rarer = max(min(self.n_events, self.n_labels - self.n_events), 1)
        sizes = self.account.levels.sizes
        untied = 1 - np.sum((sizes / sizes.sum()) ** 3)  # Wilcoxon's allowance for ties
        least_spread = np.sqrt(HELD_OUT_SPREAD * untied / (12 * n_rarer))
        value, ends = _figure(_levels.auc(*self.account.amounts()), least_spread)
        return value, *ends

    def estimate(self) -> Estimate:
        """Return the headline figures with their intervals."""
        whole = self.whole_pool
        about: dict[str, Any] = {
            "n_labels": self.n_labels,
            "n_events": self.n_events,
            "population": self.description,
            "whole_pool": None if whole is None else whole.estimate(),
        }
        if self.value is not None:
            about["value_found"], value_left, *ends = self.value.tolist()
        if self.account is None or self.reason is not None:
            return replace(no_estimate(np.zeros(0, int), str(self.reason)), **about)
        if self.value is not None:
            about |= {"value_left": value_left, "value_left_interval": tuple(ends)}
        events, others = self.account.amounts()
        auc, low, high = self.auc()
        fpr, tpr = _levels.roc(events, others)
        ks, ks_low, ks_high = _widest(tpr - fpr)
        curves = on_grid(fpr, tpr)
        lower, upper = share_interval(curves[0], curves[1:])
        precision, precision_interval = _figure(
            _levels.average_precision(events, others)
        )
        left = self.left.tolist()
        rate = ((self.n_found + self.left) / self.account.levels.sizes.sum()).tolist()
        return Estimate(
            auc=auc,
            auc_interval=(low, high),
            gini=2 * auc - 1,
            gini_interval=(2 * low - 1, 2 * high - 1),
            ks=ks,
            ks_interval=(ks_low, ks_high),
            roc_band=pd.DataFrame(
                {"fpr": FPR_GRID, "tpr": curves[0], "lower": lower, "upper": upper}
            ),
            average_precision=precision,
            average_precision_interval=precision_interval,
            event_rate=rate[0],
            event_rate_interval=(rate[1], rate[2]),
            events_left=left[0],
            events_left_interval=(left[1], left[2]),
            **about,
        )

    def grades(self, edges: ArrayLike) -> pd.DataFrame:
        """Return the event rate in each band of delivered probability.

        `edges` rise strictly within [0, 1], and k + 1 of them give k bands, each closed
        below. Labelled rows are placed by their held-out scores.
        """
        return self._shown(
            self._rows().blurred().grades(self.calibration, checked_edges(edges))
        )

    def owned_grades(self, edges: ArrayLike) -> pd.DataFrame:
        """Do as `grades` for the owned rows, given that there are some and others too."""
        assert self.account is not None
        whole, cuts = self.of_all_rows._rows(), checked_edges(edges)
        return whole.blurred().known_rates(
            self.account.blurred(), self.calibration, cuts
        )

    def cutoffs(
        self, shares: ArrayLike, break_even: float | None = None
    ) -> pd.DataFrame:
        """Return what flagging each top share of the rows would catch and leave."""
        tops = np.atleast_1d(np.asarray(shares, dtype=float))
        if tops.ndim != 1 or not tops.size or not np.all((tops > 0) & (tops <= 1)):
            raise ValueError(
                "shares must be shares of the rows, above 0 and at most 1, such as "
                f"[0.01, 0.1]; got {shares!r}."
            )
        return self._shown(self._rows().blurred().cutoffs(tops, break_even))

    def check(self, edges: ArrayLike) -> pd.DataFrame | None:
        """Test the probabilities of all rows by band, if they can be tested."""
        whole = self.of_all_rows
        if whole.sums is None or whole.reason is not None:
            return None
        return whole.sums.check(whole._rows(), self.calibration, checked_edges(edges))

    def selection(self) -> str | None:
        """Say if owned rows differ from the others in a way that no score shows."""
        if self.whole_pool is None or self.account is None or self.reason is not None:
            return None
        levels = self.account.levels
        expected = np.average(
            expit(self.calibration(levels.mean)), weights=levels.sizes
        )
        rate, low, high = (self.n_found + self.left) / levels.sizes.sum()
        if low <= expected <= high:
            return None
        return (
            "The owned rows were selected by something that the scores do not show. The "
            f"other rows get a mean probability of {expected:.1%}, but their event rate is "
            f"about {rate:.1%} ({low:.1%} to {high:.1%}). The probabilities are for all "
            "rows together. For those alone, use the grades of the unowned rows."
        )

    def nearest_line(self) -> tuple[float, float]:
        """Return the shift and scale that come closest to the calibration, on all rows."""
        return self.calibration.nearest_line(self.of_all_rows._rows().levels)

    def everywhere(self, **changes: Any) -> "Assessment":
        """Return this with other attributes, for the whole pool too."""
        whole = self.whole_pool and self.whole_pool.everywhere(**changes)
        return replace(self, whole_pool=whole, **changes)

    def lacking(self, reason: str | None) -> "Assessment":
        """Return this assessment with no estimates, if there is a `reason` for that."""
        return self if reason is None else self.everywhere(reason=reason)

    def _rows(self) -> Account:
        """Return the rows described, or all rows if every label was owned."""
        account = self.account or self.of_all_rows.account
        assert account is not None
        return account

    def _shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """Blank the estimates if they would show only the prior."""
        return table if self.reason is None else table * np.nan


def assess(
    scores: Floats,
    labels: WeightedLabels,
    *,
    trusted: bool,
    population: Bools | None = None,
    multiplicity: Floats | float = 1.0,
    choice: Choice = TO_TEACH,
    clustering: Clustering = INDEPENDENT,
    ages: Floats | None = None,
    values: Floats | None = None,
) -> Assessment:
    """Draw up the account of a pool, and the calibration that follows from it.

    A labelled row brings its label. Any other brings the rate that the asked labels give.

    Parameters
    ----------
    scores : ndarray of shape (n_rows,)
        Finite and before calibration. A labelled row has its held-out score.
    labels : WeightedLabels
    trusted : bool
        Whether the scores are our own scorer's log-odds. Nothing is assumed of others,
        not even their direction.
    population : ndarray of shape (n_rows,), optional
        The rows that could be asked about; by default all. Labelled rows outside it are
        owned, and are added for `whole_pool`.
    multiplicity : float or ndarray of shape (n_rows,)
        How many rows each score stands for, if it is of a sampled row or of a cell.
    choice : Choice
        What the chosen rows were picked for.
    clustering : Clustering
        How far rows of one group repeat each other.
    ages : ndarray of shape (n_rows,), optional
        NaN for a live row. Any other is in no figure, but its label speaks for live rows
        of its score, with a worth that has been halved so many times.
    values : ndarray of shape (n_rows,), optional
        What each row is worth if it is an event.

    Returns
    -------
    Assessment
    """
    sizes = np.broadcast_to(np.asarray(multiplicity, dtype=float), scores.shape)
    inside = (sizes > 0) & (True if population is None else population)
    described = inside.copy()
    described[labels.rows] = True
    described |= not described.any()  # all are retired, and none has a label
    levels = Levels.from_scores(scores[described], sizes[described])
    live = np.ones(scores.size, dtype=bool) if ages is None else np.isnan(ages)
    own, y, is_live = scores[labels.rows], labels.y, live[labels.rows]
    owned = ~inside[labels.rows] & is_live
    # Repeated labels of a row share it, and cannot use up more than it holds.
    _, index, repeats = np.unique(labels.rows, return_inverse=True, return_counts=True)
    rows = np.minimum(sizes[labels.rows] / repeats[index], 1)

    def by_class(account: Account, kept: Bools) -> tuple[Floats, Floats]:
        total = account.levels.total
        return total(own, rows * kept * y), total(own, rows * kept * (1 - y))

    events, others = levels.total(own, rows * y), levels.total(own, rows * (1 - y))
    unlabelled = np.maximum(levels.sizes - events - others, 0).round(6)
    if labels.counting.any():
        told = rows * is_live * ~(owned | labels.counting)
        staleness = 1.0 if ages is None else 2 ** np.nan_to_num(ages[labels.rows])
        log_odds = plausible_curves(
            levels,
            own,
            labels,
            unlabelled,
            (levels.total(own, told), float(told @ y)),
            trusted=trusted,
            choice=choice,
            redundancy=HELD_OUT_SPREAD
            * choice.redundancy
            * clustering.of_labels
            * staleness,
        )
    else:
        guess = expected_log_odds(levels, own, labels, trusted)
        log_odds = np.tile(guess, (_N_POOLS, 1))
    ever = Account(levels, events, others, log_odds, clustering.of_rows)
    account = ever if is_live.all() else ever.without(*by_class(ever, ~is_live)) or ever
    if labels.counting.any():
        calibration = account.calibration(owned.sum() / max(is_live.sum(), 1))
    else:  # nothing speaks for the unlabelled rows, so the others alone set the scale
        calibration = Calibration.fit(levels, events, events + others, guess)

    def value_of(kept: Bools) -> Floats | None:
        if values is None:
            return None
        rest = inside * sizes
        rest[labels.rows] = 0
        left = ever.value_among(
            *(levels.total(scores, rest * values**k) for k in (1, 2))
        )
        return np.append(values[labels.rows] @ (y * kept), left)

    n_barred = round(sizes[live & ~described].sum())
    counted = labels.where(labels.counting | ~labels.asked)
    is_open = bool(unlabelled.any())
    usable = labels if is_open else labels.where(is_live)
    redundancy = np.broadcast_to(clustering.of_labels, y.shape)[is_live]
    whole = Assessment(
        account,
        calibration,
        float(rows @ (y * is_live)),
        ever.events_among(unlabelled),
        n_labels=counted.y.size,
        n_events=int(counted.y.sum()),
        reason=_why_no_estimate(usable, is_open) if live.any() else "no row is live.",
        description=_described(ages is not None, n_barred),
        sums=LabelSums.of(
            account.levels, own[is_live], labels.where(is_live), redundancy
        ),
        value=value_of(is_live),
    )
    if not owned.any():
        return whole
    rest = account.without(*by_class(account, owned))
    counted = counted.where(
        inside[counted.rows] | (counted.asked & ~live[counted.rows])
    )
    return Assessment(
        rest,
        calibration,
        float(rows @ (y * is_live * ~owned)),
        whole.left,
        n_labels=counted.y.size,
        n_events=int(counted.y.sum()),
        reason="every row had a label already."
        if rest is None
        else _why_no_estimate(labels.where(~owned & (is_live | is_open)), is_open),
        description=UNOWNED.replace("rows", "rows" if ages is None else "live rows")
        + f", except {n_barred:,} that may not be asked" * (n_barred > 0),
        whole_pool=whole,
        value=value_of(is_live & ~owned),
    )


def _described(are_some_retired: bool, n_barred: int) -> str:
    rows = "the live rows" if are_some_retired else "the rows"
    if n_barred:
        return f"{rows} that may be asked, which leaves out {n_barred:,} that may not"
    return rows if are_some_retired else WHOLE_POOL


def _why_no_estimate(labels: WeightedLabels, any_unlabelled: bool) -> str | None:
    """Return why these labels cannot give an estimate, or None if they can."""
    # Given labels say nothing of other rows, but there may be no other row.
    used = labels.where(labels.counting) if any_unlabelled else labels
    if used.n_rarer < FEWEST_OF_A_CLASS:
        kind = "asked labels" if any_unlabelled else "labels"
        waiting = bool(np.any(labels.asked & ~labels.counting))
        return too_few_of_a_class(used.y, kind, waiting)
    if any_unlabelled and not used.drawn.any():
        return (
            "no label of a row drawn at random counts yet, and chosen rows would flatter "
            "the ranking. With holdout=0 none is drawn."
        )
    return None


def checked_edges(edges: ArrayLike) -> Floats:
    """Return the edges of some bands, if they are rising probabilities."""
    cuts = np.asarray(edges, dtype=float)
    inside = cuts.ndim == 1 and cuts.size > 1 and cuts[0] >= 0 and cuts[-1] <= 1
    if not inside or not np.all(np.diff(cuts) > 0):
        raise ValueError(
            "edges must be two or more rising probabilities from 0 to 1, such as "
            f"[0, 0.05, 0.2, 1]; got {edges!r}."
        )
    return cuts


def _figure(
    values: Floats, least_spread: float = 0.0
) -> tuple[float, tuple[float, float]]:
    """Return the first value, and an interval from the plausible ones after it."""
    low, high = share_interval(values[0], values[1:], least_spread)
    return float(values[0]), (float(low), float(high))


def _widest(gaps: Floats) -> tuple[float, float, float]:
    """Return the widest estimated gap in [−1, 1], and the ends of its interval.

    The lower end is that cut's own, since the best of many noisy ends would flatter.
    """
    shares = (1 + gaps) / 2
    low, high = share_interval(shares[0], shares[1:])
    best = shares[0].argmax()
    ks, least, most = 2 * np.array([shares[0, best], low[best], high.max()]) - 1
    return float(ks), max(float(least), 0.0), float(most)
