"""`init --from` keeps every setting of the earlier campaign."""

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, datasets
from skactiverank.partitions import QuantileGrid

X, Y = datasets.make_credit(400, random_state=0)
X = X[["age", "amount", "utilisation"]]
UNUSUAL = [
    {
        "n_cells": 5,
        "policy": "passive",
        "budget": 90,
        "epsilon": 0.2,
        "delta": 0.1,
        "target": "auc",
        "stop": "budget",
        "estimator": Scorecard({"age": -1}),
        "prior_score": "utilisation",
        "holdout": 0.25,
        "refit": False,
        "n_rounds": 6,
        "batch_size": 33,
        "classes": ["good", "bad"],
        "pos_label": "bad",
        "random_state": 7,
        "n_jobs": 1,
        "verbose": 1,
    },
    {"goal": "find", "holdout": 12, "max_cost": 1e6},
    {"partition": QuantileGrid(2), "budget": None},
    {"goal": "cutoff", "break_even": 0.15},
]


def settings(path):
    params = Campaign.open(path).ranker().get_params()
    return {name: repr(value) for name, value in params.items()}


def test_the_cases_below_hold_every_setting_that_a_campaign_can_have():
    usual = ActiveBipartiteRanker().get_params()
    changed = {n for case in UNUSUAL for n, value in case.items() if value != usual[n]}
    assert set(usual) - changed == {"repeat_queries"}


@pytest.mark.filterwarnings("ignore::skactiverank.exceptions.RankingWarning")
@pytest.mark.parametrize("rows", [slice(300), slice(400)], ids=["same", "more"])
@pytest.mark.parametrize("case", UNUSUAL, ids=["proof", "find", "grid", "cutoff"])
def test_every_setting_carries_over(case, rows, run):
    ranker = ActiveBipartiteRanker(**{"classes": [0, 1], "pos_label": 1} | case)
    costs = X["amount"][:300] if "max_cost" in case else None
    old = Campaign.create("old", X[:300], ranker=ranker, costs=costs)
    old.tell(pd.Series(np.resize(ranker.classes, 10), old.ask(10).index))
    X[rows].to_csv("t.csv", index=False)
    run("init new t.csv --from old" + " --cost amount" * (costs is not None))
    run("init newer t.csv --from new")
    assert settings("newer") == settings("new") == settings("old")
    assert Campaign.open("newer").labels().equals(old.labels())


def test_options_win_and_a_search_goes_on(run):
    X.to_csv("t.csv", index=False)
    run("init old t.csv --goal find --budget 20 --rounds 1 --holdout 5")
    old = Campaign.open("old")
    old.tell(Y[old.ask().index])
    run("init more t.csv --from old --budget 30")
    more = Campaign.open("more")
    assert (more.ranker().goal, len(more.ask()), len(more.ask())) == ("find", 10, 0)
    run("init other t.csv --from old --goal rank")
    assert settings("other") == settings("old") | {
        "goal": "'rank'",
        "holdout": "'auto'",
    }
    run("init plain t.csv --from old --holdout auto")
    assert settings("plain") == settings("old") | {"holdout": "'auto'"}
    run("init no t.csv --holdout -1", code=2)


def test_groups_and_prices_from_python_stay_with_their_rows(run):
    ranker = ActiveBipartiteRanker(max_cost=50, random_state=0)
    prices = np.where(X.index < 10, 1, np.inf)
    Campaign.create("old", X, groups=X.index // 2, costs=prices, ranker=ranker)
    X[::-1].to_csv("t.csv", index_label="id")
    assert "Groups: 200." in run("init new t.csv --from old")
    assert sorted(Campaign.open("new").ask().index.astype(int)) == list(range(10))
    (X + 1).to_csv("u.csv", index_label="id")
    assert "--group" in run("init no u.csv --from old", code=1)


def test_cells_that_were_chosen_for_the_old_table_are_chosen_again(run):
    X.assign(age=X["age"] > 40)[["age"]].to_csv("t.csv", index=False)
    run("init old t.csv")
    assert settings("old")["partition"] == "Segments()"
    X.to_csv("u.csv", index=False)
    run("init new u.csv --from old")
    assert settings("new")["partition"] == "'learned'"


def test_a_proof_is_begun_again_until_another_goal_is_given(run):
    X.to_csv("t.csv", index=False)
    run("init old t.csv --goal certify --budget 100 --epsilon 0.2 --seed 0")
    old = Campaign.open("old")
    while len(rows := old.ask()):
        old.tell(Y[rows.index])
    assert old.ranker().certificate_.n_labels
    assert "count as owned" in run("init again t.csv --from old")
    assert settings("again") == settings("old")
    assert Campaign.open("again").ranker().goal_ == "certify"
    assert "keep their chances" in run("init plain t.csv --from old --goal rank")
    assert Campaign.open("plain").ranker().goal_ == "rank"


@pytest.mark.filterwarnings("default::skactiverank.exceptions.RankingWarning")
def test_init_says_what_it_ignores(run):
    X.to_csv("t.csv", index=False)
    said = run("init c t.csv --epsilon 0.2", with_warnings=True)
    assert "Warning: epsilon is ignored" in said
