"""The owner's figures, queue and downloads. All of this runs in a worker."""

import io
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._campaign import Campaign, CampaignStatus, CampaignView, status_of
from skactiverank._estimators import ActiveBipartiteRanker, ranker_of, ranking_of
from skactiverank._study import NO_LABEL
from skactiverank._table import Table
from skactiverank._web._rows import as_text

QUEUE_LENGTH = 500
_N_REASONS = 3


@dataclass(frozen=True)
class QueuedRow:
    """An unlabelled row near the top of the ranking."""

    row: int
    probability: float
    reasons: list[tuple[str, str]]
    """The columns that raise its risk most, with its values."""


@dataclass(frozen=True)
class Results:
    """What the labels showed at one moment."""

    status: CampaignStatus
    history: pd.DataFrame | None = None
    """None, like the queue, while there is no ranking."""
    queue: list[QueuedRow] | None = None
    cautions: list[str] = field(default_factory=list)


def results_of(campaign: Campaign) -> Results:
    """Fit on the labels as they stand now, whatever is answered meanwhile."""
    study, settings = CampaignView(campaign).study()
    ledger, history, queue = study.ledger, None, None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        status = status_of(study, settings.goal)
        can_rank = study.pool.can_train(ledger.labelled().y)
        if settings.goal != "evaluate" and can_rank:
            ranker = ranker_of(study, settings)
            history = ranker.history_
            queue = _queue(ranker, study.pool.table, ledger.by_row() == NO_LABEL)
    cautions = [str(w.message) for w in caught]
    cautions.append(study.sampler.after_corrections(ledger) or "")
    distinct = list(filter(None, dict.fromkeys(cautions)))
    return Results(status, history, queue, distinct)


def written(
    campaign: Campaign, writer: Callable[[Path, Path], None], name: str
) -> bytes:
    """Return the file that a command writes."""
    with (
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        writer(campaign.path, out := Path(folder, name))
        return out.read_bytes()


def _queue(
    ranker: ActiveBipartiteRanker, table: Table, is_unlabelled: np.ndarray
) -> list[QueuedRow]:
    ranking = ranking_of(ranker)
    scores = ranking.log_odds(table)
    order = np.argsort(-scores, kind="stable")
    rows = order[is_unlabelled[order]][:QUEUE_LENGTH]
    queue = [QueuedRow(row, float(expit(scores[row])), []) for row in rows.tolist()]
    if rows.size and ranking.baseline is not None:
        reasons = ranking.explain(table.take(rows), _N_REASONS)
        for reason in reasons.itertuples():
            queue[reason.row].reasons.append(
                (str(reason.column), as_text(reason.value))
            )
    return queue
