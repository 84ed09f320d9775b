"""Measuring work, and the simulated tables and fits that are measured."""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from skactiverank._rankers._active import ActiveBipartiteRanker

Work = Callable[[], Any]
Row = tuple[str, float, float, float]
"""The work, our figure, the figure it is compared with, and the target ratio."""


def print_rows(rows: Iterable[Row]) -> None:
    """Measure the rows on one thread, and print each as it comes."""
    print(f"{'':<56}{'ours':>9}{'other':>9}{'ratio':>7}{'target':>7}")
    with threadpool_limits(1):
        for work, ours, other, target in rows:
            figures = f"{ours:9.3g}{other:9.3g}{ours / other:7.2f}{target:7.2f}"
            print(f"{work:<56}{figures}", flush=True)


def seconds(*works: Work, repeats: int = 1) -> list[float]:
    """Return each work's least processor time. They take turns, to share any noise."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats):
        for work, taken in zip(works, times, strict=True):
            start = time.process_time()
            work()
            taken.append(time.process_time() - start)
    return [min(taken) for taken in times]


def megabytes(work: Work) -> float:
    """Return the peak of what Python and NumPy allocate during the work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def simulated(
    n_rows: int, n_columns: int = 20, n_informative: int = 10, n_redundant: int = 2
) -> tuple[pd.DataFrame, Any]:
    """Return a frame and labels from `make_classification`, a tenth of them at random."""
    X, y = make_classification(
        n_rows,
        n_columns,
        n_informative=n_informative,
        n_redundant=n_redundant,
        flip_y=0.1,
        random_state=0,
    )
    return pd.DataFrame(X).add_prefix("x"), y


def fitting(X: Any, y: Any, **settings: Any) -> Work:
    """Return the work of one fit."""
    ranker = ActiveBipartiteRanker(random_state=0, **settings)
    return lambda: ranker.fit(X, oracle=lambda rows: y[rows])
