"""What every benchmark command is given, and how it runs and prints its jobs."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from joblib import Parallel, delayed

from skactiverank._rankers._progress import progress_bar
from skactiverank.exceptions import RankingWarning

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    """The command line of `python -m skactiverank.benchmarks`."""

    out: Path
    """An existing folder for figures."""
    data: Path | None = None
    """The folder with the public tables."""
    quick: bool = False
    """Whether to run a few seeds only, to check that the command works."""
    n_jobs: int = -1

    def each(self, cases: Sequence[T]) -> Sequence[T]:
        """Return the cases, or only the first in a quick run."""
        return cases[:1] if self.quick else cases

    def run(
        self, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]
    ) -> list[T]:
        """Call `function(*job)` for each job, with a progress bar."""
        return run_jobs(function, jobs, self.n_jobs, show=True)


def run_jobs(
    function: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    show: bool,
) -> list[T]:
    """Call `function(*job)` for each job, in order, with a progress bar if `show`."""
    results: list[T] = []
    with progress_bar(show, len(jobs), "runs") as report:
        parallel = Parallel(n_jobs=n_jobs, return_as="generator")
        for result in parallel(delayed(function)(*job) for job in jobs):
            results.append(result)
            report(len(results), "")
    return results


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the rankers' warnings: a run that finds few events shows in its figures."""
    with warnings.catch_warnings(action="ignore", category=RankingWarning):
        yield


def show_table(title: str, table: pd.DataFrame) -> None:
    """Print a table under a title."""
    print(f"\n{title}\n{table.round(4).to_string()}")


def show_means(runs: pd.DataFrame, by: str | list[str], digits: int = 3) -> None:
    """Print the mean figures of each group of runs, in the order that they ran."""
    print(runs.groupby(by, sort=False).mean().round(digits).to_string())


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    """Add a column with the mean of each row."""
    return table.assign(mean=table.mean(axis=1))
