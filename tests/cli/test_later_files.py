"""A later file is read as the pool's was, and labels move between campaigns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign

N = 300
PLACE = np.arange(N) % 12
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(N), "D")
EARLY = DAYS.day <= 12
DOTS = [f"{value:,}".replace(",", ".") for value in 1001 + 3331 * np.arange(N)]
SMALL = np.arange(N) < 200


def read(path):
    return pd.read_csv(path, dtype=str, encoding="utf-8-sig")


def write(path, values, rows=slice(None), **more):
    frame = pd.DataFrame(
        {"id": np.arange(N), "value": values, "other": np.arange(N) % 7, **more}
    )
    frame[rows].to_csv(path, sep=";", index=False)


def words(*choices):
    return np.array(choices)[PLACE * len(choices) // 12]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pool", "options", "later", "rows"),
    [
        ([*DOTS[:-1], "1.250.000"], "", DOTS, SMALL),
        (DOTS, "--decimal ,", DOTS, SMALL),
        (DAYS.strftime("%d/%m/%Y"), "", DAYS.strftime("%d/%m/%Y"), EARLY),
        (DAYS.strftime("%m.%d.%Y"), "--dates mdy", DAYS.strftime("%m.%d.%Y"), EARLY),
        (words("rent", "own"), "", words("RENT", "OWN"), SMALL),
        (words("02139", "00501", "10001"), "", words("2139", "501", "10001"), SMALL),
        (words("3", "4", "many"), "", words("3.0", "4.0", "many"), SMALL),
        (words("yes", "maybe", "no"), "", words("TRUE", "maybe", "FALSE"), SMALL),
        (words("yes", "no"), "", words("TRUE", "FALSE"), SMALL),
    ],
    ids=[
        "thousands",
        "stated-thousands",
        "dmy",
        "dotted",
        "case",
        "zip",
        "floatcat",
        "yesno",
        "booleans",
    ],
)
def test_the_pool_s_own_rows_get_the_same_scores(pool, options, later, rows, run):
    rank = pd.factorize(np.asarray(pool))[0]
    write("pool.csv", pool, y=(rank > np.median(rank) - 0.25) * 1)
    write("new.csv", later, rows)
    run(f"init c pool.csv --label y {options}")
    run("rank c --out pool_ranked.csv")
    assert "Warning" not in run(
        "rank c new.csv --out new_ranked.csv", with_warnings=True
    )
    before, after = (
        read(f"{name}_ranked.csv").set_index("id")["score"] for name in ("pool", "new")
    )
    assert before.nunique() > 1
    assert after.equals(before[after.index])


@pytest.mark.slow
@pytest.mark.filterwarnings("default")
def test_a_lost_percent_sign_and_a_blank_column_are_named(run):
    shares = np.arange(N) % 90
    write("pool.csv", [f"{share}%" for share in shares], y=(shares > 50) * 1)
    run("init c pool.csv --label y")
    write("new.csv", shares)
    assert "'value'" in run("rank c new.csv --out r.csv", code=1)
    write("new.csv", None)
    assert "'value' is missing in 100%" in run(
        "rank c new.csv --out r.csv", with_warnings=True
    )


@pytest.mark.slow
def test_a_label_attaches_only_to_the_row_that_it_was_given_for(run):
    write("january.csv", PLACE, y=np.where(SMALL, PLACE > 8, None))
    write("february.csv", np.where(np.arange(N) < 30, PLACE, (PLACE + 1) % 12))
    run("init c january.csv --label y --positive True")
    said = run("rank c february.csv --unlabelled --out r.csv")
    assert "170 rows have the id of a labelled row of the pool but other values" in said
    assert "Left out 30 labelled rows" in said
    assert sorted(read("r.csv")["id"].astype(int)) == list(range(30, N))


@pytest.fixture
def loans(credit, run):
    X, y = credit[0][:900], np.where(credit[1][:900], "bad", "good")
    table = X.rename(index="L{}".format).reset_index(names="loan")
    table.to_csv("loans.csv", index=False)
    return table, pd.Series(y, table["loan"])


def label_all(path, truth):
    campaign = Campaign.open(path)
    while len(rows := campaign.ask()):
        campaign.tell(truth[rows.index])
    return campaign


def status(run, path):
    return json.loads(run(f"status {path} --json"))


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--holdout 100"])
def test_a_wrong_event_is_mended_and_the_estimate_survives(options, loans, run):
    table, truth = loans
    run(
        f"init old loans.csv --id loan --positive good --negative bad "
        f"--budget 300 --seed 0 {options}"
    )
    old = label_all("old", truth)
    table[::-1].to_csv("sorted.csv", index=False)
    said = run("init new sorted.csv --from old --positive bad --budget 200")
    assert "900 of 900 rows match old in id and values, and bring 300 labels" in said
    assert "keep their chances" in said

    new, found = Campaign.open("new"), status(run, "new")
    assert new.labels().to_dict() == old.labels().to_dict()
    assert (found["n_labels"], found["stop_reason"], found["estimate"]["n_labels"]) == (
        300,
        "budget",
        300,
    )
    low, high = found["estimate"]["event_rate_interval"]
    assert low <= (truth == "bad").mean() <= high < 0.25
    run("rank new --out ranked.csv")
    ranked = read("ranked.csv")
    assert (
        roc_auc_score(truth[ranked["loan"]] == "bad", ranked["score"].astype(float))
        > 0.7
    )
    run("extend new 50")
    assert label_all("new", truth).labels().size == 350


@pytest.mark.slow
def test_on_another_table_matching_rows_are_owned_and_the_rest_are_counted(loans, run):
    table, truth = loans
    run("init old loans.csv --id loan --positive bad --negative good --budget 100")
    held = label_all("old", truth).labels()
    table.assign(age=table["age"] + (table.index >= 400))[100:].to_csv(
        "later.csv", index=False
    )
    kept = held[held.index.isin(table["loan"][100:400])]
    said = run("init new later.csv --from old")
    assert (
        f"300 of 800 rows match old in id and values, and bring {kept.size} labels"
        in said
    )
    assert f"{100 - kept.size} labelled rows of old are not in this table" in said
    assert Campaign.open("new").labels().equals(kept)
    assert status(run, "new")["n_labels"] == 0
    table.assign(loan="X" + table["loan"]).to_csv("others.csv", index=False)
    assert "no label can be taken" in run("init no others.csv --from old", code=1)
    assert "are bad and good" in run(
        "init no loans.csv --from old --positive yes", code=1
    )


@pytest.mark.slow
def test_two_copies_of_a_campaign_are_joined(loans, run):
    for name, seed in [("a", 0), ("b", 1)]:
        run(
            f"init {name} loans.csv --id loan --positive bad --negative good "
            f"--budget 60 --seed {seed}"
        )
    a, b = (label_all(name, loans[1]).labels().to_dict() for name in "ab")
    assert "Wrote 60 labels" in run("labels a --out a.xlsx")
    assert "add --unasked" in run("tell b a.xlsx", code=1)
    run("tell b a.xlsx --unasked")
    assert Campaign.open("b").labels().to_dict() == a | b


def test_labels_come_out_without_the_scorer_that_made_the_campaign(credit, run):
    ranker = ActiveBipartiteRanker(estimator=LogisticRegression(), budget=20)
    campaign = Campaign.create("c", credit[0][["age"]], ranker=ranker)
    campaign.tell(dict.fromkeys(ids := campaign.ask().index, 1))
    run("labels c --out labels.csv")
    assert read("labels.csv")["id"].astype(int).tolist() == sorted(ids)


@pytest.mark.slow
def test_a_ranking_is_not_taken_for_a_pool(run):
    write("pool.csv", PLACE, y=np.where(SMALL, PLACE > 8, None))
    run("init c pool.csv --label y --positive True")
    run("rank c --out ranked.csv")
    assert "--from" in run("init new ranked.csv --label label --positive True", code=1)


@pytest.mark.parametrize("note", [None, "rang the branch"])
def test_a_told_workbook_is_replaced_only_if_it_holds_no_notes(note, run):
    write("pool.csv", PLACE)
    run("init c pool.csv")
    run("ask c -n 3 --out batch.csv")
    batch = read("batch.csv").assign(label="1")
    with xlsxwriter.Workbook("batch.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([list(batch), *batch.to_numpy().tolist()]):
            sheet.write_row(number, 0, row)
        if note:
            sheet.write_comment("A2", note)
    run("tell c batch.xlsx")
    before = Path("batch.xlsx").read_bytes()
    said = run("ask c -n 3 --out batch.xlsx", code=1 if note else 0)
    assert ("such as notes" in said) == bool(note)
    assert (Path("batch.xlsx").read_bytes() == before) == bool(note)


@pytest.mark.slow
def test_columns_that_the_earlier_campaign_left_out_stay_out(run):
    known = np.where(SMALL, (PLACE > 8) * 1, None)
    write("pool.csv", PLACE, y=known, writeoff=100 * (PLACE > 8))
    run("init old pool.csv --label y --drop writeoff --positive 0 --budget 40")
    said = run("init new pool.csv --from old --positive 1")
    assert "Not scored on, as in old: 'writeoff'" in said
    assert "Budget: 40." in said
    assert Campaign.open("new").ranker().feature_names_in_.tolist() == [
        "value",
        "other",
    ]


def test_a_column_that_keeps_rows_from_matching_is_named_and_can_be_dropped(run):
    write("pool.csv", PLACE / 7, y=np.where(SMALL, (PLACE > 8) * 1, None))
    write("rounded.csv", (PLACE / 7).round(2))
    run("init old pool.csv --label y")
    assert "differ in 'value'" in run("init a rounded.csv --from old")
    assert "bring 200 labels" in run("init b rounded.csv --from old --drop value")


def test_names_that_differ_only_in_case_are_not_crossed(run):
    write("pool.csv", PLACE, ID=PLACE % 5, y=(PLACE > 8) * 1)
    Path("new.csv").write_text(Path("pool.csv").read_text().lower())
    run("init c pool.csv --label y --id id")
    assert "spelled as in the pool" in run("rank c new.csv --out r.csv", code=1)


@pytest.mark.slow
def test_the_stated_order_applies_to_dates_that_python_had_as_text(run):
    X = pd.DataFrame({"value": DAYS.strftime("%d/%m/%Y"), "other": np.arange(N) % 7})
    ranker = ActiveBipartiteRanker(budget=100, random_state=0)
    ranker.fit(X, 1 * (DAYS.month > 6)).save("m.model")
    Path("one.csv").write_text("value,other\n10/03/2024,1\n")
    for option, meant in [("", "10/03/2024"), ("--dates mdy", "03/10/2024")]:
        run(f"rank m.model one.csv {option} --out {len(option)}.csv")
        expected = ranker.predict_proba(pd.DataFrame({"value": [meant], "other": 1}))
        found = float(read(f"{len(option)}.csv")["probability"][0])
        assert found == pytest.approx(expected[0, 1], rel=1e-3)


@pytest.mark.slow
def test_a_column_of_zeros_can_turn_out_to_hold_names(run):
    write("first.csv", 0, SMALL)
    write("later.csv", words("A1", "B2"), ~SMALL)
    run("init c.db first.csv --budget 50")
    run("append c.db later.csv")
    campaign = Campaign.open("c.db")
    values = np.where(SMALL, "0", words("A1", "B2"))
    campaign.tell(
        {str(i): int(values[i] == "A1") for i in range(150, 260)}, unasked=True
    )
    later = pd.DataFrame({"value": ["A1", "B2", "0"], "other": 1})
    assert campaign.ranker().predict(later).tolist() == [1, 0, 0]
