"""What an oracle may return, and what happens when it does not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skactiverank import ActiveBipartiteRanker
from skactiverank.exceptions import OracleError


def ranker(**settings):
    defaults = {"budget": 120, "batch_size": 40, "random_state": 0}
    return ActiveBipartiteRanker("segments", **{**defaults, **settings})


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrap",
    [
        lambda ids, labels: labels.tolist(),
        lambda ids, labels: labels.astype(float),
        lambda ids, labels: labels[:, None],
        lambda ids, labels: iter(labels),
        lambda ids, labels: dict(zip(ids[::-1], labels[::-1], strict=True)),
        lambda ids, labels: pd.Series(labels),
        lambda ids, labels: pd.Series(labels, ids, dtype="Int64"),
        lambda ids, labels: pd.DataFrame({"label": labels}, ids),
        lambda ids, labels: pl.Series(labels),
    ],
)
def test_every_form_of_answer_gives_the_same_labels(wrap, grades):
    X, y = grades
    labels = ranker().fit(X, oracle=lambda ids: wrap(ids, y[ids])).labels_
    pd.testing.assert_series_equal(labels, ranker().fit(X, y).labels_)
    assert np.array_equal(labels, y[labels.index])


def fail(ids, labels):
    raise ConnectionError("down")


@pytest.mark.parametrize(
    ("spoil", "message", "n_kept"),
    [
        (lambda ids, y: y[:-1], "returned 39 labels for 40 rows", 0),
        (lambda ids, y: None, "returned NoneType", 0),
        (lambda ids, y: np.c_[y, y], r"shape \(40, 2\)", 0),
        (lambda ids, y: np.r_[y[:-1], 2], "2 is a third class", 39),
        (lambda ids, y: np.full(40, 0.37), "looks like a probability", 0),
        (
            lambda ids, y: dict(zip(ids[1:], y[1:], strict=True)),
            "lacks 1 of the 40",
            39,
        ),
        (lambda ids, y: pd.Series(y, ids).sort_index(), "another order", 40),
        (lambda ids, y: pd.Series(y, ids + 5000), "other rows", 0),
        (lambda ids, y: iter(y[1:]), "returned 39 labels for 40 rows", 0),
        (fail, "raised ConnectionError", 0),
    ],
)
def test_a_bad_answer_is_explained_and_paid_labels_are_kept(
    spoil, message, n_kept, grades
):
    X, y = grades
    calls = []

    def oracle(ids):
        calls.append(ids)
        return y[ids] if len(calls) < 3 else spoil(ids, y[ids])

    with pytest.raises(OracleError, match=message) as caught:
        ranker().fit(X, oracle=oracle)
    kept = caught.value.labels
    assert len(kept) == 80 + n_kept
    assert np.array_equal(kept, y[kept.index])


def test_ctrl_c_carries_the_paid_labels_too(grades):
    X, y = grades

    def oracle(ids):
        yield from y[ids[:7]]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        ranker().fit(X, oracle=oracle)
    assert len(caught.value.labels) == 7


def test_lookup_by_label_on_a_shuffled_index_is_caught(grades):
    X, y = grades
    X = X.sample(frac=1, random_state=0)
    y = pd.Series(y).loc[X.index]
    with pytest.raises(OracleError, match=r"y\.iloc\[ids\]"):
        ranker().fit(X, oracle=lambda ids: y[ids])
    by_position = ranker().fit(X, oracle=lambda ids: y.iloc[ids])
    by_label = ranker().fit(X, oracle=lambda ids: y[ids], sample_ids=X.index)
    assert np.array_equal(X.index[by_position.labels_.index], by_label.labels_.index)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_skips_are_free_and_never_asked_again(gap, grades, recorder):
    X, y = grades
    answers = y.astype(object)
    answers[::3] = gap
    oracle = recorder(answers)
    fitted = ranker().fit(X, oracle=oracle)
    skipped = fitted.queries_.query("status == 'skipped'")
    assert fitted.n_labels_ == fitted.cells_["n_labels"].sum() == 120
    assert len(set(oracle.asked)) == len(oracle.asked) == 120 + len(skipped)
    assert (skipped["id"] % 3 == 0).all()
    assert fitted.certificate_.n_skipped == len(skipped) > 0


@pytest.mark.parametrize(
    "settings", [{}, {"partition": "learned"}, {"repeat_queries": True, "budget": None}]
)
def test_an_oracle_that_only_skips_ends_in_an_error(settings, grades):
    with pytest.raises(OracleError, match="skipped all"):
        ranker().set_params(**settings).fit(
            grades[0], oracle=lambda ids: [None] * len(ids)
        )


def test_text_labels_need_pos_label_and_are_kept(grades):
    X, y = grades
    words = np.array(["good", "bad"])[y]
    with pytest.raises(OracleError, match="Set pos_label") as caught:
        ranker().fit(X, oracle=lambda ids: words[ids])
    assert len(caught.value.labels) == 40


def test_repeated_queries_are_fresh_draws():
    rng, X = np.random.default_rng(0), np.arange(3)[:, None]
    rates = np.array([0.2, 0.6, 0.4])
    fitted = ranker(repeat_queries=True, budget=None, batch_size=None)
    fitted.fit(X, oracle=lambda ids: rng.random(ids.size) < rates[ids])
    assert fitted.stop_reason_ == "order_certified"
    assert fitted.predict_rank(X).tolist() == [3, 1, 2]
    with pytest.raises(OracleError, match="Return a list"):
        fitted.fit(X, oracle=lambda ids: dict.fromkeys(ids, 1))


@pytest.mark.slow
def test_rows_that_cannot_be_labelled_do_not_trap_the_training(recorder):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    oracle = recorder(
        np.where(X[:, 1] < 0, X[:, 0] + rng.normal(size=6000) > 1, np.nan)
    )
    fitted = ActiveBipartiteRanker(budget=300, random_state=1).fit(X, oracle=oracle)
    assert fitted.n_labels_ == 300
    assert len(oracle.asked) < 550
    assert len(oracle.calls) < 30


def test_a_cell_that_cannot_be_labelled_is_given_up(grades, recorder):
    X, y = grades
    oracle = recorder(np.where(X["grade"] == "B", np.nan, y))
    fitted = ranker(budget=600).fit(X, oracle=oracle)
    assert fitted.n_labels_ == 600
    assert len(oracle.asked) < 750


def test_a_fresh_index_over_the_whole_pool_is_not_taken_for_ids(grades):
    X, y = grades[0][:40], grades[1]
    with pytest.raises(OracleError, match="may be the order asked") as caught:
        ranker().fit(X, oracle=lambda ids: pd.Series(y[ids]))
    assert caught.value.labels.empty
    assert len(caught.value.answer) == 40


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"n_rounds": 3, "batch_size": 4000}])
def test_repeated_queries_on_learned_cells_cover_the_pool_s_rates(settings):
    rng = np.random.default_rng(0)
    X = rng.random((200, 1))
    rates = (X[:, 0] + (rng.random(200) < 0.5)) / 2
    fitted = ActiveBipartiteRanker(
        "learned",
        budget=20_000,
        repeat_queries=True,
        stop="budget",
        random_state=0,
        **settings,
    ).fit(X, oracle=lambda ids: rng.random(ids.size) < rates[ids])
    truth = pd.Series(rates).groupby(fitted.apply(X)).mean()
    assert truth.between(fitted.cells_["lower"], fitted.cells_["upper"]).all()
    assert fitted.n_labels_ > 4000
