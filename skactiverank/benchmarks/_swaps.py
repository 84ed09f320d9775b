"""How often the intervals of a lender's decision hold the truth, on many books."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skactiverank.benchmarks._lending import METHODS, Year, book_jobs, two_years
from skactiverank.benchmarks._running import Options, quietly, show_table

_N_SEEDS = 10


def run(options: Options) -> None:
    """Print the coverage of the swapped-in rows' rate, and of the profit."""
    runs = pd.DataFrame(options.run(_one_book, book_jobs(options, _N_SEEDS)))
    means = runs.groupby("insight").mean()
    means.loc["all"] = runs.drop(columns="insight").mean()
    show_table(f"{runs['its width'].count()} books with rows swapped in", means)


@threadpool_limits.wrap(1)
@quietly()
def _one_book(path: Path, seed: int, insight: float) -> dict[str, float]:
    now = two_years(pd.read_csv(path), seed, insight)[0]
    return {
        "insight": insight,
        **_covered(METHODS["cutoff, scorecard"](now, seed)[0], now),
    }


def _covered(model: Any, now: Year) -> dict[str, float]:
    """Say whether the intervals of the decision hold this year's truth."""
    accepted = model.predict_proba(now.X)[:, 1] < now.break_even
    cut = model.cutoffs([np.mean(~accepted)]).iloc[0]
    profit = now.profit(accepted, now.break_even) * np.mean(now.y == 0)
    profit *= now.break_even / (1 - now.break_even)
    figures = {
        "profit covered": float(cut["profit_low"] <= profit <= cut["profit_high"])
    }
    if (swapped := now.y[accepted & ~now.accepted]).size:
        low, high = model.swap_set().loc["swapped in", ["rate_low", "rate_high"]]
        figures["swapped in, covered"] = float(low <= swapped.mean() <= high)
        figures["its width"] = high - low
    return figures
