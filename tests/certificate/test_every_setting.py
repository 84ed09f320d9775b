"""The guarantee holds under each combination of arguments that is accepted.

Labels are simulated from known rates. A run fails if any cell's true rate is outside
its proven range, or the true regret is above the bound. At delta = 0.1, more than four
failures in twelve runs would be a 0.4% chance even if the guarantee were tight.
"""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank.metrics import roc_regret

pytestmark = pytest.mark.slow

N_RUNS, MOST_FAILURES = 12, 4
LEARNED = {"estimator": LogisticRegression(), "holdout": 0.8, "n_cells": 3}


def ranker(seed, **settings):
    common = {"delta": 0.1, "stop": "budget", "budget": 1500, "random_state": seed}
    return ActiveBipartiteRanker(**common | (settings or {"partition": "segments"}))


def fails(result, X, rates):
    """Compare with the mean rate of these rows in each cell."""
    cells = result.cells_
    truth = pd.Series(rates).groupby(result.apply(X)).mean().reindex(cells.index)
    regret = roc_regret(
        -cells["event_rate"].rank(method="first", ascending=False),
        truth,
        cells["n_rows"],
    )
    inside = truth.between(cells["lower"], cells["upper"]).all()
    assert (cells["upper"] - cells["lower"]).min() < 0.5  # it claims something
    return not inside or regret > result.certificate_.regret_bound


def population(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"grade": rng.integers(3, size=n_rows)})
    rates = np.array([0.1, 0.25, 0.5])[X["grade"]]
    return X, rates, (rng.random(n_rows) < rates).astype(int), rng


@pytest.mark.parametrize("n_rounds", [None, 4])
def test_repeats_with_random_skips_on_few_unequal_rows(n_rounds):
    X, failures = pd.DataFrame({"cell": np.repeat([0, 1], 20)}), 0
    rates = np.r_[np.tile([0.0, 0.6], 10), np.tile([0.1, 0.9], 10)]
    for seed in range(N_RUNS):
        rng = np.random.default_rng(seed)

        def oracle(rows, rng=rng):
            labels = rng.random(rows.size) < rates[rows]
            return np.where(rng.random(rows.size) < 0.002, np.nan, labels)

        result = ranker(
            seed,
            partition="segments",
            repeat_queries=True,
            budget=30_000,
            n_rounds=n_rounds,
        )
        failures += fails(result.fit(X, oracle=oracle), X, rates)
        assert result.n_labels_ == 30_000 or n_rounds
    assert failures <= MOST_FAILURES


@pytest.mark.parametrize("n_rounds", [1, 2, None])
@pytest.mark.parametrize(
    "settings", [{"partition": "segments"}, LEARNED], ids=["fixed", "learned"]
)
def test_skips_rounds_and_biased_owned_labels(settings, n_rounds):
    failures = 0
    for seed in range(N_RUNS):
        X, rates, y, rng = population(seed, 4000)
        owned = np.where((y == 1) & (rng.random(y.size) < 0.5), 1, np.nan)
        # Among the rows that are left, events are rarer.
        rates = rates / (2 - rates)
        answers = np.where(rng.random(y.size) < 0.1 * (1 + X["grade"]), np.nan, y)
        result = ranker(seed, n_rounds=n_rounds, **settings)
        result.fit(X, owned, oracle=answers.__getitem__)
        failures += fails(result, X[np.isnan(owned)], rates[np.isnan(owned)])
    assert failures <= MOST_FAILURES


@pytest.mark.parametrize(
    "settings", [{"partition": "segments"}, LEARNED], ids=["fixed", "learned"]
)
def test_events_that_come_sooner_or_unasked(settings, tmp_path):
    failures = 0
    for seed in range(N_RUNS):
        X, rates, y, rng = population(seed, 2500)
        campaign = Campaign.create(
            tmp_path / f"{seed}.db", X, ranker=ranker(seed, **settings)
        )
        found = np.flatnonzero((y == 1) & (rng.random(y.size) < 0.5))
        campaign.tell(dict.fromkeys(found, 1), unasked=True)
        for last in (False, False, True):
            ids = campaign.ask(400).index
            back = ids[(y[ids] == 1) | (np.arange(ids.size) < 50)] if last else ids
            campaign.tell(dict(zip(back, y[back], strict=True)))
        result = campaign.ranker()
        assert not set(found) & set(result.labels_.index)
        failures += fails(result, X, rates)
    assert failures <= MOST_FAILURES


def test_a_dask_frame_that_is_sampled(monkeypatch):
    monkeypatch.setattr("skactiverank._rankers._dask._SAMPLE_ROWS", 2000)
    monkeypatch.setattr("skactiverank._rankers._dask._ROWS_PER_LABEL", 1)
    failures = 0
    for seed in range(N_RUNS):
        X, rates, y, _ = population(seed, 6000)
        pool = dd.from_pandas(X, npartitions=2)
        failures += fails(ranker(seed).fit(pool, oracle=y.__getitem__), X, rates)
    assert failures <= MOST_FAILURES
    with pytest.raises(ValueError, match="cannot be used on a Dask frame"):
        ranker(0, repeat_queries=True).fit(pool, oracle=y.__getitem__)


def test_nothing_is_certified_until_the_cells_are_frozen(tmp_path):
    X, _, y, _ = population(0, 4000)
    settings = ranker(0, n_rounds=1, **LEARNED)
    campaign = Campaign.create(tmp_path / "c.db", X, ranker=settings)
    ids = campaign.ask().index
    campaign.tell(dict(zip(ids[:-50], y[ids[:-50]], strict=True)))
    midway = campaign.ranker()
    assert (midway.certificate_.regret_bound, midway.certificate_.n_labels) == (1, 0)
    assert (midway.cells_["upper"] - midway.cells_["lower"]).min() == 1
    assert "provisional" in str(midway.certificate_)
    campaign.tell(dict(zip(ids, y[ids], strict=True)))
    assert campaign.ranker().certificate_.regret_bound < 1
