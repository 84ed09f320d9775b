"""What a prior score costs when it is poor, and gains when it is good, at 100 labels."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._public_tables import path_of, split
from skactiverank.benchmarks._running import Options, run_jobs
from skactiverank.exceptions import RankingWarning

_TABLES = ("mammography", "pageblocks", "wilt", "satellite", "waveform", "annthyroid")
# Standard deviations between the classes in the good score, for an AUC of .90.
_SEPARATION = 1.8


def run(options: Options) -> None:
    """Print the mean test AUC under each prior score, by table."""
    jobs = [
        (name, path_of(options, name), seed) for name in _TABLES for seed in range(5)
    ][: 1 if options.quick else None]
    runs = pd.DataFrame(run_jobs(_one_split, jobs, options.n_jobs, show=True))
    means = runs.groupby("table", sort=False).mean().T
    print(means.assign(mean=means.mean(axis=1)).round(3).to_string())


@threadpool_limits.wrap(1)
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
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RankingWarning)  # few events were found
            scores = ranker.fit(table[:n], data.y).decision_function(table[n:])
        found[kind] = roc_auc_score(data.y_test, scores)
    return found
