"""The project's own benchmarks: `python -m skactiverank.benchmarks NAME`."""

import argparse
from importlib import import_module
from pathlib import Path

from skactiverank.benchmarks._running import Options

_BENCHMARKS = {
    "cells": "every policy on cells with known rates",
    "coverage": "how often the intervals on fixed cells hold the truth",
    "tables": "ranking and its estimates against the peers, on twelve public tables",
    "folder": "ranking and its interval on every table in the folder --data",
    "finding": "events found with goal=find against the peers, on six public tables",
    "queue": "a daily review queue against greedy loops, on six public tables",
    "lending": "probabilities and profit for a lender who owns accepted loans",
    "swaps": "coverage of the swap set and the profit, on 120 lenders' books",
    "unasked": "events left in a search, when half of them are told unasked",
    "hard_pools": "coverage of the default's intervals on simulated pools",
    "groups": "the estimate on simulated customers with many rows each",
    "rare": "0.3% events in 200,000 simulated rows",
    "priors": "good and poor prior scores, on six public tables",
    "text": "tables with text and many categories, given at once or appended",
    "scorecards": "the scorecard against the default scorer and optbinning",
    "reasons": "explain against Shapley values by brute force",
    "spending": "rankings for the same money, with loan amounts as prices",
    "serving": "the time from an answer to the next row, in the browser",
    "judging": "evaluate against a random sample, on twelve public tables",
    "speed": "time and memory against peers",
    "growth": "time and memory at ten times the rows, columns, labels or terms",
    "history": "the time and memory of a queue's day, as its history grows",
    "paper": "Figures 1 to 4 of Active Bipartite Ranking",
    "scale": "labels against complexity, up to 4,096 cells",
    "poster": "the experiments of Pure Exploration with Multiple Correct Answers",
}


def main(arguments: list[str] | None = None) -> None:
    """Run one benchmark, printing its tables and saving its figures."""
    parser = argparse.ArgumentParser(prog="python -m skactiverank.benchmarks")
    parser.add_argument(
        "name",
        choices=_BENCHMARKS,
        help="; ".join(f"{k}: {v}" for k, v in _BENCHMARKS.items()).replace("%", "%%"),
    )
    parser.add_argument(
        "--out", type=Path, default=Path(), help="the folder for figures"
    )
    parser.add_argument("--data", type=Path, help="the folder with the public tables")
    parser.add_argument("--quick", action="store_true", help="a few seeds, as a check")
    parser.add_argument(
        "--jobs", type=int, default=-1, help="processes; all cores by default"
    )
    given = parser.parse_args(arguments)
    given.out.mkdir(parents=True, exist_ok=True)
    benchmark = import_module(f"skactiverank.benchmarks._{given.name}")
    benchmark.run(Options(given.out, given.data, given.quick, given.jobs))


if __name__ == "__main__":
    main()
