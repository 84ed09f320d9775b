"""The cost of a queue's day as its history grows, on simulated rows."""

import multiprocessing
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from skactiverank._campaign import Campaign
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._running import Options, quietly, show_table

_LIFETIME, _REVIEWS, _N_NUMBERS, _REPEATS = 3, 20, 20, 7
_DAYS_TIMED = (10, 100)
_SMALL_DAY, _LARGE_DAY, _YEAR = 200, 10_000, 365


def run(options: Options) -> None:
    """Print the time of each step on two days, and the memory of a day after a year."""
    early, late = (1, 2) if options.quick else _DAYS_TIMED
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for day in range(late + 1):
            if day in (early, late):
                shutil.copy(Path(folder, "queue"), Path(folder, f"before {day}"))
            _work(Path(folder, "queue"), day, _SMALL_DAY)
        # The two days take turns, to share any noise.
        runs = [
            {"day": day, **_again(Path(folder), day)}
            for _ in options.each(range(_REPEATS))
            for day in (early, late)
        ]
    times = pd.DataFrame(runs).groupby("day").min()
    times.loc["ratio"] = times.loc[late] / times.loc[early]
    show_table(f"Seconds, with {_SMALL_DAY} rows a day", times)
    if not options.quick:
        _after_a_year()


def _after_a_year() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for day in range(_YEAR):
            _work(Path(folder, "queue"), day, _LARGE_DAY)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            figures = fresh.submit(_measured, Path(folder, "queue")).result()
    show_table(f"A day of {_LARGE_DAY:,} rows after {_YEAR}", pd.DataFrame([figures]))


def _measured(path: Path) -> dict[str, float]:
    """Return a day's seconds, and the process's peak of memory as Linux counts it."""
    figures, old = _work(path, _YEAR, _LARGE_DAY), _rows(1, _LARGE_DAY).index
    with _timed(path, figures, "late label") as campaign:
        campaign.tell({old[0]: 1}, unasked=True, allow_changes=True)
    with _timed(path, figures, "status") as campaign:
        campaign.status()
    with _timed(path, figures, "erase") as campaign:
        campaign.erase(old[1:2])
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return figures | {"peak MB": int(peak) / 1e3, "file MB": path.stat().st_size / 1e6}


def _again(folder: Path, day: int) -> dict[str, float]:
    shutil.copy(folder / f"before {day}", folder / "queue")
    return _work(folder / "queue", day, _SMALL_DAY)


@quietly()
def _work(path: Path, day: int, n_rows: int) -> dict[str, float]:
    """Add a day's rows, review some, and return the time of each step."""
    rows = _rows(day, n_rows)
    times: dict[str, float] = {}
    if not day:
        ranker = ActiveBipartiteRanker(goal="find", budget=_REVIEWS, random_state=0)
        ids = rows.index
        Campaign.create(
            path, rows, sample_ids=ids, time="when", lifetime=_LIFETIME, ranker=ranker
        )
    with _timed(path, times, "append") as campaign:
        campaign.append(rows, rows.index, budget=_REVIEWS)
    with _timed(path, times, "ask") as campaign:
        asked = campaign.ask(_REVIEWS)
    chance = expit(2 * asked["x0"] + asked["x1"] * asked["x2"] - 5)
    labels = 1 * (np.random.default_rng(day).random(len(asked)) < chance)
    with _timed(path, times, "tell") as campaign:
        campaign.tell(labels)
    return times


def _rows(day: int, n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng([day, n_rows])
    rows = pd.DataFrame(rng.normal(size=(n_rows, _N_NUMBERS)).round(4)).add_prefix("x")
    return rows.assign(
        id=[rng.bytes(8).hex() for _ in range(n_rows)],
        when=pd.Timestamp("2026-01-01")
        + pd.to_timedelta(day + rng.random(n_rows), "D"),
        shop=np.char.add("shop ", rng.zipf(1.5, n_rows).clip(max=500).astype(str)),
    ).set_index("id")


@contextmanager
def _timed(path: Path, times: dict[str, float], step: str) -> Iterator[Campaign]:
    """Open the campaign, as each command must, and note the time by the clock."""
    start = time.perf_counter()
    yield Campaign.open(path)
    times[step] = time.perf_counter() - start
