"""Time and memory, each as a ratio to a peer or to a smaller job in the same run."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.preprocessing import KBinsDiscretizer
from threadpoolctl import threadpool_limits

from skactiverank._certificate import Evidence, Goal
from skactiverank._estimators import ActiveBipartiteRanker
from skactiverank.benchmarks._options import Options
from skactiverank.benchmarks._peers import all_methods
from skactiverank.benchmarks._public_tables import path_of

_Row = tuple[str, float, float, float]
"""The work, our figure, the figure it is compared with, and the target ratio."""


def run(options: Options) -> None:
    """Print each pair, on one thread. Times are CPU seconds and memory is in MB."""
    shrink = 100 if options.quick else 1
    print(f"{'':<52}{'ours':>8}{'other':>8}{'ratio':>7}{'target':>7}")
    with threadpool_limits(1):
        for rows in (
            _against_modal(options, shrink),
            _grid(shrink),
            _growth(shrink),
            _import(shrink),
        ):
            for work, ours, other, target in rows:
                print(
                    f"{work:<52}{ours:8.2f}{other:8.2f}{ours / other:7.2f}{target:7.2f}",
                    flush=True,
                )


def _seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def _megabytes(work: Callable[[], Any]) -> float:
    """Return the peak of what Python and NumPy allocate during the work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _simulated(n_rows: int, n_columns: int) -> tuple[pd.DataFrame, Any]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return X, (rng.random(n_rows) < expit(X["x0"] - X["x1"] ** 2 - 1)).to_numpy()


def _fit(X: Any, y: Any, **settings: Any) -> Callable[[], Any]:
    ranker = ActiveBipartiteRanker(random_state=0, **settings)
    return lambda: ranker.fit(X, oracle=lambda rows: y[rows])


def _against_modal(options: Options, shrink: int) -> Iterator[_Row]:
    taiwan = pd.read_csv(path_of(options, "taiwan")).sample(10_000, random_state=0)
    pools = {
        "taiwan, 10,000 rows": (taiwan, taiwan.pop("label").to_numpy(), 1),
        "1,000,000 rows": (*_simulated(1_000_000 // shrink, 20), 1 / 3),
    }
    budget = 100 if options.quick else 1000
    peer = all_methods()["modAL, forest"]
    peer[-1].set_params(budget=budget, random_state=0)
    for name, (X, y, target) in pools.items():
        repeats = 3 if len(X) == 10_000 and not options.quick else 1
        theirs = _seconds(lambda X=X, y=y: peer.fit(X, y), repeats)  # type: ignore[misc]
        ours = _seconds(_fit(X, y, budget=budget), repeats)
        yield f"Fit on {name} / modAL with a forest", ours, theirs, target


def _grid(shrink: int) -> Iterator[_Row]:
    X, y = _simulated(10_000_000 // shrink, 2)
    for name in ("uniform", "quantile"):
        bins = KBinsDiscretizer(32, strategy=name)
        fit = _fit(X, y, partition=name, n_cells=32)
        theirs = _seconds(lambda bins=bins: bins.fit_transform(X), 2)  # type: ignore[misc]
        yield (
            f"{name.title()} grid, 10,000,000 rows / KBinsDiscretizer",
            _seconds(fit, 2),
            theirs,
            3,
        )
    yield (
        "Its peak memory / the input",
        _megabytes(fit),
        X.memory_usage().sum() / 1e6,
        2,
    )

    def certify(n_cells: int) -> Callable[[], float]:
        labels = np.full(n_cells, 1000)
        events = np.random.default_rng(0).binomial(
            labels, np.linspace(0.05, 0.6, n_cells)
        )
        evidence = Evidence(
            np.full(n_cells, 1 / n_cells), labels, events, Goal(0.05, 0.05, "roc")
        )
        return lambda: evidence.fresh().regret_bound

    large, small = (_seconds(certify(k // shrink), 3) for k in (65_536, 4096))
    yield "Certificate at 65,536 cells / at 4,096", large, small, 20


def _growth(shrink: int) -> Iterator[_Row]:
    X, y = _simulated(1_000_000 // shrink, 20)
    tenth, budget = len(X) // 10, 1000 if shrink == 1 else 50
    base = _fit(X[:tenth], y[:tenth], budget=budget)
    rows = _fit(X, y, budget=budget)
    labels = _fit(X[:tenth], y[:tenth], budget=10 * budget, stop="budget")
    seconds, megabytes, peak = _seconds(base), _megabytes(base), _megabytes(rows)
    yield "Time, 1,000,000 rows / 100,000", _seconds(rows), seconds, 12
    yield "Memory, the same", peak, megabytes, 12
    yield "Time, 10,000 labels / 1,000", _seconds(labels), seconds, 12
    yield "Memory, the same", _megabytes(labels), megabytes, 12
    yield (
        "Peak memory on 1,000,000 rows / the input",
        peak,
        X.memory_usage().sum() / 1e6,
        2,
    )


def _import(shrink: int) -> Iterator[_Row]:
    def seconds(modules: str) -> float:
        code = f"import {modules}, time; print(time.process_time())"
        runs = range(5 if shrink == 1 else 1)
        return min(
            float(subprocess.check_output([sys.executable, "-c", code])) for _ in runs
        )

    ours, theirs = seconds("skactiverank"), seconds("sklearn.ensemble, pandas")
    yield "Import / sklearn.ensemble and pandas", ours, theirs, 1.3
