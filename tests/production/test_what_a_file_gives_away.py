"""A model file is searched, byte by byte, for what single rows of its pool hold."""

import hashlib
import re
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from skactiverank import ActiveBipartiteRanker, Campaign, PassiveRanker, Scorecard, load
from skactiverank.exceptions import RankingWarning
from skactiverank.partitions import ScoreBins, UniformGrid

pytestmark = pytest.mark.filterwarnings(
    "ignore::skactiverank.exceptions.RankingWarning"
)

N = 600
EMAILS = [f"person{k}@example.org" for k in range(44)]
SURNAMES = ["abernathy", "quigley", "zabrowski", "ferreira"]
STRAY, FOUR_ROWS = "ask j. moreau", "bishop"


def simulated_people():
    rng = np.random.default_rng(0)
    words = rng.choice(["late", "paid", "called", "moved", "new", "job", "car"], (N, 6))
    words = words.astype(object)
    words[:16, 0] = SURNAMES * 4
    income = rng.integers(900, 9000, N).astype(str).astype(object)
    income[:30], income[30] = "n/a", STRAY
    contact = [*EMAILS, *rng.choice(["none", "branch"], N - 44)]
    X = pd.DataFrame(
        {
            "contact": contact,
            "in_order": pd.Categorical(contact, ordered=True),
            "job": [FOUR_ROWS] * 4 + ["judge"] * 5 + ["clerk"] * (N - 9),
            "shop": [f"shop-{k:03}" for k in rng.integers(150, size=N)],
            "note": [" ".join(row) for row in words],
            "income": income,
            "account": rng.integers(10**11, 10**12, N),
            "serial": 400_000_000_001 + rng.permutation(N),
            "card": np.r_[rng.integers(10**11, 10**12, 8), np.zeros(N - 8)],
            "phone": np.r_[447_700_900_123, np.full(N - 1, np.nan)],
            "balance": rng.normal(size=N),
            "vector": [[123_456_789.0, 987_654_321.0], *[None] * (N - 1)],
        }
    )
    risk = 0.1 + 0.3 * (X["contact"] == "none") + 0.3 * (income.astype(str) < "4")
    return X, rng.random(N) < risk + 0.3 * (X["serial"] % 1000 > 300)


X, Y = simulated_people()
PLAIN = [name for name in X if name not in ("note", "vector")]
CASES = {
    "default": ({}, list(X)),
    "frozen": ({"holdout": 40}, list(X)),
    "scorecard": ({"estimator": Scorecard()}, list(X)),
    "segments": ({"partition": "segments"}, PLAIN),
    "automatic": ({"budget": 600}, ["job", "phone"]),
    "quantile": ({"partition": "quantile", "n_cells": 5}, PLAIN),
    "uniform": ({"partition": "uniform", "n_cells": 4}, PLAIN),
    "bands": ({"partition": ScoreBins("account")}, list(X)),
}


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("model.json").decode(), archive.read("arrays.bin")


def holds_category(text, name):
    return name in text or hashlib.sha256(name.encode()).hexdigest()[:16] in text


def holds_word(numbers, word):
    (bucket,) = HashingVectorizer(n_features=2**22).transform([word]).indices
    return np.int64(bucket).tobytes() in numbers


def assert_gives_nothing_away(path):
    text, numbers = contents(path)
    shops = X["shop"].value_counts()
    rare = [*EMAILS, STRAY, FOUR_ROWS, *shops.index[shops < 5]]
    assert [name for name in rare if holds_category(text, name)] == []
    assert holds_category(text, "judge")
    assert [word for word in SURNAMES if holds_word(numbers, word)] == []
    long = X[["account", "serial", "card", "phone", "balance"]].to_numpy().ravel()
    long = np.r_[long[np.abs(long) > 0], X["vector"][0]]
    # A twentieth of the median tells as much as the median.
    assert [v for v in np.r_[long, long / 20] if v.tobytes() in numbers] == []
    written = set(re.findall(r"\d{7,}(?![.\d])", text))
    assert not written & {f"{value:.0f}" for value in long}


@pytest.mark.parametrize("name", CASES)
def test_no_rare_value_or_long_number_is_stored(name, tmp_path):
    settings, columns = CASES[name]
    usual = {"budget": 200, "n_rounds": 2, "random_state": 0}
    ranker = ActiveBipartiteRanker(**usual | settings).fit(pool := X[columns], Y)
    ranker.save(path := tmp_path / "model")
    assert_gives_nothing_away(path)
    assert "note" not in pool or holds_word(contents(path)[1], "paid")
    model = load(path)
    assert np.array_equal(model.predict_proba(pool), ranker.predict_proba(pool))
    assert (model.stability(pool)[["psi", "unseen"]] == 0).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "frozen", "scorecard", "quantile"])
def test_nor_by_way_of_a_campaign(name, tmp_path):
    settings, columns = CASES[name]
    ranker = ActiveBipartiteRanker(budget=200, n_rounds=2, random_state=0, **settings)
    campaign = Campaign.create(tmp_path / "c", X[columns], ranker=ranker)
    while len(rows := campaign.ask()):
        campaign.tell(Y[rows.index])
    Campaign.open(campaign.path).ranker().save(tmp_path / "model")
    assert_gives_nothing_away(tmp_path / "model")


def test_bins_and_scales_given_by_hand_stay_as_they_are():
    edge = float(X["account"][0])
    for partition in (ScoreBins(edges=[edge]), UniformGrid(2, bounds=(0, 2 * edge))):
        ranker = ActiveBipartiteRanker(partition, budget=50).fit(X[["account"]], Y)
        assert ranker.partition_.apply([[edge - 0.01], [edge]]).tolist() == [0, 1]
    grades = pd.Categorical(np.repeat(list("ABCD"), [200, 200, 197, 3]), ordered=True)
    pool = pd.DataFrame({"grade": grades})
    ranker = PassiveRanker(estimator=Scorecard([1]), budget=300, random_state=0)
    risk = ranker.fit(pool, grades >= "C").predict_proba(pool)[:, 1]
    assert risk[-1] >= risk[400] > risk[0]


@pytest.mark.parametrize("estimator", [None, Scorecard()], ids=str)
def test_what_lies_in_the_low_digits_is_still_learned(estimator):
    pool = pd.DataFrame({"moment": 1_700_000_000_000 + np.arange(N)})
    y = np.arange(N) >= 400
    ranker = PassiveRanker(estimator=estimator, budget=200, random_state=0)
    assert ranker.fit(pool, y).score(pool, y) > 0.98


def test_rare_categories_are_learned_together_and_apart_from_missing_ones():
    pool = pd.DataFrame({"contact": [*EMAILS, *[None] * 44, *["none"] * 112]})
    ranker = PassiveRanker(budget=150, random_state=0).fit(pool, pool.index < 44)
    later = pd.DataFrame({"contact": ["new@example.org", None]})
    new, missing = ranker.predict_proba(later)[:, 1]
    assert new > 0.8 > 0.2 > missing


@pytest.mark.parametrize("estimator", [None, Scorecard()], ids=str)
def test_an_order_that_cannot_be_kept_is_named(estimator):
    with pytest.warns(RankingWarning, match="'in_order' has ordered.*cat.codes"):
        PassiveRanker(estimator=estimator, budget=40).fit(X[["in_order"]], Y)


def test_a_cell_of_rare_values_says_so():
    ranker = ActiveBipartiteRanker("segments", budget=50).fit(X[["job"]], Y)
    sizes = ranker.cells_.set_index("description")["n_rows"].to_dict()
    assert sizes == {"job = clerk": 591, "job = judge": 5, "job is rare or missing": 4}


def test_sql_reads_a_stray_word_as_python_does():
    card = Scorecard().fit(X[["income"]], Y)
    rows = pd.DataFrame(
        {"income": ["n/a", STRAY, "12 or so", "-", "1e3", "7000", None]}
    )
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("people", database)
        by_sql = pd.read_sql(card.to_sql("people"), database)["probability"]
    np.testing.assert_allclose(by_sql, card.predict_proba(rows)[:, 1], atol=1e-12)
    assert by_sql[1] == by_sql[6] != by_sql[4]
