"""How soon an answer brings the next row, through a real server on loopback.

The labellers are programs that send what the page's form does, and answer with the
simulated truth. The clock runs until a row is there, so a wait for a round counts.
"""

import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pandas as pd

from skactiverank._campaign import Campaign
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._running import Options
from skactiverank.datasets import make_credit

_BUDGET, _PAUSE_SECONDS, _POLL_SECONDS = 1_000, 0.5, 0.1
_QUESTION = re.compile(r'class="answer">.*?value="(\w+)".*?value="(\d+)"', re.DOTALL)


@dataclass(frozen=True)
class _Trial:
    n_rows: int
    n_labellers: int
    n_answers: int
    pause: float
    """The mean time that a labeller looks at a row."""
    is_watched: bool = False
    """Whether the owner's overview is open, so that its figures are refitted."""


class _Browser:
    """One person's connection and cookie."""

    def __init__(self, link: str) -> None:
        parts = urlsplit(link)
        self._connection = HTTPConnection(parts.netloc)
        self._connection.request("GET", parts.path)
        welcome = self._connection.getresponse()
        welcome.read()
        self._path = welcome.headers["Location"]
        self._headers = {
            "Cookie": welcome.headers["Set-Cookie"].partition(";")[0],
            "Content-Type": "application/x-www-form-urlencoded",
        }

    def load(self, **form: str) -> str:
        method = "POST" if form else "GET"
        self._connection.request(method, self._path, urlencode(form), self._headers)
        response = self._connection.getresponse()
        page = response.read().decode()
        if response.status != 200:
            raise RuntimeError(f"The server gave status {response.status}: {page}")
        return page

    def question_in(self, page: str) -> tuple[str, ...]:
        """Return the form's token and row, waiting for one as the page's script does."""
        while (found := _QUESTION.search(page)) is None:
            time.sleep(_POLL_SECONDS)
            page = self.load()
        return found.groups()

    def close(self) -> None:
        self._connection.close()


def run(options: Options) -> None:
    """Print the times, and each 95th percentile against that of one labeller alone."""
    small, large, few, many = 10_000, 300_000, 300, 900
    if options.quick:
        small, large, few, many = 1_000, 3_000, 10, 25
    trials = [
        _Trial(small, 1, few, _PAUSE_SECONDS),
        _Trial(large, 5, many, _PAUSE_SECONDS),
        _Trial(large, 5, many, _PAUSE_SECONDS, is_watched=True),
        _Trial(small, 1, many, 0.0),
        _Trial(large, 5, many, 0.0),
    ]
    table = pd.DataFrame([_measured(trial) for trial in trials])
    alone = table.groupby("pause")["p95_ms"].transform("first")
    table["p95_ratio"] = table["p95_ms"] / alone
    print(table.round(2).to_string(index=False))


def _measured(trial: _Trial) -> dict[str, float]:
    X, y = make_credit(trial.n_rows, random_state=0)
    names = [f"labeller{number}" for number in range(trial.n_labellers)]
    ranker = ActiveBipartiteRanker(budget=_BUDGET, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign.create(Path(folder, "loans.campaign"), X, ranker=ranker)
        with _served(campaign.path, names) as links, ThreadPoolExecutor(8) as threads:
            done = threading.Event()
            if trial.is_watched:
                threads.submit(_watch, links["owner"], done)
            runs = [
                threads.submit(_label, links[name], y.to_numpy(), trial, seed)
                for seed, name in enumerate(names)
            ]
            try:
                times = 1000 * np.concatenate([one.result() for one in runs])
            finally:
                done.set()
        assert len(campaign.labels()) == times.size
    p50, p95, p99, most = np.percentile(times, [50, 95, 99, 100])
    return vars(trial) | {"p50_ms": p50, "p95_ms": p95, "p99_ms": p99, "max_ms": most}


@contextmanager
def _served(path: Path, names: list[str]) -> Iterator[dict[str, str]]:
    command = [sys.executable, "-m", "skactiverank", "serve", str(path), "--port", "0"]
    command += [f"--labeller={name}" for name in names]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            links: dict[str, str] = {}
            for line in server.stdout or ():
                links.update(re.findall(r"(\w+) +(http\S+)", line))
                if line.startswith("Ctrl-C"):
                    break
            yield links
        finally:
            server.terminate()


def _label(link: str, y: np.ndarray, trial: _Trial, seed: int) -> list[float]:
    rng, times = np.random.default_rng(seed), []
    with closing(_Browser(link)) as browser:
        token, row = browser.question_in(browser.load())
        for _ in range(trial.n_answers // trial.n_labellers):
            time.sleep(trial.pause * rng.uniform(0.5, 1.5))
            answer, start = "event" if y[int(row)] else "other", time.perf_counter()
            page = browser.load(token=token, row=row, do=answer)
            token, row = browser.question_in(page)
            times.append(time.perf_counter() - start)
    return times


def _watch(link: str, done: threading.Event) -> None:
    with closing(_Browser(link)) as browser:
        while not done.wait(1):
            browser.load()
