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
    """Give all rows of a cell its smoothed rate."""
    rates = np.clip(smoothed_rates(evidence), 1e-7, 1 - 1e-7)
    # Pooling may tie cells that the ranking tells apart; this parts them again.
    log_odds = logit(rates) + 1e-9 * places_of(evidence)
    of_cell = np.append(log_odds, logit(evidence.weights @ rates))
    has_unlabelled = (owned == NO_LABEL).any()
    of_owned = cells.of_row[(owned != NO_LABEL) & has_unlabelled]
    n_rows = cells.n_rows + np.bincount(of_owned[of_owned >= 0], minlength=rates.size)
    if (spare := cells.owned_only) is not None:
        log_odds, n_rows = np.r_[log_odds, spare.log_odds], np.r_[n_rows, spare.n_rows]
    rule = ByCell(cells.partition, cells.keys, of_cell, spare)
    return Ranking(rule, PoolScores.tally(log_odds, n_rows), index)


def places_of(evidence: Evidence) -> Ints:
    """Return each cell's place in the order, from 0 for the lowest; ties share one."""
    return np.unique(evidence.scores, return_inverse=True)[1]


def smoothed_rates(evidence: Evidence) -> Floats:
    """Return posterior mean rates, pooled where they go against the ranking."""
    order, starts = tied_blocks(evidence.scores)
    sizes = np.diff(starts, append=order.size)
    mass = np.add.reduceat(evidence.weights[order], starts)
    events = np.add.reduceat(
        (evidence.weights * evidence.posterior.mean)[order], starts
    )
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
