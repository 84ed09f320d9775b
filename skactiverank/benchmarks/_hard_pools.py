"""Coverage of the default's intervals on simulated pools whose true rates are known."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Floats, Ints
from skactiverank._campaign import Campaign
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._running import Options, quietly, show_means

_N_POOL, _N_FRESH, _BUDGET = 10_000, 30_000, 600
_ROUND = 100


def _at_rate(log_odds: Floats, rate: float) -> Floats:
    shift = brentq(lambda x: expit(log_odds + x).mean() - rate, -40, 40)
    return np.asarray(expit(log_odds + shift))


def _loans(X: Floats) -> Floats:
    """Return rates that also depend on the last column, which the ranker never sees."""
    bend = 0.5 * np.abs(X[:, 3]) + 0.3 * X[:, 0] * X[:, 4]
    return _at_rate(X[:, :3] @ [1.0, 0.6, -0.4] + bend + 0.7 * X[:, -1], 0.15)


def _two_kinds(X: Floats) -> Floats:
    common, in_a_corner = 4 * X[:, 0], 6 * np.minimum(X[:, 3], -X[:, 4])
    return 1 - (1 - _at_rate(common, 0.035)) * (1 - _at_rate(in_a_corner, 0.015))


_RATES: dict[str, Callable[[Floats], Floats]] = {
    "loans": _loans,
    "pure noise": lambda X: np.full(len(X), 0.15),
    "0.5% events": lambda X: _at_rate(X[:, :3] @ [1.5, 1.0, -0.6], 0.005),
    "two kinds of event": _two_kinds,
    "accepted loans owned": _loans,
    "two rounds": _loans,
    "a third skipped": _loans,
    "events five times sooner": _loans,
}


def run(options: Options) -> None:
    """Print how often each 95% interval held the truth."""
    budget = 200 if options.quick else _BUDGET
    jobs = [(case, seed, budget) for case in _RATES for seed in options.each(range(60))]
    runs = pd.DataFrame(options.run(_one_pool, jobs))
    print("Coverage, among the runs that have an estimate")
    show_means(runs, "case")


@threadpool_limits.wrap(1)
def _one_pool(case: str, seed: int, budget: int) -> dict[str, float | str]:
    rng = np.random.default_rng([seed, list(_RATES).index(case)])
    full: Floats = rng.normal(size=(_N_POOL + _N_FRESH, 9))
    rates = _RATES[case](full)
    X, y = full[:, :-1], (rng.random(rates.size) < rates).astype(int)
    # The lender's old rule knew something that is not in the table.
    risk = full[:, 0] + 0.5 * full[:, 1] + 0.5 * full[:, -1]
    described = risk > (np.quantile(risk, 0.3) if "owned" in case else -np.inf)
    owned = np.where(described, np.nan, y)[:_N_POOL]
    ranker = _fitted(case, X[:_N_POOL], y, owned, budget, rng)
    if ranker.estimate_.reason is not None:
        return {"case": case, "has estimate": 0.0}
    fresh = described & (np.arange(y.size) >= _N_POOL)
    in_pool = y[:_N_POOL][described[:_N_POOL]].mean()
    chances = ranker.predict_proba(X[fresh])[:, 1]
    return {
        "case": case,
        "has estimate": 1.0,
        **_covered(ranker, chances, rates[fresh], in_pool),
    }


@quietly()
def _fitted(
    case: str, X: Floats, y: Ints, owned: Floats, budget: int, rng: np.random.Generator
) -> ActiveBipartiteRanker:
    ranker = ActiveBipartiteRanker(
        budget=budget, n_rounds=2 if "rounds" in case else None, random_state=rng
    )
    if "sooner" in case:
        return _with_late_answers(ranker, X, y, rng)
    skipped = rng.random(len(X)) < (
        _at_rate(0.7 * X[:, 0], 1 / 3) if "skip" in case else 0
    )
    answers = np.where(skipped, np.nan, y[: len(X)])
    return ranker.fit(X, owned, oracle=lambda rows: answers[rows])


def _with_late_answers(
    ranker: ActiveBipartiteRanker, X: Floats, y: Ints, rng: np.random.Generator
) -> ActiveBipartiteRanker:
    """Ask once per unit of time, and return the ranker one unit after the last question."""
    delays = rng.exponential(np.where(y == 1, 0.2, 1.0))
    due, now = np.full(len(X), np.inf), 0
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign.create(Path(folder, "late.db"), X, ranker=ranker)
        while (rows := campaign.ask(_ROUND).index).size:
            due[rows], now = now + delays[rows], now + 1
            campaign.tell({row: y[row] for row in np.flatnonzero(due <= now)})
        return campaign.ranker()


def _covered(
    ranker: ActiveBipartiteRanker, chances: Floats, rates: Floats, in_pool: float
) -> dict[str, float]:
    """Check the intervals against fresh rows, each an event to the extent of its rate."""
    both = np.repeat([1, 0], rates.size), np.tile(chances, 2)
    weights = np.r_[rates, 1 - rates]
    auc = roc_auc_score(*both, sample_weight=weights)
    precision = average_precision_score(*both, sample_weight=weights)
    estimate = ranker.estimate_
    grades = ranker.grades(rows="unowned")
    cuts = ranker.cutoffs([0.02, 0.1, 0.3], rows="unowned")

    def holds(interval: tuple[float, float], truth: float) -> float:
        return float(interval[0] <= truth <= interval[1])

    by_grade = [
        holds((grade.rate_low, grade.rate_high), rates[band].mean())
        for grade in grades.itertuples()
        if (
            band := (chances >= grade.probability_from)
            & (chances < grade.probability_to)
        ).any()
    ]
    by_cut = [
        (
            holds((cut.precision_low, cut.precision_high), rates[above].mean()),
            holds((cut.recall_low, cut.recall_high), rates[above].sum() / rates.sum()),
        )
        for cut in cuts.itertuples()
        if (above := chances >= cut.threshold).any()
    ]
    return {
        "AUC": holds(estimate.auc_interval, auc),
        "its error": estimate.auc - auc,
        "its width": float(np.ptp(estimate.auc_interval)),
        "event rate": holds(estimate.event_rate_interval, in_pool),
        "average precision": holds(estimate.average_precision_interval, precision),
        "grades": float(np.mean(by_grade)),
        "precision": float(np.mean([pair[0] for pair in by_cut])),
        "recall": float(np.mean([pair[1] for pair in by_cut])),
    }
