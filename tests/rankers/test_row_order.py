"""A Series in another order than the table is never read in silence."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skactiverank import (
    ActiveBipartiteRanker,
    Campaign,
    PassiveRanker,
    Scorecard,
    datasets,
    evaluate,
)
from skactiverank.benchmarks import compare

X, Y = datasets.make_credit(200, random_state=0)
X = X[["age", "amount"]]
PRICES, SORTED = X["amount"], Y.sort_values()
IDS = pd.Series(X.index + 1000)


def fit(y=None, **arguments):
    return ActiveBipartiteRanker(budget=40, n_rounds=1, random_state=0).fit(
        X, y, **arguments
    )


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("costs", lambda ask, _: fit(oracle=ask, costs=PRICES.sort_values())),
        ("groups", lambda ask, _: fit(oracle=ask, groups=X["age"].sort_values())),
        ("y", lambda ask, _: fit(SORTED)),
        ("y", lambda ask, _: fit(SORTED.to_frame(), oracle=ask)),
        ("y", lambda ask, _: fit(Y.set_axis(IDS)[::-1], oracle=ask, sample_ids=IDS)),
        ("sample_ids", lambda ask, _: fit(oracle=ask, sample_ids=IDS[::-1])),
        ("y", lambda *_: PassiveRanker().fit(X, SORTED)),
        (
            "groups",
            lambda *_: PassiveRanker().fit(X.to_numpy(), SORTED, groups=X["age"]),
        ),
        ("y", lambda *_: Scorecard().fit(X, SORTED)),
        ("y", lambda *_: compare(X, SORTED)),
        ("y", lambda *_: fit(Y).score(X, SORTED)),
        ("y", lambda *_: fit(Y).roc_curve(X, SORTED)),
        ("sample_weight", lambda *_: fit(Y).score(X, Y, PRICES[::-1])),
        ("y", lambda _, path: Campaign.create(path, X, SORTED)),
        ("sample_ids", lambda _, path: Campaign.create(path, X, sample_ids=IDS[::-1])),
        ("y_old", lambda ask, _: fit(oracle=ask, earlier=(X, SORTED))),
        ("y", lambda ask, _: evaluate(X["age"], SORTED, oracle=ask)),
        ("costs", lambda _, path: Campaign.create(path, X, costs=PRICES[::-1])),
        (
            "costs",
            lambda _, path: Campaign.create(path, X[:99], costs=PRICES[:99]).append(
                X[99:], costs=PRICES[99:].sort_values()
            ),
        ),
    ],
)
def test_it_is_refused_before_any_label(name, call, recorder, tmp_path):
    with pytest.raises(ValueError, match=f"index of {name} .* another order"):
        call(oracle := recorder(Y), tmp_path / "c.db")
    assert not oracle.calls


def test_the_same_order_in_another_type_of_index_is_taken():
    ranker = fit(Y.set_axis(X.index.astype("Int64")))
    assert np.array_equal(ranker.labels_, Y[ranker.labels_.index])


def test_a_polars_query_with_no_fixed_order_is_refused():
    rows = pl.from_pandas(X.assign(y=Y)).lazy().unique()
    with pytest.raises(ValueError, match="Collect it once"):
        PassiveRanker().fit(rows.drop("y"), rows.collect()["y"])
    rows = rows.sort("amount", "age", "y")
    assert PassiveRanker(budget=40).fit(rows.drop("y"), rows.collect()["y"]).n_labels_


def test_an_index_that_names_other_rows_says_nothing_of_the_order():
    ranker = fit(Y, costs=PRICES.set_axis(X.index + 1000))
    assert ranker.cost_ == PRICES[ranker.labels_.index].sum()
