"""What a weighted sample says of each given score."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._estimate._estimate import _FEWEST_OF_A_CLASS, Estimate, no_estimate
from skactiverank._estimate._judging._figure import Figure
from skactiverank._estimate._judging._filled_pool import FilledPool
from skactiverank._estimate._judging._given import GivenScores
from skactiverank._estimate._judging._measures import Measures
from skactiverank._estimate._judging._rounds import Sample


@dataclass(frozen=True, eq=False)
class Verdict:
    """An estimate for each score, in the order given."""

    estimates: tuple[Estimate, ...]
    aucs: tuple[Figure, ...]
    """For paired differences. Empty if the labels support no estimate."""


def judge(
    scores: GivenScores, sample: Sample, held: Ints, groups: Ints | None, waiting: bool
) -> Verdict:
    """Judge every score on the same sample.

    `held` has each row's label, whether or not it counts yet, and is negative for none.
    """
    population = "all rows" if groups is None else "new groups like the pool's"
    if (reason := _shortfall(sample, held.size, waiting)) is not None:
        estimate = replace(no_estimate(sample.y, reason), population=population)
        return Verdict((estimate,) * len(scores.orders), ())
    pool = FilledPool.of(scores, sample, groups)
    rate = _event_rate(pool)
    left, least, most = np.clip(
        held.size * np.array([rate.value, *rate.within_pool().share_interval()])
        - np.sum(held == 1),
        0,
        np.sum(held < 0),
    ).tolist()
    estimates, aucs = [], []
    for order in scores.orders:
        measures = Measures(order, pool)
        auc, ks, precision = measures.auc(), measures.ks(), measures.average_precision()
        low, high = auc.share_interval()
        band = measures.roc_band()
        aucs.append(auc)
        estimates.append(
            Estimate(
                auc=auc.value,
                auc_interval=(low, high),
                gini=2 * auc.value - 1,
                gini_interval=(2 * low - 1, 2 * high - 1),
                ks=ks.value,
                ks_interval=_ks_interval(ks, band),
                roc_band=band,
                n_labels=sample.y.size,
                n_events=int(sample.y.sum()),
                event_rate=rate.value,
                event_rate_interval=rate.share_interval(),
                average_precision=precision.value,
                average_precision_interval=precision.share_interval(),
                events_left=left,
                events_left_interval=(least, most),
                population=population,
            )
        )
    return Verdict(tuple(estimates), tuple(aucs))


def _ks_interval(ks: Figure, band: pd.DataFrame) -> tuple[float, float]:
    """Return the best cut's interval. If no cut shows a gap, any could be the best."""
    low, high = ks.share_interval()
    if low > 0:
        return low, high
    return low, max(high, float((band["upper"] - band["fpr"]).max()))


def _event_rate(pool: FilledPool) -> Figure:
    rate, n_rows = float(pool.events.mean()), pool.events.size
    ones = np.ones(n_rows)
    return pool.figure(
        rate,
        lambda rows: (ones[rows] * (1 - rate) / n_rows, -ones[rows] * rate / n_rows),
    )


def _shortfall(sample: Sample, n_rows: int, waiting: bool) -> str | None:
    """Say why the sample supports no estimate, if it does not."""
    whole = sample.y.size == n_rows
    y = sample.y if whole else sample.y[sample.drawn]
    if min(y.sum(), y.size - y.sum()) >= (1 if whole else _FEWEST_OF_A_CLASS):
        return None
    if whole:
        return f"{'every' if y.any() else 'no'} row of the pool is an event."
    if not y.size and not waiting:
        return "no row has been drawn and labelled yet."
    advice = (
        "Labels count once their round and all earlier ones are answered."
        if waiting
        else "More labels would help."
    )
    return (
        f"the {y.size:,} drawn labels that count held {y.sum():,} events, and it takes "
        f"{_FEWEST_OF_A_CLASS} of each class. {advice}"
    )
