"""Pools that stay on Dask's workers."""

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy.special import expit

from skactiverank import ActiveBipartiteRanker, simulate
from skactiverank.benchmarks import compare

N_PARTS, PART_ROWS, N_COLUMNS = 80, 40_000, 40
WORKER_BYTES = 480_000_000


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 150, "random_state": 0, **settings})


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("skactiverank._estimators._distributed._SAMPLE_ROWS", 600)
    monkeypatch.setattr("skactiverank._estimators._distributed._ROWS_PER_LABEL", 1)


@pytest.mark.slow
def test_a_pool_that_fits_in_the_sample_gives_the_in_memory_result(credit, tmp_path):
    X, y, X_test, y_test = credit
    dd.from_pandas(X.assign(y=y), npartitions=4).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path)
    lazy, eager = (
        ranker().fit(stored.drop(columns="y"), stored["y"]),
        ranker().fit(X, y),
    )
    assert lazy.queries_.equals(eager.queries_)
    assert np.array_equal(lazy.predict_rank(X_test), eager.predict_rank(X_test))
    assert lazy.score(dd.from_pandas(X_test, npartitions=2), y_test) == eager.score(
        X_test, y_test
    )


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["learned", "quantile"])
def test_cell_counts_and_ids_are_the_whole_pool_s(partition, credit, small_sample):
    X, y = credit[0][["utilisation", "income"]], credit[1]
    frame = dd.from_pandas(
        X.assign(owned=pd.Series(y).where(X.index % 15 == 0)), npartitions=5
    )
    fitted = ranker(partition=partition).fit(
        frame[list(X)], frame["owned"], oracle=lambda ids: y[ids]
    )
    assert np.array_equal(fitted.labels_, y[fitted.labels_.index])
    assert not (fitted.labels_.index % 15 == 0).any()
    assert np.array_equal(
        fitted.cells_["n_rows"], np.bincount(fitted.apply(X[X.index % 15 > 0]))
    )
    exact = pd.Series(-fitted.decision_function(X)).rank(method="min")
    assert np.abs(fitted.predict_rank(X) - exact).max() <= (
        40 if partition == "learned" else 0
    )


@pytest.mark.slow
def test_predictions_stay_lazy(credit):
    X, y, *_ = credit
    fitted, frame = ranker().fit(X, y), dd.from_pandas(X, npartitions=3)
    frame = frame.query("index >= 600")  # leaves the first partition empty

    def refuse(*args, **kwargs):
        raise AssertionError("something was computed")

    for method in (
        "decision_function",
        "predict_rank",
        "predict_proba",
        "predict",
        "apply",
    ):
        with dask.config.set(scheduler=refuse):
            result = getattr(fitted, method)(frame)
        assert np.array_equal(result.compute(), getattr(fitted, method)(X[600:]))
    with pytest.raises(ValueError, match="yet now missing"):
        fitted.predict_rank(frame.drop(columns="age"))


def test_bad_input_outside_the_sample_costs_no_label(credit, recorder, small_sample):
    X, oracle = credit[0].copy(), recorder(credit[1])
    frame = dd.from_pandas(X, npartitions=3)
    with pytest.raises(ValueError, match="1,500 rows and sample_ids has 9"):
        ranker().fit(
            frame, oracle=oracle, sample_ids=dd.from_pandas(X["age"][:9], npartitions=2)
        )
    X.loc[777, "amount"] = np.inf
    with pytest.raises(ValueError, match="Column 'amount' holds infinite"):
        ranker().fit(dd.from_pandas(X, npartitions=3), oracle=oracle)
    assert not oracle.calls


@pytest.fixture(scope="module")
def cluster():
    # Workers are killed past 95% of their limit, so finishing shows that it held.
    settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": WORKER_BYTES}
    with (
        dask.config.set(
            {
                "distributed.scheduler.allowed-failures": 0,
                "distributed.worker.memory.pause": False,
            }
        ),
        LocalCluster(
            host="127.0.0.1", dashboard_address="127.0.0.1:0", **settings
        ) as local,
        Client(local) as client,
    ):
        yield client


@pytest.mark.slow
@pytest.mark.xdist_group("cluster")
def test_a_pool_larger_than_the_workers_memory(cluster):
    def make(number):
        """Only two columns matter; the rest are ballast."""
        signal = np.random.default_rng(number).normal(size=(PART_ROWS, 2))
        values = np.hstack([signal, np.zeros((PART_ROWS, N_COLUMNS - 2))])
        return pd.DataFrame(values).add_prefix("x")

    def labels(X):
        chance = expit(1.5 * X["x0"] - X["x1"] ** 2 - 1).to_numpy()
        return np.random.default_rng(len(X)).random(len(X)) < chance

    assert N_PARTS * PART_ROWS * N_COLUMNS * 8 > 2 * WORKER_BYTES
    signal = pd.concat([make(number)[["x0", "x1"]] for number in range(N_PARTS)])
    y, X_test = labels(signal), make(N_PARTS)
    pool = dd.from_map(make, range(N_PARTS), meta=X_test[:0])
    lazy = ranker(budget=500).fit(pool, oracle=lambda ids: y[ids])
    in_memory = ranker(budget=500).fit(
        pd.concat(map(make, range(5))), y[: 5 * PART_ROWS]
    )
    assert lazy.cells_["n_rows"].sum() == N_PARTS * PART_ROWS
    assert lazy.labels_.index.max() > 0.9 * N_PARTS * PART_ROWS
    aucs = [fitted.score(X_test, labels(X_test)) for fitted in (lazy, in_memory)]
    assert aucs[0] == pytest.approx(aucs[1], abs=0.01)
    assert aucs[0] > 0.83


@pytest.mark.slow
@pytest.mark.xdist_group("cluster")
def test_comparisons_and_monte_carlo_run_on_the_dask_backend(cluster, grades):
    def work():
        methods = {"ours": ActiveBipartiteRanker()}
        runs = compare(
            *grades, methods, budgets=[200], n_seeds=2, n_jobs=None, verbose=0
        ).runs
        jobs = (
            joblib.delayed(simulate)([0.1, 0.3], random_state=seed) for seed in range(3)
        )
        return runs["auc"].tolist(), [run.n_labels for run in joblib.Parallel()(jobs)]

    def n_executed():
        return sum(
            cluster.run(lambda dask_worker: dask_worker.state.executed_count).values()
        )

    before = n_executed()
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        remote = work()
    assert n_executed() > before
    assert remote == work()
