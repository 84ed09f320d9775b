"""How often the intervals on fixed cells hold the truth. All labels are simulated."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from skactiverank import scenarios
from skactiverank._base._arrays import Floats, Ints
from skactiverank._certificate._evidence import Evidence, Goal
from skactiverank._certificate._posterior import Hint
from skactiverank._quality._cell_order import (
    CellCounts,
    assess_cells,
    estimate_cell_order,
)
from skactiverank._quality._cell_rates import draw_rates, likely_rates
from skactiverank.benchmarks._running import Options
from skactiverank.metrics._regret import area, roc_corners
from skactiverank.policies import Passive, Policy
from skactiverank.policies._cell_loop import (
    UNLIMITED,
    CellLoop,
    DrawingRules,
    check_policy,
)

# The prior and the quantiles were chosen on seeds below this.
_FIRST_SEED = 2000
_N_RUNS = 150
_POOL_SIZE = 10**6


@dataclass(frozen=True)
class Case:
    """Cells with known rates, and how they are sampled."""

    rates: Floats
    budget: int
    policy: str | Policy = "adaptive"
    bands: bool = False
    """Whether the cells are a score's bands, whose order is a hint."""
    size_exponent: float = 0.0
    """Cell i has a mass in proportion to i to this power."""

    @property
    def weights(self) -> Floats:
        """The masses."""
        sizes = np.arange(1.0, self.rates.size + 1) ** self.size_exponent
        return np.asarray(sizes / sizes.sum())

    def sample(self, seed: int) -> Evidence:
        """Spend the budget."""
        n_cells = self.rates.size
        goal = Goal(0.05, 0.05, "roc")
        rules = DrawingRules(check_policy(self.policy), goal, "budget", None, seed)
        hint = Hint(_normal(n_cells), trusted=False) if self.bands else None
        loop = CellLoop(self.weights, rules, hint)
        rng = np.random.default_rng([seed, 0])
        while left := self.budget - int(loop.n_labels.sum()):
            draws = loop.ask(loop.batch_size(left), left, np.full(n_cells, UNLIMITED))
            loop.tell(draws, rng.binomial(draws, self.rates))
        return loop.evidence


class _Smoothing(Passive):
    """A user's policy, which ranks a cell by the labels of the nine around it."""

    def rank(self, n_labels: Ints, n_events: Ints, memory: dict[str, Any]) -> Floats:
        """Return the smoothed rates."""
        events, labels = (
            np.convolve(n, np.ones(9), "same") for n in (n_events, n_labels)
        )
        return (events + 0.5) / (labels + 1)


def _normal(n_cells: int) -> Floats:
    return np.asarray(ndtri((np.arange(n_cells) + 0.5) / n_cells))


_STEPS = np.arange(1, 61)
CASES = {
    "noise, 4 cells": Case(np.full(4, 0.3), 200),
    "noise, 16 cells": Case(np.full(16, 0.3), 1000),
    "noise, 64 cells": Case(np.full(64, 0.3), 10_000),
    "noise, 200 cells": Case(np.full(200, 0.1), 1000),
    "noise, 40 bands": Case(np.full(40, 0.2), 1000, bands=True),
    "weak signal, 16 cells": Case(expit(0.2 * _normal(16) - 1), 1000),
    "weak signal, 100 cells": Case(expit(0.4 * _normal(100) - 1), 1000),
    "credit, small budget": Case(scenarios.credit(), 200),
    "credit": Case(scenarios.credit(), 1000),
    "credit, passive": Case(scenarios.credit(), 1000, "passive"),
    "scenario 1": Case(scenarios.paper(1), 10_000),
    "scenario 2": Case(scenarios.paper(2), 3000),
    "scenario 4": Case(scenarios.paper(4), 1000),
    "needle": Case(scenarios.needle(), 2000),
    "60 unequal cells": Case(
        expit(np.log(_STEPS) / 2 + np.sin(7 * _STEPS) / 2 - 3), 1000, size_exponent=-1
    ),
    "40 bands, active-rank": Case(expit(_normal(40) - 2), 1000, "active-rank", True),
    "40 bands, U-shaped": Case(expit(0.7 * _normal(40) ** 2 - 2.5), 500, bands=True),
    "40 bands, top tenth safest": Case(
        expit(np.roll(_normal(40), -4) - 2), 1000, bands=True
    ),
    "a wave, own smoothing rank": Case(
        expit(np.sin(_STEPS / 6) - 1), 300, _Smoothing()
    ),
    "noise, own smoothing rank": Case(np.full(60, 0.3), 300, _Smoothing()),
}


def run(options: Options) -> None:
    """Print the mean of each figure of `measure`, by case."""
    seeds = options.each(range(_FIRST_SEED, _FIRST_SEED + _N_RUNS))
    keys = list(product(CASES, seeds))
    jobs = [(CASES[name], seed) for name, seed in keys]
    runs = pd.DataFrame(options.run(measure, jobs), [name for name, _ in keys])
    table = runs.groupby(level=0, sort=False).mean().round(3)
    table.insert(0, "labels", [case.budget for case in CASES.values()])
    print(f"95% intervals on fixed cells, over {len(seeds)} simulated runs each")
    print(table.to_string())


def measure(case: Case, seed: int) -> dict[str, float]:
    """Compare one run's estimates with the truth about the order that it delivers."""
    evidence, rng = case.sample(seed), np.random.default_rng([seed, 7])
    truth = float(area(*roc_corners(evidence.scores, case.rates, case.weights)))
    n_rows = (_POOL_SIZE * case.weights).round().astype(np.int64)
    drawn = draw_rates(evidence, rng, getattr(check_policy(case.policy), "rank", None))
    result = estimate_cell_order(evidence, drawn, n_rows, rng)
    lower, upper = likely_rates(evidence, drawn)
    labelled = evidence.n_labels, evidence.n_events
    counts = CellCounts(logit(evidence.scores), n_rows, *labelled, *[0 * n_rows] * 4)
    low, high = result.auc_interval
    least, most = assess_cells(counts, drawn, result).estimate().event_rate_interval
    held = (lower <= case.rates) & (case.rates <= upper)
    return {
        "AUC coverage": float(low <= truth <= high),
        "signed error": result.auc - truth,
        "width": high - low,
        "event rate coverage": float(least <= case.weights @ case.rates <= most),
        "cell coverage": float(held.mean()),
        "top cell coverage": float(held[evidence.scores.argmax()]),
    }
