"""A lender who owns the outcomes of accepted loans, and grants 300 test loans."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Bools, Ints
from skactiverank._models._scorecard._estimator import Scorecard
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._peers import sparse_columns
from skactiverank.benchmarks._public_tables import split_jobs
from skactiverank.benchmarks._running import Options, quietly, show_table

_MOST_ROWS, _OLD_LOANS, _MOST_THIS_YEAR = 15_300, 300, 6000
_ACCEPTED = 0.65

_TABLES = ("taiwan", "hmeq", "gmsc", "polish", "bank", "adult")
_N_SEEDS, _TEST_LOANS, _N_ROUNDS = 3, 300, 2
_INSIGHTS = (0.0, 0.7)
# A loan earns nothing at this many times the applicants' rate of default.
_BREAK_EVEN = 1.25


@dataclass(frozen=True)
class Year:
    """Applicants, their outcomes, and whom the old rule accepts."""

    X: pd.DataFrame
    y: Ints
    accepted: Bools

    @property
    def break_even(self) -> float:
        """The chance of default at which a loan earns nothing."""
        return float(_BREAK_EVEN * self.y.mean())

    def profit(self, granted: Bools | Ints, break_even: float) -> float:
        """Return what some loans earn, over what all the good ones would."""
        repaid = break_even / (1 - break_even)  # a default loses 1
        n_bad, n_granted = self.y[granted].sum(), self.y[granted].size
        return float((n_granted - n_bad - n_bad / repaid) / np.sum(self.y == 0))


def two_years(table: pd.DataFrame, seed: int, insight: float) -> tuple[Year, Year]:
    """Return this year's applicants and the next year's.

    The old rule is a logistic model of other rows, with noise. `insight` is the weight
    that it gives to a hint of the outcome, which no column holds.
    """
    rng = np.random.default_rng(seed)
    X = table.iloc[rng.permutation(len(table))[:_MOST_ROWS]].reset_index(drop=True)
    y = X.pop("label").to_numpy()
    inputs = sparse_columns(X)
    rule = LogisticRegression(max_iter=1000).fit(inputs[:_OLD_LOANS], y[:_OLD_LOANS])
    risk = rule.decision_function(inputs)
    risk = risk / risk.std() + rng.normal(0, 0.4, y.size)
    risk += insight * rng.normal(y, 0.7)
    accepted = risk < np.quantile(risk, _ACCEPTED)
    n_now = min(_MOST_THIS_YEAR, 3 * (y.size - _OLD_LOANS) // 5)
    _, now, later = (
        Year(X.iloc[rows].reset_index(drop=True), y[rows], accepted[rows])
        for rows in np.split(np.arange(y.size), [_OLD_LOANS, _OLD_LOANS + n_now])
    )
    return now, later


Method = Callable[[Year, int], tuple[Any, Ints]]
"""From this year's applicants and a seed to a classifier, and the test loans granted."""


def _ours(
    estimator: Scorecard | None, goal: str, now: Year, seed: int
) -> tuple[Any, Ints]:
    ranker = ActiveBipartiteRanker(
        estimator=estimator,
        goal=goal,
        break_even=now.break_even,
        budget=_TEST_LOANS,
        n_rounds=_N_ROUNDS,
        random_state=seed,
    )
    ranker.fit(now.X, np.where(now.accepted, now.y, np.nan), oracle=now.y.take)
    return ranker, ranker.labels_.index.to_numpy()


def _bare_card(n_loans: int, now: Year, seed: int) -> tuple[Any, Ints]:
    granted = np.random.default_rng(seed).permutation(np.flatnonzero(~now.accepted))
    rows = np.append(np.flatnonzero(now.accepted), granted[:n_loans])
    return Scorecard().fit(now.X.iloc[rows], now.y[rows]), granted[:n_loans]


METHODS: dict[str, Method] = {
    "cutoff, scorecard": partial(_ours, Scorecard(), "cutoff"),
    "cutoff, default scorer": partial(_ours, None, "cutoff"),
    "rank, scorecard": partial(_ours, Scorecard(), "rank"),
    "rank, default scorer": partial(_ours, None, "rank"),
    "bare card, random test loans": partial(_bare_card, _TEST_LOANS),
    "bare card, no test loans": partial(_bare_card, 0),
}


def book_jobs(options: Options, n_seeds: int) -> list[tuple[Path, int, float]]:
    """Return a table, a seed and an insight for each lender's book."""
    return [
        (path, seed, insight)
        for _, path, seed in split_jobs(options, _TABLES, n_seeds)
        for insight in options.each(_INSIGHTS)
    ]


def run(options: Options) -> None:
    """Print how each method's probabilities fare on the next year's applicants."""
    runs = pd.concat(options.run(_one_book, book_jobs(options, _N_SEEDS)))
    runs.to_csv(options.out / "lending.csv", index=False)
    for insight, books in runs.groupby("insight"):
        figures = books.drop(columns=["table", "seed", "insight"])
        show_table(f"Insight {insight}", figures.groupby("method", sort=False).mean())


@threadpool_limits.wrap(1)
@quietly()
def _one_book(path: Path, seed: int, insight: float) -> pd.DataFrame:
    now, later = two_years(pd.read_csv(path), seed, insight)
    even = now.break_even
    runs = [
        {"method": name, **_judged(*method(now, seed), now, later, even)}
        for name, method in METHODS.items()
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
