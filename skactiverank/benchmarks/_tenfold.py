"""What ten times the rows, the columns or the labels cost some piece of work."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skactiverank._arrays import Bools
from skactiverank.benchmarks._speed import _megabytes, _seconds, _simulated

Job = Callable[[pd.DataFrame, Bools, int], Callable[[], Any]]
"""Takes a simulated table, its labels and a budget. Returns the work to measure."""


@threadpool_limits.wrap(1)
def print_tenfold(job: Job, n_rows: int, n_columns: int, n_labels: int) -> None:
    """Print processor time and peak memory, over those at the given size."""
    base, costs = np.array([n_rows, n_columns, n_labels]), []
    for rows, columns, labels in [base, *(base * (1 + 9 * np.eye(3, dtype=int)))]:
        work = job(*_simulated(rows, columns), int(labels))
        costs.append((_seconds(work, 3), _megabytes(work)))
    ratios = pd.DataFrame(
        np.divide(costs[1:], costs[0]),
        ["rows", "columns", "labels"],
        ["time", "memory"],
    )
    print(f"\nTen times {n_rows:,} rows, {n_columns} columns or {n_labels:,} labels")
    print(ratios.round(1).to_string())
