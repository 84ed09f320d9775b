"""The default's test AUC and its interval, on tables that did not shape the defaults."""

import pandas as pd

from skactiverank.benchmarks._honesty import honesty
from skactiverank.benchmarks._running import Options, show_table
from skactiverank.benchmarks._tables import one_split, ours

_BUDGETS, _N_SEEDS = (300, 1000), 5


def run(options: Options) -> None:
    """Print the figures of each table, and their means."""
    if options.data is None or not (paths := sorted(options.data.glob("*.csv.gz"))):
        raise SystemExit("Give --data a folder that holds tables named NAME.csv.gz.")
    budgets = (100,) if options.quick else _BUDGETS
    jobs = [
        (ours, path.name.removesuffix(".csv.gz"), path, seed, budgets)
        for path in options.each(paths)
        for seed in options.each(range(_N_SEEDS))
    ]
    runs = pd.concat(options.run(one_split, jobs), ignore_index=True)
    runs.to_csv(options.out / "folder.csv", index=False)
    figures = honesty(runs).drop(columns=["method", "error"]).assign(auc=runs["auc"])
    show_table("By table", figures.groupby(["budget", "table"]).mean())
    show_table("All tables", figures.drop(columns="table").groupby("budget").mean())
