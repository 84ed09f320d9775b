"""The experiments of *Pure Exploration with Multiple Correct Answers*, simulated."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skactiverank._base._arrays import Floats, Ints
from skactiverank.benchmarks._running import Options, run_jobs
from skactiverank.exceptions import RankingWarning
from skactiverank.exploration import (
    AnyLowArm,
    BestArm,
    EpsilonBestArm,
    EpsilonRanking,
    Exploration,
    Gaussian,
    MinimumThreshold,
    Problem,
    track_and_stop,
)
from skactiverank.exploration._rules import CumulativeTracking, DirectTracking

_LOG_INVERSE_DELTA = 80
_DELTA = float(np.exp(-_LOG_INVERSE_DELTA))
_TIED = (0.3, 0.3, 0.3, 0.3)
_UNEQUAL = (0.45, 0.4, 0.3, 0.3)


def run(options: Options) -> None:
    """Print five tables, and save two figures in `options.out`."""
    _plain_against_sticky(options)
    _c_against_d(options)
    _published_best_arm(options)
    _error_rates(options)
    _gaussian_arms(options)


def _plain_against_sticky(options: Options) -> None:
    problem = AnyLowArm(0.5)
    cases: list[tuple[Sequence[float], str, int, dict[str, Any]]] = [
        (_TIED, "plain", 1000, {}),
        (_TIED, "sticky", 1000, {"sticky": True}),
        (_TIED, "plain, growth=0", 200, {"growth": 0}),
        (_TIED, "sticky, growth=0", 200, {"sticky": True, "growth": 0}),
        (_UNEQUAL, "plain", 500, {}),
        (_UNEQUAL, "sticky", 500, {"sticky": True}),
        (_UNEQUAL, "sticky, worst first", 200, {"sticky": True, "order": range(4)}),
    ]
    rows, draws = [], {}
    for means, name, n_runs, settings in cases:
        runs = _repeat(options, n_runs, problem, means, _DELTA, **settings)
        draws[means, name] = _draws(runs)
        bound = _lower_bound(problem, means)
        rows.append({"means": means, "rule": name, **_summary(runs), "bound": bound})
    _show("Any Low Arm, gamma = 0.5, delta = exp(-80)", rows)

    figure = Figure(figsize=(6, 3.2), layout="constrained")
    tied = {name: draws[_TIED, name] for name in ("plain", "sticky")}
    _histogram(figure.subplots(), tied, _lower_bound(problem, _TIED))
    figure.suptitle("Any Low Arm: four simulated arms at 0.3, γ = 0.5, ln(1/δ) = 80")
    _save(figure, options.out / "poster-sticky.png")


def _c_against_d(options: Options) -> None:
    problem, two_low = MinimumThreshold(0.5), (0.3, 0.3, 0.6, 0.7)
    rows, draws = [], {}
    for means in (two_low, (0.6, 0.7, 0.8)):
        for rule in "CD":
            runs = _repeat(options, 300, problem, means, _DELTA, tracking=rule)
            draws[means, rule] = _draws(runs)
            bound = _lower_bound(problem, means)
            rows.append(
                {"means": means, "tracking": rule, **_summary(runs), "bound": bound}
            )
    _show("Minimum Threshold, gamma = 0.5, delta = exp(-80)", rows)

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    by_rule = {f"{rule}-tracking": draws[two_low, rule] for rule in "CD"}
    _histogram(left, by_rule, _lower_bound(problem, two_low))
    left.margins(y=0.45)
    left.set_title("Minimum Threshold: 0.3, 0.3, 0.6, 0.7 (simulated)", fontsize=10)
    for rule in "CD":
        shares = _share_under_alternating_weights(rule, 10_000)
        print(f"{rule}-tracking of alternating weights: arm 0 gets {shares[-1]:.3f}")
        right.semilogx(np.arange(shares.size) + 4, shares, label=f"{rule}-tracking")
    right.axhline(0.5, color="black", linestyle="--", label="both targets")
    right.set(xlabel="Draws", ylabel="Share of arm 0", ylim=(0.2, 0.6))
    right.set_title("Targets alternate: (½, ½, 0) and (½, 0, ½)", fontsize=10)
    right.legend(frameon=False, loc="lower right", ncols=2)
    _save(figure, options.out / "poster-tracking.png")


def _share_under_alternating_weights(rule: str, n_rounds: int) -> Floats:
    """Return arm 0's share over time, when two targets both give it one half."""
    targets = np.array([[0.5, 0.5, 0], [0.5, 0, 0.5]])
    counts = np.ones(3, dtype=np.int64)
    tracker = CumulativeTracking(counts) if rule == "C" else DirectTracking()
    shares = np.empty(n_rounds)
    for t in range(n_rounds):
        counts += tracker.draws(targets[t % 2], counts, 1)
        shares[t] = counts[0] / counts.sum()
    return shares


def _published_best_arm(options: Options) -> None:
    problem, means, rows = BestArm(), (0.5, 0.45, 0.43, 0.4), []
    for threshold, n_runs in (("heuristic", 3000), ("proven", 300)):
        runs = _repeat(
            options, n_runs, problem, means, 0.1, tracking="D", threshold=threshold
        )
        wrong = _share_wrong(problem, means, runs)
        rows.append({"threshold": threshold, **_summary(runs), "wrong": wrong})
    _show(f"Best arm of {means}, delta = 0.1, D-tracking", rows)


def _error_rates(options: Options) -> None:
    """Use means that barely rule an answer out, where errors are likeliest."""
    cases = [
        (BestArm(), (0.5, 0.501)),
        (EpsilonBestArm(0.001), (0.5, 0.502)),
        (MinimumThreshold(0.5), (0.501, 0.501)),
        (AnyLowArm(0.5), (0.501, 0.501)),
        (EpsilonRanking(0.001), (0.5, 0.502)),
    ]
    rows = []
    for problem, means in cases:
        row: dict[str, Any] = {"problem": type(problem).__name__, "means": means}
        for threshold in ("proven", "heuristic"):
            settings = {"threshold": threshold, "max_draws": 2000, "growth": 0.3}
            runs = _repeat(options, 300, problem, means, 0.1, **settings)
            row |= {"runs": len(runs), threshold: _share_wrong(problem, means, runs)}
        rows.append(row)
    _show("Share of runs with a wrong answer within 2,000 draws, delta = 0.1", rows)


def _gaussian_arms(options: Options) -> None:
    family, rows = Gaussian(sigma=1), []
    low, best = AnyLowArm(0, family=family), BestArm(family=family)
    for problem, means, sticky in [
        (low, (-0.4,) * 4, False),
        (low, (-0.4,) * 4, True),
        (best, (1, 0.5, 0.4, 0), False),
    ]:
        runs = _repeat(options, 200, problem, means, _DELTA, sticky=sticky)
        row = {"problem": type(problem).__name__, "means": means, "sticky": sticky}
        rows.append({**row, **_summary(runs), "bound": _lower_bound(problem, means)})
    _show("Gaussian arms, sigma = 1, delta = exp(-80)", rows)

    close = (0.001, 0.001)
    for threshold in ("proven", "heuristic"):
        settings = {"threshold": threshold, "max_draws": 2000, "growth": 0.3}
        runs = _repeat(options, 300, low, close, 0.1, **settings)
        wrong = _share_wrong(low, close, runs)
        print(f"Any Low Arm of {close}, delta = 0.1, {threshold}: {wrong:.1%} wrong")


def _repeat(
    options: Options, n_runs: int, *arguments: Any, **settings: Any
) -> list[Exploration]:
    seeds = range(2 if options.quick else n_runs)
    jobs = [(seed, arguments, settings) for seed in seeds]
    # Starting worker processes would take longer than the quick runs do.
    return run_jobs(_one, jobs, 1 if options.quick else options.n_jobs, show=False)


def _one(
    seed: int, arguments: tuple[Any, ...], settings: dict[str, Any]
) -> Exploration:
    with warnings.catch_warnings():
        if "max_draws" in settings:
            warnings.filterwarnings("ignore", "No answer passed", RankingWarning)
        return track_and_stop(*arguments, **settings, random_state=seed)


def _draws(runs: list[Exploration]) -> Ints:
    return np.array([run.n_draws for run in runs])


def _summary(runs: list[Exploration]) -> dict[str, int]:
    draws = _draws(runs)
    error = draws.std(ddof=1) / np.sqrt(draws.size)
    return {"runs": draws.size, "mean draws": round(draws.mean()), "s.e.": round(error)}


def _share_wrong(
    problem: Problem, means: Sequence[float], runs: list[Exploration]
) -> float:
    answers = (run.answer for run in runs if run.stop_reason == "answered")
    wrong = sum(not problem.is_correct(answer, means) for answer in answers)
    return round(wrong / len(runs), 4)


def _lower_bound(problem: Problem, means: Sequence[float]) -> int:
    return round(problem.characteristic_time(means) * _LOG_INVERSE_DELTA)


def _show(title: str, rows: list[dict[str, Any]]) -> None:
    table = pd.DataFrame(rows).astype(str).to_string(index=False)
    print(f"\n{title}\n{table}", flush=True)


def _histogram(axes: Any, draws: dict[str, Ints], bound: float) -> None:
    bins = np.histogram_bin_edges(np.concatenate(list(draws.values())), 40)
    for name, values in draws.items():
        axes.hist(values, bins, alpha=0.6, label=f"{name}, mean {values.mean():,.0f}")
    axes.axvline(bound, color="black", linestyle="--", label="lower bound T* ln(1/δ)")
    axes.set(xlabel="Draws until the stop", ylabel="Runs")
    axes.legend(frameon=False, fontsize=9)


def _save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=100)
    print(f"Saved {path}")
