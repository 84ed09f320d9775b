"""What ten times the rows, columns, labels or terms cost, in time and in memory."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from skactiverank._campaign import Campaign
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._evaluate import evaluate
from skactiverank.benchmarks._running import Options
from skactiverank.benchmarks._timing import (
    Row,
    Work,
    fitting,
    megabytes,
    print_rows,
    seconds,
    simulated,
)

_SIZES = {"rows": 30_000, "columns": 20, "labels": 300}
_TARGET = 12


def run(options: Options) -> None:
    """Print each job at ten times one size, over the same job at `_SIZES`."""
    sizes = {"rows": 300, "columns": 12, "labels": 10} if options.quick else _SIZES
    with TemporaryDirectory() as folder:
        jobs: dict[str, Callable[..., Work]] = {
            "fit": partial(_fit, "rank"),
            'fit, goal="find"': partial(_fit, "find"),
            "explain": _explain,
            "evaluate": _evaluate,
            "append": partial(_append, folder),
        }
        grown = (_grown(name, job, sizes) for name, job in jobs.items())
        terms = (
            _grown(
                "fit", partial(_with_terms, sizes["rows"], sizes["labels"]), {what: n}
            )
            for what, n in [
                ("categories", sizes["labels"]),
                ("words", 3 * sizes["labels"]),
            ]
        )
        print_rows(chain(*grown, *terms, _certificate(100 if options.quick else 1)))


def _grown(name: str, job: Callable[..., Work], sizes: dict[str, int]) -> Iterator[Row]:
    # Each measurement gets its own job, as `append` changes what it works on.
    time, memory = min(seconds(job(**sizes), job(**sizes))), megabytes(job(**sizes))
    for what, size in sizes.items():
        larger = sizes | {what: 10 * size}
        yield f"{name}: time, 10 × {what}", seconds(job(**larger))[0], time, _TARGET
        yield f"{name}: memory, 10 × {what}", megabytes(job(**larger)), memory, _TARGET


def _fit(goal: str, rows: int, columns: int, labels: int) -> Work:
    return fitting(*simulated(rows, columns), budget=labels, goal=goal)


def _with_terms(rows: int, labels: int, categories: int = 0, words: int = 0) -> Work:
    """Fit on a few numbers, and a column of so many categories or different words."""
    (X, y), rng = simulated(rows, 4, 2, 0), np.random.default_rng(0)
    if categories:
        X["merchant"] = [f"m{number}" for number in rng.integers(categories, size=rows)]
    else:
        known = ["".join(w) for w in rng.choice(list(ascii_lowercase), (words, 6))]
        X["note"] = [" ".join(note) for note in rng.choice(known, (rows, 10))]
    return fitting(X, y, budget=labels)


def _explain(rows: int, columns: int, labels: int) -> Work:
    X, y = simulated(rows, columns)
    ranker = fitting(X, y, budget=labels, n_rounds=2)()
    return lambda: ranker.explain(X)


def _evaluate(rows: int, columns: int, labels: int) -> Work:
    """Judge one score for every ten columns."""
    X, y = simulated(rows, columns)
    scores = X.iloc[:, ::10].add(y, axis=0)
    return lambda: evaluate(scores, oracle=y.__getitem__, budget=labels, random_state=0)


def _append(folder: str, rows: int, columns: int, labels: int) -> Work:
    """Add a tenth more rows to a campaign that has its labels."""
    X, y = simulated(rows + rows // 10, columns)
    ranker = ActiveBipartiteRanker(budget=labels, random_state=0)
    path = Path(mkdtemp(dir=folder), "pool.campaign")
    campaign = Campaign.create(path, X[:rows], ranker=ranker)
    ids = campaign.ask(labels).index
    campaign.tell(dict(zip(ids, y[ids], strict=True)))
    return lambda: Campaign.open(path).append(X[rows:])


def _certificate(shrink: int) -> Iterator[Row]:
    def certify(n_cells: int) -> Work:
        labels, rates = np.full(n_cells, 1000), np.linspace(0.05, 0.6, n_cells)
        events = np.random.default_rng(0).binomial(labels, rates)
        shares, goal = np.full(n_cells, 1 / n_cells), Goal(0.05, 0.05, "roc")
        evidence = Evidence(shares, labels, events, goal)
        return lambda: evidence.fresh().regret_bound

    large, small = seconds(*(certify(k // shrink) for k in (65_536, 4096)), repeats=3)
    yield "Certificate: time, 65,536 cells / 4,096", large, small, 20
