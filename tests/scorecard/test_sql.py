"""The SQL gives Python's probabilities. PostgreSQL and MariaDB are in test_servers.py."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from skactiverank import Scorecard
from skactiverank._models._scorecard._estimator import card_of

TABLE = 'my "loans"; --'
N = 600
DAYS = pd.Series(pd.date_range("2023-11-20", periods=N, freq="17h"))
AWKWARD = [
    "O'Brien",
    'say "hi"',
    "back\\",
    "'); DROP TABLE t; --",
    "É\nü",
    "",
    "%",
    "?",
]


def in_sqlite(X, sql):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql(TABLE, database, index=False)
        return pd.read_sql(sql, database)


def in_duckdb(X, sql):
    # With no extension to fetch, and far from UTC.
    with duckdb.connect(
        config={"autoinstall_known_extensions": False, "threads": 1}
    ) as database:
        database.execute("SET TimeZone = 'Asia/Tokyo'")
        database.register("frame", X)
        database.execute('CREATE TABLE "my ""loans""; --" AS SELECT * FROM frame')
        return database.execute(sql).df()


@pytest.fixture(params=[in_sqlite, in_duckdb])
def run(request):
    return request.param


def check(card, X, run):
    found = run(X, card.to_sql(TABLE, keep=[]))["probability"]
    np.testing.assert_allclose(found, card.predict_proba(X)[:, 1], rtol=0, atol=1e-12)


def fitted_on(values, name='it\'s "x"'):
    """Fit one column, with gaps, whose risk climbs along its rows."""
    values = pd.Series(values)
    X = values.mask(np.arange(N) % 11 == 0).to_frame(name)
    card = Scorecard().fit(X, np.random.default_rng(0).random(N) < np.linspace(0, 1, N))
    assert card.points()["points"].nunique() >= 4
    return card, X


def runs_of(*levels):
    return pd.Series([levels[i * len(levels) // N] for i in range(N)], dtype=object)


@pytest.mark.slow
@pytest.mark.parametrize(
    "values",
    [
        pytest.param(np.linspace(-1, 1, N).round(1), id="on the edges"),
        pytest.param(np.linspace(0, 1, N).round(1).astype("float32"), id="float32"),
        pytest.param(np.linspace(0, 1e-20, N), id="tiny"),
        pytest.param(
            pd.array(np.arange(N) * 10**15, dtype="Int64"), id="large integers"
        ),
        pytest.param(runs_of(False, True).astype("boolean"), id="booleans"),
        pytest.param(runs_of(False, True).astype("category"), id="boolean categories"),
        pytest.param(runs_of(*AWKWARD), id="quotes"),
        pytest.param(runs_of("a", "A", "a ", "1", "01", "1.0", "nan"), id="near twins"),
        pytest.param(runs_of("x" * 300, "x" * 301), id="long"),
        pytest.param(runs_of(1, 2, 30).astype(int).astype("category"), id="codes"),
        pytest.param(
            runs_of(1, 2.5, 30).astype(float).astype("category"), id="float codes"
        ),
        pytest.param(pd.Categorical(runs_of(*"CBA"), list("CBXA"), True), id="ordered"),
        pytest.param([*map(str, range(N - 90)), *["n/a", "n/a", "-"] * 30], id="words"),
        pytest.param([*map(str, range(N - 60)), *["nan"] * 60], id="numbers as text"),
        pytest.param(DAYS, id="times"),
        pytest.param(DAYS.dt.date, id="dates"),
        pytest.param(DAYS.dt.tz_localize("UTC"), id="UTC"),
        pytest.param(DAYS.dt.strftime("%Y-%m-%dT%H:%M"), id="dates as text"),
    ],
)
@pytest.mark.filterwarnings("ignore:The default date(time)? adapter")
def test_each_kind_of_column(values, run):
    check(*fitted_on(values), run)


@pytest.mark.filterwarnings("ignore:Column .* points of an unseen value")
def test_a_whole_table_with_gaps_edges_and_unseen_values(credit, run):
    X, y, later, _ = credit
    card = Scorecard({"income": -1}).fit(X, y)
    later = later[:400].astype(
        {"has_guarantor": "boolean", "age": float, "housing": str}
    )
    later.loc[later.index[:60], "purpose"] = ["boat", "CAR", " car"] * 20
    for part in card_of(card).characteristics:
        if part.column.name in ("age", "income", "amount", "utilisation"):
            near = np.r_[part.edges, np.nextafter(part.edges, 0)]
            later.loc[later.index[: near.size], part.column.name] = near
    later = later.mask(np.random.default_rng(0).random(later.shape) < 0.1)
    check(card, later, run)
    assert list(run(later, card.to_sql(TABLE))) == [*X, "probability", "points"]


def test_nan_is_missing_where_the_database_keeps_it():
    for values in (np.arange(N), runs_of(1, 2, 3).astype("category")):
        card, _ = fitted_on(values, "x")
        check(card, pl.DataFrame({"x": [np.nan, None, 1.0, 500.0]}), in_duckdb)


def test_a_column_that_is_all_missing(run):
    card, _ = fitted_on(runs_of("a", "b"), "x")
    check(card, pd.DataFrame({"x": [None, None]}), run)


def test_a_card_with_no_column(run):
    X = pd.DataFrame({"x": np.ones(10)})
    check(Scorecard().fit(X, np.arange(10) < 3), X, run)


def test_an_absent_column_is_an_error_and_not_text():
    card, X = fitted_on(np.arange(N), "x")
    with pytest.raises(Exception, match="no such column"):
        in_sqlite(X.rename(columns={"x": "y"}), card.to_sql(["main", TABLE]))


@pytest.mark.parametrize(
    "values",
    [
        DAYS.dt.tz_localize("Asia/Tokyo"),
        DAYS.dt.to_period("D"),
        DAYS.dt.tz_localize("UTC").dt.floor("100D").astype("category"),
        DAYS - DAYS[0],
        runs_of(0.1 + 0.2, 1 / 3).astype(float).astype("category"),
    ],
)
def test_what_databases_read_differently_is_refused(values):
    with pytest.raises(ValueError, match="Databases do not agree"):
        fitted_on(values)[0].to_sql("t")


def test_names_that_sql_cannot_tell_apart(run):
    card, X = fitted_on(np.arange(N), "probability")
    with pytest.raises(ValueError, match="keep="):
        card.to_sql(TABLE)
    check(card, X, run)
    with pytest.raises(ValueError, match="table must be a name"):
        card.to_sql(None)
    twins = pd.DataFrame({"a": np.arange(N), "A": 0})
    with pytest.raises(ValueError, match="differs at most in case"):
        Scorecard().fit(twins, twins["a"] > 99).to_sql("t")


def test_blanks_that_sqlite_imported_as_text_are_missing():
    card, X = fitted_on(np.linspace(-1, 1, N))
    found = in_sqlite(X.astype(object).fillna(""), card.to_sql(TABLE, keep=[]))
    # The column is then of text, which keeps 15 digits.
    np.testing.assert_allclose(found["probability"], card.predict_proba(X)[:, 1])


def test_codes_and_single_precision(run):
    rng = np.random.default_rng(0)
    x = np.r_[rng.integers(11, size=2400) / 10, [-9999] * 100, [-88.8] * 100]
    chance = np.select([x == -9999, x == -88.8, x >= 0.7], [0.9, 0.4, 0.7], 0.1)
    X = pd.DataFrame({"x": x})
    card = Scorecard().fit(X, rng.random(x.size) < chance)
    assert {"= -9999", "= -88.8", ">= 0.7"} <= set(card.points()["bin"])
    found = run(X.astype("float32"), card.to_sql(TABLE, keep=[]))["probability"]
    np.testing.assert_allclose(found, card.predict_proba(X)[:, 1], rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "meant",
    [
        {"RENT": "rent", "Rent ": "rent", "\trent": "rent", "1": "01", "1.0": "01"},
        {"TRUE": "True", "1": "True", "false": "False", "0": "False"},
        {"éTé": "Été", "ÉTé": "Été", "b": "b", "B": "B"},
    ],
)
def test_spellings_of_the_fit_and_any_ascii_case(run, meant):
    levels = runs_of("other", *dict.fromkeys(meant.values()), "more", "last")
    levels[[1, 2]] = "\trent"
    card, _ = fitted_on(levels, "x")
    later, as_meant = (pd.DataFrame({"x": list(v)}) for v in (meant, meant.values()))
    check(card, later, run)
    np.testing.assert_array_equal(*map(card.predict_proba, (later, as_meant)))
