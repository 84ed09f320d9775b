"""The cost of a queue's day as its history grows, on simulated rows."""

import io
import multiprocessing
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from skactiverank._campaign import Campaign
from skactiverank._cli import main
from skactiverank.benchmarks._running import Options, show_table

_LIFETIME, _REVIEWS, _N_NUMBERS, _REPEATS = 3, 20, 20, 7
_DAYS_TIMED = (10, 100)
_SMALL_DAY, _LARGE_DAY, _YEAR = 200, 10_000, 365


def run(options: Options) -> None:
    """Print the time of each command on two days, and the memory of a day after a year."""
    early, late = (1, 2) if options.quick else _DAYS_TIMED
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for day in range(late + 1):
            if day in (early, late):
                shutil.copy(Path(folder, "queue"), Path(folder, f"before {day}"))
            _work(Path(folder), day, _SMALL_DAY)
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
            _work(Path(folder), day, _LARGE_DAY)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            figures = fresh.submit(_measured, Path(folder)).result()
    show_table(f"A day of {_LARGE_DAY:,} rows after {_YEAR}", pd.DataFrame([figures]))


def _measured(folder: Path) -> dict[str, float]:
    """Return a day's seconds, and the process's peak of memory as Linux counts it."""
    figures = _work(folder, _YEAR, _LARGE_DAY)
    figures["status"] = _seconds("status", folder / "queue", "--days", 7)
    figures["erase"] = _seconds("erase", folder / "queue", folder / "sheet.csv")
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return figures | {
        "peak MB": int(peak) / 1e3,
        "file MB": (folder / "queue").stat().st_size / 1e6,
    }


def _again(folder: Path, day: int) -> dict[str, float]:
    shutil.copy(folder / f"before {day}", folder / "queue")
    return _work(folder, day, _SMALL_DAY)


def _work(folder: Path, day: int, n_rows: int) -> dict[str, float]:
    """Add a day's rows, review some, and return the time of each command."""
    queue, table, sheet = (folder / n for n in ("queue", "day.parquet", "sheet.csv"))
    _rows(day, n_rows).to_parquet(table)
    if not day:
        timing = "--time", "when", "--lifetime", _LIFETIME, "--seed", 0
        _seconds("init", queue, table, "--goal", "find", "--budget", _REVIEWS, *timing)
    times = {"append": _seconds("append", queue, table, "--budget", _REVIEWS)}
    sheet.unlink(missing_ok=True)
    times["ask"] = _seconds("ask", queue, "-n", _REVIEWS, "--out", sheet)
    asked = pd.read_csv(sheet)
    chance = expit(2 * asked["x0"] + asked["x1"] * asked["x2"] - 5)
    asked["label"] = 1 * (np.random.default_rng(day).random(len(asked)) < chance)
    asked.to_csv(sheet, index=False)
    times["tell"] = _seconds("tell", queue, sheet)
    assert Campaign.open(queue).pending().empty
    return times


def _rows(day: int, n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng([day, n_rows])
    rows = pd.DataFrame(rng.normal(size=(n_rows, _N_NUMBERS)).round(4)).add_prefix("x")
    return rows.assign(
        id=[rng.bytes(8).hex() for _ in range(n_rows)],
        when=pd.Timestamp("2026-01-01")
        + pd.to_timedelta(day + rng.random(n_rows), "D"),
        shop=np.char.add("shop ", rng.zipf(1.5, n_rows).clip(max=500).astype(str)),
    )


def _seconds(*arguments: object) -> float:
    """Run a command in this process, and return the time by the clock, disk included."""
    start, output = time.perf_counter(), io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(output.getvalue()) from None
    return time.perf_counter() - start
