"""A later table is read as the pool was, and what still does not fit is reported."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skactiverank import ActiveBipartiteRanker
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import ScoreBins


def fit(X, y, **settings):
    return ActiveBipartiteRanker(**{"budget": 150, "random_state": 0, **settings}).fit(
        X, y
    )


def pool_of(values):
    """Simulated rows whose risk rises with the position of their value."""
    rng = np.random.default_rng(0)
    place = rng.integers(len(values), size=600)
    X = pd.DataFrame({"kind": np.array(values)[place], "size": rng.normal(size=600)})
    return X, rng.random(600) < 0.1 + 0.7 * place / len(values), place


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["learned", "quantile"])
@pytest.mark.parametrize(
    ("values", "respelled"),
    [
        (["rent", "own", "with parents"], ["RENT", " Own", "With  Parents"]),
        (["02139", "10001", "00501"], [2139, 10001, 501]),
        (["02139", "10001", "00501"], ["2139", "10001", "501"]),
        (["3", "4", "none"], ["3.0", "4.0", "None "]),
        (["no", "unknown", "yes"], ["FALSE", "unknown", "TRUE"]),
        (["no", "yes"], [False, True]),
        (["caf\u00e9", "bar"], ["cafe\u0301", "bar"]),
    ],
    ids=str,
)
def test_respelled_categories_give_the_same_scores(values, respelled, partition):
    X, y, place = pool_of(values)
    ranker = fit(X, y, partition=partition, n_cells=3)
    later = X.assign(kind=np.array(respelled)[place])
    assert np.array_equal(ranker.decision_function(later), ranker.decision_function(X))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "later"),
    [(["Rent", "rent"], "RENT"), (["007", "07"], "7"), (["N", "S"], "no")],
)
def test_a_spelling_that_could_be_two_categories_or_none_is_not_guessed(values, later):
    X, y, _ = pool_of(values)
    with pytest.warns(RankingWarning, match=f"'kind' is not a value.*100%.*'{later}'"):
        fit(X, y).predict_rank(X.assign(kind=later))


@pytest.fixture(scope="module")
def on_credit(credit):
    return fit(*credit[:2])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": lambda X: X["amount"] / 1000}, "'amount' is zero or nearly so"),
        ({"age": 0}, "'age' is zero or nearly so in 100%"),
        ({"income": np.nan}, "'income' is missing in 100%"),
        ({"age": lambda X: X["age"].mask(X.index % 3 == 0)}, "'age' is missing in 33%"),
        (
            {"utilisation": lambda X: 100 * X["utilisation"]},
            "'utilisation' is far outside",
        ),
        (
            {"region": lambda X: X["region"].astype(str).replace("north", "N")},
            "'region' is not a",
        ),
        ({"applied_on": pd.Timestamp("1970-01-01")}, "'applied_on' is far outside"),
    ],
)
def test_a_column_that_does_not_fit_is_named(change, message, on_credit, credit):
    with pytest.warns(RankingWarning, match=message) as caught:
        on_credit.predict_proba(credit[2].assign(**change))
    assert len(caught) == 1
    assert str(caught[0].message).count("of the rows") == 1


@pytest.mark.slow
def test_ordinary_tables_and_one_odd_row_pass_in_silence(on_credit, credit):
    new = credit[2].copy()
    new["applied_on"] += pd.Timedelta(days=800)
    new.loc[new.index[0], ["age", "utilisation"]] = np.nan, 1e6
    riskiest = new.iloc[np.argsort(on_credit.predict_rank(new))[:100]]
    batches = [
        new[:1],
        new[:2],
        riskiest,
        *(new[i : i + 12] for i in range(0, 600, 12)),
    ]
    assert all(on_credit.predict_rank(rows).shape == (len(rows),) for rows in batches)


def test_only_columns_that_the_ranking_reads_are_checked(credit):
    ranker = fit(*credit[:2], partition=ScoreBins("utilisation"))
    unused = credit[2].assign(income=np.nan)
    assert np.array_equal(ranker.apply(unused), ranker.apply(credit[2]))


@pytest.mark.slow
def test_a_users_own_encoder_is_not_assumed_to_follow_a_respelling():
    X, y, _ = pool_of(["rent", "own"])
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    ranker = fit(X, y, estimator=make_pipeline(encode, LogisticRegression()))
    with pytest.warns(
        RankingWarning, match="'kind' is not a value of the pool in 100%"
    ):
        ranker.predict(X.assign(kind=X["kind"].str.upper()))


@pytest.mark.slow
def test_words_among_numbers_stay_apart():
    rng = np.random.default_rng(0)
    age = rng.integers(1, 500, size=1500).astype(str).astype(object)
    kind = rng.choice(3, size=1500, p=[0.7, 0.15, 0.15])
    age[kind == 1], age[kind == 2] = "stolen", "new"
    y = rng.random(1500) < np.array([0.1, 0.9, 0.1])[kind]
    with pytest.warns(RankingWarning, match="'new', 'stolen'|'stolen', 'new'"):
        ranker = fit(pd.DataFrame({"card_age": age}), y, budget=300)
    stolen, new = ranker.predict_proba(pd.DataFrame({"card_age": ["stolen", "new"]}))[
        :, 1
    ]
    assert stolen > 0.7 > 0.3 > new


@pytest.mark.slow
def test_a_lazy_frame_and_the_widest_integers_are_accepted(credit):
    X = pl.from_pandas(credit[0][["utilisation", "late_payments"]])
    wide = X.with_columns(pl.col("late_payments").cast(pl.Int128)).lazy()
    expected = fit(X, credit[1]).decision_function(X)
    assert np.array_equal(fit(wide, credit[1]).decision_function(wide), expected)


@pytest.mark.slow
def test_gaps_that_have_turned_into_zeros_are_named(credit):
    X = credit[0].assign(age=credit[0]["age"].mask(credit[0].index % 4 == 0))
    with pytest.warns(RankingWarning, match="'age' is zero or nearly so in 25%"):
        fit(X, credit[1]).predict(X.fillna({"age": 0}))
