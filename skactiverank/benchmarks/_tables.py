"""Ranking quality on twelve public tables, and the honesty of the ranker's own figures."""

import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from skactiverank._estimate import Forecast, forecast
from skactiverank._estimators import ActiveBipartiteRanker, PassiveRanker
from skactiverank._sampling import ScorerTrainer
from skactiverank._study import LabelledRows, Pool
from skactiverank._table import as_table
from skactiverank.benchmarks._comparison import Comparison
from skactiverank.benchmarks._delong import auc_with_error
from skactiverank.benchmarks._options import Options
from skactiverank.benchmarks._parallel import run_jobs
from skactiverank.benchmarks._peers import (
    OURS,
    OURS_AT_RANDOM,
    Prepare,
    all_methods,
    untuned_blend,
)
from skactiverank.benchmarks._public_tables import TABLES, Split, path_of, split
from skactiverank.exceptions import RankingWarning

_BUDGETS = (300, 1000)
_CROSS_VALIDATED = "random, cross-validation"
_BLEND = "random, scikit-learn blend"
_ACTIVE_PEERS = ("modAL, boosting", "Badge, forest")
_Z = 1.96

Run = dict[str, Any]


def run(options: Options) -> None:
    """Print the tables, and save `learning-curves.png` and every run's figures."""
    if not options.quick and not (find_spec("skactiveml") and find_spec("modAL")):
        raise SystemExit("The peers are missing. Install the extra `benchmark`.")
    work = ((100,), ()) if options.quick else (_BUDGETS, _ACTIVE_PEERS)
    jobs = [
        (name, path_of(options, name), seed, *work)
        for name in TABLES
        for seed in range(10)
    ][: 1 if options.quick else None]
    runs = pd.concat(
        run_jobs(_one_split, jobs, options.n_jobs, show=True), ignore_index=True
    )
    runs.to_csv(options.out / "tables.csv", index=False)
    report(runs, options)


@threadpool_limits.wrap(1)
def _one_split(
    name: str, path: Path, seed: int, budgets: tuple[int, ...], peers: tuple[str, ...]
) -> pd.DataFrame:
    data = split(path, seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankingWarning)
        runs = [
            {"budget": factor * budget, **found}
            for budget in budgets
            for factor, others in [(1, peers), (2, None)]
            for found in _methods(data, factor * budget, seed, others)
        ]
    return pd.DataFrame(runs).assign(table=name, seed=seed)


def _methods(
    data: Split, budget: int, seed: int, peers: tuple[str, ...] | None
) -> Iterator[Run]:
    """Run ours and its random twin, and unless `peers` is None every other method too."""
    for name, kind in [(OURS, ActiveBipartiteRanker), (OURS_AT_RANDOM, PassiveRanker)]:
        ranker = kind(budget=budget, random_state=seed).fit(data.pool, data.y)
        estimate, ahead = ranker.estimate_, forecast(ranker.estimate_)
        yield _tested(name, data, ranker.decision_function(data.test)) | {
            "events": ranker.labels_.sum(),
            "estimate": estimate.auc,
            "low": estimate.auc_interval[0],
            "high": estimate.auc_interval[1],
            **({} if ahead is None else _flat(ahead)),
        }
    if peers is None:
        return
    # The last ranker's rows are the random ones.
    known = LabelledRows(ranker.labels_.index.to_numpy(), ranker.labels_.to_numpy())
    pool = Pool.learn(as_table(data.pool), None, None, seed)
    trainer = ScorerTrainer(None, None, 1, varied=True)
    fit = trainer.fit_held_out(pool, known, final=True)
    tested = _tested(_CROSS_VALIDATED, data, fit.scores(as_table(data.test)))
    if fit.held_out is not None and known.n_rarer > 1:
        auc, error = auc_with_error(known.y, fit.held_out)
        low, high = np.clip([auc - _Z * error, auc + _Z * error], 0, 1)
        tested |= {"estimate": auc, "low": low, "high": high}
    yield tested

    prepare = Prepare().fit(data.pool)
    blend = untuned_blend(seed).fit(
        prepare.transform(data.pool.iloc[known.rows]), known.y
    )
    yield _tested(
        _BLEND, data, blend.predict_proba(prepare.transform(data.test))[:, -1]
    )
    for name in peers:
        peer = clone(all_methods()[name])
        peer[-1].set_params(budget=budget, random_state=seed)
        scores = peer.fit(data.pool, data.y).decision_function(data.test)
        yield _tested(name, data, scores) | {"events": peer[-1].labels_.sum()}


def _tested(method: str, data: Split, scores: Any) -> Run:
    auc, error = auc_with_error(data.y_test, scores)
    return {"method": method, "auc": auc, "noise": error}


def _flat(ahead: Forecast) -> Run:
    return {
        "next_gain": ahead.gain,
        "least_gain": ahead.gain_range[0],
        "most_gain": ahead.gain_range[1],
        "next_width": ahead.width,
    }


def report(runs: pd.DataFrame, options: Options) -> None:
    """Summarise the runs."""
    _show("Mean test AUC", runs.pivot_table("auc", "method", "budget", sort=False))
    _show(
        "Mean events bought",
        runs.pivot_table("events", "method", "budget", sort=False),
    )
    judged = _honesty(
        runs[runs["method"].isin([OURS, OURS_AT_RANDOM, _CROSS_VALIDATED])]
    )
    overall = judged.groupby(["budget", "method"], sort=False).mean(numeric_only=True)
    overall["error"] = np.sqrt(overall["error"].clip(lower=0))
    _show(
        "The 95% interval of the AUC",
        overall[["width", "coverage", "signed error", "error"]],
    )
    for budget in runs.loc[runs["method"] == _BLEND, "budget"].unique():
        aucs = runs[runs["budget"] == budget].pivot_table(
            "auc", "table", "method", sort=False
        )
        ours = judged[(judged["budget"] == budget) & (judged["method"] == OURS)]
        own = ours.groupby("table")[["width", "coverage", "signed error"]].mean()
        _show(f"By table, at {budget:,} labels", aucs.join(own))
    _show("The forecast for twice the labels", _forecasts(runs[runs["method"] == OURS]))

    drawn = runs[runs["method"] != _CROSS_VALIDATED]
    means = drawn.groupby(["method", "budget", "seed"], sort=False)["auc"].mean()
    figure = Figure(figsize=(7.6, 4.4), layout="constrained")
    ax = Comparison(means.reset_index()).plot(figure.subplots())
    ax.set_title(f"Mean over {runs['table'].nunique()} public tables", loc="left")
    figure.savefig(options.out / "learning-curves.png", dpi=110)


def _honesty(runs: pd.DataFrame) -> pd.DataFrame:
    """Compare each estimate with the test AUC, allowing for that figure's own noise.

    A missing interval is taken to run from 0 to 1.
    """
    error, missing = runs["estimate"] - runs["auc"], runs["estimate"].isna()
    reach = (runs["estimate"] - runs["low"]).where(
        error > 0, runs["high"] - runs["estimate"]
    )
    return runs[["table", "method", "budget"]].assign(
        width=(runs["high"] - runs["low"]).fillna(1),
        coverage=missing | (error.abs() <= np.hypot(reach, _Z * runs["noise"])),
        error=error**2 - runs["noise"] ** 2,
        **{"signed error": error},
    )


def _forecasts(runs: pd.DataFrame) -> pd.DataFrame:
    """Compare each forecast with the run of twice its budget on the same split."""
    later = runs.assign(budget=runs["budget"] / 2)
    pairs = runs.merge(later, on=["table", "seed", "budget"], suffixes=("", "_later"))
    pairs = pairs.dropna(subset="next_gain")
    gain, width = (
        pairs["auc_later"] - pairs["auc"],
        pairs["high_later"] - pairs["low_later"],
    )
    figures = {
        "forecast gain": pairs["next_gain"],
        "true gain": gain,
        "gain in its range": gain.between(pairs["least_gain"], pairs["most_gain"]),
        "forecast width": pairs["next_width"],
        "true width": width,
        "width within a factor of 1.5": (width / pairs["next_width"]).between(
            1 / 1.5, 1.5
        ),
    }
    return pd.DataFrame(figures).groupby(pairs["budget"]).mean()


def _show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(4).to_string()}")
