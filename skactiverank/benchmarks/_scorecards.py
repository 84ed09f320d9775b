"""The scorecard against the default scorer and optbinning, on the same random labels."""

import time
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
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
# Values that stand for no amount, or that a modeller would set apart, such as no gains.
_SPECIAL: dict[str, dict[str, list[int]]] = {
    "taiwan": {f"PAY_{month}": [-2, -1] for month in (0, 2, 3, 4, 5, 6)},
    "hmeq": {"YOJ": [0]},
    "gmsc": {
        "NumberOfTime30-59DaysPastDueNotWorse": [96, 98],
        "NumberOfTime60-89DaysPastDueNotWorse": [96, 98],
        "NumberOfTimes90DaysLate": [96, 98],
    },
    "adult": {"capital-gain": [0, 99999], "capital-loss": [0]},
    "bank": {"pdays": [-1]},
}
_HAND_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_SHORT = 5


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
    X, y, special = data.pool.iloc[rows], data.y[rows], _SPECIAL[name]
    cases: dict[str, dict[str, Any]] = {
        "": {},
        ", special values": {"special_values": special},
        ", special values and bins": {
            "special_values": special,
            "bins": _edges(X, y, special),
        },
        f", {_SHORT} columns": {"max_columns": _SHORT},
    }
    fitters = {"Scorecard": _ours} | ({"optbinning": _optbinning} if with_peer else {})
    for (case, settings), (method, fit) in product(cases.items(), fitters.items()):
        start = time.process_time()
        model = fit(X, y, **settings)
        seconds = time.process_time() - start
        auc = roc_auc_score(data.y_test, model.predict_proba(data.test)[:, 1])
        runs.append({"method": method + case, "auc": auc, "seconds": seconds})
    ranker = ActiveBipartiteRanker(
        estimator=Scorecard(), budget=_N_LABELS, random_state=seed
    )
    estimate = ranker.fit(data.pool, data.y).estimate_
    found = tested(data.y_test, ranker.decision_function(data.test))
    runs.append({"method": _CHOSEN, **found, **own_figures(estimate)})
    return pd.DataFrame(runs).assign(table=name)


def _edges(
    X: pd.DataFrame, y: Ints, special: dict[str, list[int]]
) -> dict[str, list[float]]:
    """Stand in for a modeller: cut each column of numbers just above some quantiles.

    optbinning refuses a given bin with one class, so an edge that leaves one is dropped.
    """
    found = {}
    for name, values in X.select_dtypes("number").items():
        usual = (values.notna() & ~values.isin(special.get(name, ()))).to_numpy()
        numbers, labels = values.to_numpy()[usual], y[usual]
        at = np.quantile(numbers, _HAND_QUANTILES, method="lower")
        edges = [-np.inf]
        for edge in np.unique(np.round(at, 2) + 0.005).tolist():
            sides = (edges[-1] <= numbers) & (numbers < edge), numbers >= edge
            if all(np.unique(labels[side]).size == 2 for side in sides):
                edges.append(edge)
        if edges[1:]:
            found[name] = edges[1:]
    return found


def _ours(X: pd.DataFrame, y: Ints, **settings: Any) -> Any:
    return Scorecard(**settings).fit(X, y)


def _optbinning(
    X: pd.DataFrame,
    y: Ints,
    special_values: dict[str, list[int]] | None = None,
    bins: dict[str, list[float]] | None = None,
    max_columns: int | None = None,
) -> Any:
    import optbinning

    given: dict[str, dict[str, Any]] = {name: {} for name in X}
    for name, codes in (special_values or {}).items():
        given[name]["special_codes"] = {str(code): [code] for code in codes}
    for name, edges in (bins or {}).items():
        fixed = {"user_splits": edges, "user_splits_fixed": [True] * len(edges)}
        given[name] |= fixed | {"monotonic_trend": None}
    texts = list(X.columns.difference(X.select_dtypes("number").columns))
    binning = optbinning.BinningProcess(
        list(X.columns),
        categorical_variables=texts,
        binning_fit_params=given,
        selection_criteria=max_columns
        and {"iv": {"strategy": "highest", "top": max_columns}},
    )
    # By default it gives special and missing values no points.
    return optbinning.Scorecard(binning, LogisticRegression()).fit(
        X, y, metric_special="empirical", metric_missing="empirical"
    )
