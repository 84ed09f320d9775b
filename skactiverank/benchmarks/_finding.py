"""Events found with 300 labels on six public tables, and the count of those left."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Floats, Ints
from skactiverank._rankers._active import ActiveBipartiteRanker, settings_of
from skactiverank._study._ledger import NO_LABEL
from skactiverank._study._samplers._find import DRAWN_SHARE
from skactiverank._study._samplers._found import LABELS_AHEAD, events_ahead
from skactiverank._study._samplers._spending import share_drawn
from skactiverank._study._samplers._start import start_study
from skactiverank._study._study import Study
from skactiverank._tables._source import as_table
from skactiverank.benchmarks._honesty import Run, honesty, own_figures, tested
from skactiverank.benchmarks._peers import OURS
from skactiverank.benchmarks._public_tables import RARE_EVENTS, Split, path_of, split
from skactiverank.benchmarks._running import Options, quietly, show_table, with_mean
from skactiverank.oracles._classes import Classes

_BUDGET, _PEER_BATCH = 300, 10
# The peers run on the first seeds. Coverage takes more runs to measure.
_SEEDS_WITH_PEERS, _SEEDS = 5, 17
_LARGER_HOLDOUT, _SEEDS_WITH_MORE_DRAWS = 0.3, 2
_WITH_MORE_DRAWS = f"{OURS}, holdout={_LARGER_HOLDOUT}"
# The forecast is made at the first round's end past this many labels.
_FORECAST_FROM = 150

Score = Callable[[Floats], Floats]


def run(options: Options) -> None:
    """Print the tables, and save every run's figures."""
    if not options.quick and not find_spec("coniferest"):
        raise SystemExit("The peers are missing. Install the extra `benchmark`.")
    jobs = [
        (name, path_of(options, name), seed, options.quick)
        for seed in options.each(range(_SEEDS))
        for name in options.each(RARE_EVENTS)
    ]
    runs = pd.concat(options.run(_one_split, jobs), ignore_index=True)
    runs.to_csv(options.out / "finding.csv", index=False)
    _report(runs)


@threadpool_limits.wrap(1)
def _one_split(name: str, path: Path, seed: int, quick: bool) -> pd.DataFrame:
    data = split(path, seed)
    runs = {OURS: _ours(data, seed, "auto")}
    if seed < _SEEDS_WITH_PEERS:
        runs["greedy forest"] = _greedy(data, _forest(data, seed))
    if seed < _SEEDS_WITH_PEERS and not quick:
        runs["PineForest"] = _greedy(data, _pine_forest(data, seed))
    if seed < _SEEDS_WITH_MORE_DRAWS and not quick:
        runs[_WITH_MORE_DRAWS] = _ours(data, seed, _LARGER_HOLDOUT)
    table = pd.DataFrame([{"method": method, **run} for method, run in runs.items()])
    return table.assign(table=name, seed=seed, budget=_BUDGET)


def _ours(data: Split, seed: int, holdout: str | float) -> Run:
    """Run the study that `fit` would, and look at its forecast on the way."""
    ranker = ActiveBipartiteRanker(goal="find", budget=_BUDGET, holdout=holdout)
    study, _ = start_study(
        settings_of(ranker, seed),
        as_table(data.pool),
        None,
        np.full(data.y.size, NO_LABEL),
        Classes([0, 1], 1, guess_event=False),
    )
    ledger = study.ledger
    midway: Run = {}
    while (tickets := study.ask()).size:
        study.tell(tickets, data.y[ledger.row[tickets]])
        if not midway and ledger.n_charged >= _FORECAST_FROM:
            midway = {
                "forecast_at": ledger.n_charged,
                "forecast": _forecast(study, holdout),
            }
    with quietly():
        findings = study.result().findings
    estimate, start = findings.estimate, int(midway["forecast_at"])
    assert estimate is not None
    scores = findings.ranking.log_odds(as_table(data.test))
    return _tested(data, ledger.row, scores) | {
        **midway,
        "found_next": ledger.label[start : start + LABELS_AHEAD].sum(),
        **own_figures(estimate),
        "left_estimate": estimate.events_left,
        "left_low": estimate.events_left_interval[0],
        "left_high": estimate.events_left_interval[1],
    }


def _forecast(study: Study, holdout: str | float) -> float:
    findings = study.sampler.conclude(study.pool, study.ledger)
    assert findings.assessment is not None
    share = share_drawn(holdout, study.ledger, DRAWN_SHARE)
    return events_ahead(findings.assessment, study.ledger, share)


def _greedy(data: Split, fit: Callable[[Ints], Score]) -> Run:
    """Label the top rows of a model, fit it on all labels so far, and repeat."""
    X, asked = data.pool.to_numpy(dtype=float), np.zeros(0, dtype=np.int64)
    while asked.size < _BUDGET:
        scores = fit(asked)(X)
        scores[asked] = -np.inf
        asked = np.append(asked, np.argsort(-scores, kind="stable")[:_PEER_BATCH])
    return _tested(data, asked, fit(asked)(data.test.to_numpy(dtype=float)))


def _forest(data: Split, seed: int) -> Callable[[Ints], Score]:
    """Return a random forest, or an isolation forest until both classes are seen."""
    X = data.pool.to_numpy(dtype=float)
    isolation = IsolationForest(random_state=seed).fit(X)

    def fit(asked: Ints) -> Score:
        if np.unique(data.y[asked]).size < 2:
            return lambda rows: -isolation.score_samples(rows)
        forest = RandomForestClassifier(50, random_state=seed)
        forest.fit(X[asked], data.y[asked])
        return lambda rows: forest.predict_proba(rows)[:, 1]

    return fit


def _pine_forest(data: Split, seed: int) -> Callable[[Ints], Score]:
    """Return coniferest's PineForest at its defaults, which learns round by round."""
    from coniferest.label import Label
    from coniferest.pineforest import PineForest

    X = np.ascontiguousarray(data.pool.to_numpy(dtype=float))
    forest = PineForest(n_jobs=1, random_seed=seed)

    def fit(asked: Ints) -> Score:
        forest.fit_known(
            X, X[asked], np.where(data.y[asked], Label.ANOMALY, Label.REGULAR)
        )
        return lambda rows: -forest.score_samples(np.ascontiguousarray(rows))

    return fit


def _tested(data: Split, asked: Ints, scores: Floats) -> Run:
    found = data.y[asked].sum()
    return {"found": found, "left": data.y.sum() - found, **tested(data.y_test, scores)}


def _report(runs: pd.DataFrame) -> None:
    compared = runs[
        (runs["seed"] < _SEEDS_WITH_PEERS) & (runs["method"] != _WITH_MORE_DRAWS)
    ]
    for title, column in [("Events found", "found"), ("Test AUC", "auc")]:
        means = compared.pivot_table(column, "method", "table", sort=False)
        show_table(title, with_mean(means))

    ours = runs[runs["method"].isin([OURS, _WITH_MORE_DRAWS])]
    auc, miss = honesty(ours), ours["forecast"] - ours["found_next"]
    figures = {
        "found": ours["found"],
        "left": ours["left"],
        "estimate": ours["left_estimate"],
        "low": ours["left_low"],
        "high": ours["left_high"],
        "width": ours["left_high"] - ours["left_low"],
        "coverage": ours["left"].between(ours["left_low"], ours["left_high"]),
        "AUC width": auc["width"],
        "AUC coverage": auc["coverage"],
        "AUC error": auc["signed error"],
        "found next": ours["found_next"],
        "forecast": ours["forecast"],
        "mean miss": miss.abs(),
    }
    for method, table in pd.DataFrame(figures).groupby(ours["method"], sort=False):
        means = table.groupby(ours["table"], sort=False).mean()
        means.loc["all"] = table.mean()
        show_table(
            f"Events left, the AUC and the forecast: {method}, {len(table)} runs", means
        )
