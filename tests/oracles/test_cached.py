import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from skactiverank import ActiveBipartiteRanker, PassiveRanker, evaluate
from skactiverank.exceptions import OracleError, RankingWarning
from skactiverank.oracles import CachedOracle

FIXTURES = Path(__file__).parents[1] / "fixtures"


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 150, "random_state": 0, **settings})


@pytest.mark.slow
@pytest.mark.parametrize("trouble", [KeyboardInterrupt, ConnectionError])
@pytest.mark.parametrize("seed", [0, None])
def test_an_interrupted_fit_pays_for_nothing_twice(trouble, seed, credit, tmp_path):
    X, y, X_test, _ = credit
    paid, fail_at = [], [77]

    def analyst(ids):
        for i in ids:
            if len(paid) in fail_at:
                raise trouble
            paid.append(i)
            yield y[i]

    with pytest.raises((KeyboardInterrupt, OracleError)):
        ranker(random_state=seed).fit(
            X, oracle=CachedOracle(analyst, tmp_path / "c.db")
        )
    fail_at.clear()
    resumed = ranker(random_state=seed).fit(
        X, oracle=CachedOracle(analyst, tmp_path / "c.db")
    )
    assert paid == resumed.labels_.index.tolist()
    if seed is not None:
        assert np.array_equal(
            resumed.predict_proba(X_test), ranker().fit(X, y).predict_proba(X_test)
        )


def test_chunks_limit_what_an_interruption_costs(tmp_path, recorder):
    inner = recorder(np.arange(5) % 2)
    oracle = CachedOracle(inner, tmp_path / "c.db", chunk_size=2)
    with pytest.raises(OracleError, match="IndexError"):
        oracle([0, 1, 2, 3, 99])
    inner.calls.clear()
    assert oracle([3, 4, 0, 4]) == [1, 0, 0, 0]
    assert inner.asked.tolist() == [4]


@pytest.mark.slow
def test_a_mistaken_answer_is_asked_again_and_good_ones_are_not(
    grades, tmp_path, recorder
):
    X, y = grades
    first = ranker().fit(X, y).labels_.index
    wrong = y.astype(float)
    wrong[first[3]] = 0.4
    broken, mended = recorder(wrong), recorder(y)
    with pytest.raises(OracleError, match="probability"):
        ranker().fit(X, oracle=CachedOracle(broken, tmp_path / "c.db"))
    ranker().fit(X, oracle=CachedOracle(mended, tmp_path / "c.db"))
    assert set(broken.asked) & set(mended.asked) == {first[3]}


def test_a_stream_of_the_wrong_length_is_not_kept(tmp_path):
    with pytest.raises(OracleError, match="2 labels for 3 rows"):
        CachedOracle(lambda ids: iter([1, 1]), tmp_path / "c.db")([5, 6, 7])
    assert CachedOracle(lambda ids: [0] * len(ids), tmp_path / "c.db")([5, 6]) == [0, 0]


def test_repeated_queries_replay_each_draw(tmp_path):
    rng, X = np.random.default_rng(0), np.arange(2)[:, None]
    model = ranker(partition="segments", repeat_queries=True, stop="budget")
    noisy = CachedOracle(lambda ids: rng.random(ids.size) < 0.5, tmp_path / "c.db")
    labels = model.fit(X, oracle=noisy).labels_
    assert labels.groupby(level=0).nunique().tolist() == [2, 2]
    silent = CachedOracle(lambda ids: 1 / 0, tmp_path / "c.db")
    pd.testing.assert_series_equal(model.fit(X, oracle=silent).labels_, labels)


@pytest.mark.slow
def test_positions_from_another_pool_are_refused(grades, tmp_path, recorder):
    X, y = grades
    oracle = CachedOracle(recorder(y), tmp_path / "c.db")
    ranker().fit(X, oracle=oracle)
    with pytest.raises(ValueError, match="pool of 2,000 rows"):
        ranker().fit(X[500:], oracle=oracle)


def test_format_1_opens(tmp_path):
    path = shutil.copy(FIXTURES / "oracle-cache-1.db", tmp_path)
    oracle = CachedOracle(lambda ids: 1 / 0, path)
    assert oracle([7, 8, 9]) == [1, 0, None]
    assert oracle(["7", "x'); DROP TABLE answers; --"]) == ["bad", True]


def simulated(seed=0, n=120):
    """A pool with each kind of column. `oracle-cache-2.db` was written on the first."""
    step = np.arange(n) * (7 + 2 * seed)
    return pd.DataFrame(
        {
            "amount": step % 101 / 7,
            "count": step % 13,
            "shop": np.array(["Northgate", "Southgate", None])[step % 11 % 3],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(step % 17, "D"),
            "vector": list(np.column_stack([step % 5, step % 19]) / 3),
        }
    )


POOL = simulated()
TRUTH = (POOL["amount"] > 9).to_numpy() * 1
SORTED, NUMBERS = POOL.sort_values("amount"), POOL[["amount", "count"]]


def buy(path, X, sample_ids=None, inner=lambda ids: TRUTH[ids], **options):
    model = PassiveRanker(budget=30, random_state=0)
    oracle = CachedOracle(inner, path, **options)
    return model.fit(X, oracle=oracle, sample_ids=sample_ids).labels_


@pytest.fixture
def cache(tmp_path):
    """What `buy(path, POOL)` wrote when format 2 was new."""
    return Path(shutil.copy(FIXTURES / "oracle-cache-2.db", tmp_path))


@pytest.mark.parametrize(
    ("X", "ids"),
    [
        (SORTED, None),
        (SORTED.assign(number=range(120)), None),
        (SORTED[["amount"]].to_numpy(), None),
        (SORTED, np.arange(120)),
        (simulated(1), None),
        (simulated(1)[["amount"]], None),
        (simulated(1, 90), np.arange(90)),
        (simulated(1, 150).assign(more=1), np.arange(150)),
        (pd.concat([POOL[:100], simulated(1)[100:]]), np.arange(120)),
        (POOL[["amount"]].add_prefix("other ") * 2, None),
    ],
)
def test_ids_that_name_other_rows_are_refused(X, ids, cache, recorder):
    before, inner = CachedOracle(print, cache).labels(), recorder(TRUTH)
    with pytest.raises(ValueError, match="No label was bought or lost"):
        buy(cache, X, ids, inner)
    assert buy(cache, POOL, None, inner).to_dict() == before.to_dict()
    assert not inner.calls


@pytest.mark.filterwarnings("ignore:.*has not asked for")
@pytest.mark.parametrize(
    ("X", "ids"),
    [
        (POOL.iloc[:, ::-1].assign(more=np.arange(120)), None),
        (POOL.assign(amount=POOL["amount"] + 1), None),
        (POOL.astype({"amount": "float32", "count": float, "shop": "category"}), None),
        (pl.from_pandas(POOL.drop(columns="vector")), None),
        (NUMBERS.to_numpy(), None),
        (SORTED, SORTED.index),
        (SORTED[:80], SORTED.index[:80]),
        (POOL[["amount"]].add_prefix("other ") * 2, np.arange(120)),
    ],
)
def test_the_same_rows_keep_their_labels(X, ids, cache, recorder):
    saved, inner = CachedOracle(print, cache).labels(), recorder(TRUTH)
    labels = buy(cache, X, ids, inner)
    assert np.array_equal(labels, TRUTH[labels.index])
    assert set(labels.index) - set(inner.asked) == set(labels.index) & set(saved.index)


@pytest.mark.parametrize("container", [pd.DataFrame, np.asarray, sparse.csr_array])
def test_a_sort_is_noticed_among_rows_that_are_mostly_equal(container, tmp_path):
    X = np.eye(120)[:, :2]
    buy(tmp_path / "c.db", container(X))
    buy(tmp_path / "c.db", container(X), inner=lambda ids: 1 / 0)
    with pytest.raises(ValueError, match="old position as sample_ids"):
        buy(tmp_path / "c.db", container(X[::-1]))


def test_evaluate_is_checked_too_and_the_check_can_be_waived(cache):
    with pytest.raises(ValueError, match="by row position"):
        evaluate(SORTED["amount"], oracle=CachedOracle(print, cache))
    assert buy(cache, NUMBERS * 2, inner=lambda ids: 1 / 0, check_rows=False).size == 30


def test_a_cache_holds_no_value_and_an_unused_one_binds_to_nothing(tmp_path):
    with pytest.raises(OracleError):
        buy(path := tmp_path / "c.db", SORTED, inner=lambda ids: 1 / 0)
    for X in (POOL.drop(columns="count"), POOL):
        buy(path, X)
    assert not re.search(rb"gate|2024-|\.142857", path.read_bytes())


@pytest.mark.filterwarnings("ignore:.*has not asked for")
def test_format_1_is_bound_to_the_next_pool(tmp_path):
    path = shutil.copy(FIXTURES / "oracle-cache-1.db", tmp_path)
    before = CachedOracle(print, path).labels()
    buy(path, POOL, np.arange(120))
    with pytest.raises(ValueError, match="now name rows with other values"):
        buy(path, simulated(1)[7:9], [7, 8])
    assert (
        before.to_dict().items() <= CachedOracle(print, path).labels().to_dict().items()
    )


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, foreign, newer = (tmp_path / name for name in ("a.csv", "b.db", "c.db"))
    text.write_text("id,label\n" * 50)
    CachedOracle(print, newer)
    for path, statement in [
        (foreign, "CREATE TABLE t (x)"),
        (newer, "PRAGMA user_version = 3"),
    ]:
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)
    for path, message in [
        (text, "not an oracle"),
        (foreign, "not an oracle"),
        (newer, "Upgrade"),
    ]:
        before = path.read_bytes()
        with pytest.raises(ValueError, match=message):
            CachedOracle(print, path)
        assert path.read_bytes() == before
    with pytest.raises(OSError, match="folder exists"):
        CachedOracle(print, tmp_path / "absent" / "c.db")


@pytest.mark.slow
def test_an_early_typo_costs_one_label_and_not_a_whole_class(
    grades, tmp_path, recorder
):
    X, y = grades
    words = np.array(["good", "bad"])[y]
    first = next(i for i in ranker().fit(X, y).labels_.index if y[i] == 0)
    sloppy, mended = (
        recorder(np.where(np.arange(2000) == first, "gold", words)),
        recorder(words),
    )
    for oracle in (sloppy, mended):
        with pytest.raises(OracleError, match=r"classes=\[") as caught:
            ranker(pos_label="bad").fit(
                X, oracle=CachedOracle(oracle, tmp_path / "c.db")
            )
        assert len(caught.value.labels) == len(sloppy.asked)
    settings = {"pos_label": "bad", "classes": ["bad", "good"]}
    ranker(**settings).fit(X, oracle=CachedOracle(mended, tmp_path / "c.db"))
    assert set(sloppy.asked) & set(mended.asked) == {first}


@pytest.mark.slow
@pytest.mark.parametrize("named", [False, True])
def test_cached_labels_that_a_fit_passes_over_are_offered_before_it_buys(
    named, credit, tmp_path
):
    X, y = credit[:2]
    sample_ids = [f"L{row}" for row in range(len(X))] if named else None
    bought = []

    def analyst(ids):
        bought.extend(ids)
        return [y[int(str(key).lstrip("L"))] for key in ids]

    oracle = CachedOracle(analyst, tmp_path / "labels.db")
    ranker = ActiveBipartiteRanker(budget=80, random_state=0)
    for _ in range(2):
        ranker.fit(X, oracle=oracle, sample_ids=sample_ids)
    assert oracle.labels().to_dict() == ranker.labels_.to_dict()

    # The tests turn warnings into errors, so this one stops the fit.
    with pytest.raises(RankingWarning, match="has not asked for") as caught:
        ranker.set_params(random_state=1).fit(X, oracle=oracle, sample_ids=sample_ids)
    assert len(bought) == 80
    advice = re.search(r"y=(.*), oracle=oracle", str(caught.value))[1]
    owned = eval(advice, {"oracle": oracle, "X": X, "sample_ids": sample_ids})
    ranker.fit(X, owned, oracle=oracle, sample_ids=sample_ids)
    assert ranker.cells_["n_rows"].sum() == len(X) - 80


def test_a_damaged_cache_is_called_so_and_left_alone(cache):
    data = cache.read_bytes()
    for damaged in (data[:-1], data[:9000], data[:4096], data[:40], b"X" + data[1:]):
        cache.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged or cut short"):
            CachedOracle(print, cache)
        assert cache.read_bytes() == damaged


def test_a_padded_cache_keeps_its_labels(cache):
    labels = CachedOracle(print, cache).labels()
    with cache.open("r+b") as file:
        file.truncate(2**30 + 1)
    assert CachedOracle(print, cache).labels().equals(labels)
