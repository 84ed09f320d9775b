"""What `evaluate` takes, what it refuses, and how it deals with its oracle."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skactiverank import evaluate
from skactiverank.exceptions import OracleError, RankingWarning
from skactiverank.oracles import CachedOracle

SCORE, Y = [1, 3, 2, 4], [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("scores", "names"),
    [
        (SCORE, ["score"]),
        (np.array([SCORE, SCORE]).T, [0, 1]),
        (pd.Series(SCORE, list("wxyz"), name="bureau"), ["bureau"]),
        (pd.Series(SCORE, dtype="Int64"), ["score"]),
        (pd.Series([Decimal(v) for v in SCORE]), ["score"]),
        (pd.Categorical(list("DBCA"), list("DCBA"), ordered=True), ["score"]),
        (2**62 + np.array(SCORE), ["score"]),
        ([-np.inf, 3, 2, np.inf], ["score"]),
        (pl.Series("bureau", SCORE), ["bureau"]),
        (pl.LazyFrame({"a": SCORE}), ["a"]),
        (pl.DataFrame({"a": SCORE, "b": SCORE}), ["a", "b"]),
        (
            {"a": SCORE, "b": pd.Series(SCORE, [9, 8, 7, 6]), "c": pl.Series(SCORE)},
            list("abc"),
        ),
    ],
)
def test_scores_come_in_any_container(scores, names):
    result = evaluate(scores, Y)
    assert {name: e.auc for name, e in result.estimates.items()} == dict.fromkeys(
        names, 0.75
    )


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ({"a": [1, np.nan, 2, 3]}, {}, "'a' is missing for 1 of 4 rows"),
        (list("ABCD"), {}, "holds 'A', which is not a number"),
        (pd.date_range("2020", periods=4), {}, "not a number"),
        ([2, 2, 2, 2], {}, "the same score"),
        (pd.DataFrame(np.eye(4)[:, :2], columns=["a", "a"]), {}, "twice"),
        ({"a": SCORE, "b": [1, 2]}, {}, "same length"),
        ({}, {}, "one or more"),
        ({"a": pd.Series(SCORE), "b": pd.Series(SCORE)[::-1]}, {}, "different indexes"),
        ([SCORE, SCORE], {}, "Each score is a column"),
        ("champion", {}, "must be a table"),
        (SCORE, {"budget": 0}, "budget"),
        (SCORE, {"groups": [1, 1, 1, 1]}, "one group"),
        (SCORE, {"sample_ids": list("aabc")}, "each row once"),
        (SCORE, {"oracle": None}, "needs an oracle"),
    ],
)
def test_bad_input_is_refused_before_any_label(scores, options, message, recorder):
    oracle = recorder(Y)
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(scores, **{"oracle": oracle} | options)
    assert not oracle.calls


def test_the_budget_and_the_rounds_are_kept(scored, recorder):
    scores, y = scored
    oracle = recorder(y)
    result = evaluate(scores, oracle=oracle, budget=100, n_rounds=3, random_state=0)
    assert [ids.size for ids in oracle.calls] == [34, 33, 33]
    assert result.labels.index.tolist() == oracle.asked.tolist()
    assert result.labels.index.is_unique
    assert result.stop_reason == "budget"
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    with pytest.raises(KeyError, match="champion"):
        result.difference("challenger", "nobody")


def test_ids_words_mappings_and_skips(scored):
    scores, y = scored
    ids = [f"L{row}" for row in range(y.size)]
    answers = dict(zip(ids, np.where(y, "bad", "good").tolist(), strict=True))
    answers |= dict.fromkeys(ids[::4])
    result = evaluate(
        scores,
        oracle=lambda asked: {key: answers[key] for key in reversed(asked)},
        budget=400,
        sample_ids=ids,
        pos_label="bad",
        random_state=0,
    )
    assert result.labels.to_dict().items() <= answers.items()
    assert result.labels.size == 400
    skipped = result.queries["status"] == "skipped"
    assert result.queries["weight"].isna().equals(skipped)
    assert result.queries["weight"].sum() == pytest.approx(1, abs=0.1)
    low, high = result.estimates["champion"].event_rate_interval
    assert low < y.mean() < high
    assert "skipped rows" in " ".join(str(result).split())


def test_skipped_rows_leave_doubt_when_all_rows_were_asked(scored):
    scores, y = scored
    answers = np.where(np.arange(y.size) % 2, y, np.nan)
    result = evaluate(scores, oracle=lambda i: answers[i], budget=None, n_rounds=2)
    assert np.ptp(result.estimates["champion"].auc_interval) > 0.03


def test_an_error_carries_the_paid_labels_and_a_cache_resumes(
    scored, tmp_path, recorder
):
    scores, y = scored
    oracle = recorder(y)

    def failing(ids):
        if len(oracle.calls) == 2:
            raise ConnectionError("down")
        return oracle(ids)

    options = {"budget": 90, "n_rounds": 3}
    with pytest.raises(OracleError) as error:
        evaluate(scores, oracle=CachedOracle(failing, tmp_path / "c.db"), **options)
    assert error.value.labels.index.tolist() == oracle.asked.tolist()
    result = evaluate(scores, oracle=CachedOracle(oracle, tmp_path / "c.db"), **options)
    assert result.labels.index.tolist() == oracle.asked.tolist()


def test_minus_one_for_outliers_is_pointed_out(scored):
    scores, y = scored
    with pytest.warns(RankingWarning, match="pos_label=-1"):
        evaluate(scores, oracle=lambda i: 1 - 2 * y[i], budget=200, random_state=0)
