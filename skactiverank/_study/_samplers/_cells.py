"""A pool's cells, from a partition or a scorer, and the rankings built on them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri
from sklearn.isotonic import isotonic_regression

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._certificate._evidence import Evidence
from skactiverank._certificate._posterior import Hint
from skactiverank._models._pool import Pool
from skactiverank._models._ranking import PoolScores, Ranking
from skactiverank._models._rules import (
    ByCell,
    CellIndex,
    Flat,
    LearnedCells,
    OwnedCells,
    apply_partition,
    find_cells,
    locate,
)
from skactiverank._models._scorers import EXTREME, Scorer
from skactiverank._study._ledger import NO_LABEL, Ledger
from skactiverank._tables._columns import Column
from skactiverank._tables._source import Table
from skactiverank.metrics._regret import tied_blocks
from skactiverank.partitions import Partition, ScoreBins
from skactiverank.partitions._product import ProductPartition

# Labels at the overall rate that are added to each cell's owned ones.
_SMOOTHING = 5

_NARROWEST_BAND = 1e-2


@dataclass(frozen=True)
class Cells:
    """The cells that hold unlabelled rows, numbered from 0."""

    partition: Partition
    keys: Ints
    """The partition's own number for each cell, rising."""
    of_row: Ints
    """Each pool row's cell; -1 for an owned row that is in none of them."""
    n_rows: Ints
    """The rows per cell that were unlabelled at the start."""
    hint: Hint | None
    owned_only: OwnedCells | None = None

    @property
    def weights(self) -> Floats:
        """The masses."""
        return self.n_rows / self.n_rows.sum()


def over_whole_pool(cells: Cells, table: Table, owned: Ints) -> Cells:
    """Count the cells' rows over the whole pool, if `table` is only a sample of it."""
    if table.whole is None or (owned != NO_LABEL).all():
        return cells
    size, of_owned = cells.keys.size, cells.of_row[owned != NO_LABEL]
    n_rows = table.whole.count(partial(locate, cells.partition, cells.keys), size)
    return replace(
        cells,
        n_rows=n_rows - np.bincount(of_owned[of_owned != NO_LABEL], minlength=size),
    )


def fixed_cells(partition: Partition, table: Table, owned: Ints, repeat: bool) -> Cells:
    """Fit a partition on the pool, and sort the rows into its cells.

    `owned` holds each row's known label, or `NO_LABEL`. Those labels may be biased, so they
    only hint at the order. With `repeat` a row is a source of labels and not a person,
    so it may have a cell to itself.
    """
    if isinstance(partition, ProductPartition):
        numbers = partition._fit_apply(table, Column.learn, to_save=not repeat)
    else:
        partition.fit(table.raw)
        numbers = apply_partition(partition, table)
    if numbers.min() < 0:
        raise ValueError(
            f"{type(partition).__name__}.apply must put every row of the pool in a "
            f"cell numbered from 0; it gave {numbers.min()}."
        )
    counted = _unlabelled_or_all(owned)
    if numbers.max() < 4 * numbers.size:
        sizes = np.bincount(numbers)
        sizes -= np.bincount(numbers[~counted], minlength=sizes.size)
        keys, n_rows = np.flatnonzero(sizes), sizes[sizes > 0]
    else:
        keys, n_rows = np.unique(numbers[counted], return_counts=True)
    of_row = find_cells(keys, numbers).astype(np.int32)
    known = (owned != NO_LABEL) & (of_row >= 0)
    hint = None
    if 0 < (y := owned[known]).sum() < y.size:
        guess = _owned_log_odds(of_row[known], y, keys.size, y.mean())
        hint = Hint(guess, trusted=False)
    elif isinstance(partition, ScoreBins):
        guess = _normal_scores(partition._band_numbers()[keys], n_rows)
        hint = Hint(guess, trusted=False)
    outside = of_row < 0
    owned_only = _owned_cells(numbers[outside], owned[outside])
    cells = Cells(partition, keys, of_row, n_rows, hint, owned_only)
    return over_whole_pool(cells, table, owned)


def _owned_cells(numbers: Ints, y: Ints) -> OwnedCells | None:
    if not numbers.size:
        return None
    keys, cells, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    overall = (y.sum() + 0.5) / (y.size + 1)
    return OwnedCells(keys, sizes, _owned_log_odds(cells, y, keys.size, overall))


def _owned_log_odds(cells: Ints, y: Ints, n_cells: int, overall: float) -> Floats:
    """Return each cell's log-odds among owned labels, pulled toward `overall`."""
    events = np.bincount(cells, y, minlength=n_cells) + _SMOOTHING * overall
    return np.asarray(
        logit(events / (np.bincount(cells, minlength=n_cells) + _SMOOTHING))
    )


def learned_cells(
    model: Scorer | None,
    log_odds: Floats,
    owned: Ints,
    set_aside: Bools,
    n_cells: int | None,
) -> Cells:
    """Cut the pool's frozen scores into at most `n_cells` bands."""
    counted = _unlabelled_or_all(owned)
    # Cutting among the set-aside rows gives every cell some to draw.
    edges = cut_evenly(log_odds[set_aside if set_aside.any() else counted], n_cells)
    cells = cells_between(LearnedCells(model, edges), log_odds, owned)
    rates = np.bincount(cells.of_row[counted], expit(log_odds[counted])) / cells.n_rows
    # The second term keeps the bands in order where the rates round to 0 or 1.
    guess = logit(np.clip(rates, 1e-6, 1 - 1e-6)) + 1e-3 * np.arange(rates.size)
    hint = (
        None
        if model is None
        else Hint(guess, not (model.is_code or model.is_points), learned=True)
    )
    return replace(cells, hint=hint)


def cells_between(partition: LearnedCells, log_odds: Floats, owned: Ints) -> Cells:
    """Sort the pool's scores into bands, each of which holds some of them."""
    of_row = partition.band_of(log_odds)
    n_rows = np.bincount(of_row[_unlabelled_or_all(owned)])
    return Cells(partition, np.arange(n_rows.size), of_row, n_rows, None)


def _unlabelled_or_all(owned: Ints) -> Bools:
    return (
        owned == NO_LABEL
        if (owned == NO_LABEL).any()
        else np.ones(owned.size, dtype=bool)
    )


def cut_evenly(log_odds: Floats, n_cells: int | None) -> Floats:
    """Give each cell an equal length of the ROC curve that the scores predict.

    Half of that length is the events, so rare events get narrow cells at the top.
    """
    assert n_cells is not None
    values, counts = np.unique(log_odds, return_counts=True)
    events, others = counts * expit(values), counts * expit(-values)
    length = np.cumsum(events / events.sum() + others / others.sum()) / 2
    last = np.unique(np.searchsorted(length, np.arange(1, n_cells) / n_cells))
    last = np.unique(np.minimum(last, values.size - 2)) if values.size > 1 else last[:0]
    return np.asarray((values[last] + values[last + 1]) / 2)


def _normal_scores(places: Floats, n_rows: Ints) -> Floats:
    """Return the normal quantile at the middle of each band; 0 where it has no place."""
    sizes = np.where(np.isnan(places), 0, n_rows)
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.where(np.isnan(places), 0.0, ndtri(np.clip(middles, 1e-9, 1 - 1e-9)))


def flat_ranking(
    pool: Pool, ledger: Ledger, index: CellIndex | None = None, n_retired: int = 0
) -> Ranking:
    """Give every row the event rate among the labels, which hold one class."""
    y = ledger.labelled().y
    level = float(logit((y.sum() + 0.5) / (y.size + 1)))
    tally = PoolScores.tally(np.array([level]), np.array([pool.n_whole - n_retired]))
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
