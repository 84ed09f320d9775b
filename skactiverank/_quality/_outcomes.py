"""Tests and measures of probabilities on rows whose outcomes are simply known.

Throughout, `y` is 1 for an event, 0 for none, and negative where there is no outcome.
"""

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv, ndtri
from scipy.stats import binom, rankdata

from skactiverank._base._arrays import Floats, Ints

_LEVEL = 0.05


def jeffreys_table(p: Floats, y: Ints, groups: Ints, n_groups: int) -> pd.DataFrame:
    """Test whether each group's mean probability is too low for its outcomes."""
    known = y >= 0
    n, events = (np.bincount(groups[rows], None, n_groups) for rows in (known, y == 1))
    size = np.where(n > 0, n, np.nan)
    predicted = np.bincount(groups[known], p[known], n_groups) / size

    def fails(k: Ints) -> np.ndarray:
        # The bare formula fails a few safe rows even when none of them is an event.
        return np.asarray((k > 0) & (betainc(k + 0.5, n - k + 0.5, predicted) < _LEVEL))

    shape = events + 0.5, size - events + 0.5
    # Each end leaves out the test's level, so that interval and verdict never disagree.
    low = betaincinv(*shape, _LEVEL) * (events > 0)
    high = np.maximum(betaincinv(*shape, 1 - _LEVEL), events == n)
    # The p-value of k events lies between the binomial tails from k and from k + 1. So
    # all counts above this quantile fail, and none below it.
    edge = binom.ppf(1 - _LEVEL, n, predicted)
    chance = binom.sf(edge, n, predicted) + binom.pmf(edge, n, predicted) * fails(edge)
    return pd.DataFrame(
        {
            "n_rows": n,
            "n_missing": np.bincount(groups[~known], None, n_groups),
            "n_events": events,
            "predicted": predicted,
            "observed": events / size,
            "low": low,
            "high": high,
            "p_value": betainc(*shape, predicted),
            "verdict": np.select(
                [fails(events), predicted > high, n > 0],
                ["too low", "cautious", "passes"],
                "",
            ),
            "false_alarm": chance,
        }
    )


def measures(p: Floats, y: Ints) -> dict[str, float]:
    """Return the AUC within DeLong's 95% interval, and the Brier score."""
    p, event = p[y >= 0], y[y >= 0] == 1
    auc, variance = delong(p, event)
    reach = ndtri(0.975) * np.sqrt(variance)
    return {
        "auc": auc,
        "auc_low": float(np.clip(auc - reach, 0, 1)),
        "auc_high": float(np.clip(auc + reach, 0, 1)),
        "brier": float(np.mean((p - event) ** 2)) if p.size else np.nan,
    }


def delong(p: Floats, event: np.ndarray) -> tuple[float, float]:
    """Return the AUC and its variance, or NaN where a class has too few rows."""
    m, n = int(event.sum()), int((~event).sum())
    if min(m, n) == 0:
        return np.nan, np.nan
    # A row's midrank among all, less that in its class, counts the other class below it.
    ranks = rankdata(p)
    of_events = (ranks[event] - rankdata(p[event])) / n
    of_others = (ranks[~event] - rankdata(p[~event])) / m
    auc = float(of_events.mean())
    if min(m, n) == 1:
        return auc, np.nan
    return auc, of_events.var(ddof=1) / m + of_others.var(ddof=1) / n
