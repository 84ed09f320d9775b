"""Ranking quality on twelve public tables, and the honesty of the ranker's own figures."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from skactiverank._models._pool import LabelledRows, Pool
from skactiverank._models._scorers import Trainer
from skactiverank._quality._estimate import Forecast, forecast
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._baselines import PassiveRanker
from skactiverank._tables._source import as_table
from skactiverank.benchmarks._compare import Comparison
from skactiverank.benchmarks._honesty import (
    INTERVAL_FIGURES,
    Run,
    Z,
    auc_with_error,
    honesty,
    own_figures,
    tested,
)
from skactiverank.benchmarks._peers import (
    OURS,
    OURS_AT_RANDOM,
    Prepare,
    all_methods,
    untuned_blend,
)
from skactiverank.benchmarks._public_tables import TABLES, Split, split, split_jobs
from skactiverank.benchmarks._running import Options, quietly, show_table

_BUDGETS = (300, 1000)
_CROSS_VALIDATED = "random, cross-validation"
_BLEND = "random, scikit-learn blend"
_ACTIVE_PEERS = ("modAL, boosting", "Badge, forest")
_N_SEEDS = 10
_STRONG_AUC = 0.92

Stage = Callable[[Split, int, int], Iterator[Run]]


def run(options: Options) -> None:
    """Print the tables, and save `learning-curves.png` and every run's figures."""
    if not options.quick and not (find_spec("skactiveml") and find_spec("modAL")):
        raise SystemExit("The peers are missing. Install the extra `benchmark`.")
    budgets, n_seeds = ((100,), 1) if options.quick else (_BUDGETS, _N_SEEDS)
    doubled = tuple(2 * budget for budget in budgets)
    # The dearer runs take half of the seeds.
    stages: list[tuple[Stage, tuple[int, ...], int]] = [
        (ours, budgets, n_seeds),
        (_at_random, budgets, n_seeds),
    ]
    stages += [(stage, doubled, -(-n_seeds // 2)) for stage in (ours, _passive)]
    stages += [] if options.quick else [(_active_peers, budgets, n_seeds // 2)]
    parts: list[pd.DataFrame] = []
    for stage, sizes, n in stages:
        jobs = [(stage, *job, sizes) for job in split_jobs(options, list(TABLES), n)]
        parts += options.run(one_split, jobs)
        pd.concat(parts).to_csv(options.out / "tables.csv", index=False)
    _report(pd.concat(parts, ignore_index=True), options)


@threadpool_limits.wrap(1)
@quietly()
def one_split(
    stage: Stage, name: str, path: Path, seed: int, budgets: tuple[int, ...]
) -> pd.DataFrame:
    """Run a stage at each budget, on one split of a table."""
    data = split(path, seed)
    runs = [{"budget": n, **found} for n in budgets for found in stage(data, n, seed)]
    return pd.DataFrame(runs).assign(table=name, seed=seed)


def ours(data: Split, budget: int, seed: int) -> Iterator[Run]:
    """Run the default ranker."""
    yield _judged(OURS, ActiveBipartiteRanker(budget=budget, random_state=seed), data)


def _passive(data: Split, budget: int, seed: int) -> Iterator[Run]:
    yield _judged(OURS_AT_RANDOM, PassiveRanker(budget=budget, random_state=seed), data)


def _at_random(data: Split, budget: int, seed: int) -> Iterator[Run]:
    """Run the three methods that share one random sample."""
    ranker = PassiveRanker(budget=budget, random_state=seed)
    yield _judged(OURS_AT_RANDOM, ranker, data)
    known = LabelledRows(ranker.labels_.index.to_numpy(), ranker.labels_.to_numpy())
    pool = Pool.learn(as_table(data.pool), None, None, seed)
    fit = Trainer(None, None, 1, varied=True).fit_held_out(pool, known, final=True)
    scores = fit.model.decision_function(data.test) if fit.model else 0.0 * data.y_test
    found = _tested(_CROSS_VALIDATED, data, scores)
    if fit.held_out is not None and known.n_rarer > 1:
        auc, error = auc_with_error(known.y, fit.held_out)
        low, high = np.clip([auc - Z * error, auc + Z * error], 0, 1)
        found |= {"estimate": auc, "low": low, "high": high}
    yield found

    prepare = Prepare().fit(data.pool)
    X, X_test = (
        prepare.transform(rows) for rows in (data.pool.iloc[known.rows], data.test)
    )
    if known.n_rarer:
        scores = untuned_blend(seed).fit(X, known.y).predict_proba(X_test)[:, 1]
    else:
        scores = np.zeros(len(X_test))
    yield _tested(_BLEND, data, scores)


def _active_peers(data: Split, budget: int, seed: int) -> Iterator[Run]:
    for name in _ACTIVE_PEERS:
        peer = clone(all_methods()[name])
        peer[-1].set_params(budget=budget, random_state=seed)
        scores = peer.fit(data.pool, data.y).decision_function(data.test)
        yield _tested(name, data, scores) | {"events": peer[-1].labels_.sum()}


def _judged(
    method: str, ranker: ActiveBipartiteRanker | PassiveRanker, data: Split
) -> Run:
    """Fit a ranker, and return its own figures beside its test AUC."""
    estimate = ranker.fit(data.pool, data.y).estimate_
    ahead = forecast(estimate)
    return _tested(method, data, ranker.decision_function(data.test)) | {
        "events": ranker.labels_.sum(),
        **own_figures(estimate),
        **({} if ahead is None else _flat(ahead)),
    }


def _tested(method: str, data: Split, scores: Any) -> Run:
    return {"method": method, **tested(data.y_test, scores)}


def _flat(ahead: Forecast) -> Run:
    return {
        "next_gain": ahead.gain,
        "least_gain": ahead.gain_range[0],
        "most_gain": ahead.gain_range[1],
        "next_width": ahead.width,
    }


def _report(runs: pd.DataFrame, options: Options) -> None:
    every = runs[runs["seed"] <= runs.groupby(["method", "budget"])["seed"].max().min()]
    show_table(
        "Mean test AUC on the seeds that every run has",
        every.pivot_table("auc", "method", "budget", sort=False),
    )
    ahead = _forecasts(every[every["method"] == OURS])
    runs = runs[
        runs.groupby(["method", "budget"])["seed"].transform("max")
        == runs["seed"].max()
    ]
    show_table("Mean test AUC", runs.pivot_table("auc", "method", "budget", sort=False))
    show_table(
        "Mean events bought",
        runs.pivot_table("events", "method", "budget", sort=False),
    )
    judged = honesty(
        runs[runs["method"].isin([OURS, OURS_AT_RANDOM, _CROSS_VALIDATED])]
    )
    overall = judged.groupby(["budget", "method"], sort=False).mean(numeric_only=True)
    overall["error"] = np.sqrt(overall["error"].clip(lower=0))
    show_table(
        "The 95% interval of the AUC",
        overall[[*INTERVAL_FIGURES, "error"]],
    )
    show_table("Our interval, by the table's strength", _by_strength(runs))
    for budget in runs.loc[runs["method"] == _BLEND, "budget"].unique():
        aucs = runs[runs["budget"] == budget].pivot_table(
            "auc", "table", "method", sort=False
        )
        own = judged[(judged["budget"] == budget) & (judged["method"] == OURS)]
        own = own.groupby("table")[INTERVAL_FIGURES].mean()
        show_table(f"By table, at {budget:,} labels", aucs.join(own))
    show_table("The forecast for twice the labels", ahead)

    drawn = every[every["method"] != _CROSS_VALIDATED]
    means = drawn.groupby(["method", "budget", "seed"], sort=False)["auc"].mean()
    figure = Figure(figsize=(7.6, 4.4), layout="constrained")
    ax = Comparison(means.reset_index()).plot(figure.subplots())
    ax.set_title(f"Mean over {runs['table'].nunique()} public tables", loc="left")
    figure.savefig(options.out / "learning-curves.png", dpi=110)


def _by_strength(runs: pd.DataFrame) -> pd.DataFrame:
    """Return our interval's width and coverage on the strong tables, and on the others."""
    runs = runs[runs["method"] == OURS]
    at_most = (
        runs[runs["budget"] == runs["budget"].max()].groupby("table")["auc"].mean()
    )
    strong = runs["table"].map(at_most > _STRONG_AUC).rename(f"AUC above {_STRONG_AUC}")
    figures = honesty(runs)[INTERVAL_FIGURES]
    return figures.groupby([runs["budget"], strong]).mean()


def _forecasts(runs: pd.DataFrame) -> pd.DataFrame:
    """Compare each forecast with the run of twice its budget on the same split."""
    later = runs.assign(budget=runs["budget"] / 2)
    pairs = runs.merge(later, on=["table", "seed", "budget"], suffixes=("", "_later"))
    pairs = pairs.dropna(subset="next_gain")
    gain = pairs["auc_later"] - pairs["auc"]
    width = pairs["high_later"] - pairs["low_later"]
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
