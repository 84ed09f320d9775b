"""Heavy work, in processes of its own: the owner's figures, and the next round."""

import io
import logging
import math
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.special import expit

from skactiverank._campaign import (
    Campaign,
    CampaignStatus,
    CampaignView,
    Team,
    TeamStep,
    offer_round,
    status_of,
)
from skactiverank._rankers._active import ActiveBipartiteRanker, ranker_of
from skactiverank._rankers._predictor import ranking_of
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._source import Table
from skactiverank._web._rows import as_text

T = TypeVar("T")
Writer = Callable[[Path, Path], None]
"""Writes something of the campaign at the first path to the second."""


_QUEUE_LENGTH = 500
_N_REASONS = 3
_LEAST_REST_SECONDS = 2

# The labellers' pace is measured over this time.
_PACE_SECONDS = 10
# A round is begun this many times earlier than the last one would have needed.
_SAFETY = 3
_RETRY_SECONDS = 10


class WorkerError(Exception):
    """A job failed, or its process ended."""


class Worker:
    """Runs one job at a time on its own copy of a campaign. It ends with its parent."""

    def __init__(self, path: Path, niceness: int) -> None:
        self._arguments = path, niceness
        self._lock = threading.Lock()
        self._running: tuple[BaseProcess, Connection] | None = None
        self._is_closed = False

    def run(self, job: Callable[..., T], *arguments: Any) -> T:
        """Return `job(campaign, *arguments)`, starting the process if need be."""
        with self._lock:
            try:
                pipe = self._pipe()
                pipe.send((job, arguments))
                result, error = pipe.recv()
            except (EOFError, OSError):
                self._stop()
                raise WorkerError(
                    "The background process ended. It may have run out of memory."
                ) from None
        if error is not None:
            raise WorkerError(error)
        return result

    def close(self) -> None:
        """End the process, even in the middle of a job."""
        self._is_closed = True
        if (running := self._running) is not None:
            running[0].kill()
        with self._lock:
            self._stop()

    def _pipe(self) -> Connection:
        if self._is_closed:
            raise WorkerError("The server has stopped.")
        if self._running is None:
            context = multiprocessing.get_context("spawn")
            here, there = context.Pipe()
            process = context.Process(target=_serve, args=(there, *self._arguments))
            process.start()
            there.close()
            self._running = process, here
        return self._running[1]

    def _stop(self) -> None:
        if self._running is not None:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.join()
            pipe.close()


def _no_job(campaign: Campaign) -> None:
    """Do nothing, once the process has read the pool."""


def _serve(pipe: Connection, path: Path, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    warnings.simplefilter("ignore")  # a job whose warnings matter returns them
    campaign = Campaign.open(path)
    if sys.platform != "win32":
        os.nice(niceness)
    with suppress(EOFError, ConnectionError):  # the server has gone
        while True:
            job, arguments = pipe.recv()
            try:
                pipe.send((job(campaign, *arguments), None))
            except Exception as error:
                pipe.send((None, str(error) or type(error).__name__))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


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
            history = ranker.history_
            waiting = np.flatnonzero(ledger.live & (ledger.by_row() == NO_LABEL))
            queue = _queue(ranker, study.pool.table, waiting, view.stored.whole.numbers)
    cautions = [str(w.message) for w in caught]
    cautions.append(study.sampler.after_corrections(ledger) or "")
    distinct = list(filter(None, dict.fromkeys(cautions)))
    return Results(status, history, queue, distinct)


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
    ranker: ActiveBipartiteRanker,
    table: Table,
    waiting: np.ndarray,
    numbers: np.ndarray,
) -> list[QueuedRow]:
    ranking = ranking_of(ranker)
    scores = ranking.log_odds(table)
    rows = waiting[np.argsort(-scores[waiting], kind="stable")][:_QUEUE_LENGTH]
    queue = [
        QueuedRow(int(numbers[row]), float(expit(scores[row])), []) for row in rows
    ]
    if rows.size and ranking.baseline is not None:
        reasons = ranking.explain(table.take(rows), _N_REASONS)
        for reason in reasons.itertuples():
            queue[reason.row].reasons.append(
                (str(reason.column), as_text(reason.value))
            )
    return queue


class LatestResults:
    """Works in a process of its own, so that a report delays no round."""

    def __init__(self, campaign: Path) -> None:
        self._worker = Worker(campaign, niceness=10)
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
            self._worker.run(_no_job)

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


class RoundOpener:
    """Opens rounds in a worker. A late round is better informed, so it waits as it can."""

    def __init__(self, team: Team) -> None:
        self._team, self._worker = team, Worker(team.campaign.path, niceness=0)
        self._idle, self._lock = threading.Event(), threading.Lock()
        self._idle.set()
        self._answer_times: deque[float] = deque(maxlen=500)
        self._round_seconds = 1.0
        self._fruitless: Any = None
        self._failed_at = -math.inf
        self.note = ""
        """Why the last attempt brought no row."""
        self.error: str | None = None

    @property
    def is_busy(self) -> bool:
        """Whether rows are being chosen."""
        return not self._idle.is_set()

    def count_answer(self) -> None:
        """Take note of the pace."""
        self._answer_times.append(time.monotonic())

    def top_up(self, step: TeamStep) -> None:
        """Begin a round in the background, if one is due."""
        if not self.is_busy and self._is_due(step):
            self.begin(only_if_due=True)

    def begin(self, only_if_due: bool) -> None:
        """Begin a round in the background, unless one is under way."""
        with self._lock:
            if not self.is_busy:
                self._idle.clear()
                threading.Thread(
                    target=self._open, args=(only_if_due,), daemon=True
                ).start()

    def wait(self, seconds: float | None = None) -> None:
        """Wait for the round under way."""
        self._idle.wait(seconds)

    def close(self) -> None:
        """Stop choosing rows."""
        self._failed_at = math.inf
        self._worker.close()
        self.wait()

    def _is_due(self, step: TeamStep) -> bool:
        return (
            time.monotonic() > self._failed_at + _RETRY_SECONDS
            and step.is_round_due(self._margin(step))
            and step.progress_mark() != self._fruitless
        )

    def _margin(self, step: TeamStep) -> int:
        """Return the rows that the labellers would use up while a round is chosen."""
        since = time.monotonic() - _PACE_SECONDS
        pace = sum(t > since for t in list(self._answer_times)) / _PACE_SECONDS
        needed = _SAFETY * self._round_seconds * pace
        n_present = len(step.assignments.held_rows(time.time()))
        return n_present + int(min(needed, step.assignments.n_in_last_round / 2))

    def _open(self, only_if_due: bool) -> None:
        try:
            self._worker.run(_no_job)
            # Another round may have come in since this one was called for.
            with self._team.step(write=False) as step:
                mark, is_due = step.progress_mark(), self._is_due(step)
            if is_due or not only_if_due:
                start = time.monotonic()
                n_rows, note = self._worker.run(offer_round)
                self._fruitless, self.note = (None, "") if n_rows else (mark, note)
                if n_rows:
                    self._round_seconds = time.monotonic() - start
            self.error = None
        except (WorkerError, ValueError, OSError) as error:
            if self._failed_at != math.inf:  # it was not closed
                self.error, self._failed_at = str(error), time.monotonic()
                logging.getLogger("skactiverank").error(
                    "The next rows could not be chosen: %r", self.error
                )
        finally:
            self._idle.set()
