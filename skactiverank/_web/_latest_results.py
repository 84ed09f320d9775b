"""Keeping the owner's figures fresh, for as long as the owner looks at them."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from skactiverank._campaign import TeamStep
from skactiverank._web._results import Results, results_of, written
from skactiverank._web._worker import Worker, WorkerError, no_job

_LEAST_REST_SECONDS = 2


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
            self._worker.run(no_job)

    def download(self, writer: Callable[[Path, Path], None], name: str) -> bytes:
        """Return the file that a command writes."""
        return self._worker.run(written, writer, name)

    def close(self) -> None:
        """Stop working."""
        self._worker.close()

    def _work_out(self, mark: Any) -> None:
        start = time.monotonic()
        try:
            self.results, self.error = self._worker.run(results_of), None
            self._mark = mark
        except WorkerError as error:
            self.error = str(error)
        finally:
            # It rests for as long as it worked, to leave the machine to the labellers.
            now = time.monotonic()
            self._rests_until = now + max(now - start, _LEAST_REST_SECONDS)
            self._lock.release()
