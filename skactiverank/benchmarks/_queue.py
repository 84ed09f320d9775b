"""A fortnight's review queue on six public tables, against three greedy loops."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import (
    ExtraTreesClassifier,
    IsolationForest,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from skactiverank._base._arrays import Bools, Floats, Ints
from skactiverank._campaign import Campaign
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank.benchmarks._honesty import Run
from skactiverank.benchmarks._peers import OURS, sparse_columns
from skactiverank.benchmarks._public_tables import TO_REVIEW, split_jobs
from skactiverank.benchmarks._running import Options, quietly, show_table, with_mean

_N_SEEDS = 4
_N_DAYS, _QUICK_DAYS, _LIFETIME = 14, 4, 3
_BATCHES_A_DAY, _BATCH = 2, 10
_OTHERS_A_DAY = 500
# Events per non-event: of the kinds that come throughout, and of the second week's.
_USUAL_RATE, _LATE_RATE = 0.04, 0.02
_N_KINDS, _N_COMPONENTS = 3, 10

# Each peer is a weighted sum of these models' probabilities.
_MODELS: dict[str, Callable[[int], Any]] = {
    "linear": lambda seed: LogisticRegression(C=3, max_iter=1000),
    "forest": lambda seed: RandomForestClassifier(100, random_state=seed),
    "extra trees": lambda seed: ExtraTreesClassifier(50, random_state=seed),
}
_PEERS = {
    "linear": {"linear": 1},
    "forest": {"forest": 1},
    "blend": {"forest": 1, "extra trees": 1, "linear": 2},
}


@dataclass(frozen=True)
class Arrivals:
    """Rows in the order that they come, with their labels, days and values."""

    X: pd.DataFrame
    y: Ints
    day: Ints
    values: Floats

    @classmethod
    def of(cls, table: pd.DataFrame, seed: int, n_days: int = _N_DAYS) -> Self:
        """Spread some of a table's rows over the days. One kind of event starts halfway."""
        X, y = table.drop(columns="label"), table["label"].to_numpy()
        rng, events = np.random.default_rng(seed), np.flatnonzero(y)
        is_late = _of_middle_kind(X.iloc[events])
        others = rng.permutation(np.flatnonzero(y == 0))[: n_days * _OTHERS_A_DAY]
        usual, late = (
            rng.permutation(events[kind])[: round(rate * others.size)]
            for kind, rate in [(~is_late, _USUAL_RATE), (is_late, _LATE_RATE / 2)]
        )
        day = np.append(
            rng.integers(n_days, size=others.size + usual.size),
            rng.integers(n_days // 2, n_days, size=late.size),
        )
        in_turn = np.lexsort((rng.random(day.size), day))
        rows = np.concatenate([others, usual, late])[in_turn]
        values = np.random.default_rng([seed, 1]).lognormal(size=rows.size)
        return cls(X.iloc[rows].reset_index(drop=True), y[rows], day[in_turn], values)

    @property
    def days(self) -> range:
        """The days, from 0."""
        return range(self.day[-1] + 1)

    @cached_property
    def columns_by_day(self) -> list[sparse.csr_matrix]:
        """The rows so far as the peers see them, prepared afresh on each day."""
        return [sparse_columns(self.X[self.day <= today]) for today in self.days]

    def waiting(self, today: int, reviewed_on: Ints) -> Ints:
        """Return the live rows that have had no review."""
        age = today - self.day
        return np.flatnonzero((age >= 0) & (age < _LIFETIME) & (reviewed_on < 0))

    def yield_of(self, reviewed_on: Ints) -> Run:
        """Count what was found in time, given each row's day of review or -1."""
        is_reviewed = reviewed_on >= 0
        is_stale = is_reviewed & (reviewed_on - self.day >= _LIFETIME)
        found = self.y * (is_reviewed & ~is_stale)
        return {
            "reviews": is_reviewed.sum(),
            "stale": is_stale.sum(),
            "found": found.sum(),
            "value": found @ self.values,
        }


def _of_middle_kind(events: pd.DataFrame) -> Bools:
    """Cluster the events, and say which are in the cluster of middle size."""
    columns = sparse_columns(events)
    width = min(_N_COMPONENTS, columns.shape[1] - 1)
    points = TruncatedSVD(width, random_state=0).fit_transform(columns)
    kinds = KMeans(_N_KINDS, n_init=3, random_state=0).fit_predict(points)
    return np.asarray(kinds == np.bincount(kinds).argsort()[_N_KINDS // 2])


def run(options: Options) -> None:
    """Print the tables, and save every run's figures."""
    n_days = _QUICK_DAYS if options.quick else _N_DAYS
    jobs = [(*job, n_days) for job in split_jobs(options, TO_REVIEW, _N_SEEDS)]
    runs, checks = (
        pd.concat(part, ignore_index=True)
        for part in zip(*options.run(_one_queue, jobs), strict=True)
    )
    runs.to_csv(options.out / "queue.csv", index=False)
    checks.to_csv(options.out / "queue_left.csv", index=False)
    for title, seeks, column in [
        ("Events found", "events", "found"),
        ("Value found", "value", "value"),
    ]:
        own = runs[runs["seeks"] == seeks]
        means = own.pivot_table(column, "method", "table", sort=False)
        show_table(title, with_mean(means))
    stale = runs.groupby("method", sort=False)[["reviews", "stale"]].sum()
    show_table("All reviews, and those of retired rows", stale)
    checks["width"] = checks["high"] - checks["low"]
    checks["coverage"] = checks["left"].between(checks["low"], checks["high"])
    groups = checks.drop(columns=["table", "seed"]).groupby(["seeks", "counts", "day"])
    show_table("Left among the live rows", groups.mean().assign(checks=groups.size()))


@threadpool_limits.wrap(1)
@quietly()
def _one_queue(
    name: str, path: Path, seed: int, n_days: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    arrivals = Arrivals.of(pd.read_csv(path), seed, n_days)
    runs, checks = [], []
    for seeks, peers in [("events", list(_PEERS)), ("value", ["blend"])]:
        by_value = seeks == "value"
        ours, left = _ours(arrivals, seed, by_value)
        reviews = {OURS: ours} | {p: greedy(arrivals, p, seed, by_value) for p in peers}
        runs += [
            {"method": method, "seeks": seeks, **arrivals.yield_of(reviewed_on)}
            for method, reviewed_on in reviews.items()
        ]
        checks.append(left.assign(seeks=seeks))
    where = {"table": name, "seed": seed}
    return pd.DataFrame(runs).assign(**where), pd.concat(checks).assign(**where)


def _ours(arrivals: Arrivals, seed: int, by_value: bool) -> tuple[Ints, pd.DataFrame]:
    """Return each row's day of review, and the estimates at the end of each week."""
    budget, n_days = _BATCHES_A_DAY * _BATCH, len(arrivals.days)
    ranker = ActiveBipartiteRanker(goal="find", budget=budget, random_state=seed)
    reviewed_on, checks = np.full(arrivals.y.size, -1), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "queue.campaign")
        for today in arrivals.days:
            new = arrivals.day == today
            X, time = arrivals.X[new], arrivals.day[new]
            values = arrivals.values[new] if by_value else None
            if today == 0:
                campaign = Campaign.create(
                    path, X, ranker=ranker, values=values, time=time, lifetime=_LIFETIME
                )
            else:
                campaign.append(X, values=values, time=time, budget=budget)
            for _ in range(_BATCHES_A_DAY):
                rows = campaign.ask(_BATCH).index
                campaign.tell(pd.Series(arrivals.y[rows], rows))
                reviewed_on[rows] = today
            if today + 1 in (n_days // 2, n_days):
                waiting = arrivals.waiting(today, reviewed_on)
                missed = arrivals.values[waiting[arrivals.y[waiting] == 1]]
                checks.append(
                    _checked(campaign, missed, by_value).assign(day=today + 1)
                )
    return reviewed_on, pd.concat(checks)


def _checked(campaign: Campaign, missed: Floats, by_value: bool) -> pd.DataFrame:
    """Put the estimates beside the truth, given the values of the live events left."""
    said = campaign.status().estimate
    assert said is not None
    rows = [("events", missed.size, said.events_left, *said.events_left_interval)]
    value = [("value", missed.sum(), said.value_left, *said.value_left_interval)]
    columns = ["counts", "left", "estimate", "low", "high"]
    return pd.DataFrame(rows + value * by_value, columns=columns)


def greedy(arrivals: Arrivals, peer: str, seed: int, by_value: bool = False) -> Ints:
    """Review a peer's top live rows, and return each row's day of review or -1.

    An isolation forest picks until both classes are known.
    """
    rng, reviewed_on = np.random.default_rng(seed), np.full(arrivals.y.size, -1)
    asked = np.zeros(0, dtype=np.int64)
    for today in np.repeat(arrivals.days, _BATCHES_A_DAY):
        X, y = arrivals.columns_by_day[today], arrivals.y[asked]
        rows = rng.permutation(arrivals.waiting(today, reviewed_on))
        if 0 < y.sum() < y.size:
            scores = sum(
                weight
                * _MODELS[name](seed).fit(X[asked], y).predict_proba(X[rows])[:, 1]
                for name, weight in _PEERS[peer].items()
            ) * (arrivals.values[rows] if by_value else 1)
        else:
            isolation = IsolationForest(n_estimators=50, random_state=seed)
            scores = -isolation.fit(X[rows]).score_samples(X[rows])
        batch = rows[np.argsort(-scores, kind="stable")[:_BATCH]]
        asked, reviewed_on[batch] = np.append(asked, batch), today
    return reviewed_on
