"""Two given scores, judged by `evaluate` and by a random sample of as many labels."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Floats, Ints
from skactiverank._rankers._evaluate import evaluate
from skactiverank.benchmarks._honesty import Run, auc_with_error
from skactiverank.benchmarks._public_tables import TABLES, path_of
from skactiverank.benchmarks._running import Options, quietly

_TRAINING_ROWS, _POOL_ROWS = 1500, 10_000
_BUDGET, _ROUNDS = 600, 3
_N_SEEDS, _SEEDS_PER_FIT = 150, 15
# Random samples are cheap, so more of them take the noise out of the yardstick.
_RANDOM_PER_SEED = 8
_FIRST_TABLES = 8
_N_CUSTOMERS, _ROWS_EACH, _N_NEW = 200, 25, 400_000

_POOR_SCORES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "reversed": lambda risk, noise: -risk,
    "noise": lambda risk, noise: noise,
    "five grades": lambda risk, noise: np.digitize(risk, [-1.0, 0.0, 0.7, 1.5]) * 1.0,
    "wrong at the top": lambda risk, noise: np.where(risk > 1.6, -risk - 3, risk),
    "nearly the same": lambda risk, noise: risk + 0.1 * noise,
}


def run(options: Options) -> None:
    """Print errors over a random sample's, and how often the intervals hold the truth."""
    n_seeds = 2 if options.quick else _N_SEEDS
    names = options.each(list(TABLES))
    fits = [
        range(n_seeds)[k : k + _SEEDS_PER_FIT]
        for k in range(0, n_seeds, _SEEDS_PER_FIT)
    ]
    jobs = [(name, path_of(options, name), seeds) for name in names for seeds in fits]
    table = _summary(options.run(_on_table, jobs))
    means = {"first eight": table[:_FIRST_TABLES].mean(), "all": table.mean()}
    print(pd.concat([table, pd.DataFrame(means).T]).round(3).to_string())
    cases = [
        (case, seeds)
        for case in [*_POOR_SCORES, "1% events", "groups"]
        for seeds in fits
    ]
    print("\nSimulated pools")
    table = _summary(options.run(_simulated, cases))
    print(table.round(3).to_string())


def _summary(batches: list[list[Run]]) -> pd.DataFrame:
    """Return root mean square errors as ratios, and coverage, by case and figure."""
    runs = pd.DataFrame([record for batch in batches for record in batch])
    means = runs.groupby(["case", "figure"], sort=False).mean()
    table = pd.DataFrame(
        {
            "error": np.sqrt(means["ours"] / means["random"]),
            "coverage": means["covered"],
        }
    )
    return table.unstack().loc[runs["case"].unique()]


def _records(
    case: str,
    scores: Floats,
    y: Ints,
    truth: Floats,
    seed: int,
    groups: Ints | None = None,
) -> Iterator[Run]:
    """Yield squared errors for two AUCs and their difference. No interval is a miss."""
    with quietly():
        result = evaluate(
            scores,
            y,
            budget=_BUDGET,
            n_rounds=_ROUNDS,
            groups=groups,
            random_state=seed,
        )
    ours = [(e.auc, e.auc_interval) for e in result.estimates.values()]
    rng = np.random.default_rng(seed)
    plain: list[Floats] = []
    while len(plain) < _RANDOM_PER_SEED:
        rows = rng.choice(y.size, _BUDGET, replace=False)
        if y[rows].sum() > 1:
            plain.append(_aucs(scores[rows], y[rows]))
    random = np.mean((np.array(plain) - truth) ** 2, axis=0)
    figures = ["first AUC", "second AUC", "difference"]
    for k, (value, (low, high)) in enumerate([*ours, result.difference(1, 0)]):
        yield {
            "case": case,
            "figure": figures[k],
            "ours": (value - truth[k]) ** 2,
            "random": random[k],
            "covered": float(low <= truth[k] <= high),
        }


def _aucs(scores: Floats, y: Ints) -> Floats:
    first, second = (auc_with_error(y, score)[0] for score in scores.T)
    return np.array([first, second, second - first])


@threadpool_limits.wrap(1)
def _on_table(name: str, path: Path, seeds: range) -> list[Run]:
    scores, y = _two_scores(path, seeds[0])
    truth = _aucs(scores, y)
    return [row for seed in seeds for row in _records(name, scores, y, truth, seed)]


@threadpool_limits.wrap(1)
def _simulated(case: str, seeds: range) -> list[Run]:
    """Set a fair score against a poor one. With groups, the truth is on new customers."""
    records: list[Run] = []
    on_new = None
    if case == "groups":
        on_new = _aucs(*_customers(_N_NEW, 1, np.random.default_rng(seeds[0]))[:2])
    for seed in seeds:
        rng, groups = np.random.default_rng([seed, 1]), None
        if case == "groups":
            scores, y, groups = _customers(_N_CUSTOMERS, _ROWS_EACH, rng)
        else:
            risk, noise = rng.normal(size=(2, _POOL_ROWS))
            level = -5.6 if case == "1% events" else -2.8
            y = (rng.random(risk.size) < expit(1.5 * risk + level)).astype(int)
            second = _POOR_SCORES.get(case, np.add)(risk, noise)
            scores = np.column_stack([risk, second])
        truth = _aucs(scores, y) if on_new is None else on_new
        records += _records(case, scores, y, truth, seed, groups)
    return records


def _customers(
    n: int, rows_each: int, rng: np.random.Generator
) -> tuple[Floats, Ints, Ints]:
    """Return two scores, labels and customers. A customer's rows are much alike."""
    groups = np.repeat(np.arange(n), rows_each)
    known, noise, hidden = rng.normal(size=(3, n))[:, groups]
    risk = known + 0.15 * rng.normal(size=groups.size)
    y = rng.random(groups.size) < expit(1.5 * risk + 2.5 * hidden - 3)
    return np.column_stack([risk, risk + noise]), y.astype(int), groups


def _two_scores(path: Path, seed: int) -> tuple[Floats, Ints]:
    """Fit both models on some rows, and return their scores and the labels of others."""
    table = pd.read_csv(path)
    y = table.pop("label").to_numpy()
    X = pd.get_dummies(table).to_numpy(dtype=float)
    train, rest = train_test_split(
        np.arange(y.size), train_size=_TRAINING_ROWS, stratify=y, random_state=seed
    )
    pool = rest[:_POOL_ROWS]
    models = [
        make_pipeline(
            SimpleImputer(strategy="median"),
            StandardScaler(),
            LogisticRegression(max_iter=1000),
        ),
        HistGradientBoostingClassifier(random_state=seed),
    ]
    scores = [m.fit(X[train], y[train]).decision_function(X[pool]) for m in models]
    return np.column_stack(scores), y[pool]
