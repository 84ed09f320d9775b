"""Everything that the report says, as data."""

import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import pandas as pd

from skactiverank._certificate import Certificate
from skactiverank._estimate import Estimate
from skactiverank._estimators import ActiveBipartiteRanker, event_of, ranking_of
from skactiverank._ranking import LearnedCells
from skactiverank._table import Table
from skactiverank.plots._cell_rates import informed_rates
from skactiverank.report._drivers import Drivers, find_drivers
from skactiverank.report._gains import Gains, estimate_gains
from skactiverank.report._trail import Excerpt, Trail, audit_trail

_MOST_GRADES = 100
_PACKAGES = ["skactiverank", "scikit-learn", "numpy", "scipy", "pandas"]


@dataclass(frozen=True)
class Summary:
    """The facts about one fitted ranker."""

    written: datetime
    n_rows: int
    n_columns: int
    n_owned: int
    n_labels: int
    event: Any
    stop_reason: str | None
    learned: bool
    provisional: bool
    """Whether the cells may be cut again, because the draws have not begun."""
    estimate: Estimate
    grades: Excerpt
    gains: Gains | None
    drivers: Drivers
    certificate: Certificate
    settings: dict[str, Any]
    versions: dict[str, str]
    trail: Trail


def summarise(
    ranker: ActiveBipartiteRanker, pool: Table, log: pd.DataFrame | None
) -> Summary:
    """Gather the facts from a ranker and its pool."""
    cells, estimate, queries = ranker.cells_, ranker.estimate_, ranker.queries_
    event = event_of(ranker)
    learned = isinstance(ranker.partition_, LearnedCells)
    training = ranker.stop_reason_ is None and not ranker.certificate_.n_labels
    n_unlabelled = int(cells["n_rows"].sum())
    grades = cells.assign(
        share=cells["n_rows"] / n_unlabelled, event_rate=informed_rates(cells)
    )
    gains = None
    if estimate.reason is None:
        gains = estimate_gains(estimate.roc_band, cells)
    return Summary(
        written=datetime.now(UTC),
        n_rows=pool.n_rows,
        n_columns=pool.n_columns,
        n_owned=pool.n_rows - n_unlabelled,
        n_labels=ranker.n_labels_,
        event=event,
        stop_reason=ranker.stop_reason_,
        learned=learned,
        provisional=learned and training and (queries["phase"] == "train").all(),
        estimate=estimate,
        grades=Excerpt.of(grades.reset_index(), _MOST_GRADES),
        gains=gains,
        drivers=find_drivers(ranking_of(ranker).log_odds, pool),
        certificate=ranker.certificate_,
        settings=ranker.get_params(deep=False),
        versions={"Python": platform.python_version()}
        | {name: _version(name) for name in _PACKAGES},
        trail=audit_trail(queries, event, log),
    )


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # run from a checkout that was not installed
        return "unknown"
