"""The scorecard on its own."""

import ast
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from skactiverank import Scorecard
from skactiverank._models._scorecard._estimator import card_of
from skactiverank._models._scorecard._fit import cheapest_runs
from skactiverank._tables._source import as_table
from skactiverank.exceptions import RankingWarning


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks([Scorecard()])
def test_estimator_checks(estimator, check):
    check(estimator)


def risk(model, X):
    return model.predict_proba(X)[:, 1]


def points_of(table, X):
    """Add up a points table as a validator would, from its text alone."""
    total = np.full(len(X), table["points"].iloc[0])
    for name, rows in table[1:].groupby("column"):
        values, found = X[name], np.full(len(X), np.nan)
        read = pd.Timestamp if values.dtype.kind == "M" else float
        for text, points in zip(rows["bin"], rows["points"], strict=True):
            if text == "missing":
                inside = values.isna()
            elif text == "rare or unseen":
                inside = values.notna() & np.isnan(found)
            elif text == "any value":
                inside = values.notna()
            elif text.startswith("< "):
                inside = values < read(text[2:])
            elif text.startswith(">= "):
                inside = values >= read(text[3:])
            elif text.startswith("["):
                inside = values.between(*map(read, text[1:-1].split(", ")), "left")
            else:
                inside = values.isin(ast.literal_eval(f"[{text}]"))
            assert np.isnan(found[inside]).all()
            found[inside] = points
        total += found
    return total


@pytest.fixture(scope="module")
def fitted(credit):
    return Scorecard({"income": -1, "utilisation": 1}).fit(*credit[:2])


def test_it_ranks_as_well_as_a_regression_on_prepared_columns(fitted, credit):
    X, y, X_test, y_test = credit

    def prepared(rows):
        numbers = rows.select_dtypes(["number", "bool"]).astype(float)
        return np.log1p(numbers.fillna(X.median(numeric_only=True)))

    peer = LogisticRegression(max_iter=1000).fit(prepared(X), y)
    ours = risk(fitted, X_test)
    assert roc_auc_score(y_test, ours) > roc_auc_score(
        y_test, risk(peer, prepared(X_test))
    )
    assert risk(fitted, X).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize("scale", [(20, 600, 50), (40, -10, 0.5)])
def test_the_points_add_up_to_the_scaled_score(fitted, credit, scale):
    X = credit[2].assign(purpose=credit[2]["purpose"].replace("car", "boat"))
    X.loc[X.index[::7], ["age", "purpose", "applied_on"]] = None
    pdo, base_points, base_odds = scale
    odds = 1 / risk(fitted, X) - 1
    expected = base_points + pdo * np.log2(odds / base_odds)
    np.testing.assert_allclose(points_of(fitted.points(*scale), X), expected, atol=1e-8)


def test_bins_are_few_and_round(fitted):
    table = fitted.points()[1:]
    assert table.groupby("column").size().max() <= 11
    np.testing.assert_allclose(table.groupby("column")["share"].sum(), 1)
    for part in card_of(fitted).characteristics:
        if part.column.kind == "number":
            shown = np.array([float(part.show_edge(edge)) for edge in part.edges])
            assert all(float(f"{edge:.3g}") == edge for edge in shown)
            np.testing.assert_array_equal(
                part.edges, np.minimum(shown, shown.astype("f4"))
            )


def test_missing_values_are_learned_or_else_average(fitted):
    points = fitted.points().set_index(["column", "bin"])["points"]
    assert points["income", "missing"] < -3
    assert points["utilisation", "missing"] == 0
    assert points["purpose", "missing"] == points["purpose", "rare or unseen"] == 0


def test_the_event_can_be_the_first_class(fitted, credit):
    X, y, X_test, _ = credit
    words = clone(fitted).set_params(pos_label="bad").fit(X, np.where(y, "bad", "good"))
    assert (words.event_, list(words.classes_)) == ("bad", ["bad", "good"])
    np.testing.assert_array_equal(
        words.predict_proba(X_test)[:, 0], risk(fitted, X_test)
    )
    pd.testing.assert_frame_equal(words.points(), fitted.points())
    assert words.to_sql("t") == fitted.to_sql("t")


def test_a_guessed_event_is_pointed_out_where_it_matters(credit):
    X, y, *_ = credit
    words = np.where(y, "bad", "good")
    with pytest.warns(RankingWarning, match="pos_label"):
        Scorecard({"income": -1}).fit(X, words)
    card = Scorecard().fit(X, words)
    for method in (card.points, lambda: card.to_sql("t")):
        with pytest.warns(RankingWarning, match="'good' is taken for the event"):
            method()


@pytest.mark.filterwarnings("ignore:The risk may only")
@pytest.mark.parametrize("seed", range(12))
def test_constraints_hold_against_the_data(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([30, 200, 800])
    X = rng.standard_t(3, (n, 4)).round(rng.integers(4))
    y = np.sin(2 * X[:, 0]) + 3 * X[:, 1] - X[:, 2] ** 2 > rng.logistic(size=n) * (
        seed % 2
    )
    X[rng.random(X.shape) < 0.1] = np.nan
    signs = rng.choice([-1, 1], 4)
    card = Scorecard(signs).fit(X, y)
    for j, sign in enumerate(signs):
        rows = np.tile(X[0], (2000, 1))
        rows[:, j] = np.linspace(-30, 30, 2000)
        assert (sign * np.diff(risk(card, rows)) >= 0).all()


def test_a_constraint_pools_as_isotonic_regression_does():
    rates, x = np.array([0.1, 0.5, 0.3, 0.8]), np.repeat(np.arange(4), 5000)
    y = np.tile(np.arange(5000), 4) < 5000 * rates[x]
    grades = pd.Categorical.from_codes(x, list("DCBA"), ordered=True)
    for X in (pd.DataFrame({"x": x}), pd.DataFrame({"x": grades})):
        card = Scorecard({"x": 1}).fit(X, y)
        np.testing.assert_allclose(
            risk(card, X[::5000]), [0.1, 0.4, 0.4, 0.8], atol=0.005
        )


def test_constraints_by_name_position_and_list_agree(fitted, credit):
    X, y, *_ = credit
    for given in (
        {1: -1, -8: 1},
        {"1": -1.0, "3": 1, "region": 0},
        [0, -1, 0, 1] + [0] * 7,
    ):
        pd.testing.assert_frame_equal(
            Scorecard(given).fit(X, y).points(), fitted.points()
        )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"Incom": 1}, "Did you mean 'income'"),
        ({11: 1}, "one of the 11 columns"),
        ({"purpose": 1}, "categories that have no order"),
        ({"age": 2}, "gives 2 for 'age'"),
        ({"age": True}, "gives True"),
        ({"age": "up"}, "gives 'up'"),
        ({"age": 1, 0: -1}, "Two directions"),
        ([1, 0], "each of the 11 columns"),
        ("age", "must be a dict"),
    ],
)
def test_bad_constraints(credit, given, message):
    with pytest.raises(ValueError, match=message):
        Scorecard(given).fit(*credit[:2])


def test_free_text_and_vectors_are_left_out_with_a_warning(fitted, credit):
    X, y, *_ = credit
    rng = np.random.default_rng(0)
    words = rng.choice(
        ["the", "loan", "was", "for", "a", "new", "car", "or", "an", "old", "boat"],
        (len(X), 8),
    )
    more = X.assign(
        note=list(map(" ".join, words)), vector=list(rng.random((len(X), 3)))
    )
    with pytest.warns(RankingWarning) as caught:
        card = clone(fitted).fit(more, y)
    assert ["'note' holds free" in str(caught[0].message), len(caught)] == [True, 2]
    np.testing.assert_array_equal(risk(card, more), risk(fitted, X))


def test_a_respelled_category_gets_its_points(fitted, credit):
    X = credit[2]
    shouted = risk(fitted, X.assign(purpose=X["purpose"].str.upper()))
    np.testing.assert_array_equal(shouted, risk(fitted, X))
    assert (shouted != risk(fitted, X.assign(purpose="boat"))).any()


def test_limits():
    y = np.arange(600) % 2
    with pytest.raises(ValueError, match="at most 250 columns"):
        Scorecard().fit(np.zeros((600, 251)), y)
    with pytest.raises(ValueError, match="600 ordered categories"):
        Scorecard().fit(
            pd.DataFrame({"x": pd.Categorical(range(600), ordered=True)}), y
        )


@pytest.mark.parametrize("unit", [1e-300, 1e-9, 1, -1e12, 1e300])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_any_unit_will_do(unit, offset):
    x = np.random.default_rng(0).random(300)
    X = (x[:, None] + (offset if abs(unit) < 1e100 else 0)) * unit
    assert roc_auc_score(x > 0.4, risk(Scorecard().fit(X, x > 0.4), X)) > 0.99


def test_a_card_s_parts_add_up(fitted, credit):
    card, table = card_of(fitted), as_table(credit[2])
    total = card.intercept + card.contributions(table).sum(axis=1)
    np.testing.assert_allclose(total, card.log_odds(table), atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_merging_finds_the_best_cuts(seed):
    values, weights = np.random.default_rng(seed).random((2, 7))

    def cost(cuts):
        runs = np.split(np.arange(7), cuts)
        errors = [
            weights[r] @ (values[r] - np.average(values[r], weights=weights[r])) ** 2
            for r in runs
        ]
        return sum(errors) + 0.02 * len(runs)

    every = (cuts for n in range(7) for cuts in combinations(range(1, 7), n))
    assert tuple(cheapest_runs(values, weights, 0.02)[1:]) == min(every, key=cost)


def test_rare_categories_are_learned_together_and_not_named():
    names = ["common"] * 300 + [f"person {i % 50}" for i in range(100)]
    y = np.arange(400) >= 300
    X = pd.DataFrame({"a": names, "b": [None] * 300 + names[300:]})
    card = Scorecard().fit(X, y)
    assert "person" not in card.to_sql("t") + str(card.points())
    assert risk(card, pd.DataFrame({"a": ["new"], "b": ["new"]})) > 0.9
