"""The pool's events at each score. Every figure is read from this, so all agree."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv, expit, logit

from skactiverank._base._arrays import Floats
from skactiverank._base._pickling import pickled_as
from skactiverank._quality._calibration import Calibration
from skactiverank._quality._levels import Levels
from skactiverank._tables._rounding import FEWEST_ROWS

_Z = 1.96
_TAILS = (0.025, 0.975)
# Enough for the ends of a count's interval to be steady to about 1% of its width.
_N_COUNTS = 4000

# A probability that has been through the calibration and back is off in its last digits.
_ROUNDING = 1e-10


def share_interval(
    value: Floats, plausible: Floats, least_spread: float = 0.0
) -> tuple[Floats, Floats]:
    """Return the interval of a measure of ranking, such as the AUC.

    What a strong ranking lacks of 1 comes from a handful of misplaced events, so it
    varies like a small count. The interval is therefore 1.96 standard deviations each
    way on the arcsine scale, which steadies a count's spread, and it reaches further
    where the plausible values have a long tail. These have one more axis, in front.
    `least_spread` is the smallest standard deviation to believe.
    """
    middle = _angle(value)
    reach = _Z * np.maximum(_angle(plausible).std(axis=0), least_spread)
    low, high = np.sin(np.clip([middle - reach, middle + reach], 0, np.pi / 2)) ** 2
    least, most = np.quantile(plausible, _TAILS, axis=0)
    return np.min([low, least, value], axis=0), np.max([high, most, value], axis=0)


def observed_interval(
    value: Floats, plausible: Floats, n_trials: Floats
) -> tuple[Floats, Floats]:
    """Return the interval of a share as it would be seen among so many rows.

    `value` and `n_trials` have shape (k,), and `plausible` (n_pools, k).
    """
    shares = np.tile(plausible.clip(0, 1), (-(-_N_COUNTS // len(plausible)), 1))
    trials = np.maximum(np.round(n_trials), 1).astype(np.int64)
    seen = np.random.default_rng(0).binomial(trials, shares) / trials
    low, high = np.quantile(seen, _TAILS, axis=0, method="inverted_cdf")
    # Where less than one event is expected, the count alone would rule out the rate.
    least, most = np.quantile(plausible, _TAILS, axis=0)
    return np.min([low, least, value], axis=0), np.max([high, most, value], axis=0)


def _angle(shares: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(np.clip(shares, 0, 1))))


@pickled_as("Account")
@dataclass(frozen=True, eq=False)
class Account:
    """A set of rows by level of the score. Its size does not grow with theirs.

    Attributes
    ----------
    levels : Levels
    events, others : ndarray of shape (n_levels,)
        The rows that bring their own label.
    log_odds : ndarray of shape (1 + n, n_levels)
        Of the other rows: the estimate, and then plausible curves.
    rows_per_group : float
        How many rows come and go together from one pool to the next.
    """

    levels: Levels
    events: Floats
    others: Floats
    log_odds: Floats
    rows_per_group: float = 1.0

    @property
    def rest(self) -> Floats:
        """The rows at each level that bring no label."""
        return np.maximum(self.levels.sizes - self.events - self.others, 0)

    def without(self, events: Floats, others: Floats) -> Self | None:
        """Return the account less some labelled rows, or None if no row is left."""
        levels, sizes = self.levels, self.levels.sizes - events - others
        if not (kept := sizes > _ROUNDING * levels.sizes).any():
            return None
        return replace(
            self,
            levels=Levels(
                *(x[kept] for x in (levels.low, levels.mean, levels.high, sizes))
            ),
            events=(self.events - events)[kept].clip(0),
            others=(self.others - others)[kept].clip(0),
            log_odds=self.log_odds[:, kept],
        )

    def blurred(self) -> Self:
        """Return it with the labels of thin levels spread evenly over a few rows.

        Tables are read from this, so a model file can give them and tell no row's label.
        """
        sizes, runs, n_held = self.levels.sizes, [0], 0.0
        for size, n_later in zip(
            sizes[:-1], sizes.sum() - sizes.cumsum(), strict=False
        ):
            n_held += size
            is_full = min(n_held, n_later) >= FEWEST_ROWS
            runs.append(runs[-1] + int(is_full))
            n_held *= not is_full
        shares = sizes / np.bincount(runs, sizes)[runs]
        events, others = (
            shares * np.bincount(runs, counts)[runs]
            for counts in (self.events, self.others)
        )
        spread = replace(self, events=events, others=others)
        # The other rows have moved too. One Newton step gives them back their events.
        rates, log_odds = expit(self.log_odds[0]), self.log_odds.copy()
        slope = spread.rest @ (rates * (1 - rates))
        log_odds[0] += (self.rest - spread.rest) @ rates / max(slope, 1)
        return replace(spread, log_odds=log_odds)

    def amounts(self) -> tuple[Floats, Floats]:
        """Return the events and the non-events per level, shaped as `log_odds`.

        The first row is the estimate. The others vary as the curve may, and as the
        rows themselves would in another pool from the same source.
        """
        log_odds, rng, m = self.log_odds, np.random.default_rng(1), self.rows_per_group
        rest, events, others = (
            np.vstack([mean, rng.gamma(mean / m, m, size=log_odds[1:].shape)])
            for mean in (self.rest, self.events, self.others)
        )
        return events + rest * expit(log_odds), others + rest * expit(-log_odds)

    def events_among(self, n_rows: Floats) -> Floats:
        """Return the events in so many unlabelled rows per level, and their interval."""
        if not (total := n_rows.sum(keepdims=True))[0]:
            return np.zeros(3)
        rates = expit(self.log_odds) @ n_rows[:, None] / total
        ends = observed_interval(rates[0], rates[1:], total)
        return np.asarray(total * np.concatenate([rates[0], *ends]))

    def value_among(self, values: Floats, squares: Floats) -> Floats:
        """Return the value of the events in some unlabelled rows, and its interval.

        The arguments are the sums, by level, of the rows' values and of their squares.
        """
        rates = expit(self.log_odds)
        means, variances = rates @ values, (rates * (1 - rates)) @ squares
        if not variances.all():
            return np.full(3, means[0])
        scales = variances[1:] / means[1:]
        size = -(-_N_COUNTS // scales.size), scales.size
        seen = np.random.default_rng(0).gamma(means[1:] / scales, scales, size)
        low, high = np.quantile(seen, _TAILS)
        # No gamma gives exactly 0, which is the value of no event.
        chance_of_none = np.exp(np.log1p(-rates[1:]) @ self.rest).mean()
        low = min(low, means[0]) * (chance_of_none < _TAILS[0])
        return np.array([means[0], low, np.clip(high, means[0], values.sum())])

    def calibration(self, owned_share: float) -> Calibration:
        """Return the rising curve that gives these rows their events.

        Thousands of owned labels fix a curve far better than a few hundred asked ones
        fix the other rows' rate. So with `owned_share` of the labels owned, those rows
        weigh little while their count of events is well within two standard errors of
        what the labelled rows' own curve expects. Past that they weigh in full.
        """
        rest, guess, known = self.rest, self.log_odds[0], self.events + self.others
        if owned_share and rest.any():
            by_labels = Calibration.fit(self.levels, self.events, known, guess)
            totals = np.log(
                expit(np.vstack([by_labels(self.levels.mean), self.log_odds])) @ rest
            )
            surprise = (totals[1] - totals[0]) / (2 * totals[2:].std())
            rest = rest * (1 - owned_share * np.exp(-(surprise**4)))
        events = self.events + rest * expit(guess)
        return Calibration.fit(self.levels, events, known + rest, guess)

    def grades(self, calibration: Calibration, edges: Floats) -> pd.DataFrame:
        """Return a row for each band [edges[k], edges[k + 1]) of probability."""
        bands = bands_of(self.levels, calibration, edges)
        events, others = (amounts @ bands.T for amounts in self.amounts())
        return pd.DataFrame(_share("rate", events, others))

    def cutoffs(self, shares: Floats, break_even: float | None) -> pd.DataFrame:
        """Return a row for the cut under each top share of rows. Ties are not split."""
        above = self.levels.share_from(self.levels.thresholds(shares)).T
        events, others = self.amounts()
        caught, missed = events @ above, events @ (1 - above)
        passed = others @ (1 - above)
        columns = {
            **_share("precision", caught, others @ above),
            **_share("recall", caught, missed),
            **_share("rate_below", missed, passed),
        }
        if break_even is not None:
            # An event loses 1, and any other row earns what makes that rate break even.
            accepted = (missed + passed)[0] / self.levels.sizes.sum()
            for end, rate in [("", ""), ("_low", "_high"), ("_high", "_low")]:
                margin = np.nan_to_num(break_even - columns[f"rate_below{rate}"])
                columns[f"profit{end}"] = accepted * margin / (1 - break_even)
        return pd.DataFrame(columns)

    def known_rates(
        self, rest: Self, calibration: Calibration, edges: Floats
    ) -> pd.DataFrame:
        """Do as `grades` for the labelled rows that are here and not in `rest`."""
        whole, part = (
            np.array([a.events, a.others]) @ bands_of(a.levels, calibration, edges).T
            for a in (self, rest)
        )
        events, others = (whole - part).clip(0).round(6)
        rate = events / np.where(events + others > 0, events + others, np.nan)
        # Jeffreys' interval, for the rate that other rows like them would show.
        low, high = (betaincinv(events + 0.5, others + 0.5, tail) for tail in _TAILS)
        ends = {"rate_low": np.minimum(low, rate), "rate_high": np.maximum(high, rate)}
        return pd.DataFrame({"rate": rate, **ends})


def bands_of(levels: Levels, calibration: Calibration, edges: Floats) -> Floats:
    """Return the share of each level in each band of probability, (n_bands, n_levels)."""
    above = levels.share_from(calibration.inverse(logit(edges) - _ROUNDING))
    return above[:-1] - above[1:]


def _share(name: str, part: Floats, rest: Floats) -> dict[str, Floats]:
    """Return the columns for part / (part + rest), which are NaN where that is 0 / 0."""
    whole = part + rest
    shares = part / np.where(whole > 0, whole, 1)
    low, high = observed_interval(shares[0], shares[1:], whole[0])
    columns = {name: shares[0], f"{name}_low": low, f"{name}_high": high}
    return {key: np.where(whole[0] > 0, x, np.nan) for key, x in columns.items()}
