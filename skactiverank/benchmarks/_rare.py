"""Three events in a thousand: 300 labels from 200,000 simulated rows."""

import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._baselines import PassiveRanker
from skactiverank.benchmarks._running import Options, quietly, show_means
from skactiverank.datasets import make_anomalies


def run(options: Options) -> None:
    """Print each method's mean over ten simulated pools."""
    jobs = [(0, 5000)] if options.quick else [(seed, 200_000) for seed in range(10)]
    show_means(pd.concat(options.run(_one_pool, jobs)), "method")


@quietly()
def _one_pool(seed: int, n_rows: int) -> pd.DataFrame:
    X, y = make_anomalies(n_rows * 3 // 2, random_state=seed)
    X["prior"] = -IsolationForest(random_state=seed).fit(X[:n_rows]).score_samples(X)
    rankers = {
        "skactiverank with the prior score": ActiveBipartiteRanker(prior_score="prior"),
        "skactiverank without it": ActiveBipartiteRanker(),
        "random labels": PassiveRanker(),
    }
    results = {"the prior score alone": (X["prior"][n_rows:], 0)}
    for name, ranker in rankers.items():
        table = X.drop(columns="prior") if name.endswith("without it") else X
        ranker.set_params(budget=300, random_state=seed).fit(table[:n_rows], y[:n_rows])
        results[name] = ranker.decision_function(table[n_rows:]), ranker.labels_.sum()
    return pd.DataFrame(
        {
            "method": name,
            "test AUC": roc_auc_score(y[n_rows:], scores),
            "average precision": average_precision_score(y[n_rows:], scores),
            "events found": found,
        }
        for name, (scores, found) in results.items()
    )
