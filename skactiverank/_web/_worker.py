"""Heavy work, in a process of its own, so that it keeps no answer waiting."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

from skactiverank._campaign import Campaign

T = TypeVar("T")


class WorkerError(Exception):
    """A job failed, or its process ended."""


class Worker:
    """Runs one job at a time on its own copy of a campaign. It ends with its parent."""

    def __init__(self, path: Path) -> None:
        self._path = path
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

    def warm_up(self) -> None:
        """Wait until the process has read the pool."""
        self.run(_no_job)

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
            process = context.Process(target=_serve, args=(there, self._path))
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


def _serve(pipe: Connection, path: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    warnings.simplefilter("ignore")  # a job whose warnings matter returns them
    campaign = Campaign.open(path)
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
