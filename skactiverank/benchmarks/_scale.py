"""Labels used against the complexity Σ H⁽¹⁾, as epsilon and the number of cells vary."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skactiverank import metrics
from skactiverank._rankers._simulate import simulate
from skactiverank.benchmarks._running import Options
from skactiverank.policies import ActiveRank

_METHODS: dict[str, dict[str, Any]] = {
    "active-rank as printed": {"policy": "active-rank", "stop": "policy"},
    "active-rank, practical (unproven)": {
        "policy": ActiveRank.practical(),
        "stop": "policy",
    },
    "adaptive, certified": {},
}


def run(options: Options) -> None:
    """Save `paper-scale.png` and print its points."""
    sizes = (8, 16) if options.quick else (16, 64, 256, 1024, 4096)
    epsilons = (0.2, 0.1) if options.quick else (0.1, 0.05, 0.02, 0.01)
    jobs = list(product(_METHODS, sizes, epsilons))
    runs = pd.DataFrame(options.run(_one_run, jobs))
    print(runs.to_string(index=False, float_format="{:.4g}".format))
    runs = runs[runs["stop_reason"] != "limit"]

    figure = Figure(figsize=(7.6, 4.8), layout="constrained")
    ax = figure.subplots()
    print("\nSlope of log labels on log complexity")
    for colour, (name, points) in enumerate(runs.groupby("method", sort=False)):
        logs = np.log(points["complexity"]), np.log(points["n_labels"])
        slope = np.polyfit(*logs, 1)[0]
        print(f"{name}: {slope:.2f}")
        for _, line in points.groupby("n_cells"):
            ax.plot(
                line["complexity"],
                line["n_labels"],
                "o-",
                color=f"C{colour}",
                markersize=3,
                linewidth=1,
            )
        ax.plot([], [], "o-", color=f"C{colour}", markersize=3, label=name)
    for size, line in runs[runs["method"] == list(_METHODS)[-1]].groupby("n_cells"):
        end = line.iloc[-1]
        ax.annotate(
            f"K = {size:,}",
            (end["complexity"], end["n_labels"]),
            xytext=(0, -14),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    ax.set(
        xscale="log",
        yscale="log",
        xlabel=r"Complexity $\sum H^{(1)}$",
        ylabel="Labels until the stop",
    )
    ax.set_title(
        f"Each line is one K, with ε from {epsilons[0]} to {epsilons[-1]}", loc="left"
    )
    ax.grid(alpha=0.25)
    figure.legend(frameon=False, loc="outside lower center", ncols=3, fontsize=9)
    figure.savefig(options.out / "paper-scale.png", dpi=100)


def _one_run(method: str, n_cells: int, epsilon: float) -> dict[str, Any]:
    means = 0.8 * (np.arange(n_cells) / n_cells) ** 4 + 0.1  # scenario 2, at any K
    result = simulate(
        means, epsilon=epsilon, delta=0.01, random_state=0, **_METHODS[method]
    )
    return {
        "method": method,
        "n_cells": n_cells,
        "epsilon": epsilon,
        "complexity": metrics.complexity(means, epsilon).lower_sum,
        "n_labels": result.n_labels,
        "stop_reason": result.stop_reason,
        "regret": result.regret,
    }
