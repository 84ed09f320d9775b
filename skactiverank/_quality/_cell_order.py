"""How good an order of frozen cells is, when their own draws made it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._certificate._evidence import Evidence
from skactiverank._quality._account import Account
from skactiverank._quality._assessment import UNOWNED, WHOLE_POOL, Assessment
from skactiverank._quality._calibration import Calibration
from skactiverank._quality._cell_rates import QUANTILES
from skactiverank._quality._estimate import (
    FEWEST_OF_A_CLASS,
    FPR_GRID,
    Estimate,
    no_estimate,
    on_grid,
)
from skactiverank._quality._levels import Levels
from skactiverank.metrics._regret import area, running_share

_MOST_UNSEEN_MASS = 0.1
_MAX_SCORE_LEVELS = 1000
# Made-up labels of each class, spread over a cell's draws. Without them, a cell with
# no misplaced row would claim to be in perfect order.
_DOUBT = 0.5

_N_PLAUSIBLE = 200
_EDGE = 1e-12


@dataclass(frozen=True)
class Draws:
    """Random draws within cells, each with a score that its label did not shape."""

    cells: Ints
    scores: Floats
    labels: Ints


def estimate_cell_order(
    evidence: Evidence,
    rates: Floats,
    n_rows: Ints,
    rng: np.random.Generator,
    within: Draws | None = None,
) -> Estimate:
    """Judge the order `evidence.scores` under the posterior of the cells' rates.

    `rates` comes from `draw_rates`, and `n_rows` gives the cells' masses. If a
    score orders the rows within a cell, `within` holds the draws that `evidence`
    counts, each with that score. KS is taken at the best cut between two cells.
    """
    n_labels, n_events = int(evidence.n_labels.sum()), int(evidence.n_events.sum())
    labels = np.repeat([1, 0], [n_events, n_labels - n_events])
    if reason := _why_no_estimate(labels, n_rows, evidence.n_labels > 0):
        return no_estimate(labels, reason)

    # The pool is a sample too, so its masses are in doubt.
    masses = rng.gamma(n_rows, size=rates.shape)
    others, events = masses * (1 - rates), masses * rates
    places = np.unique(-evidence.scores, return_inverse=True)[1]
    fpr, tpr = (_curve(amounts, places) for amounts in (others, events))
    gaps = tpr - fpr
    ks = _summary(np.maximum(gaps[:, gaps.mean(axis=0).argmax()], 0))
    if within is not None:
        _check_same_draws(within, evidence)
        fpr, tpr = _curves_within(others, events, places, within, rng)

    auc, (low, high) = _summary(area(fpr, tpr))
    gini = (2 * auc - 1, (2 * low - 1, 2 * high - 1))
    curve, (lower, upper) = _summary(on_grid(fpr, tpr))
    band = pd.DataFrame({"fpr": FPR_GRID, "tpr": curve, "lower": lower, "upper": upper})
    return Estimate(auc, (low, high), *gini, *ks, band, n_labels, n_events)


def _why_no_estimate(labels: Ints, n_rows: Ints, seen: Bools) -> str | None:
    """Say why draws from the cells `seen` support no estimate, if they do not."""
    n_events = int(labels.sum())
    if min(n_events, labels.size - n_events) < FEWEST_OF_A_CLASS:
        return (
            f"the {labels.size:,} random draws held {n_events:,} events, and it "
            f"takes {FEWEST_OF_A_CLASS} of each class. More labels would help, or "
            "with learned cells a larger holdout."
        )
    if (unseen := 1 - n_rows[seen].sum() / n_rows.sum()) > _MOST_UNSEEN_MASS:
        return (
            f"cells with {unseen:.0%} of the rows had no draw. That takes more labels, "
            "or fewer cells."
        )
    return None


def _curve(amounts: Floats, places: Ints) -> Floats:
    """Accumulate each row of `amounts` by place, from 0 to 1."""
    entries = np.ones(places.size), (np.arange(places.size), places)
    return running_share(amounts @ sparse.csr_array(entries))


def _curves_within(
    others: Floats, events: Floats, places: Ints, draws: Draws, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Spread each class of each cell over its draws' scores, by a Bayesian bootstrap."""
    # A cell with no draw gets one entry of no class, to carry its mass.
    unseen = np.setdiff1d(np.arange(places.size), draws.cells)
    cells = np.append(draws.cells, unseen)
    labels = np.append(draws.labels, np.full(unseen.size, -1))
    scores = np.append(draws.scores, np.full(unseen.size, np.median(draws.scores)))

    ranks = np.unique(-scores, return_inverse=True)[1]
    levels = np.unique(places[cells] * cells.size + ranks, return_inverse=True)[1]
    levels = levels * _MAX_SCORE_LEVELS // max(int(levels.max()) + 1, _MAX_SCORE_LEVELS)
    # Merging neighbouring levels must not merge cells.
    levels = levels + places[cells]
    (cell, level), group = np.unique([cells, levels], axis=1, return_inverse=True)
    group = group.ravel()
    doubt = _DOUBT * np.bincount(group) / np.bincount(cells)[cell]
    starts = np.searchsorted(cell, np.arange(places.size))

    def curve(label: int, amounts: Floats) -> Floats:
        shape = np.bincount(group, labels == label) + doubt
        weights = rng.gamma(shape, size=(len(amounts), shape.size)) + 1e-100
        per_weight = amounts / np.add.reduceat(weights, starts, axis=1)
        return _curve(weights * per_weight[:, cell], level)

    return curve(0, others), curve(1, events)


def _check_same_draws(draws: Draws, evidence: Evidence) -> None:
    counts = np.bincount(draws.cells, minlength=evidence.n_labels.size)
    if not np.array_equal(counts, evidence.n_labels):
        raise ValueError(
            "`within` must hold the draws that the evidence counts, and no others; got "
            f"{counts.tolist()} per cell for {evidence.n_labels.tolist()}."
        )


def _summary(values: Floats) -> tuple[Any, tuple[Any, Any]]:
    """Return the median of the draws, and their interval."""
    low, middle, high = np.quantile(values.clip(0, 1), QUANTILES, axis=0).tolist()
    return middle, (low, high)


@dataclass(frozen=True)
class CellCounts:
    """Each cell's score and labels. Every array has shape (n_cells,)."""

    log_odds: Floats
    n_rows: Ints
    """The rows that had no label at the start."""
    n_drawn: Ints
    n_drawn_events: Ints
    """Those of them that were drawn and labelled, and the events among these."""
    n_told: Ints
    n_told_events: Ints
    """The same for those that were labelled unasked, and not drawn."""
    n_owned: Ints
    n_owned_events: Ints


def assess_cells(counts: CellCounts, rates: Floats, order: Estimate) -> Assessment:
    """Summarise posterior `rates` (n_draws, n_cells), which gave the estimate `order`."""

    def describe(with_owned: bool) -> Assessment:
        found = (
            counts.n_drawn_events
            + counts.n_told_events
            + with_owned * counts.n_owned_events
        )
        account = _account(counts, rates, with_owned)
        return Assessment(
            account,
            Calibration.identity(),
            float(found.sum()),
            np.zeros(3) if account is None else _events_left(counts, account, rates),
            order.n_labels,
            order.n_events,
            order.reason,
            UNOWNED if counts.n_owned.any() and not with_owned else WHOLE_POOL,
        )

    whole = describe(True) if counts.n_owned.any() else None
    return replace(describe(False), whole_pool=whole)


def _account(counts: CellCounts, rates: Floats, with_owned: bool) -> Account | None:
    """Let only owned rows bring their labels, since the draws set their cell's rate."""
    scores, n_rows = counts.log_odds, counts.n_rows
    owned, owned_events = (
        with_owned * n for n in (counts.n_owned, counts.n_owned_events)
    )
    if not (present := n_rows + owned > 0).any():
        return None
    levels = Levels.from_scores(
        scores[present], (n_rows + owned)[present].astype(float)
    )
    to_levels = sparse.csr_array(
        (n_rows, (np.arange(scores.size), levels.of(scores))),
        shape=(scores.size, levels.sizes.size),
    )
    by_level = rates @ to_levels / np.maximum(levels.total(scores, n_rows), 1)
    by_level = by_level.clip(_EDGE, 1 - _EDGE)
    plausible = by_level[:: -(-len(by_level) // _N_PLAUSIBLE)]
    return Account(
        levels,
        levels.total(scores, owned_events),
        levels.total(scores, owned - owned_events),
        logit(np.vstack([by_level.mean(axis=0), plausible])),
    )


def _events_left(counts: CellCounts, account: Account, rates: Floats) -> Floats:
    """Draws may fall on rows that were told unasked, so their rates include those."""
    undrawn = np.maximum(counts.n_rows - counts.n_drawn, 0)
    expected = account.events_among(account.levels.total(counts.log_odds, undrawn))
    low, _, high = np.quantile(rates @ undrawn, QUANTILES)
    expected[1:] = min(expected[1], low), max(expected[2], high)
    most = max(undrawn.sum() - counts.n_told.sum(), 0)
    return np.asarray(np.clip(expected - counts.n_told_events.sum(), 0, most))


def with_curve_of(order: Estimate, assessment: Assessment) -> Estimate:
    """Return the assessment's figures, with the AUC and ROC curve that `order` gives."""
    taken = (
        "auc",
        "auc_interval",
        "gini",
        "gini_interval",
        "roc_band",
        "n_labels",
        "n_events",
    )
    return replace(
        assessment.estimate(), **{name: getattr(order, name) for name in taken}
    )
