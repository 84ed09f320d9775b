"""Rankers pickled in format 2, whose tables come from a Gaussian curve of rates."""

from typing import Any

import numpy as np

from skactiverank._arrays import Floats
from skactiverank._estimate import Account, Assessment
from skactiverank._storage._released._pickles_1 import plant

_N_PAIRS = 48


class _Fields:
    """Receives the fields of a class that is gone."""


plant("_estimate._rate_curve", RateCurve=_Fields)
plant("_estimate._population", Population=_Fields)
plant("_estimate._cell_assessment", _PosteriorPopulation=_Fields)


def from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Return a ranker's attributes as today's ranker holds them, with the same figures."""
    if state.get("_assessment") is None:
        return state
    # It kept no tally of the rows that may never be asked, so all rows include those.
    described = {"all": state["_ranking"].pool_scores, "unowned": state["_described"]}
    if state["_assessment"].whole_pool is None:
        described["all"] = described["unowned"]
    assessment = _assessment(state["_assessment"], state["estimate_"])
    return state | {"_assessment": assessment, "_described": described}


def _assessment(old: Any, estimate: Any) -> Assessment:
    rows = old.population
    return Assessment(
        rows
        and Account(
            rows.levels,
            rows.given_events,
            rows.given_others,
            _curves(rows),
            rows.rows_per_group,
        ),
        old.calibration,
        0.0 if rows is None else rows.found_events,
        np.array([estimate.events_left, *estimate.events_left_interval]),
        old.n_labels,
        old.n_events,
        old.reason,
        old.description,
        old.whole_pool and _assessment(old.whole_pool, estimate),
    )


def _curves(rows: Any) -> Floats:
    if hasattr(rows, "plausible"):
        return np.vstack([rows.curve.log_odds, rows.plausible])
    factors = rows.curve.factors
    n_pairs = max(_N_PAIRS, factors.shape[1])
    normal = np.random.default_rng(0).normal(size=(n_pairs, factors.shape[1]))
    errors = np.sqrt(n_pairs) * np.linalg.qr(normal)[0] @ factors.T
    return np.asarray(
        rows.curve.log_odds + np.vstack([0 * errors[:1], errors, -errors])
    )
