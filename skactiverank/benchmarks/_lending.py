"""A lender who owns the outcomes of accepted loans, and grants 300 test loans."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from skactiverank._arrays import Bools, Ints
from skactiverank._estimators import ActiveBipartiteRanker
from skactiverank._scorecard import Scorecard
from skactiverank.benchmarks._applicants import Year, two_years
from skactiverank.benchmarks._options import Options
from skactiverank.benchmarks._parallel import run_jobs
from skactiverank.benchmarks._public_tables import path_of
from skactiverank.benchmarks._tables import show_table
from skactiverank.exceptions import RankingWarning

_TABLES = ("taiwan", "hmeq", "gmsc", "polish", "bank", "adult")
_N_SEEDS, _TEST_LOANS, _N_ROUNDS = 3, 300, 2
_INSIGHTS = (0.0, 0.7)
# A loan earns nothing at this many times the applicants' rate of default.
_BREAK_EVEN = 1.25

Method = Callable[[Year, int], tuple[Any, Ints]]
"""From this year's applicants and a seed to a classifier, and the test loans granted."""


def _ours(estimator: Scorecard | None, now: Year, seed: int) -> tuple[Any, Ints]:
    ranker = ActiveBipartiteRanker(
        estimator=estimator, budget=_TEST_LOANS, n_rounds=_N_ROUNDS, random_state=seed
    )
    ranker.fit(now.X, np.where(now.accepted, now.y, np.nan), oracle=now.y.take)
    return ranker, ranker.labels_.index.to_numpy()


def _bare_card(n_loans: int, now: Year, seed: int) -> tuple[Any, Ints]:
    granted = np.random.default_rng(seed).permutation(np.flatnonzero(~now.accepted))
    rows = np.append(np.flatnonzero(now.accepted), granted[:n_loans])
    return Scorecard().fit(now.X.iloc[rows], now.y[rows]), granted[:n_loans]


_METHODS: dict[str, Method] = {
    "skactiverank, scorecard": partial(_ours, Scorecard()),
    "skactiverank, default scorer": partial(_ours, None),
    "bare card, random test loans": partial(_bare_card, _TEST_LOANS),
    "bare card, no test loans": partial(_bare_card, 0),
}


def run(options: Options) -> None:
    """Print how each method's probabilities fare on the next year's applicants."""
    jobs = [
        (path_of(options, name), seed, insight)
        for name in _TABLES[: 1 if options.quick else None]
        for seed in range(1 if options.quick else _N_SEEDS)
        for insight in _INSIGHTS[: 1 if options.quick else None]
    ]
    runs = pd.concat(run_jobs(_one_book, jobs, options.n_jobs, show=True))
    runs.to_csv(options.out / "lending.csv", index=False)
    for insight, books in runs.groupby("insight"):
        figures = books.drop(columns=["table", "seed", "insight"])
        show_table(f"Insight {insight}", figures.groupby("method", sort=False).mean())


@threadpool_limits.wrap(1)
def _one_book(path: Path, seed: int, insight: float) -> pd.DataFrame:
    now, later = two_years(pd.read_csv(path), seed, insight)
    even = _BREAK_EVEN * now.y.mean()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankingWarning)
        runs = [
            {"method": name, **_judged(*method(now, seed), now, later, even)}
            for name, method in _METHODS.items()
        ]
    runs.append(
        {"method": "the old rule", "profit": later.profit(later.accepted, even)}
    )
    return pd.DataFrame(runs).assign(table=path.name, seed=seed, insight=insight)


def _judged(
    model: Any, granted: Ints, now: Year, later: Year, even: float
) -> dict[str, float]:
    chances = model.predict_proba(later.X)[:, 1]

    def error(rows: Bools) -> float:
        return float(
            abs(np.log(chances[rows].mean() / max(later.y[rows].mean(), 1e-3)))
        )

    return {
        "error, accepts": error(later.accepted),
        "error, rejects": error(~later.accepted),
        "error, all": error(chances >= 0),
        "AUC": roc_auc_score(later.y, chances),
        "profit": later.profit(chances < even, even),
        "defaults": now.y[granted].sum(),
        "lost": -now.profit(granted, even),
    }
