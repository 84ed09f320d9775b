"""Tables as users have them."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skactiverank import ActiveBipartiteRanker
from skactiverank.exceptions import RankingWarning


def ranker(**settings):
    return ActiveBipartiteRanker(**{"budget": 120, "random_state": 0, **settings})


@pytest.fixture(scope="module")
def reference(credit):
    return ranker().fit(credit[0], credit[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "index",
    [
        np.random.default_rng(0).permutation(1500),
        [f"r{i}" for i in range(1500)],
        np.arange(1500) % 7,
    ],
    ids=["shuffled", "text", "repeated"],
)
def test_the_index_makes_no_difference(index, credit, reference):
    X, y = credit[0].set_axis(index), pd.Series(credit[1], index)
    fitted = ranker().fit(X, oracle=lambda ids: y.iloc[ids])
    assert np.array_equal(fitted.predict_rank(X), reference.predict_rank(credit[0]))
    assert np.array_equal(fitted.labels_, y.iloc[fitted.labels_.index])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype(object),
        lambda X: X.astype({"purpose": "category", "housing": str}),
        lambda X: X.assign(applied_on=X["applied_on"].dt.date),
        lambda X: X.assign(applied_on=X["applied_on"].dt.tz_localize("UTC")),
        lambda X: X.assign(applied_on=X["applied_on"].astype(str)),
        lambda X: X.assign(age=X["age"].map(decimal.Decimal)),
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
        pl.from_pandas,
        pa.Table.from_pandas,
    ],
)
def test_storage_types_make_no_difference_in_fit_or_predict(convert, credit, reference):
    X, y, X_test, _ = credit
    expected = reference.decision_function(X_test[:200])
    assert reference.decision_function(convert(X_test[:200])) == pytest.approx(expected)
    assert ranker().fit(convert(X), y).decision_function(X_test[:200]) == pytest.approx(
        expected
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*(A grid of|segments)")
@pytest.mark.parametrize("partition", ["learned", "uniform", "quantile", "segments"])
def test_awkward_columns_need_no_preprocessing(partition):
    n = 300
    y = np.arange(n) % 2
    gaps = np.arange(n) % 5 == 0
    X = pd.DataFrame(
        {
            "signal": np.where(y, "yes", "no"),
            "constant": 1.0,
            "empty": None,
            "all_nan": np.nan,
            "flag": pd.array([True, False, None] * 100, dtype="boolean"),
            "mixed": [1, "a", 2.5, None, True] * 60,
            "ordered": pd.Categorical(
                ["low", "high", None] * 100, ["low", "high"], ordered=True
            ),
            "date": pd.Series([datetime.date(9999, 12, 31)] * n).mask(gaps),
            "wait": pd.to_timedelta(np.arange(n) % 3, unit="D"),
            "month": pd.period_range("2020-01", periods=3, freq="M").repeat(100),
            "huge": np.where(gaps, 1e300, -1e300),
            "lists": [[1], [2], [3]] * 100,
        }
    )
    fitted = ranker(partition=partition, budget=300).fit(X, y)
    scores = fitted.decision_function(X)
    assert fitted.score(X, y) > 0.95
    assert [
        fitted.decision_function(X[i : i + 1])[0] for i in range(6)
    ] == pytest.approx(scores[:6])


@pytest.mark.slow
def test_unseen_and_extreme_values_get_finite_scores(credit, reference):
    new = credit[2][:3].assign(purpose="yacht", age=[-1e9, 1e300, np.nan], housing=None)
    with pytest.warns(RankingWarning, match="unlike the pool"):
        assert np.isfinite(reference.decision_function(new)).all()


def test_an_empty_cell_gets_the_pool_rate(grades):
    fitted, new = ranker(budget=600).fit(*grades), pd.DataFrame({"grade": ["Z"]})
    assert fitted.apply(new).tolist() == [-1]
    assert fitted.predict_proba(new)[0, 1] == pytest.approx(grades[1].mean(), abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.rename(columns={"age": "years"}), "unseen at fit time"),
        (lambda X: X.drop(columns="age"), "yet now missing"),
        (lambda X: X[X.columns[::-1]], "same order"),
        (lambda X: pl.from_pandas(X[X.columns[::-1]]), "same order"),
        (lambda X: X.assign(age="old"), "Column 'age' must hold numbers"),
        (lambda X: X.assign(income=np.inf), "Column 'income' holds infinite"),
    ],
)
def test_changed_columns_at_prediction(change, message, credit, reference):
    with pytest.raises(ValueError, match=message):
        reference.predict_rank(change(credit[2]))


@pytest.mark.parametrize(
    ("convert", "name"),
    [
        (lambda X: X, "income"),
        (np.asarray, "x1"),
        (sparse.csr_array, "x1"),
        (lambda X: X.astype(object), "income"),
    ],
)
def test_infinity_is_named_before_any_label_is_bought(convert, name, credit, recorder):
    X, oracle = credit[0][["age", "income"]].copy(), recorder(credit[1])
    X.loc[1499, "income"] = -np.inf
    with pytest.raises(ValueError, match=f"Column '{name}' holds infinite"):
        ranker().fit(convert(X), oracle=oracle)
    assert not oracle.calls


@pytest.mark.slow
@pytest.mark.parametrize("noise", [[], ["applied_on"]], ids=["narrow", "wide"])
def test_sparse_output_of_an_earlier_step(noise, credit):
    X, y, X_test, y_test = credit
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["purpose", "region", *noise]),
        ("passthrough", ["utilisation", "late_payments"]),
        sparse_threshold=1,
    )
    pipeline = make_pipeline(encode, ranker(budget=300)).fit(X, y)
    assert sparse.issparse(pipeline[0].transform(X))
    assert pipeline.score(X_test, y_test) > 0.65


@pytest.mark.slow
@pytest.mark.parametrize("sample", [200, 50_000])
def test_text_that_never_repeats_is_left_out(sample, credit, monkeypatch):
    monkeypatch.setattr("skactiverank._tables._schema._TEXT_SAMPLE", sample)
    X, y, *_ = credit
    X = X.assign(note=[f"call {i}" for i in range(len(X))])
    with pytest.warns(RankingWarning, match="Column 'note'.*left out"):
        fitted = ranker().fit(X, y)
    assert np.array_equal(
        fitted.predict_rank(X), fitted.predict_rank(X.assign(note=""))
    )


@pytest.mark.slow
def test_a_grid_with_more_cells_than_rows(credit):
    with pytest.warns(RankingWarning, match='partition="learned"'):
        fitted = ranker(partition="uniform", n_cells=50).fit(*credit[:2])
    assert fitted.cells_["n_rows"].min() >= 1
    assert fitted.cells_["n_rows"].sum() == 1500
    assert "had no draw" in fitted.estimate_.reason


@pytest.mark.slow
def test_a_word_among_numbers_is_read_as_missing(credit, reference):
    X = credit[0].assign(income=credit[0]["income"].astype(object).fillna("n/a"))
    with pytest.warns(
        RankingWarning, match="Column 'income' holds numbers and .'n/a'."
    ):
        fitted = ranker().fit(X, credit[1])
    assert np.array_equal(fitted.predict_rank(X), reference.predict_rank(credit[0]))


@pytest.mark.parametrize("X", [{"age": 30}, [{"age": 30}, {"age": 40}]])
def test_records_are_told_how_to_become_a_table(X):
    with pytest.raises(ValueError, match=r"got dicts.*DataFrame\(\[record\]\)"):
        ActiveBipartiteRanker().fit(X, [0, 1])
