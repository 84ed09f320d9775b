"""`explain` against Shapley values by brute force, and its time against scoring."""

import math
import time
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skactiverank import datasets
from skactiverank._base._arrays import Floats
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._running import Options, quietly, show_means

# Few enough for every coalition to be scored. The region is noise.
_COLUMNS = ["income", "amount", "utilisation", "late_payments", "purpose", "region"]
_SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "train then certify": {"goal": "certify", "holdout": 200},
    "prior score": {"prior_score": "utilisation", "budget": 150},
}
_POOL_ROWS, _BACKGROUND_ROWS, _EXPLAINED_ROWS, _QUEUE_ROWS = 5000, 150, 40, 100_000
_N_SEEDS = 5


@threadpool_limits.wrap(1)
def run(options: Options) -> None:
    """Print the agreement for each kind of fit, then processor seconds on a long queue."""
    runs = [
        {"fit": name, **_agreement(name, seed)}
        for name in options.each(list(_SETTINGS))
        for seed in options.each(range(_N_SEEDS))
    ]
    show_means(pd.DataFrame(runs), "fit")
    X, y = datasets.make_credit(
        _POOL_ROWS if options.quick else _QUEUE_ROWS, random_state=0
    )
    ranker = ActiveBipartiteRanker(random_state=0).fit(X[:_POOL_ROWS], y[:_POOL_ROWS])
    print(f"\nProcessor seconds for {len(X):,} rows")
    for method in (ranker.predict_proba, ranker.explain, ranker.stability):
        start = time.process_time()
        method(X)
        print(f"{method.__name__:<14}{time.process_time() - start:.2f}")


@quietly()
def _agreement(name: str, seed: int) -> dict[str, float]:
    X, y = datasets.make_credit(_POOL_ROWS + _EXPLAINED_ROWS, random_state=seed)
    pool, rows = X[_COLUMNS][:_POOL_ROWS], X[_COLUMNS][_POOL_ROWS:]
    settings = {"budget": 600, "random_state": seed, **_SETTINGS[name]}
    ranker = ActiveBipartiteRanker(**settings).fit(pool, y[:_POOL_ROWS])
    reasons = ranker.explain(rows, top=None)
    ours = reasons.pivot(index="row", columns="column", values="contribution")
    ours = ours[_COLUMNS].to_numpy()
    exact = _shapley_values(ranker, rows, pool[:_BACKGROUND_ROWS])
    return {
        "correlation": np.corrcoef(ours.ravel(), exact.ravel())[0, 1],
        "same first reason": np.mean(ours.argmax(axis=1) == exact.argmax(axis=1)),
        "noise's share": np.abs(ours[:, -1]).sum() / np.abs(ours).sum(),
        "its Shapley share": np.abs(exact[:, -1]).sum() / np.abs(exact).sum(),
    }


def _shapley_values(
    ranker: ActiveBipartiteRanker, rows: pd.DataFrame, background: pd.DataFrame
) -> Floats:
    """Score every coalition of columns, with the others taken from the background."""
    n, d = rows.shape
    own, other = np.indices((n, len(background))).reshape(2, -1)
    own_rows, other_rows = (
        table.iloc[k].reset_index(drop=True)
        for table, k in [(rows, own), (background, other)]
    )
    values = np.zeros((n, d))
    for coalition in range(2**d):
        inside = np.array([coalition >> j & 1 for j in range(d)], dtype=bool)
        mixed = other_rows.assign(**own_rows.loc[:, inside])
        worth = ranker.decision_function(mixed).reshape(n, -1).mean(axis=1)
        for j in range(d):
            weight = 1 / (d * math.comb(d - 1, int(inside.sum() - inside[j])))
            values[:, j] += (weight if inside[j] else -weight) * worth
    return values
