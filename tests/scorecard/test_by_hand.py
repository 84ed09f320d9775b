"""Special values, bins by hand, a limit on columns, weights, and each bin's evidence."""

import pickle
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from skactiverank import ActiveBipartiteRanker, Campaign, PassiveRanker, Scorecard, load
from skactiverank.exceptions import RankingWarning


def simulated(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "score": rng.choice([*range(300, 850, 10), *[500.5] * 3, 999, 999], n),
            "home": rng.choice(["own", "rent", "parents", "boat", "n/a"], n),
            "grade": pd.Categorical.from_codes(
                rng.integers(5, size=n), [*"ABXCD"], True
            ),
            "school": rng.integers(1, 6, n),
            "opened": pd.Timestamp("2020")
            + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "noise": rng.normal(size=n),
        }
    )
    X.loc[::20, "opened"] = pd.Timestamp("1900-01-01 08:00")
    log_odds = (
        np.select([X["score"] == 500.5, X["score"] == 999], [1.5, 0.5], 0)
        + (X["score"] < 450)
        - (X["score"] >= 700)
        + 0.7 * X["home"].isin(["rent", "boat"])
        + 0.8 * (X["grade"] >= "C")
        - (X["grade"] == "X")
        + 0.6 * X["school"].isin([1, 4])
        + (X["opened"].dt.year == 1900)
    )
    return X, (rng.random(n) < expit(log_odds - 2)).to_numpy().astype(int)


X, Y = simulated(1500)
SETTINGS = {
    "monotonic_cst": {"score": -1, "grade": 1},
    "special_values": {"score": [500.5, 999], "grade": ["X"], "opened": ["1900-01-01"]},
    "bins": {
        "score": [450, 612.25, 700],
        "home": [["rent", "boat"], ["own"], ["parents"]],
        "grade": [["A", "B"], ["C", "D"]],
        "school": [[1, 4], [2, 3, 5]],
        "opened": ["2021-02-03"],
    },
}
BINS = {
    "score": ["< 450", "[450, 612.25)", "[612.25, 700)", ">= 700", "= 500.5", "= 999"],
    "home": ["'rent', 'boat'", "'own'", "'parents'", "any other"],
    "grade": ["'A', 'B'", "'C', 'D'", "'X'", "any other"],
    "school": ["'1', '4'", "'2', '3', '5'", "any other"],
    "opened": ["< 2021-02-03", ">= 2021-02-03", "= 1900-01-01"],
}


def by_pandas(X):
    """Return each row's place among BINS."""
    score = pd.cut(X["score"], [0, 450, 612.25, 700, 2000], right=False, labels=False)
    return pd.DataFrame(
        {
            "score": score.mask(X["score"] == 500.5, 4).mask(X["score"] == 999, 5),
            "home": X["home"].map(
                {"rent": 0, "boat": 0, "own": 1, "parents": 2, "n/a": 3}
            ),
            "grade": np.array([0, 0, 2, 1, 1])[X["grade"].cat.codes],
            "school": 1 - X["school"].isin([1, 4]),
            "opened": (X["opened"] >= "2021-02-03") + 2 * (X["opened"] < "1901"),
        }
    )


def bins_of(card):
    table = card.points().query("bin not in ['missing', 'every row']")
    return table.groupby("column")["bin"].agg(list).to_dict()


def risk(model, X):
    return model.predict_proba(X)[:, 1]


@pytest.fixture(scope="module")
def card():
    return Scorecard(**SETTINGS).fit(X, Y)


def test_with_many_rows_it_is_the_regression_on_those_bins():
    X, y = simulated(40_000)
    card = Scorecard(**SETTINGS | {"monotonic_cst": None}).fit(X, y)
    assert bins_of(card) == BINS
    indicators = pd.get_dummies(by_pandas(X).astype(str))
    peer = LogisticRegression(C=1e6, tol=1e-8, max_iter=1000).fit(indicators, y)
    np.testing.assert_allclose(risk(card, X), risk(peer, indicators), atol=0.004)


def test_the_evidence_is_that_of_the_textbook(card):
    table = card.points().set_index(["column", "bin"])
    assert table["n_labels"].dtype.kind == "i"
    assert table.iloc[0, 2:].tolist() == [Y.size, Y.sum(), 0, 0]
    for name, places in by_pandas(X).items():
        counts = pd.crosstab(places, Y)
        good, bad = (counts / counts.sum()).to_numpy().T
        rows = table.loc[name].iloc[counts.index]
        assert rows["n_labels"].tolist() == counts.sum(axis=1).tolist()
        assert rows["n_events"].tolist() == counts[1].tolist()
        np.testing.assert_allclose(rows["woe"], np.log(good / bad))
        iv = (good - bad) @ np.log(good / bad)
        assert table.loc[name, "iv"].sum() == pytest.approx(iv)


def test_learned_bins_count_every_label_once(credit):
    X, y, *_ = credit
    table = Scorecard().fit(X, y).points()
    sums = table.groupby("column")[["n_labels", "n_events"]].sum()
    assert (sums == [y.size, y.sum()]).all(axis=None)
    np.testing.assert_allclose(table["n_labels"] / y.size, table["share"])


def test_a_bin_of_one_class_has_a_finite_weight():
    x = np.arange(100)[:, None]
    table = Scorecard(bins={0: [50]}).fit(x, x[:, 0] >= 80).points()
    assert table["woe"][1] == pytest.approx(np.log((50.5 / 80) / (0.5 / 20)))


def test_whole_points(card):
    whole, full = card.points(decimals=0)["points"], card.points()["points"]
    assert whole.dtype.kind == "i"
    assert (whole == full.round()).all()
    assert (card.points(decimals=1)["points"] == full.round(1)).all()
    with pytest.raises(ValueError, match="decimals"):
        card.points(decimals=-1)


def test_a_constraint_levels_given_bins_but_keeps_them():
    rates, x = np.array([0.1, 0.5, 0.3, 0.8, 0.05]), np.repeat(np.arange(5), 5000)
    y = np.tile(np.arange(5000), 5) < 5000 * rates[x]
    card = Scorecard([1], bins={0: [-np.inf, 1, 2, 3, np.inf]}, special_values={0: 4})
    card.fit(x[:, None], y)
    assert bins_of(card) == {"x0": ["< 1", "[1, 2)", "[2, 3)", ">= 3", "= 4"]}
    found = risk(card, np.arange(5)[:, None])
    np.testing.assert_allclose(found, [0.1, 0.4, 0.4, 0.8, 0.05], atol=0.005)
    assert (np.diff(found[:4]) >= 0).all()


def test_special_values_among_learned_bins():
    special = {"score": [500.5, -1], "home": ["BOAT"], "grade": ["X"]}
    card = Scorecard({"grade": 1}, special_values=special).fit(X, Y)
    points = card.points().set_index(["column", "bin"])
    assert points.loc[("score", "= 500.5"), "points"] < -15
    assert points.loc[("score", "= -1"), ["points", "n_labels"]].tolist() == [0, 0]
    assert "'boat'" in bins_of(card)["home"]
    grades = points.loc["grade", "points"]
    assert grades["'X'"] > grades.iloc[0] + 10


def test_a_list_replaces_the_search_for_codes():
    x = np.r_[np.arange(300, 850), [-9999, -8888] * 40][:, None]
    y = (x[:, 0] < 400) & (x[:, 0] != -8888)
    for special, codes in ((None, 2), ({0: [-8888]}, 1), ({0: []}, 0)):
        found = bins_of(Scorecard(special_values=special).fit(x, y))["x0"]
        assert sum(text.startswith("=") for text in found) == codes


def test_edges_and_words_for_numbers_held_as_text():
    rows = X[["school"]].astype(str).replace("5", "no file")
    card = Scorecard(bins={"school": [2]}, special_values={"school": ["no file"]})
    assert bins_of(card.fit(rows, Y)) == {"school": ["< 2", ">= 2", "'no file'"]}


def test_a_short_card_takes_no_near_copy():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(3000, 4)), columns=[*"abcd"])
    y = rng.random(3000) < expit(rows @ [1.5, 0.8, 0.4, 0])
    rows["twin"] = rows["a"] + 0.05 * rng.normal(size=3000)
    for most, expected in enumerate(["a", "ab", "abc"], 1):
        card = Scorecard(max_columns=most).fit(rows, y)
        kept = list(bins_of(card))
        assert sorted(name.replace("twin", "a") for name in kept) == [*expected]
        alone = Scorecard().fit(few := rows[[c for c in rows if c in kept]], y)
        np.testing.assert_allclose(risk(card, rows), risk(alone, few))
    roomy = Scorecard(max_columns=9).fit(rows, y)
    np.testing.assert_array_equal(
        risk(roomy, rows), risk(Scorecard().fit(rows, y), rows)
    )


@pytest.mark.parametrize("settings", [{}, SETTINGS, {"max_columns": 2}])
def test_a_weight_is_the_row_repeated(settings):
    weights = np.random.default_rng(1).integers(4, size=Y.size)
    rows = np.repeat(np.arange(Y.size), weights)
    weighted = Scorecard(**settings).fit(X, Y, sample_weight=weights)
    repeated = Scorecard(**settings).fit(X.iloc[rows], Y[rows])
    np.testing.assert_allclose(risk(weighted, X), risk(repeated, X), atol=1e-5)
    for found in (lambda c: c.points().drop(columns="bin"), lambda c: c.explain(X[:9])):
        pd.testing.assert_frame_equal(found(weighted), found(repeated), atol=1e-3)


def test_weights_undo_a_sample_that_favoured_events():
    X, y = simulated(12_000)
    kept = (y == 1) | (np.arange(y.size) % 7 == 1)
    card = Scorecard().fit(X[kept], y[kept], sample_weight=np.where(y[kept], 1, 7))
    assert risk(card, X).mean() == pytest.approx(y.mean(), abs=0.01)
    assert card.stability(X)["psi"].max() < 0.02
    assert Scorecard().fit(X[kept], y[kept]).stability(X)["psi"].max() > 0.1


@pytest.mark.parametrize("weight", [1e4, 1e30])
def test_huge_weights_give_the_bins_own_rates(weight):
    card = Scorecard(bins={"school": [2, 3, 4, 5]})
    card.fit(X[["school"]], Y, np.full(Y.size, weight))
    rates = pd.Series(Y).groupby(X["school"]).transform("mean")
    np.testing.assert_allclose(risk(card, X[["school"]]), rates, atol=1e-4)
    with warnings.catch_warnings(action="ignore", category=RankingWarning):
        card.set_params(monotonic_cst=[-1]).fit(
            X[["school"]], Y, np.full(Y.size, weight)
        )
    rates = IsotonicRegression(increasing=False).fit_transform(X["school"], Y)
    np.testing.assert_allclose(risk(card, X[["school"]]), rates, atol=1e-3)


def test_bad_weights():
    for weights, message in [
        (Y - 0.5, "negative"),
        (np.where(Y, np.nan, 1), "missing"),
        (Y, "zero for every row of one class"),
        (Y[1:], "one number for each"),
        (X["home"], "must hold numbers"),
        (X["school"][::-1], "another order"),
    ]:
        with pytest.raises(ValueError, match=message):
            Scorecard().fit(X, Y, weights)
    with pytest.warns(RankingWarning, match="Divide sample_weight by its mean"):
        Scorecard().fit(X, Y, np.full(Y.size, 1 / Y.size))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bins": [1, 2]}, "bins must be a dict by column"),
        ({"special_values": [-9999]}, "special_values must be a dict by column"),
        ({"bins": {"scor": [1]}}, "Did you mean 'score'"),
        ({"bins": {"score": 5}}, "must be a list"),
        ({"bins": {"score": [500], 0: [600]}}, "given twice"),
        ({"bins": {"score": [600, 500]}}, "edges that rise"),
        ({"bins": {"score": [500, np.nan]}}, "missing value"),
        ({"bins": {"score": ["low"]}}, "must be numbers"),
        ({"bins": {"score": [0.4, 0.6]}}, "tell no rows apart.*unit"),
        ({"bins": {"score": range(200)}}, "fewer than 100"),
        ({"bins": {"home": ["own", "rent"]}}, "Give a list for each group"),
        ({"bins": {"home": [["own"], ["OWN", "rent"]]}}, "'own' .* in two bins"),
        ({"bins": {"home": [["own"], []]}}, "empty group"),
        ({"bins": {"home": [["flat"], ["house"]]}}, "tell no rows apart"),
        ({"bins": {"home": [["own"]]}, "special_values": {"home": "own"}}, "two bins"),
        ({"bins": {"opened": [2021]}}, "must be days"),
        ({"bins": {"opened": ["2021-01-01 12:00"]}}, "midnight"),
        ({"bins": {"opened": [["2021-01-01"]]}}, "holds dates. Give edges"),
        ({"special_values": {"score": [np.inf]}}, "infinite"),
        ({"special_values": {"score": {"no file": 999}}}, "must be a list"),
        ({"max_columns": 0}, "max_columns .* at least 1"),
        (
            {"bins": {"school": [[1], [2]]}, "monotonic_cst": {"school": 1}},
            "Give it edges",
        ),
        (
            {"bins": {"grade": [[*"AD"], [*"BXC"]]}, "monotonic_cst": {"grade": 1}},
            "not runs of neighbours",
        ),
    ],
)
def test_what_cannot_be_met_is_refused_before_any_label(settings, message, recorder):
    with pytest.raises(ValueError, match=message):
        Scorecard(**settings).fit(X, Y)
    with pytest.raises(ValueError, match=message):
        ActiveBipartiteRanker(estimator=Scorecard(**settings), budget=50).fit(
            X, oracle=(oracle := recorder(Y))
        )
    assert oracle.calls == []


def test_an_empty_bin_is_kept_and_named():
    card = Scorecard(bins={"score": [100, 500], "home": [["own", "onw"], ["rent"]]})
    with pytest.warns(RankingWarning, match="No row of") as caught:
        card.fit(X, Y)
    assert ["< 100" in str(caught[0].message), "'onw'" in str(caught[1].message)] == [
        1,
        1,
    ]
    assert bins_of(card)["score"][0] == "< 100"


def assert_same_card(found, card):
    pd.testing.assert_frame_equal(found.points(), card.points())
    pd.testing.assert_frame_equal(found.explain(X[:50]), card.explain(X[:50]))
    pd.testing.assert_frame_equal(found.stability(X[:500]), card.stability(X[:500]))
    assert found.to_sql("t", reasons=2) == card.to_sql("t", reasons=2)
    np.testing.assert_array_equal(found.predict_proba(X), card.predict_proba(X))


def test_a_bare_card_survives_a_file_and_a_pickle(card, tmp_path):
    card.save(tmp_path / "card")
    model = load(tmp_path / "card")
    np.testing.assert_array_equal(model.predict_proba(X), card.predict_proba(X))
    assert_same_card(model.estimator_, card)
    assert_same_card(pickle.loads(pickle.dumps(card)), card)
    assert model.estimator_.get_params() == card.get_params() | {"pos_label": 1}
    assert_same_card(clone(model.estimator_).fit(X, Y), card)


def test_a_bare_card_s_reasons_and_stability(tmp_path):
    card = Scorecard(**SETTINGS, pos_label="bad").fit(X, np.where(Y, "bad", "good"))
    log_odds = -card.decision_function(X)
    sums = card.explain(X, top=None).groupby("row")["contribution"].sum()
    np.testing.assert_allclose(sums, log_odds - log_odds.mean(), atol=1e-9)
    later = X.assign(noise=X["noise"] + 1)
    ranker = PassiveRanker(estimator=Scorecard(), budget=99, random_state=0).fit(X, Y)
    pd.testing.assert_frame_equal(
        card.stability(later)[1:], ranker.stability(later)[1:]
    )
    assert (card.stability(X)["psi"] == 0).all()
    card.save(tmp_path / "card")
    np.testing.assert_array_equal(risk(load(tmp_path / "card"), X), risk(card, X))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skactiverank.exceptions.RankingWarning")
@pytest.mark.parametrize("holdout", ["auto", 0.3])
def test_in_a_ranker_and_its_campaign_file_and_pickle(tmp_path, holdout):
    bins = SETTINGS["bins"] | {
        "score": np.array(SETTINGS["bins"]["score"]),
        "school": ({1, 4}, np.array([2, 3, 5])),
        "opened": pd.to_datetime(["2021-02-03"]),
    }
    signs = pd.Series(SETTINGS["monotonic_cst"])
    given = Scorecard(
        **SETTINGS | {"bins": bins, "monotonic_cst": signs}, max_columns=3
    )
    ranker = ActiveBipartiteRanker(
        estimator=given, budget=300, n_rounds=2, holdout=holdout, random_state=0
    )
    Campaign.create(path := tmp_path / "campaign", X, ranker=ranker)
    while len(rows := Campaign.open(path).ask().index):
        Campaign.open(path).tell(pd.Series(Y[rows], rows))
    card = ranker.fit(X, Y).estimator_
    assert len(bins_of(card)) == card.max_columns == 3
    assert all(BINS[name] == found for name, found in bins_of(card).items())
    assert card.points()["n_labels"][0] == (300 if holdout == "auto" else 210)
    pd.testing.assert_frame_equal(card.explain(X), ranker.explain(X))
    ranker.save(tmp_path / "ranker")
    card.save(tmp_path / "card")
    for other in (
        Campaign.open(path).ranker(),
        load(tmp_path / "ranker"),
        load(tmp_path / "card"),
        pickle.loads(pickle.dumps(ranker)),
    ):
        assert_same_card(other.estimator_, card)


def test_a_file_tells_no_single_row_s_label_or_weight(tmp_path):
    rows = X[["score", "home"]].copy()
    rows.loc[7] = [np.nan, "one@example.org"]
    rows.loc[:2, "score"] = 123456789.5
    weights = np.where(rows.index.isin([0, 1, 2, 7]), 77.125, 1)
    card = Scorecard(bins={"home": [["own"], ["rent", "boat", "parents", "n/a"]]})
    card.fit(rows, Y, weights).save(tmp_path / "card")
    with zipfile.ZipFile(tmp_path / "card") as archive:
        held = archive.read("model.json") + archive.read("arrays.bin")
    for secret in (b"example.org", b"123456789", *np.array([77.125, 123456789.5])):
        assert bytes(secret) not in held
    own, saved = card.points(), load(tmp_path / "card").estimator_.points()
    alone = own["n_labels"] == 77.125
    assert alone.sum() == 2
    withheld = saved["n_labels"].isna()
    assert saved.loc[alone, ["n_events", "woe"]].isna().all(axis=None)
    # The totals give what the withheld bins hold together, so that is five rows or more.
    assert withheld.groupby(saved["column"]).sum().tolist() == [0, 2, 3]
    pd.testing.assert_frame_equal(saved[~withheld], own[~withheld])
    assert (saved["points"] == own["points"]).all()
