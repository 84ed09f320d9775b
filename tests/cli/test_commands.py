"""The command line, used as a person with a spreadsheet would."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, __version__
from skactiverank._cli._app import COMMANDS


@pytest.fixture
def loans(credit, run):
    """Write loans.csv, and return the true labels by id."""
    X, y = credit[0][:600], credit[1][:600]
    ids = [f"{number:05}" for number in range(600)]
    X.assign(loan=ids, name="Ann").to_csv(
        "loans.csv", index=False, sep=";", decimal=","
    )
    return pd.Series(np.where(y, "bad", "good"), ids)


INIT = (
    "init c.db loans.csv --id loan --drop name --positive bad --negative good --seed 0"
)


def read(path):
    return pd.read_csv(path, dtype=str, encoding="utf-8-sig")


@pytest.mark.slow
def test_the_whole_job(run, loans, credit):
    assert "600 rows" in run(f"{INIT} --budget 200 --rounds 3")
    while "Wrote" in run("ask c.db --out batch.csv"):
        batch = read("batch.csv")
        assert list(batch) == ["loan", *credit[0], "name", "label"]
        # A spreadsheet sorts the rows and drops the leading zeros.
        batch["label"] = loans[batch["loan"]].str.upper().to_numpy()
        batch.assign(loan=batch["loan"].astype(int)).sort_values("age").to_csv(
            "batch.csv", index=False
        )
        run("tell c.db batch.csv")
    assert "Saved 0 answers" in run("tell c.db batch.csv")
    status = json.loads(run("status c.db --json"))
    assert (status["n_labels"], status["n_pending"], status["stop_reason"]) == (
        200,
        0,
        "budget",
    )
    assert "Forecast: with 400 labels" in run("status c.db")

    run("rank c.db --out all.csv")
    ranking = read("all.csv")
    assert list(ranking) == ["loan", "score", "probability", "rank", "cell", "label"]
    assert ranking["rank"].astype(int).is_monotonic_increasing
    known = ranking.dropna()
    assert known["label"].tolist() == loans[known["loan"]].tolist()
    assert len(known) == 200
    run("rank c.db --top 5 --unlabelled --out queue.csv")
    assert (
        read("queue.csv")["loan"].tolist()
        == ranking[ranking["label"].isna()]["loan"][:5].tolist()
    )

    credit[2].iloc[:, ::-1].to_parquet("new.parquet", index=False)
    run("rank c.db new.parquet --out new.csv")
    new = pd.read_csv("new.csv")
    assert "label" not in new  # its row numbers are other rows in the campaign
    assert roc_auc_score(credit[3][new["loan"]], new["score"]) > 0.62

    run("report c.db --out report.html")
    assert "Gini" in Path("report.html").read_text(encoding="utf-8")
    run("extend c.db 10")
    assert "Wrote 10 rows" in run("ask c.db --out more.xlsx")


@pytest.mark.slow
def test_half_filled_files_and_campaigns_are_never_overwritten(run, loans):
    run(INIT)
    run("ask c.db -n 4 --out batch.csv")
    batch = read("batch.csv").assign(label=["bad", "skip", None, None])
    batch.to_csv("batch.csv", index=False)
    assert "Saved 2 answers" in run("tell c.db batch.csv")
    Path("c.csv").write_bytes(Path("c.db").read_bytes())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line in [
        INIT,
        "ask c.db --out batch.csv",
        "rank c.db --out batch.csv",
        "ask c.db --out c.csv --overwrite",
        "report c.db --out c.db --overwrite",
        "ask c.db --out absent/b.csv",
    ]:
        run(line, code=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    run("ask c.db --pending --out open.csv")
    assert read("open.csv")["loan"].tolist() == batch["loan"][2:].tolist()


def test_one_bad_row_rejects_the_file_with_its_line(run, loans):
    run(INIT)
    run("ask c.db -n 3 --out batch.csv")
    a, b, c = read("batch.csv")["loan"]
    other = loans.index.difference([a, b, c])[0]

    def tell(*rows, flags="", code=1):
        Path("answers.csv").write_text("\n".join(["loan,label", *rows]))
        return run(f"tell c.db answers.csv {flags}", code)

    assert "line 3" in tell(f"{a},bad", f"{b},maybe")
    assert "line 3" in tell(f"{a},bad", f"{other},bad")
    assert len(Campaign.open("c.db").pending()) == 3
    tell(f"{a},bad", code=0)
    assert "--allow-changes" in tell(f"{b},good", f"{a},good")
    tell(f"{a},good", flags="--allow-changes", code=0)
    assert Campaign.open("c.db").log()["action"].iloc[-1] == "change"


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_hostile_text_stays_text_and_ids_still_match(suffix, run):
    ids = ["=1+1", "<script>", "@a", "-2", "[red]x", "\x1b[2Jx"]
    pd.DataFrame({"id": ids, "[b]=x": ids, "v": range(6)}).to_parquet("pool.parquet")
    run("init c.db pool.parquet")
    run(f"ask c.db -n 5 --out batch.{suffix}")
    if suffix == "csv":
        batch = read("batch.csv")
        assert not batch.stack().str.startswith(("=", "@")).any()
    else:
        batch = pd.read_excel("batch.xlsx", dtype=str, engine="calamine")
    batch.assign(label="yes").to_csv("back.csv", index=False)
    assert "Saved 5 answers" in run("tell c.db back.csv")

    run("init d.db pool.parquet")
    shown = run("label d.db", typed="1\n0\n" * 3)
    assert "\x1b" not in shown
    assert all(text in shown for text in ["[red]x", "[b]=x", "\\x1b[2Jx", "<script>"])


def test_label_saves_each_answer_and_stops_at_quit(run, loans):
    run(INIT)
    shown = run("label c.db", typed="BAD\nwhat\n\ngood\nskip\nq\ngood\n")
    status = Campaign.open("c.db").status()
    assert "'what'" in shown
    assert (status.n_labels, status.n_events, status.n_skipped) == (2, 1, 1)


@pytest.mark.slow
def test_known_labels_and_a_score_column(run, grades):
    X, y = grades
    table = X.assign(old=np.arange(2000) % 7, label=np.where(y, "Yes", "No"))
    table.loc[100:, "label"] = None
    table.to_csv("t.csv", index=False)
    assert "--label label" in run("init c.db t.csv", code=1)
    assert "Already labelled: 100 rows" in run(
        "init c.db t.csv --label label --score old"
    )
    run("ask c.db --out batch.csv")
    assert pd.read_csv("batch.csv")["id"].min() >= 100
    run("rank c.db --out r.csv")
    assert (
        pd.read_csv("r.csv").sort_values("id")["label"][:100].tolist()
        == y[:100].tolist()
    )


def test_a_campaign_made_in_python_works_from_the_command_line(run, grades):
    X, y = grades
    Campaign.create("c.db", X, ranker=ActiveBipartiteRanker("segments", random_state=0))
    run("ask c.db -n 50 --out batch.csv")
    batch = pd.read_csv("batch.csv")
    batch.assign(label=y[batch["id"]].astype(float)).to_csv("batch.csv", index=False)
    run("tell c.db batch.csv")
    run("rank c.db --out r.csv")
    assert pd.read_csv("r.csv")["label"].sum() == y[batch["id"]].sum()


@pytest.mark.slow
def test_compare(run, credit):
    X, y = credit[0][["age", "utilisation"]][:400], credit[1][:400]
    X.assign(outcome=np.where(y, "late", "paid")).to_csv("t.csv", index=False)
    line = "compare t.csv --label outcome --budget 80 --seeds 1 --jobs 1"
    assert "--positive" in run(line, code=1)
    results = json.loads(run(f"{line} --positive late --json --plot c.png"))["results"]
    assert [row["budget"] for row in results[:3]] == [20, 40, 80]
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_demo(run):
    printed = run("demo")
    assert "simulated" in printed
    assert "skactiverank serve" in printed
    assert len(read("skactiverank-demo/ranking.csv")) == 10_000
    assert Campaign.open("skactiverank-demo/loans.campaign").status().n_labels == 1000
    assert "already exists" in run("demo --out skactiverank-demo", code=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("status absent.db", 1, "no campaign at"),
        ("status loans.csv", 1, "not a campaign"),
        ("init d.db absent.csv", 1, "absent.csv"),
        ("init d.db loans.csv --id lone", 1, "loan"),
        ("init d.db loans.csv --id name", 1, "line 3 repeats the id 'Ann'"),
        ("init d.db loans.csv --id loan --positive bad", 1, "--negative"),
        ("init d.db loans.csv --id loan --delta 5", 1, "delta must be"),
        ("init d.db loans.csv --budget 0", 2, "budget"),
        ("rank c.db --out r.csv", 1, "Nothing can be ranked yet"),
        ("ask c.db --out b.doc", 1, ".xlsx"),
        ("report c.db --out r.pdf", 1, "must end in .html"),
        ("tell c.db loans.csv", 1, "label"),
    ],
)
def test_mistakes_get_a_message(line, code, message, run, loans):
    run(INIT)
    assert message in run(line, code)
    assert not Path("d.db").exists()


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example(command, run):
    assert "Example: skactiverank" in run(f"{command} --help")


def test_the_installed_command_runs():
    command = Path(sys.executable).with_name("skactiverank")
    result = subprocess.run(
        [command, "--version"], capture_output=True, text=True, check=True
    )
    assert result.stdout == f"skactiverank {__version__}\n"


@pytest.mark.slow
def test_row_numbers_are_never_matched_with_another_table_s_ids(run, grades):
    X, y = grades
    X.assign(id=1, label=np.where(X.index < 500, y, np.nan)).to_csv(
        "t.csv", index=False
    )
    run("init c.db t.csv --drop id --label label")
    X[:50].assign(id=range(50)).to_csv("new.csv", index=False)
    assert "Wrote 50 rows" in run("rank c.db new.csv --unlabelled --out r.csv")


def test_scores_can_be_judged_on_rows_in_groups(run):
    rows = "".join(f"{n},{n // 2}\n" for n in range(40))
    Path("t.csv").write_text(f"risk,customer\n{rows}")
    assert "Groups: 20" in run("init c t.csv --evaluate risk --group customer")
