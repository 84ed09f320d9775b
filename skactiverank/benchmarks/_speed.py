"""Time and memory, each as a ratio to a peer in the same run."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import KBinsDiscretizer

from skactiverank.benchmarks._peers import all_methods
from skactiverank.benchmarks._public_tables import path_of
from skactiverank.benchmarks._running import Options
from skactiverank.benchmarks._timing import (
    Row,
    fitting,
    megabytes,
    print_rows,
    seconds,
    simulated,
)

_CALLS = 100


def run(options: Options) -> None:
    """Print each pair. Times are processor seconds, and memory is in MB."""
    shrink, repeats = (100, 1) if options.quick else (1, 3)
    X = pd.read_csv(path_of(options, "taiwan")).sample(10_000, random_state=0)
    y = X.pop("label").to_numpy()
    print_rows(
        chain(
            _against_modal(X, y, shrink, repeats),
            _grids(shrink, repeats),
            _row_by_row(X, y, shrink, repeats),
            _starting(repeats),
        )
    )


def _against_modal(X: pd.DataFrame, y: Any, shrink: int, repeats: int) -> Iterator[Row]:
    budget = max(1000 // shrink, 60)
    peer = all_methods()["modAL, forest"]
    peer[-1].set_params(budget=budget, random_state=0)
    large = simulated(1_000_000 // shrink)
    wide = simulated(max(10_000 // shrink, 200), 384, 20, 200)
    for name, pool, n, target in (
        ("taiwan", (X, y), repeats, 0.6),
        ("384 columns", wide, repeats, 1.0),
        ("1,000,000 rows", large, 1, 0.15),
    ):
        fit = fitting(*pool, budget=budget)
        ours, theirs = seconds(fit, partial(peer.fit, *pool), repeats=n)
        yield f"Fit on {name} / modAL with a forest", ours, theirs, target
    yield "Its peak memory / the input", megabytes(fit), _size(large[0]), 2


def _grids(shrink: int, repeats: int) -> Iterator[Row]:
    X, y = simulated(10_000_000 // shrink, 2, 2, 0)
    for name in ("uniform", "quantile"):
        peer = partial(
            KBinsDiscretizer(32, encode="ordinal", strategy=name).fit_transform, X
        )
        fit = fitting(
            X, y, partition=name, n_cells=32, budget=20_000 // shrink, stop="budget"
        )
        ours, theirs = seconds(fit, peer, repeats=repeats)
        work = f"{name.title()} grid, 10,000,000 rows / KBinsDiscretizer"
        yield work, ours, theirs, 2
    yield "Its peak memory / the input", megabytes(fit), _size(X), 2


def _row_by_row(X: pd.DataFrame, y: Any, shrink: int, repeats: int) -> Iterator[Row]:
    budget = max(400 // shrink, 20)
    ours, theirs = seconds(
        fitting(X, y, budget=budget, batch_size=1),
        fitting(X, y, budget=budget),
        repeats=repeats,
    )
    yield "400 labels with batch_size=1 / default batches", ours, theirs, 8

    ranker = fitting(X, y, budget=max(1000 // shrink, 20))()
    peer = HistGradientBoostingClassifier(random_state=0).fit(X, y)
    rows = [X.iloc[[row]] for row in range(_CALLS)]
    ours, theirs = seconds(
        lambda: [ranker.predict_proba(row) for row in rows],
        lambda: [peer.predict_proba(row) for row in rows],
        repeats=repeats,
    )
    work = "predict_proba of one row / histogram boosting"
    yield work, ours / _CALLS, theirs / _CALLS, 1.5


def _starting(repeats: int) -> Iterator[Row]:
    def python(*arguments: str) -> float:
        times = []
        for _ in range(repeats):
            start = sum(os.times()[2:4])
            subprocess.run(
                [sys.executable, *arguments], check=True, capture_output=True
            )
            times.append(sum(os.times()[2:4]) - start)
        return min(times)

    peer = python("-c", "import sklearn.ensemble, pandas")
    against = "/ import sklearn.ensemble, pandas"
    yield f"--help {against}", python("-m", "skactiverank", "--help"), peer, 0.5
    ranker = python("-c", "from skactiverank import ActiveBipartiteRanker")
    yield f"Import the ranker {against}", ranker, peer, 1.3


def _size(X: pd.DataFrame) -> float:
    return float(X.memory_usage().sum() / 1e6)
