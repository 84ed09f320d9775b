"""A team adds each day's rows, and works the top of the queue."""

import json

import numpy as np
import pandas as pd
import pytest

from skactiverank import Campaign


@pytest.fixture
def days(credit, run):
    """Write two days of simulated loans, label some of the first, and return the truth."""
    X = credit[0].assign(
        loan=[f"{n:05}" for n in range(1500)],
        customer=[f"{n // 3:03}" for n in range(1500)],
        score="=1+1",
    )
    for name, rows in [("monday", X[:1000]), ("tuesday", X[1000:])]:
        rows.to_csv(f"{name}.csv", index=False, sep=";", decimal=",")
    said = run(
        "init c monday.csv --id loan --group customer --drop score --budget 150 --seed 0"
    )
    assert "Groups: 334" in said
    truth, campaign = pd.Series(credit[1], X["loan"]), Campaign.open("c")
    campaign.tell(truth[campaign.ask(150).index])
    return truth


@pytest.mark.slow
def test_append_then_fill_in_the_queue_and_tell_it_back(days, credit, run):
    assert "Added 500 rows to c.\nThe budget is spent" in run("append c tuesday.csv")
    run("rank c --unlabelled --top 40 --with-columns --out queue.xlsx")
    queue = pd.read_excel(
        "queue.xlsx", engine="calamine", dtype={"loan": str, "customer": str}
    )
    ranked = ["loan", "score", "probability", "rank", "cell"]
    assert list(queue) == [*ranked, *credit[0], "customer", "score (source)", "label"]
    rows = queue["loan"].astype(int)
    assert rows.max() >= 1000
    assert np.array_equal(queue["age"], credit[0]["age"][rows])
    assert np.array_equal(queue["customer"].astype(int), rows // 3)
    assert set(queue["score (source)"]) == {"=1+1"}

    queue.assign(label=days[queue["loan"]].to_numpy())[:30].to_csv(
        "done.csv", index=False
    )
    assert "Saved 30 answers" in run("tell c done.csv --unasked")
    assert json.loads(run("status c --json"))["n_labels"] == 150
    run("rank c tuesday.csv --unlabelled --with-columns --out next.csv")
    following = pd.read_csv("next.csv", dtype={"loan": str})
    assert len(following) == 500 - (rows[:30] >= 1000).sum()
    assert np.array_equal(
        following["age"], credit[0]["age"][following["loan"].astype(int)]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: t.assign(loan=t["loan"].replace("01002", "00002")),
            "such as '00002'",
        ),
        (lambda t: t.drop(columns="age"), "'age'"),
        (lambda t: t.drop(columns="loan"), "'loan'"),
        (lambda t: t.assign(label=1), "tell --unasked"),
        (lambda t: t.assign(customer=t["customer"].shift()), "line 2 has no group"),
    ],
)
def test_a_table_that_does_not_fit_adds_nothing(change, message, days, run):
    table = pd.read_csv("tuesday.csv", sep=";", dtype=str)
    change(table).to_csv("tuesday.csv", sep=";", index=False)
    assert message in run("append c tuesday.csv", code=1)
    assert "append" not in set(Campaign.open("c").log()["action"])


def test_rows_without_ids_go_on_from_the_last_number(credit, run):
    credit[0][:200].to_csv("first.csv", index=False)
    credit[0][200:300].to_csv("second.csv", index=False)
    run("init c first.csv")
    assert "Added 100 rows to c, with the ids 200 to 299" in run("append c second.csv")
    assert "Passed over 100 rows already in c" in run("append c second.csv")
    assert "Passed over 200 rows" in run("append c first.csv")
    assert Campaign.open("c").log()["note"].tolist()[1:] == ["100 rows"]


@pytest.mark.parametrize("first_ids", [np.arange(60), None])
def test_appended_rows_keep_the_ids_given(first_ids, credit, run):
    X = credit[0][["age", "amount"]]
    Campaign.create("c", X[:60], sample_ids=first_ids)
    X[60:80].assign(id=range(5000, 5020)).to_csv("more.csv", index=False)
    run("append c more.csv")
    assert "Passed over 20 rows" in run("append c more.csv")
    rows = Campaign.open("c").ask(80).sort_index()
    assert rows.index.tolist() == [*range(60), *range(5000, 5020)]
    assert np.array_equal(rows, X[:80])


@pytest.mark.parametrize("name", ["id", "ID"])
def test_a_dropped_id_column_names_no_rows_later(name, credit, run):
    X = credit[0][["age", "amount"]].assign(**{name: 7})
    X[:60].to_csv("first.csv", index=False)
    X[60:80].to_csv("second.csv", index=False)
    X[60:80].assign(**{name: 8}).to_csv("third.csv", index=False)
    run("init c first.csv --drop id")
    assert "ids 60 to 79" in run("append c second.csv")
    assert "ids 80 to 99" in run("append c third.csv")
    run("ask c --out batch.csv")
    assert "scored on 2 columns.\nIds: row numbers" in run("init d first.csv --from c")
