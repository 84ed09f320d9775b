"""A credit team's campaign: prices, a scorecard, and the next quarter."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, datasets
from skactiverank.exceptions import CampaignError


def quarter(name, seed, n=800):
    X, y = datasets.make_credit(n, random_state=seed)
    ids = [f"{name}-{i}" for i in range(n)]
    amount = np.random.default_rng(seed).integers(1, 40, n) * 100.0
    table = X.assign(loan=ids, amount=amount)
    table.to_csv(f"{name}.csv", index=False)
    return table.set_index("loan"), y.set_axis(ids)


def label_all(name, truth):
    campaign = Campaign.open(name)
    while len(rows := campaign.ask()):
        campaign.tell(truth[rows.index])
    return campaign


@pytest.mark.slow
def test_a_cap_holds_through_skips_extensions_and_new_rows(run):
    table, truth = quarter("q1", 0)
    table.assign(price=table["amount"].mask(table["age"] < 25, np.inf)).to_csv("p.csv")
    assert "to --drop too" in run("init c p.csv --id loan --cost price", code=1)
    said = run("init c p.csv --id loan --cost price --drop price --max-cost 60000")
    assert f"may never be asked: {(table['age'] < 25).sum()}." in said
    campaign = Campaign.open("c")
    skipped = campaign.ask(10)
    assert campaign.status().cost == skipped["amount"].sum()
    campaign.tell(dict.fromkeys(skipped.index))
    bought = table.loc[label_all("c", truth).labels().index]
    found = json.loads(run("status c --json"))
    assert (
        59_900 < found["cost"] == bought["amount"].sum() <= found["max_cost"] == 60_000
    )
    assert (found["stop_reason"], bought["age"].min() >= 25) == ("budget", True)
    with pytest.raises(CampaignError, match="would pass max_cost"):
        campaign.tell(truth[skipped.index], allow_changes=True)

    more, more_truth = quarter("q2", 1)
    assert "'price'" in run("append c q2.csv", code=1)
    more.assign(price=more["amount"]).to_csv("more.csv")
    run("append c more.csv")
    assert "now 80,000.00" in run("extend c --max-cost 20000")
    held = label_all("c", pd.concat([truth, more_truth])).labels().index
    assert held.isin(more.index).any()
    assert 79_900 < pd.concat([table, more]).loc[held, "amount"].sum() <= 80_000


@pytest.mark.slow
def test_next_quarter_is_ranked_from_the_last_ones_before_any_new_label(run):
    _, truth = quarter("q1", 0)
    run(
        "init a q1.csv --id loan --budget 300 --rounds 1 --increasing utilisation --seed 0"
    )
    label_all("a", truth)
    table, truth = quarter("q2", 1)
    table.assign(added=1 + np.arange(800) % 3).iloc[:, ::-1].to_csv("q2.csv")
    said = run("init b q2.csv --from a --budget 50 --rounds 1 --seed 0")
    assert "300 labelled rows of a are not in this table" in said
    assert "no values in 'added'" in said
    assert "Scorecard(monotonic_cst={'utilisation': 1})" in said
    run("rank b --out ranked.csv")
    ranked = pd.read_csv("ranked.csv")
    assert sorted(ranked["loan"]) == sorted(truth.index)
    assert roc_auc_score(truth[ranked["loan"]], ranked["score"]) > 0.7
    assert label_all("b", truth).status().estimate.n_labels == 50

    table.assign(age=table["age"] + 1).to_csv("aged.csv")
    said = run("init again aged.csv --from b", with_warnings=True)
    assert "50 rows have the id of a labelled row of b" in said

    quarter("q3", 2)
    said = run("init c q3.csv --from b --no-scorecard")
    assert "350 labelled rows of b" in said
    assert "Scorecard" not in said


def test_new_directions_keep_the_bins_of_the_last_quarter(run):
    table, _ = quarter("q1", 0)
    card = Scorecard(bins={"utilisation": [0.5]})
    ranker = ActiveBipartiteRanker(estimator=card, budget=50)
    Campaign.create("a", table[["utilisation", "age"]], ranker=ranker)
    table[["utilisation", "age"]].to_csv("q2.csv", index=False)
    said = " ".join(run("init b q2.csv --from a --increasing utilisation").split())
    assert "bins={'utilisation': [0.5]}, monotonic_cst={'utilisation': 1}" in said


@pytest.mark.slow
def test_a_campaign_keeps_its_scorecard_and_its_earlier_rows(run):
    (X, y), old = quarter("q1", 0), quarter("q0", 1)
    ranker = ActiveBipartiteRanker(
        estimator=Scorecard({"age": -1}), max_cost=50_000, n_rounds=2, random_state=0
    )
    Campaign.create("c", X, costs=X["amount"], earlier=old, ranker=ranker)
    stored = label_all("c", y.reset_index(drop=True)).ranker()
    ranker.fit(X, y, costs=X["amount"], earlier=old)
    np.testing.assert_array_equal(stored.predict_proba(X), ranker.predict_proba(X))
    assert (stored.cost_, stored.stop_reason_) == (ranker.cost_, "budget")
    Campaign.open("c", estimator=Scorecard({"age": -1}))
    with pytest.raises(CampaignError, match="holds its own Scorecard"):
        Campaign.open("c", estimator=Scorecard())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-cost 5", "--max-cost needs --cost"),
        ("--cost income", r"line \d+ has no price in column 'income'"),
        ("--cost loan", "line 2 has the price 'q1-0'"),
        ("--cost amount --max-cost 0", "max_cost"),
        ("--increasing age --decreasing AGE", "both --increasing and --decreasing"),
        ("--increasing age --no-scorecard", "need a scorecard"),
        ("--increasing height", "height"),
    ],
)
def test_mistakes_are_named(run, options, message):
    quarter("q1", 0)
    said = " ".join(run(f"init c q1.csv --id loan {options}", code=1).split())
    assert pd.Series([said]).str.contains(message).all()
