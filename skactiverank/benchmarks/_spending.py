"""Rankings for the same money, where a label costs the amount that is lent."""

from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._baselines import PassiveRanker
from skactiverank.benchmarks._honesty import Z, auc_with_error
from skactiverank.benchmarks._public_tables import path_of, split
from skactiverank.benchmarks._running import Options, show_means

_PRICES = {"hmeq": "LOAN", "taiwan": "LIMIT_BAL"}
# The cap, in loans of the pool's mean size.
_MEAN_LOANS = (300, 600)
_SEEDS = range(10)


def run(options: Options) -> None:
    """Print the mean test AUC, labels and spend of each way to buy, by table and cap."""
    jobs = [
        (name, path_of(options, name), n_loans, seed)
        for name in options.each(list(_PRICES))
        for n_loans in options.each(_MEAN_LOANS)
        for seed in options.each(_SEEDS)
    ]
    runs = pd.concat(options.run(_one_split, jobs))
    show_means(runs, ["table", "mean loans", "method"], digits=4)


@threadpool_limits.wrap(1)
def _one_split(name: str, path: Path, n_loans: int, seed: int) -> pd.DataFrame:
    data = split(path, seed)
    prices = data.pool[_PRICES[name]].to_numpy(float)
    cap = n_loans * prices.mean()

    def fitted(ranker: ActiveBipartiteRanker | PassiveRanker) -> ActiveBipartiteRanker:
        return ranker.set_params(random_state=seed).fit(data.pool, data.y, costs=prices)

    # Queries that ignore the price get the number of labels that spends about the cap.
    blind = fitted(ActiveBipartiteRanker(budget=n_loans))
    assert blind.cost_ is not None
    rankers = {
        "by price": fitted(ActiveBipartiteRanker(budget=None, max_cost=cap)),
        "ignoring price": fitted(
            ActiveBipartiteRanker(budget=round(n_loans * cap / blind.cost_))
        ),
        "random": fitted(PassiveRanker(budget=None, max_cost=cap)),
    }
    rows = []
    for method, ranker in rankers.items():
        auc, error = auc_with_error(data.y_test, ranker.decision_function(data.test))
        estimate, noise = ranker.estimate_, Z * error
        reach = estimate.auc_interval[int(auc > estimate.auc)] - estimate.auc
        rows.append(
            {
                "table": name,
                "mean loans": n_loans,
                "method": method,
                "test AUC": auc,
                "labels": ranker.n_labels_,
                "share of the cap": ranker.cost_ / cap,
                "error": estimate.auc - auc,
                "covered": (estimate.auc - auc) ** 2 <= reach**2 + noise**2,
            }
        )
    return pd.DataFrame(rows)
