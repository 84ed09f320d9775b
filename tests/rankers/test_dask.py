"""Pools that stay on Dask's workers."""

import threading

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_info, threadpool_limits

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    Scorecard,
    evaluate,
    simulate,
)
from skactiverank._base._numerics import one_blas_thread
from skactiverank.benchmarks import compare

N_PARTS, PART_ROWS, N_COLUMNS = 80, 40_000, 40
WORKER_BYTES = 480_000_000


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 150, "random_state": 0, **settings})


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("skactiverank._rankers._dask._SAMPLE_ROWS", 600)
    monkeypatch.setattr("skactiverank._rankers._dask._ROWS_PER_LABEL", 1)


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
    # Kolmogorov's 95% bound, for a sample of 600 from 1,400 rows.
    slack = 1.36 * 1400 * np.sqrt(1 / 600 - 1 / 1400) * (partition == "learned")
    assert np.abs(fitted.predict_rank(X) - exact).max() <= slack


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


def simulated(n=900):
    """Rows whose label, price and group all follow from `x`, indexed by their ids."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n)})
    table = table.assign(
        id=table.index, y=(table["x"] > 0.5) * 1, price=table["x"] ** 2
    )
    return table.assign(owned=table["y"].where(table["id"] % 9 == 0))


TABLE = simulated()


def merged():
    left, right = TABLE[["id", "x"]], TABLE.drop(columns="x")[::-1]
    return dd.from_pandas(left, npartitions=4).merge(
        dd.from_pandas(right, npartitions=3, sort=False), on="id"
    )


def scrambled():
    """What a shuffle may do, for certain, and out of the sight of Dask's planner."""
    return dd.from_pandas(TABLE, npartitions=3).map_partitions(
        lambda part: part.sample(frac=1, ignore_index=True)
    )


def by_id(ids):
    return TABLE["y"].to_numpy()[ids]


@pytest.mark.parametrize("make", [merged, scrambled])
def test_a_row_s_values_id_label_and_price_travel_together(make, small_sample):
    frame = make()
    X = frame[["x", "z"]].fillna(0)
    fitted = ranker(budget=60, n_rounds=1).fit(
        X,
        frame["owned"],
        oracle=by_id,
        sample_ids=frame["id"],
        groups=frame["id"] // 2,
        costs=frame["price"],
    )
    asked = fitted.labels_.index
    assert fitted.cost_ == pytest.approx(TABLE["price"][asked].sum())
    assert (asked % 9 > 0).all()
    assert fitted.cells_["n_rows"].sum() == 800
    truth = roc_auc_score(TABLE["y"], fitted.decision_function(TABLE[["x", "z"]]))
    assert fitted.score(X, frame["y"]) == pytest.approx(truth)
    assert truth > 0.99


def test_one_seed_asks_a_merged_pool_the_same_rows(small_sample):
    def asked():
        frame, model = merged(), PassiveRanker(budget=30, random_state=0)
        return model.fit(frame[["x"]], oracle=by_id, sample_ids=frame["id"]).labels_

    assert asked().equals(asked())


@pytest.mark.parametrize("make", [merged, scrambled])
@pytest.mark.parametrize(
    "arguments",
    [
        lambda frame: {},
        lambda frame: {"sample_ids": frame["id"].compute().to_numpy()},
        lambda frame: {"sample_ids": frame["id"], "costs": frame["price"].persist()},
    ],
    ids=["positions", "array", "computed apart"],
)
def test_positions_in_a_shuffled_pool_are_refused(make, arguments, recorder):
    frame, oracle = make(), recorder(TABLE["y"])
    with pytest.raises(ValueError, match="another order each time"):
        ranker().fit(frame[["x", "z"]], oracle=oracle, **arguments(frame))
    assert not oracle.calls


def test_what_works_in_memory_takes_no_shuffled_column(tmp_path):
    frame = merged()
    for call in (
        lambda: Scorecard().fit(frame[["x"]], frame["y"]),
        lambda: Campaign.create(tmp_path / "c", frame[["x"]], sample_ids=frame["id"]),
        lambda: ranker().fit(frame[["x"]].compute(), frame["y"]),
        lambda: evaluate(frame["x"].compute(), frame["y"]),
    ):
        with pytest.raises(ValueError, match=r"in memory|another order each time"):
            call()


def test_a_pool_in_a_fixed_order_takes_columns_from_elsewhere(small_sample):
    X, model = merged().set_index("id")[["x"]], PassiveRanker(budget=40, random_state=0)
    for y in (TABLE["y"].to_numpy(), dd.from_pandas(TABLE["y"], npartitions=2)):
        assert model.fit(X, y).score(TABLE[["x"]], TABLE["y"]) > 0.99
    with pytest.raises(ValueError, match=r"index of y .* another order"):
        model.fit(X, TABLE["y"].sort_values())
    frame = dd.from_pandas(TABLE, npartitions=2)
    with pytest.raises(ValueError, match=r"index of y .* another order"):
        model.fit(frame[["x"]].map_partitions(lambda part: part[::-1]), frame["y"])


def test_lazy_results_are_those_of_the_model_that_was_asked():
    X, model = TABLE[["x", "z"]][:200], ranker(budget=40, n_rounds=1)
    model.fit(X, TABLE["y"][:200])
    names = "decision_function", "predict_proba", "predict_rank", "apply", "explain"
    frame = dd.from_pandas(X, npartitions=2)
    results = [(getattr(model, n)(frame), getattr(model, n)(X)) for n in names]
    model.fit(X, 1 - TABLE["y"][:200])
    for lazy, expected in results:
        assert np.array_equal(lazy.compute(), expected)
    assert np.array_equal(model.predict(frame).compute(), model.predict(X))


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
def test_rows_travel_together_through_a_cluster_s_shuffle(cluster):
    frame, model = merged(), PassiveRanker(budget=60, random_state=0)
    model.fit(frame[["x", "z"]], oracle=by_id, sample_ids=frame["id"])
    assert model.score(frame[["x", "z"]], frame["y"]) > 0.99
    with pytest.raises(ValueError, match="another order each time"):
        model.fit(frame[["x", "z"]], oracle=by_id)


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


@pytest.mark.slow
def test_an_estimator_sees_no_made_up_row(grades):
    X, y = grades[0].assign(x=np.arange(2000) % 7), np.array(["good", "bad"])[grades[1]]
    encoder = make_column_transformer(
        (OneHotEncoder(), ["grade"]), remainder="passthrough"
    )
    strict = make_pipeline(encoder, LogisticRegression())
    fitted = ranker(estimator=strict, pos_label="bad").fit(X, y)
    frame = dd.from_pandas(X, npartitions=4).query("index >= 600")
    for method, settings in [
        *((name, {}) for name in ("decision_function", "predict_proba", "predict")),
        *((name, {}) for name in ("predict_rank", "apply")),
        ("predict_rank", {"pct": True}),
    ]:
        lazy = getattr(fitted, method)(frame, **settings)
        found = lazy.compute()
        assert np.array_equal(found, getattr(fitted, method)(X[600:], **settings))
        assert np.all(lazy.dtypes == found.dtypes)
    with pytest.raises(ValueError, match="feature names"):
        fitted.predict_rank(frame[["x"]])


def blas_threads():
    return {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}


def test_blas_is_restored_when_the_first_thread_in_is_the_first_out():
    inside, may_leave = threading.Event(), threading.Event()

    @one_blas_thread()
    def later():
        inside.set()
        may_leave.wait()

    with threadpool_limits(2, "blas"):
        before, thread = blas_threads(), threading.Thread(target=later)
        with one_blas_thread(), one_blas_thread():
            thread.start()
            inside.wait()
            during = blas_threads()
        may_leave.set()
        thread.join()
        assert (during, blas_threads()) == ({1}, before)


@pytest.mark.slow
def test_a_threaded_prediction_leaves_blas_as_it_was(credit):
    fitted = ranker().fit(*credit[:2])
    scores = fitted.decision_function(dd.from_pandas(credit[2], npartitions=12))
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        for _ in range(3):
            scores.compute(scheduler="threads", num_workers=4)
            assert blas_threads() == before
