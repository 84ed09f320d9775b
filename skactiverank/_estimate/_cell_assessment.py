"""Grades, cut-offs and event counts for a ranking that gives each cell one score."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import logit

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate._assessment import UNOWNED, WHOLE_POOL, Assessment
from skactiverank._estimate._calibration import Calibration
from skactiverank._estimate._estimate import Estimate
from skactiverank._estimate._levels import Levels
from skactiverank._estimate._population import Population
from skactiverank._estimate._rate_curve import RateCurve

_N_PLAUSIBLE = 200
_EDGE = 1e-12


@dataclass(frozen=True)
class CellCounts:
    """Each cell's score and labels. Every array has shape (n_cells,)."""

    log_odds: Floats
    n_rows: Ints
    """The rows that had no label at the start."""
    n_known: Ints
    n_known_events: Ints
    """Those of them that now have a label, and the events among these."""
    n_owned: Ints
    n_owned_events: Ints


@dataclass(frozen=True, eq=False)
class _PosteriorPopulation(Population):
    """A population whose plausible rates are draws from a posterior."""

    plausible: Floats

    def log_odds(self) -> Floats:
        return np.vstack([self.curve.log_odds, self.plausible])


def assess_cells(counts: CellCounts, rates: Floats, order: Estimate) -> Assessment:
    """Summarise posterior `rates` (n_draws, n_cells), which gave the estimate `order`."""

    def describe(with_owned: bool) -> Assessment:
        sizes = counts.n_rows + with_owned * counts.n_owned
        return Assessment(
            _population(counts, rates, with_owned) if sizes.any() else None,
            Calibration.identity(),
            order.n_labels,
            order.n_events,
            order.reason,
            UNOWNED if counts.n_owned.any() and not with_owned else WHOLE_POOL,
        )

    whole = describe(True) if counts.n_owned.any() else None
    return replace(describe(False), whole_pool=whole)


def _population(counts: CellCounts, rates: Floats, with_owned: bool) -> Population:
    scores, n_rows = counts.log_odds, counts.n_rows
    owned, owned_events = (
        with_owned * n for n in (counts.n_owned, counts.n_owned_events)
    )
    present = n_rows + owned > 0
    levels = Levels.from_scores(
        scores[present], (n_rows + owned)[present].astype(float)
    )
    to_levels = sparse.csr_array(
        (n_rows, (np.arange(scores.size), levels.of(scores))),
        shape=(scores.size, levels.sizes.size),
    )
    by_level = rates @ to_levels / np.maximum(levels.total(scores, n_rows), 1)
    by_level = by_level.clip(_EDGE, 1 - _EDGE)
    unknown = levels.total(scores, np.maximum(n_rows - counts.n_known, 0))
    found = float(counts.n_known_events.sum() + owned_events.sum())
    return _PosteriorPopulation(
        levels,
        RateCurve(logit(by_level.mean(axis=0)), np.zeros((levels.sizes.size, 0))),
        given_events=levels.total(scores, owned_events),
        given_others=levels.total(scores, owned - owned_events),
        unknown=unknown,
        counted_events=found,
        found_events=found,
        n_unlabelled=float(unknown.sum()),
        rows_per_group=1.0,
        plausible=logit(by_level[:: -(-len(by_level) // _N_PLAUSIBLE)]),
    )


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
