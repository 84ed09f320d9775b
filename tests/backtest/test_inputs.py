"""What `backtest` takes, what it refuses, and what its result says."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skactiverank import backtest, evaluate

P, Y = [0.1, 0.2, 0.3, 0.6, 0.7, 0.8], [0, 1, 0, 1, 0, None]


def said(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"probability": np.multiply(P, 100)},
            "from 0 to 1, and 6 are not, such as 10",
        ),
        ({"probability": [*P[:5], None]}, "such as None at position 5"),
        ({"probability": list("abcdef")}, "such as 'a'"),
        ({"probability": np.c_[P, P]}, "take the event's column"),
        ({"probability": [0, 1] * 3, "y": P}, "holds classes"),
        ({"probability": [], "y": []}, "one number for each row"),
        ({"y": Y[1:]}, "each of the 6 probabilities"),
        ({"y": [None] * 6}, "No row has an outcome"),
        ({"y": ["bad", "good"] * 3}, "Set pos_label"),
        ({"y": [0, 1, 2] * 2}, "Only binary"),
        (
            {"probability": pd.Series(P), "y": pd.Series(Y)[::-1]},
            "y has .* another order",
        ),
        ({"y": pd.Series(Y), "by": pd.Series(P)[::-1]}, "by has .* another order"),
        ({"by": "region"}, "by must hold one value .* got 'region'"),
        ({"edges": [5, 10]}, "rising probabilities"),
        ({"threshold": 20}, "between 0 and 1"),
        ({"probability": P * 500, "y": Y * 500, "by": range(3000)}, "3,000 different"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        backtest(**{"probability": P, "y": Y} | changes)


@pytest.mark.parametrize(
    "wrap", [pl.Series, pd.array, pd.DataFrame, pd.Categorical, tuple]
)
def test_any_kind_of_column_gives_the_same(wrap):
    words, by = ["good", "bad", "good", "bad", "good", None], [*"babab", None]
    result = backtest(wrap(P), wrap(words), by=wrap(by), pos_label="bad")
    assert list(result.segments.index) == ["a", "b", "(missing)"]
    pd.testing.assert_frame_equal(result.segments, backtest(P, Y, by=by).segments)


def test_segments_keep_the_order_of_their_categories():
    by = pd.cut(P, [0, 0.25, 0.65, 0.9, 1], labels=["young", "mid", "old", "unused"])
    assert list(backtest(P, Y, by=by).segments.index) == ["young", "mid", "old"]


def test_one_class_has_tests_but_no_auc():
    result = backtest(P, [0] * 6)
    assert np.isnan(result.overall["auc"])
    assert result.overall["verdict"] == "cautious"
    assert "No outcome is the event, 1, so there is no AUC" in said(result)


def test_the_wrong_column_of_probabilities_is_pointed_out():
    p = np.linspace(0, 1, 100)
    assert "go with fewer events" in said(backtest(1 - p, p > 0.7))


def test_a_handful_or_the_unnamed_set_no_standard_for_approvals():
    by = np.repeat(["few", None, "a", "refused"], [2, 40, 40, 40])
    p = np.repeat([0.1, 0.9], [62, 60])
    y = np.where(p < 0.5, np.arange(p.size) % 2, np.nan)
    result = backtest(p, y, by=by, threshold=0.5)
    ratios = {"a": 1, "few": 2, "refused": 0, "(missing)": 2}
    assert result.segments["approval_ratio"].to_dict() == ratios
    assert "of all 122 rows, with or without an outcome" in said(result)
    assert "not those of applicants" in said(backtest(p[:62], y[:62], threshold=0.5))


def test_the_result_is_frozen_pickles_and_gives_its_limits():
    result = backtest(P, Y, by=list("aabbcc"), threshold=0.5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.threshold = 0.1
    stored = pickle.dumps(result)
    assert b"_rankers" not in stored
    assert repr(pickle.loads(stored)) == repr(result)
    for words in [
        "one-sided, at the 5% level",
        "chance alone would fail",
        "1 row with no outcome",
        "no legal test",
        "must not have been trained",
        "accepted loans alone",
    ]:
        assert words in said(result)


def test_evaluate_points_here_only_when_every_label_is_known():
    score = np.arange(200)
    y = (score % 3 == 0) * 1
    assert "backtest" in repr(evaluate(score, y, budget=40, random_state=0))
    assert "backtest" in repr(evaluate(score, oracle=y.take, budget=None))
    assert "backtest" not in repr(
        evaluate(score, oracle=y.take, budget=40, random_state=0)
    )
