"""The scorecard against the default scorer and optbinning, on the same random labels."""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Ints
from skactiverank._models._scorecard._estimator import Scorecard
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._baselines import PassiveRanker
from skactiverank.benchmarks._honesty import (
    INTERVAL_FIGURES,
    Run,
    honesty,
    own_figures,
    tested,
)
from skactiverank.benchmarks._public_tables import split, split_jobs
from skactiverank.benchmarks._running import Options, quietly, show_table, with_mean

_TABLES = ("taiwan", "hmeq", "gmsc", "adult", "bank")
_N_LABELS, _N_SEEDS = 600, 5
_CHOSEN = "Scorecard, labels chosen by the ranker"


def run(options: Options) -> None:
    """Print each method's test AUC by table, and the honesty of the ranker's interval."""
    if not options.quick and not find_spec("optbinning"):
        raise SystemExit("optbinning is missing. Install the extra `benchmark`.")
    splits = split_jobs(options, ("hmeq",) if options.quick else _TABLES, _N_SEEDS)
    jobs = [(*job, not options.quick) for job in splits]
    runs = pd.concat(options.run(_one_split, jobs), ignore_index=True)
    aucs = runs.pivot_table("auc", "method", "table", sort=False)
    show_table(f"Test AUC with {_N_LABELS} labels", with_mean(aucs))
    show_table(
        "Processor seconds to fit",
        runs.dropna(subset="seconds").pivot_table("seconds", "method"),
    )
    judged = honesty(runs[runs["method"] == _CHOSEN].assign(budget=_N_LABELS))
    show_table(
        "The ranker's 95% interval of the AUC",
        judged.groupby("method")[INTERVAL_FIGURES].mean(),
    )


@threadpool_limits.wrap(1)
@quietly()
def _one_split(name: str, path: Path, seed: int, with_peer: bool) -> pd.DataFrame:
    data = split(path, seed)
    default = PassiveRanker(budget=_N_LABELS, random_state=seed).fit(data.pool, data.y)
    auc = roc_auc_score(data.y_test, default.decision_function(data.test))
    runs: list[Run] = [{"method": "default scorer", "auc": auc}]
    rows = default.labels_.index.to_numpy()
    fitters = {"Scorecard": _ours} | ({"optbinning": _optbinning} if with_peer else {})
    for method, fit in fitters.items():
        start = time.process_time()
        model = fit(data.pool.iloc[rows], data.y[rows])
        seconds = time.process_time() - start
        auc = roc_auc_score(data.y_test, model.predict_proba(data.test)[:, 1])
        runs.append({"method": method, "auc": auc, "seconds": seconds})
    ranker = ActiveBipartiteRanker(
        estimator=Scorecard(), budget=_N_LABELS, random_state=seed
    )
    estimate = ranker.fit(data.pool, data.y).estimate_
    found = tested(data.y_test, ranker.decision_function(data.test))
    runs.append({"method": _CHOSEN, **found, **own_figures(estimate)})
    return pd.DataFrame(runs).assign(table=name)


def _ours(X: pd.DataFrame, y: Ints) -> Any:
    return Scorecard().fit(X, y)


def _optbinning(X: pd.DataFrame, y: Ints) -> Any:
    import optbinning

    texts = list(X.columns.difference(X.select_dtypes("number").columns))
    binning = optbinning.BinningProcess(list(X.columns), categorical_variables=texts)
    return optbinning.Scorecard(binning, LogisticRegression()).fit(X, y)
