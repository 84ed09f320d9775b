"""What a prior score costs when it is poor, and gains when it is good, at 100 labels."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._public_tables import RARE_EVENTS, split, split_jobs
from skactiverank.benchmarks._running import Options, quietly, with_mean

# Standard deviations between the classes in the good score, for an AUC of .90.
_SEPARATION = 1.8


def run(options: Options) -> None:
    """Print the mean test AUC under each prior score, by table."""
    runs = pd.DataFrame(options.run(_one_split, split_jobs(options, RARE_EVENTS, 5)))
    means = runs.groupby("table", sort=False).mean().T
    print(with_mean(means).round(3).to_string())


@threadpool_limits.wrap(1)
@quietly()
def _one_split(name: str, path: Path, seed: int) -> dict[str, str | float]:
    data, rng = split(path, seed), np.random.default_rng(seed)
    X, n = pd.concat([data.pool, data.test]), len(data.pool)
    good = rng.normal(_SEPARATION * np.append(data.y, data.y_test))
    forest = IsolationForest(random_state=seed).fit(data.pool)
    priors = {
        "no prior": None,
        "isolation forest": -forest.score_samples(X),
        "random": rng.random(len(X)),
        "reversed": -good,
        "good": good,
    }
    found: dict[str, str | float] = {"table": name}
    for kind, prior in priors.items():
        table = X if prior is None else X.assign(prior=prior)
        ranker = ActiveBipartiteRanker(
            budget=100,
            prior_score=None if prior is None else "prior",
            random_state=seed,
        )
        scores = ranker.fit(table[:n], data.y).decision_function(table[n:])
        found[kind] = roc_auc_score(data.y_test, scores)
    return found
