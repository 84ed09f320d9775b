"""Building the delivered ranking from a scorer, from cells, or from both."""

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.isotonic import isotonic_regression

from skactiverank._arrays import Floats, Ints
from skactiverank._certificate import Evidence
from skactiverank._ranking import (
    EXTREME,
    ByCell,
    CellIndex,
    Flat,
    PoolScores,
    Ranking,
)
from skactiverank._sampling._cells import Cells
from skactiverank._study import NO_LABEL, Ledger, Pool
from skactiverank.metrics._curves import tied_blocks

_NARROWEST_BAND = 1e-2


def flat_ranking(pool: Pool, ledger: Ledger, index: CellIndex | None = None) -> Ranking:
    """Give every row the event rate among the labels, which hold one class."""
    y = ledger.labelled().y
    level = float(logit((y.sum() + 0.5) / (y.size + 1)))
    tally = PoolScores.tally(np.array([level]), np.array([pool.n_whole]))
    return Ranking(Flat(level), tally, index)


def cell_ranking(
    cells: Cells, evidence: Evidence, index: CellIndex, owned: Ints
) -> Ranking:
    """Give all rows of a cell its smoothed rate, to which owned rows bring their labels."""
    is_owned = (owned != NO_LABEL) & (cells.of_row >= 0) & (owned == NO_LABEL).any()
    n_owned, n_events = (
        np.bincount(cells.of_row[is_owned], amount, cells.keys.size)
        for amount in (None, owned[is_owned])
    )
    n_rows = cells.n_rows + n_owned
    rates = smoothed_rates(evidence)
    if is_owned.any():
        rates = _in_order(evidence, cells.n_rows * rates + n_events, 1.0 * n_rows)
    rates = np.clip(rates, 1e-7, 1 - 1e-7)
    # Pooling may tie cells that the ranking tells apart; this parts them again.
    log_odds = logit(rates) + 1e-9 * places_of(evidence)
    of_cell = np.append(log_odds, logit(evidence.weights @ rates))
    if (spare := cells.owned_only) is not None:
        log_odds, n_rows = np.r_[log_odds, spare.log_odds], np.r_[n_rows, spare.n_rows]
    rule = ByCell(cells.partition, cells.keys, of_cell, spare)
    return Ranking(rule, PoolScores.tally(log_odds, n_rows), index)


def places_of(evidence: Evidence) -> Ints:
    """Return each cell's place in the order, from 0 for the lowest; ties share one."""
    return np.unique(evidence.scores, return_inverse=True)[1]


def smoothed_rates(evidence: Evidence) -> Floats:
    """Return posterior mean rates, pooled where they go against the ranking."""
    weights = evidence.weights
    return _in_order(evidence, weights * evidence.posterior.mean, weights)


def _in_order(evidence: Evidence, events: Floats, mass: Floats) -> Floats:
    order, starts = tied_blocks(evidence.scores)
    sizes = np.diff(starts, append=order.size)
    events, mass = (np.add.reduceat(x[order], starts) for x in (events, mass))
    rates = np.empty(order.size)
    rates[order] = np.repeat(
        isotonic_regression(events / mass, sample_weight=mass, increasing=False), sizes
    )
    return rates


def band_edges(inner: Floats) -> Floats:
    """Spread rising cuts of the log-odds apart, and close the range at both ends."""
    inner = np.clip(inner, 1 - EXTREME, EXTREME - 1)
    spacing = _NARROWEST_BAND * np.arange(inner.size)
    inner = np.maximum.accumulate(inner - spacing) + spacing
    return np.asarray(np.r_[-EXTREME, inner, inner.max(initial=EXTREME - 1) + 1])


def cell_table(
    index: CellIndex,
    *,
    proven: tuple[Floats, Floats],
    likely: tuple[Floats, Floats],
    **columns: Floats | Ints,
) -> pd.DataFrame:
    """Return `cells_` from arrays in the order of `index.keys`, and two ranges of rates."""
    rate = columns["event_rate"]
    table = pd.DataFrame(
        {
            "description": index.describe(),
            **columns,
            "lower": proven[0],
            "upper": proven[1],
            "rate_low": np.minimum(likely[0], rate),
            "rate_high": np.maximum(likely[1], rate),
        }
    )
    return table.iloc[index.order].reset_index(drop=True).rename_axis("cell")
