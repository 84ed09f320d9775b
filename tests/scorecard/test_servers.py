"""Cards are fitted on what real databases give to pandas, and then run in them."""

import sys
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import sqlglot

from skactiverank import PassiveRanker, Scorecard

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy"),
    pytest.mark.filterwarnings("ignore::skactiverank.exceptions.RankingWarning"),
]

N = 330
Y = np.random.default_rng(0).random(N) < np.linspace(0, 1, N)
MOMENTS = pd.date_range("2023-11-20", periods=N, freq="18h")
AWKWARD = [
    "O'Brien",
    'say "hi"',
    "a\\b",
    "back\\",
    "'); --",
    "É\nü",
    "",
    "%",
    "?",
    "😀",
]
ALL = "sqlite duckdb postgres mariadb"


def runs_of(*levels):
    return [levels[i * len(levels) // N] for i in range(N)]


def texts(values):
    return list(map(str, values))


TENTHS = np.linspace(0, 1, N).round(1).tolist()
TIMES = runs_of("08:00:00", "09:30:00.5", "17:45:10")
# A column's type, its values, and the databases that have it.
READ_ALIKE = [
    ("BIGINT", [k * 10**15 + 1 for k in range(N)], ALL),
    ("NUMERIC(8, 2)", TENTHS, ALL),
    ("DOUBLE PRECISION", np.linspace(0, 1e-20, N).tolist(), ALL),
    ("REAL", TENTHS, ALL),
    ("FLOAT4", TENTHS, ALL),
    ("FLOAT4", runs_of(9e10, 1e11, 2e11, 3e11), ALL),
    ("FLOAT4", runs_of(0.5, 0.6999996, 0.7, 0.8), ALL),
    ("BOOLEAN", runs_of(False, True), ALL),
    ("CHAR(12)", runs_of("rent", "own", "RENT", "with parents"), ALL),
    ("CHAR(12)", [*texts(range(N - 60)), *["n/a"] * 60], ALL),
    ("VARCHAR(20)", runs_of(*AWKWARD), ALL),
    ("VARCHAR(20)", runs_of("a", "A", "a ", "á", "1", "01", "1.0", "nan"), ALL),
    ("TEXT", runs_of("x" * 300, "x" * 301), ALL),
    ("TEXT", [*texts(range(N - 33)), *["-"] * 30, "10-20", "5+", "ask"], ALL),
    ("TEXT", texts(MOMENTS.strftime("%Y-%m-%dT%H:%M")), ALL),
    ("TEXT COLLATE NOCASE", runs_of("a", "A", "b"), "sqlite duckdb"),
    ("VARCHAR(9) CHARACTER SET latin1", runs_of("e", "é", "É"), "mariadb"),
    ("ENUM('a', 'b', 'c')", runs_of("a", "b", "c"), "duckdb mariadb"),
    ("UUID", runs_of(*(str(UUID(int=k)) for k in range(3))), ALL),
    ("DATE", texts(MOMENTS.date), ALL),
    ("TIMESTAMP", texts(MOMENTS), "sqlite duckdb postgres"),
    ("DATETIME", texts(MOMENTS), "mariadb"),
    ("TIMESTAMPTZ", texts(MOMENTS.tz_localize("UTC")), "postgres"),
    ("TIME", TIMES, "sqlite"),
]
READ_DIFFERENTLY = [
    ("TIME(3)", TIMES, "postgres mariadb"),
    ("TIME", TIMES, "duckdb"),
    ("TIME", [f"{k // 30:02}:{k // 3 % 10:02}:00" for k in range(N)], "postgres"),
    ("TIMETZ", runs_of("08:00:00+01", "09:00:00+01"), "postgres"),
    ("INTERVAL", runs_of("1 day", "2 days"), "duckdb postgres"),
    ("INET", runs_of("192.0.2.1", "192.0.2.2"), "postgres"),
    ("TEXT[]", runs_of("{a}", "{a,b}"), "postgres"),
    ("JSONB", runs_of('{"a": 1}', '{"a": 2}'), "postgres"),
    ("BIT(1)", runs_of(0, 1), "mariadb"),
]


def stored(database, cases):
    """Put each case in a column with gaps, and yield its type and what pandas reads."""
    cases = [case for case in cases if database.dialect in case[2]]
    rows = zip(*(values for _, values, _ in cases), strict=True)
    rows = [[None] * len(r) if k % 11 == 5 else r for k, r in enumerate(rows)]
    if cases:
        database.create("loans", {f"c{j}": c[0] for j, c in enumerate(cases)}, rows)
        X = database.read("SELECT * FROM loans")
        yield from ((case[0], X[[name]]) for case, name in zip(cases, X, strict=True))


def error(database, card, X, dialect):
    found = database.read(card.to_sql("loans", keep=["id"], dialect=dialect))
    assert found["probability"].dtype == float
    return np.abs(found["probability"] - card.predict_proba(X)[:, 1]).max(skipna=False)


def test_every_type_of_column_gives_python_s_probabilities(database):
    wrong = []
    for kind, X in stored(database, READ_ALIKE):
        card = Scorecard().fit(X, Y)
        assert card.points()["points"].nunique() >= 4, kind
        dialects = [database.dialect]
        # With no dialect, the column's own collation holds, and a large REAL's exact value.
        exact = (database.dialect, kind) == (
            "postgres",
            "FLOAT4",
        ) and X.max().item() > 2**24
        if database.dialect != "mariadb" and "COLLATE" not in kind and not exact:
            dialects.append(None)
        wrong += [
            (kind, *X, d) for d in dialects if not error(database, card, X, d) < 1e-9
        ]
    assert wrong == []
    if database.dialect == "mariadb":
        with pytest.raises(Exception, match="error in your SQL syntax"):
            error(database, card, X, None)


def test_the_other_types_are_refused(database):
    for _, X in stored(database, READ_DIFFERENTLY):
        card = Scorecard().fit(X, Y)
        for dialect in (None, database.dialect):
            with pytest.raises(ValueError, match="Databases do not agree"):
                card.to_sql("loans", dialect=dialect)


def test_bins_and_codes_by_hand(database):
    cases = [
        ("FLOAT4", [-9.9] * 30 + TENTHS[30:], ALL),
        ("NUMERIC(4, 2)", runs_of(1, 2, 2.5, 3, 9), ALL),
        ("CHAR(8)", runs_of("own", "rent", "none", "boat"), ALL),
        ("DATE", [*texts(MOMENTS.date[60:]), *["9999-12-31", "1900-01-01"] * 30], ALL),
    ]
    X = pd.concat([X for _, X in stored(database, cases)], axis=1)
    card = Scorecard(
        special_values={"c0": [-9.9], "c1": [9], "c3": ["9999-12-31", "1900-01-01"]},
        bins={
            "c0": [0.3, 0.7],
            "c1": [[1, 2.5], [2]],
            "c2": [["own"], ["rent", "none"]],
            "c3": ["2024-03-01"],
        },
    ).fit(X, Y)
    assert card.points()["n_labels"].min() > 0
    assert error(database, card, X, database.dialect) < 1e-9


@pytest.mark.parametrize("kind", ["number", "date"])
def test_words_among_numbers_and_dates_are_missing(database, kind):
    values = np.linspace(-1, 1, N) if kind == "number" else MOMENTS
    X = pd.DataFrame({"x": values}).mask(np.arange(N)[:, None] % 7 == 0)
    card = Scorecard().fit(X, Y)
    words = ["NA", "#N/A", "null", "", " ", "-", ".", "NaN", "?", "e"]
    if kind == "date" and database.dialect != "sqlite":
        return  # only there can a column of dates hold words
    # SQLite keeps a word in a column of any type.
    held = "REAL" if database.dialect == "sqlite" else "TEXT"
    database.create("loans", {"x": held}, [[word] for word in words])
    for dialect in {
        database.dialect,
        "mariadb" if database.dialect == "mariadb" else None,
    }:
        assert error(database, card, X.iloc[[0] * len(words)], dialect) < 1e-9


def test_an_amount_that_no_cast_reads_gets_no_score(database):
    card = Scorecard().fit(pd.DataFrame({"x": np.linspace(0, 50_000, N)}), Y)
    cells = ["$21,600", "21,600", "45%", "1 200 €", "21600"]
    database.create("loans", {"x": "TEXT"}, [[cell] for cell in cells])
    right = card.predict_proba(pd.DataFrame({"x": [21_600]}))[0, 1]
    portable = "mariadb" if database.dialect == "mariadb" else None
    for dialect in {database.dialect, portable}:
        found = database.read(card.to_sql("loans", keep=["id"], dialect=dialect))
        assert found[:4].isna().all(axis=None)
        assert found["probability"][4] == pytest.approx(right)


@pytest.mark.parametrize("keep", [None, ["id"]])
def test_points_and_reasons(database, credit, keep):
    X, y = credit[0].select_dtypes("number")[:N].astype(float), credit[1][:N]
    X = X.rename(columns={"income": 'it\'s `a\\b` "c"; --'}).assign(
        twin=X["utilisation"]
    )
    card = Scorecard().fit(X, y)
    if keep:
        ranker = PassiveRanker(estimator=Scorecard(), budget=250, random_state=0)
        card = ranker.fit(X, y).estimator_
    rows = X.astype(object).where(X.notna(), None).to_numpy().tolist()
    database.create(table := "my 'loans'", dict.fromkeys(X, "DOUBLE PRECISION"), rows)
    how = {"keep": keep, "dialect": database.dialect, "pdo": 40, "base_odds": 9}
    found = database.read(card.to_sql(table, reasons=3, **how))
    reasons = ["reason_1", "reason_2", "reason_3"]
    own = ["probability", "points"]
    assert list(found) == [*(own if keep else [*X, *own, "reason_codes"]), *reasons]
    risk = card.predict_proba(X)[:, 1]
    np.testing.assert_allclose(found["probability"], risk, rtol=0, atol=1e-9)
    points = 600 + 40 * np.log2((1 - risk) / risk / 9)
    np.testing.assert_allclose(found["points"], points, rtol=0, atol=1e-9)
    listed = card.explain(X, top=3).pivot(
        index="row", columns="reason", values="column"
    )
    listed = listed.reindex(range(N)).fillna("").to_numpy().tolist()
    assert found[reasons].fillna("").to_numpy().tolist() == listed
    assert {"", "twin"} <= {row[1] for row in listed}

    whole = database.read(card.to_sql(table, decimals=0, **how))["points"]
    rounded = card.points(pdo=40, base_odds=9, decimals=0).set_index("column")["points"]
    parts = card.explain(X, top=None).assign(
        points=lambda lines: (-40 / np.log(2) * lines["contribution"]).round()
    )
    assert whole.dtype.kind == "i"
    assert (whole == rounded["(base)"] + parts.groupby("row")["points"].sum()).all()


@pytest.mark.parametrize(
    "dialect",
    ["bigquery", "databricks", "oracle", "redshift", "snowflake", "trino", "tsql"],
)
def test_users_text_stays_text_in_dialects_that_are_only_written(dialect):
    name = 'it\'s "x" [1]'
    card = Scorecard().fit(pd.DataFrame({name: runs_of(*AWKWARD), "x": TENTHS}), Y)
    (query,) = sqlglot.parse(card.to_sql("a b", dialect=dialect, reasons=1), dialect)
    found = {
        node.name for node in query.find_all(sqlglot.exp.Literal) if node.is_string
    }
    assert found >= {name, *AWKWARD}
    assert {name, "a b"} <= {n.name for n in query.find_all(sqlglot.exp.Identifier)}


def test_only_a_dialect_needs_the_extra(monkeypatch):
    card = Scorecard().fit(pd.DataFrame({"points": TENTHS}), Y)
    with pytest.raises(ValueError, match=r"dialect must be one of .*'mariadb'"):
        card.to_sql("t", dialect="maria")
    with pytest.raises(ValueError, match="two columns named 'points'"):
        card.to_sql("t")
    for name in [name for name in sys.modules if name.startswith("sqlglot")]:
        monkeypatch.setitem(sys.modules, name, None)
    assert "reason_1" in card.to_sql("t", keep=[], reasons=1)
    with pytest.raises(ImportError, match=r"skactiverank\[sql\]"):
        card.to_sql("t", dialect="postgres")
