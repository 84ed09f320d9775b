"""The estimate on simulated customers whose rows are much alike."""

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Floats, Ints
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._running import Options, show_means

_N_CUSTOMERS, _ROWS_EACH, _N_NEW = 150, 30, 20_000
# How much of a customer's risk is its own, and in no column.
_OWN_RISK = {"somewhat alike": 1.0, "much alike": 2.5}


def simulated_customers(
    n_customers: int, rows_each: int, own_risk: float, rng: np.random.Generator
) -> tuple[Floats, Ints, Ints]:
    """Return rows that lie close to their customer's centre, labels and customers."""
    groups = np.repeat(np.arange(n_customers), rows_each)
    X = rng.normal(size=(n_customers, 8))[groups] + 0.15 * rng.normal(
        size=(groups.size, 8)
    )
    risk = X[:, :3] @ [1.0, 0.6, -0.4] + own_risk * rng.normal(size=n_customers)[groups]
    return X, (rng.random(groups.size) < expit(risk - 2)).astype(int), groups


def run(options: Options) -> None:
    """Print the estimate's error against new customers, with and without `groups`."""
    seeds, budget = (range(1), 100) if options.quick else (range(50), 1000)
    jobs = [
        (case, grouped, seed, budget)
        for case in _OWN_RISK
        for grouped in (True, False)
        for seed in seeds[: None if grouped else 10]
    ]
    show_means(pd.DataFrame(options.run(_one_pool, jobs)), ["rows", "groups given"])


@threadpool_limits.wrap(1)
def _one_pool(case: str, grouped: bool, seed: int, budget: int) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    X, y, groups = simulated_customers(_N_CUSTOMERS, _ROWS_EACH, _OWN_RISK[case], rng)
    ranker = ActiveBipartiteRanker(budget=budget, random_state=seed)
    estimate = ranker.fit(X, y, groups=groups if grouped else None).estimate_
    truth = ranker.score(*simulated_customers(_N_NEW, 1, _OWN_RISK[case], rng)[:2])
    low, high = estimate.auc_interval
    return {
        "rows": case,
        "groups given": grouped,
        "AUC on new customers": truth,
        "signed error": estimate.auc - truth,
        "coverage": float(low <= truth <= high),
        "width": high - low,
    }
