"""Grades, cut-offs and event counts for a ranking that gives each cell one score."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import logit

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._account import Account
from skactiverank._estimate._assessment import UNOWNED, WHOLE_POOL, Assessment
from skactiverank._estimate._calibration import Calibration
from skactiverank._estimate._estimate import Estimate
from skactiverank._estimate._levels import Levels

_N_PLAUSIBLE = 200
_EDGE = 1e-12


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
            np.zeros(3) if account is None else _events_left(counts, account),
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


def _events_left(counts: CellCounts, account: Account) -> Floats:
    """Draws may fall on rows that were told unasked, so their rates include those."""
    undrawn = np.maximum(counts.n_rows - counts.n_drawn, 0)
    expected = account.events_among(account.levels.total(counts.log_odds, undrawn))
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
