"""Choosing the team's next rows in the background, just before they are needed."""

import logging
import math
import threading
import time
from collections import deque
from typing import Any

from skactiverank._campaign import Team, TeamStep, offer_round
from skactiverank._web._worker import Worker, WorkerError

# The labellers' pace is measured over this time.
_PACE_SECONDS = 10
# A round is begun this many times earlier than the last one would have needed.
_SAFETY = 3
_RETRY_SECONDS = 10


class RoundOpener:
    """Opens rounds in a worker. A late round is better informed, so it waits as it can."""

    def __init__(self, team: Team) -> None:
        self._team, self._worker = team, Worker(team.campaign.path)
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
            self._worker.warm_up()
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
