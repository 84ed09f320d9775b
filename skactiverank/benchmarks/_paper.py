"""Figures 1 to 4 of *Active Bipartite Ranking*, with the adaptive policy added."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skactiverank import metrics, scenarios
from skactiverank._rankers._simulate import simulate, true_regret
from skactiverank.benchmarks._running import Options
from skactiverank.metrics._regret import roc_corners
from skactiverank.policies import ActiveRank

_NUMBERS = (1, 2, 3, 4)
_N_RUNS = 100
_BUDGET = 50_000
_MARKS = [1000, 3000, 10_000, 30_000]
_ANYTIME = ("adaptive", "passive", "naive", "active-classification")
_SWEPT = {
    "active-rank": ActiveRank.practical(),
    "active-rank, p from all draws": replace(
        ActiveRank.practical(), rate_from_all_draws=True
    ),
}
# The paper's sweep, 0.99^k from 1, down to 0.018. Each plotted point averages 100 runs
# spread over 50 consecutive values, so that every value is run.
_SWEEP = (0.99 ** np.arange(400)).reshape(8, 50)
_STYLES: dict[str, dict[str, Any]] = {
    "adaptive": {"color": "black"},
    "active-rank": {"marker": "o"},
    "active-rank, p from all draws": {"marker": "x", "linestyle": "--"},
}


def run(options: Options) -> None:
    """Save `paper-1.png` to `paper-4.png`, and print Figure 4 as a table."""
    numbers, n_runs = ((4,), 1) if options.quick else (_NUMBERS, _N_RUNS)
    jobs = list(product(numbers, range(n_runs)))
    runs = pd.concat(options.run(_one_seed, jobs))
    curves = runs.groupby(["scenario", "policy", "point"], sort=False).agg(
        n_labels=("n_labels", "mean"),
        regret=("regret", "mean"),
        error=("regret", "sem"),
        epsilon=("epsilon", "mean"),
    )
    figures = [_figure_1(), _figure_2(), _figure_3(), _figure_4(curves)]
    for number, figure in enumerate(figures, start=1):
        figure.savefig(options.out / f"paper-{number}.png", dpi=100)

    table = curves.groupby(["scenario", "policy"], sort=False).apply(_at_marks)
    print(f"Mean regret by labels, read off the curves\n{table.round(4).to_string()}")
    swept = runs.dropna(subset="epsilon")
    failed = (swept["regret"] > swept["epsilon"]).groupby(swept["policy"])
    print("\nRuns of the practical preset whose regret was above epsilon")
    print(failed.agg(above="sum", runs="size").to_string())


def _at_marks(curve: pd.DataFrame) -> pd.Series:
    at, along = np.log(_MARKS), np.log(curve["n_labels"])
    return pd.Series(np.interp(at, along, curve["regret"], np.nan, np.nan), _MARKS)


def _one_seed(number: int, seed: int) -> pd.DataFrame:
    means, rows = scenarios.paper(number), []
    for policy in _ANYTIME:
        result = simulate(
            means, policy=policy, stop="budget", budget=_BUDGET, random_state=seed
        )
        for point, evidence in enumerate(result._rounds):
            n_labels, regret = evidence.n_labels.sum(), true_regret(evidence, means)
            rows.append((policy, point, n_labels, regret, np.nan))
    for policy, (point, values) in product(_SWEPT, enumerate(_SWEEP)):
        epsilon = min(values[seed % values.size], 1 - 1e-9)
        result = simulate(
            means,
            policy=_SWEPT[policy],
            stop="policy",
            epsilon=epsilon,
            random_state=seed,
        )
        rows.append((policy, point, result.n_labels, result.regret, epsilon))
    columns = ["policy", "point", "n_labels", "regret", "epsilon"]
    return pd.DataFrame(rows, columns=columns).assign(scenario=number)


def _figure_1() -> Figure:
    means = np.array([0.1, 0.2, 0.6])
    scores = np.array([1.0, 2, 2])
    weights = np.ones(3)
    figure = Figure(figsize=(4.4, 4.2), layout="constrained")
    ax = figure.subplots()
    fpr, tpr = roc_corners(means, means, weights)
    tied = roc_corners(scores, means, weights)
    ax.plot(fpr, tpr, "o-", color="black", label="the true order")
    ax.plot(*tied, "s--", label="the top two cells tied")
    gap = f"regret {metrics.roc_regret(scores, means):.3f}"
    ax.vlines(fpr[1], np.interp(fpr[1], *tied), tpr[1], color="tab:red", label=gap)
    ax.set(xlabel="False-positive rate", ylabel="True-positive rate", aspect=1)
    ax.set_title("Figure 1: rates 0.1, 0.2 and 0.6", loc="left")
    ax.legend(frameon=False, loc="lower right")
    return figure


def _figure_2() -> Figure:
    means = scenarios.paper(1)
    figure = Figure(figsize=(5.4, 4.2), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    edges = np.linspace(0, 1, means.size + 1)
    top.stairs(means, edges, baseline=None, color="black")
    top.set(ylabel="Event rate")
    top.set_title("Figure 2: scenario 1 at ε = 0.05", loc="left")
    bottom.stairs(metrics.complexity(means, 0.05).h1, edges, fill=True)
    bottom.set(xlabel="x", ylabel="Complexity $H^{(1)}$")
    return figure


def _figure_3() -> Figure:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    axes = figure.subplots(1, 4, sharey=True)
    for number, ax in zip(_NUMBERS, axes, strict=True):
        means = scenarios.paper(number)
        shown = np.sort(means) if number == 3 else means
        ax.stairs(
            shown, np.linspace(0, 1, means.size + 1), baseline=None, color="black"
        )
        ax.set(title=f"Scenario {number}", xlabel="x")
    axes[0].set_ylabel("Event rate")
    figure.suptitle("Figure 3: the scenarios", x=0.01, ha="left")
    return figure


def _figure_4(curves: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 7), layout="constrained")
    axes = dict(zip(_NUMBERS, figure.subplots(2, 2).flat, strict=True))
    for (number, policy), curve in curves.groupby(["scenario", "policy"], sort=False):
        ax = axes[number]
        style = _STYLES.get(policy, {})
        (line,) = ax.plot(curve["n_labels"], curve["regret"], label=policy, **style)
        band = (curve["regret"] + sign * curve["error"].fillna(0) for sign in (-1, 1))
        ax.fill_between(
            curve["n_labels"], *band, color=line.get_color(), alpha=0.2, linewidth=0
        )
        ax.set(title=f"Scenario {number}", xscale="log", yscale="log")
        ax.set(xlim=(200, 2e5), ylim=(2e-4, 0.4), xlabel="Labels", ylabel="Mean regret")
    axes[4].legend(frameon=False, loc="lower left")
    figure.suptitle(
        "Figure 4: sup-norm regret, with one standard error", x=0.01, ha="left"
    )
    return figure
