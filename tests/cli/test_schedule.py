"""A queue that a scheduler runs: every command can be run twice."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skactiverank import Campaign

SCRIPT = Path(__file__).parents[2] / "examples/daily_queue.sh"
INIT = "init c 0.csv --goal find --budget 20 --time when --lifetime 2 --seed 0"


@pytest.fixture
def days(alerts, run):
    for day in range(8):
        alerts[0][200 * day : 200 * day + 200].to_csv(f"{day}.csv")
    return alerts


def read(path):
    return (
        pd.read_excel(path, engine="calamine")
        if str(path).endswith("x")
        else pd.read_csv(path)
    )


def answer(path, y):
    sheet = read(path)
    sheet = sheet.assign(label=y[sheet["id"]].to_numpy())
    (sheet.to_excel if str(path).endswith("x") else sheet.to_csv)(path, index=False)
    return sheet


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_the_documented_script_can_run_a_day_twice(alerts, tmp_path):
    (X, y), path = (
        alerts,
        f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    )
    assert SCRIPT.read_text() in (SCRIPT.parents[1] / "docs/queue.md").read_text()
    (tmp_path / "inbox").mkdir()
    for day, rows in X[:400].groupby(X["when"].dt.strftime("%Y-%m-%d")):
        rows.to_csv(tmp_path / f"inbox/{day}.csv")
        for _ in range(1 + day.endswith("2")):
            command = ["sh", SCRIPT, tmp_path, day]
            done = subprocess.run(
                command, env=os.environ | {"PATH": path}, capture_output=True
            )
            assert (done.returncode, done.stderr) == (0, b"")
        sheet = answer(tmp_path / f"open/{day}.xlsx", y)
        (tmp_path / f"open/{day}.xlsx").rename(tmp_path / f"done/{day}.xlsx")
    campaign = Campaign.open(tmp_path / "queue.campaign")
    assert set(campaign.pending().index) == set(sheet["id"])
    assert campaign.status().budget == 40
    assert campaign.daily()[["n_rows", "n_reviews"]].to_numpy().tolist() == [
        [200, 20],
        [200, 0],
    ]
    assert (tmp_path / "status.txt").read_text().startswith("Events found:")
    sheet.assign(label="maybe").to_excel(tmp_path / f"done/{day}.xlsx", index=False)
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True)
    assert (done.returncode, b"'maybe'" in done.stderr) == (1, True)


@pytest.mark.parametrize("more", ["", "--overwrite", "--reasons 2"])
def test_a_day_that_is_run_twice_opens_its_rows_once(more, days, run):
    run(INIT)
    sheets = []
    for _ in range(2):
        said = [
            run("append c 1.csv --budget 20"),
            run(f"ask c -n 20 --out s.csv {more}"),
        ]
        assert [len(text.splitlines()) for text in said] == [2, 2]
        sheets.append(read("s.csv"))
    assert sheets[0].equals(sheets[1])
    campaign = Campaign.open("c")
    assert (len(campaign.pending()), campaign.status().budget) == (20, 40)


def test_rows_whose_sheet_was_never_written_come_again(days, run, monkeypatch):
    def fail(*_):
        raise OSError("No space left.")

    run(f"{INIT} --budget 60")
    with monkeypatch.context() as patched:
        patched.setattr("skactiverank._cli._answering.save_table", fail)
        run("ask c -n 20 --out s.csv", code=1)
    lost = Campaign.open("c").pending().index
    run("ask c -n 20 --out other.csv")
    run("ask c -n 20 --out s.csv")
    assert read("s.csv")["id"].tolist() == lost.tolist()
    Path("s.csv").rename("sent.csv")
    run("ask c -n 20 --out s.csv")
    assert len({*read("s.csv")["id"], *read("other.csv")["id"], *lost}) == 60


def test_an_unanswered_sheet_is_rid_of_its_retired_rows(days, run):
    run(INIT)
    run("append c 1.csv")
    run("ask c -n 20 --out s.xlsx")
    ids = read("s.xlsx")["id"]
    stale = ids[ids < "row-00200"]
    assert f"withdrew {len(stale)} open questions" in run("append c 2.csv")
    run("ask c -n 20 --out s.xlsx")
    now = read("s.xlsx")["id"]
    assert len(now) == 20
    assert set(ids) - set(now) == set(stale)
    assert set(now) == set(Campaign.open("c").pending().index)


def test_reasons_say_how_and_why_and_do_not_pin_the_sheet(days, run):
    run(f"{INIT} --budget 100")
    for n in (60, 20):
        run(f"ask c -n {n} --out s.csv --reasons 2")
        sheet = answer("s.csv", days[1])
        assert "answers that are not saved" in run("ask c --out s.csv", code=1)
        run("tell c s.csv")
    assert list(sheet)[-4:] == ["why_asked", "reason_1", "reason_2", "label"]
    chances = (
        Campaign.open("c").ranker().queries_.set_index("id")["chance"][sheet["id"]]
    )
    assert sheet["why_asked"].str.startswith("drawn").tolist() == (chances < 1).tolist()
    assert sheet["reason_1"].str.startswith("speed = ").any()
    run("ask c --out s.csv")
    assert list(read("s.csv")) == ["id", *days[0], "label"]


@pytest.mark.filterwarnings("always:New columns")
def test_columns_come_and_go(days, run):
    run(INIT)
    read("1.csv").assign(device=[1, 2] * 100, agent="ann").to_csv("1.csv", index=False)
    said = run("append c 1.csv --drop agent", with_warnings=True)
    assert "Warning: New columns, scored on from now on: 'device'." in said
    assert "Passed over 200" in run("append c 0.csv")
    refusal = run("append c 2.csv", code=1)
    assert "lack 'device'" in refusal
    assert "--allow-missing" in refusal
    run("append c 2.csv --allow-missing")
    run("ask c --out s.csv")
    sheet = read("s.csv")
    assert list(sheet) == ["id", *days[0], "device", "agent", "label"]
    assert sheet["agent"].notna().equals(sheet["id"] < "row-00400")


def test_a_folder_of_parquet_files_is_a_table(days, run):
    X = days[0].reset_index()[:600]
    X.assign(when=X["when"].dt.date).to_parquet(
        "lake", partition_cols=["when"], index=False
    )
    Path("lake/_SUCCESS").touch()
    assert "Live rows: 400" in run(INIT.replace("0.csv", "lake"))
    rows = Campaign.open("c").rows()
    assert rows.index.tolist() == X["id"][200:].tolist()
    assert np.array_equal(rows["when"], X["when"][200:])
    assert "Passed over 600" in run("append c lake")
    Path("lake/notes.txt").write_text("x")
    assert "'notes.txt' is not one" in run("append c lake", code=1)


@pytest.mark.parametrize(
    "text",
    [
        "id\n{}\n{}\n",
        "{}\r\n{}",
        "\ufeffID\n\n{} \n{}\n",
        "closed\n{}\n{}",
        "why;id\nx;{}\ny;{}\n",
    ],
)
@pytest.mark.parametrize("command", ["retire", "erase"])
def test_a_list_of_ids_as_people_type_it(command, text, days, run):
    run(INIT)
    Path("ids.csv").write_text(text.format("row-00003", "row-00150"), encoding="utf-8")
    assert "d 2 rows" in run(f"{command} c ids.csv")
    assert "d 0 rows" in run(f"{command} c ids.csv")
    gone = days[0].index[:200].difference(Campaign.open("c").rows().index)
    assert gone.tolist() == ["row-00003", "row-00150"]


@pytest.mark.parametrize("text", ["id\n", "id,why\n"])
def test_a_day_with_nothing_to_retire_is_no_error(text, days, run):
    run(INIT)
    Path("ids.csv").write_text(text)
    assert run("retire c ids.csv") == "Retired 0 rows.\n"


def test_answers_that_come_too_late_are_named(days, run):
    run(INIT)
    run("ask c -n 5 --out s.csv")
    answer("s.csv", days[1])[:2].to_csv("ids.csv", index=False)
    run("retire c ids.csv")
    assert "2 came after their rows had retired" in run("tell c s.csv")


def test_erase_guesses_at_no_id_and_a_sheet_outlives_an_erased_row(days, run):
    run(INIT)
    run("ask c -n 5 --out s.csv")
    first = answer("s.csv", days[1])["id"][0]
    Path("ids.csv").write_text(f"id\n{first.upper()}\n")
    assert f"line 2: The id '{first.upper()}' is not in the pool, but" in run(
        "erase c ids.csv", code=1
    )
    Path("ids.csv").write_text(f"id\n{first}\nrow-77777\n")
    assert "Erased 1 row from c. Passed over 1 unknown id." in run("erase c ids.csv")
    assert "Saved 4 answers" in run("tell c s.csv")


def test_a_late_label_finds_its_retired_row_without_its_leading_zeros(days, run):
    for day in range(4):
        table = read(f"{day}.csv")
        table.assign(id=table["id"].str[4:]).to_csv(f"{day}.csv", index=False)
        run(f"append c {day}.csv" if day else INIT)
    Path("late.csv").write_text("id,label\n7,1\n215,1\n")
    assert "Saved 2 answers" in run("tell c late.csv --unasked")
    assert Campaign.open("c").labels().to_dict() == {"00007": 1, "00215": 1}


@pytest.mark.slow
def test_status_rank_and_report_are_of_the_live_rows(days, run):
    X, y = days
    run(f"{INIT} --value amount --budget 40")
    for day in range(4):
        run(f"append c {day}.csv --budget 40")
        run("ask c -n 40 --out s.csv")
        answer("s.csv", y)
        run("tell c s.csv")
    labels = Campaign.open("c").labels()
    worth = labels @ X["amount"][labels.index]
    said = " ".join(run("status c --days 2").split())
    assert said.startswith(
        f"Events found: {labels.sum()}. They are worth {worth:,.0f}."
    )
    assert "2026-03-04 200 40" in said
    assert "2026-03-02" not in said
    by_day = json.loads(run("status c --days 9 --json"))["days"]
    assert sum(day["value"] for day in by_day) == pytest.approx(worth)
    run("rank c --with-columns --out r.csv")
    ranking = read("r.csv").set_index("id")
    assert set(ranking.index) == set(X.index[400:800])
    assert np.allclose(ranking["speed"], X["speed"][ranking.index])
    assert (
        ranking["label"].dropna().eq(labels).sum()
        == labels.index.isin(ranking.index).sum()
    )
    run("report c --out r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert page.index("Value found") < page.index('id="days"') < page.index("How good")
    assert "400 live rows" in page
    assert 'id="cells"' not in page
    assert "start again" not in said
    run("append c 4.csv")
    assert "Live rows: 200" in run("init d 4.csv --from c")
