"""What every benchmark command is given, and running its seeded jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed

from skactiverank._rankers._progress import progress_bar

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
