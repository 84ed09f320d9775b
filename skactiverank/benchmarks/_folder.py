"""The default's test AUC and its interval, on tables that did not shape the defaults."""

import pandas as pd

from skactiverank.benchmarks._running import Options, run_jobs
from skactiverank.benchmarks._tables import honesty, one_split, ours, show_table

_BUDGETS, _N_SEEDS = (300, 1000), 5


def run(options: Options) -> None:
    """Print the figures of each table, and their means."""
    if options.data is None or not (paths := sorted(options.data.glob("*.csv.gz"))):
        raise SystemExit("Give --data a folder that holds tables named NAME.csv.gz.")
    jobs = [
        (
            ours,
            path.name.removesuffix(".csv.gz"),
            path,
            seed,
            (100,) if options.quick else _BUDGETS,
        )
        for path in paths
        for seed in range(_N_SEEDS)
    ][: 1 if options.quick else None]
    runs = pd.concat(
        run_jobs(one_split, jobs, options.n_jobs, show=True), ignore_index=True
    )
    runs.to_csv(options.out / "folder.csv", index=False)
    figures = honesty(runs).drop(columns=["method", "error"]).assign(auc=runs["auc"])
    show_table("By table", figures.groupby(["budget", "table"]).mean())
    show_table("All tables", figures.drop(columns="table").groupby("budget").mean())
