"""Every policy on cells with known rates: labels to certify, and regret at a budget."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from skactiverank import scenarios
from skactiverank._rankers._simulate import simulate
from skactiverank.benchmarks._running import Options

_SCENARIOS = {
    **{str(number): scenarios.paper(number) for number in (1, 2, 3, 4)},
    "credit": scenarios.credit(),
    "needle": scenarios.needle(),
}
_TO_STOP = {
    "adaptive": {},
    "passive": {"policy": "passive"},
    "track-and-stop": {"policy": "track-and-stop"},
    "sticky": {"policy": "sticky"},
    "active-rank, own stop": {"policy": "active-rank", "stop": "policy"},
    "adaptive, posterior stop": {"stop": "posterior"},
}
_AT_BUDGET = {
    policy: {"policy": policy, "budget": 2000}
    for policy in ("passive", "adaptive", "track-and-stop", "sticky")
}


def run(options: Options) -> None:
    """Print the tables, at epsilon = 0.05 and delta = 0.01."""
    names = ["4"] if options.quick else list(_SCENARIOS)
    stops = _runs(_TO_STOP, names, 1 if options.quick else 20, options)
    print("Mean labels until the stop")
    print(_means(stops, "n_labels").to_string(float_format="{:,.0f}".format))
    print("\nShare of those runs whose true regret was above epsilon")
    print(
        (stops["regret"] > 0.05).groupby(stops["method"], sort=False).mean().to_string()
    )

    regrets = _means(
        _runs(_AT_BUDGET, names, 2 if options.quick else 200, options), "regret"
    )
    ratios = regrets / regrets.loc["passive"]
    regrets["ratio to passive"] = np.exp(np.log(ratios.clip(lower=1e-9)).mean(axis=1))
    print("\nMean regret at 2,000 labels; the ratio is a geometric mean")
    print(regrets.round(4).to_string())


def _runs(
    methods: dict[str, Any], names: list[str], n_seeds: int, options: Options
) -> pd.DataFrame:
    keys = list(product(methods, names, range(n_seeds)))
    jobs = [(name, methods[method], seed) for method, name, seed in keys]
    results = options.run(_one_run, jobs)
    rows = [(*key, *result) for key, result in zip(keys, results, strict=True)]
    return pd.DataFrame(
        rows, columns=["method", "scenario", "seed", "n_labels", "regret"]
    )


def _one_run(name: str, settings: dict[str, Any], seed: int) -> tuple[int, float]:
    result = simulate(
        _SCENARIOS[name], epsilon=0.05, delta=0.01, random_state=seed, **settings
    )
    return result.n_labels, result.regret


def _means(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    return runs.pivot_table(column, "method", "scenario", sort=False)
