"""A Series in another order than the table is never read in silence."""

import numpy as np
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, datasets, evaluate
from skactiverank.exceptions import RankingWarning

X, Y = datasets.make_credit(200, random_state=0)
X = X[["age", "amount"]]
PRICES, SORTED = X["amount"], Y.sort_values()


def fit(y=None, **arguments):
    return ActiveBipartiteRanker(budget=40, n_rounds=1, random_state=0).fit(
        X, y, **arguments
    )


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("costs", lambda ask, _: fit(oracle=ask, costs=PRICES.sort_values())),
        ("groups", lambda ask, _: fit(oracle=ask, groups=X["age"].sort_values())),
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


def test_labels_stay_matched_by_position_with_a_warning():
    with pytest.warns(RankingWarning, match="index of y .* another order"):
        ranker = fit(SORTED)
    assert np.array_equal(ranker.labels_, SORTED.iloc[ranker.labels_.index])
    with pytest.warns(RankingWarning, match="another order"):
        Scorecard().fit(X, SORTED)


def test_an_index_that_names_other_rows_says_nothing_of_the_order():
    ranker = fit(Y, costs=PRICES.set_axis(X.index + 1000))
    assert ranker.cost_ == PRICES[ranker.labels_.index].sum()
