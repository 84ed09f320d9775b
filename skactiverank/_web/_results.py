"""The owner's figures, queue and downloads, which are worked out in the background."""

import io
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._base._arrays import Ints
from skactiverank._campaign import (
    Campaign,
    CampaignStatus,
    CampaignView,
    TeamStep,
    daily,
    status_of,
)
from skactiverank._rankers._active import ActiveBipartiteRanker, ranker_of
from skactiverank._rankers._predictor import ranking_of
from skactiverank._study._ledger import NO_LABEL, SKIPPED, Ledger
from skactiverank._study._study import Study
from skactiverank._web._rows import as_text
from skactiverank._web._worker import Worker, WorkerError

Writer = Callable[[Path, Path], None]
"""Writes something of the campaign at the first path to the second."""

_QUEUE_LENGTH = 500
_N_REASONS = 3
_LEAST_REST_SECONDS = 2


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
    days: pd.DataFrame
    history: pd.DataFrame | None
    """None, like the queue, while there is no ranking. Its `n_found` counts all events."""
    queue: list[QueuedRow] | None
    cautions: list[str]


def _results_of(campaign: Campaign) -> Results:
    """Fit on the labels as they stand now, whatever is answered meanwhile."""
    study, settings = (view := CampaignView(campaign)).study()
    ledger, history, queue = study.ledger, None, None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        status = status_of(study, settings.goal)
        can_rank = study.pool.can_train(ledger.labelled().y)
        if settings.goal != "evaluate" and can_rank:
            ranker = ranker_of(study, settings)
            history = _with_found(ranker.history_, ledger)
            queue = _queue(ranker, study, view.stored.whole.numbers)
    cautions = [str(w.message) for w in caught]
    cautions.append(study.sampler.after_corrections(ledger) or "")
    distinct = list(filter(None, dict.fromkeys(cautions)))
    return Results(status, daily(view.stored, ledger), history, queue, distinct)


def _with_found(history: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Add the events that were known after each round, owned and unasked ones too."""
    unasked = np.array([row for row, y in ledger.unasked.items() if y], dtype=np.int64)
    told = np.sort(ledger.rounds_before_telling(unasked))
    n_given = np.sum(ledger.owned == 1) + told.searchsorted(history["round"], "right")
    return history.assign(n_found=history["n_events"] + n_given)


def _written(campaign: Campaign, writer: Writer, name: str) -> bytes:
    """Return the file that a command writes."""
    with (
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        writer(campaign.path, out := Path(folder, name))
        return out.read_bytes()


def _queue(
    ranker: ActiveBipartiteRanker, study: Study, numbers: Ints
) -> list[QueuedRow]:
    """Return the live rows with no answer that promise most: in value, if they have any."""
    ranking, table, ledger = ranking_of(ranker), study.pool.table, study.ledger
    is_waiting = ledger.live & (ledger.by_row() == NO_LABEL)
    is_waiting[ledger.row[(ledger.label == SKIPPED) & ledger.standing]] = False
    waiting, scores = np.flatnonzero(is_waiting), ranking.log_odds(table)
    promise = scores if ledger.values is None else expit(scores) * ledger.values
    rows = waiting[np.argsort(-promise[waiting], kind="stable")][:_QUEUE_LENGTH]
    queue = [
        QueuedRow(int(numbers[row]), float(expit(scores[row])), []) for row in rows
    ]
    if rows.size and ranking.baseline is not None:
        for reason in ranking.explain(table.take(rows), _N_REASONS).itertuples():
            queue[reason.row].reasons.append(
                (str(reason.column), as_text(reason.value))
            )
    return queue


class LatestResults:
    """Works in a process of its own, so that a report delays no round."""

    def __init__(self, campaign: Path) -> None:
        self._worker = Worker(campaign)
        self._lock = threading.Lock()
        self._mark: Any = None
        self._rests_until = 0.0
        self.results: Results | None = None
        self.error: str | None = None

    def refresh(self, step: TeamStep) -> bool:
        """Say whether the results are up to date, and if not, begin new ones."""
        if (mark := step.progress_mark()) == self._mark:
            return True
        if time.monotonic() > self._rests_until and self._lock.acquire(blocking=False):
            threading.Thread(target=self._work_out, args=(mark,), daemon=True).start()
        return False

    def warm_up(self) -> None:
        """Read the pool now, when no answer can be kept waiting by that."""
        with suppress(WorkerError):  # it is reported when results are asked for
            self._worker.warm_up()

    def download(self, writer: Writer, name: str) -> bytes:
        """Return the file that a command writes."""
        return self._worker.run(_written, writer, name)

    def close(self) -> None:
        """Stop working."""
        self._worker.close()

    def _work_out(self, mark: Any) -> None:
        start = time.monotonic()
        try:
            self.results, self.error = self._worker.run(_results_of), None
            self._mark = mark
        except WorkerError as error:
            self.error = str(error)
        finally:
            # It rests for as long as it worked, to leave the machine to the labellers.
            now = time.monotonic()
            self._rests_until = now + max(now - start, _LEAST_REST_SECONDS)
            self._lock.release()
