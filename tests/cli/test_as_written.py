"""Whoever labels sees a row as its file wrote it, until the row is erased."""

import io
import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

from skactiverank import Campaign
from skactiverank._cli import main

TABLE = pd.DataFrame(
    {
        "seen": [f"2025-03-{day}T23:30:00-05:00" for day in range(10, 30)],
        "country": ["NA", "ZA"] * 10,
        "used": [f"{share}%" for share in range(71, 91)],
        "amount": [f"$6,{dollars}.50" for dollars in range(374, 394)],
    },
    pd.Index([f"T{number}" for number in range(20)], name="id"),
)


def command(line):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(line.split())


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown_in_the_terminal(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
    capsys.readouterr()
    command("label c")
    lines = [x for x in capsys.readouterr().out.splitlines() if x.startswith("  ")]
    return dict(line.split(maxsplit=1) for line in lines)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_the_terminal_and_a_sheet(name, monkeypatch, capsys):
    TABLE.to_csv(name) if name == "t.csv" else TABLE.to_excel(name, engine="xlsxwriter")
    command(f"init c {name}")
    cells = shown_in_the_terminal(monkeypatch, capsys)
    assert TABLE.loc[cells.pop("id")].to_dict() == cells

    command("ask c -n 12 --out batch.csv")
    sheet = pd.read_csv("batch.csv", index_col="id", keep_default_na=False)
    assert sheet[["seen", "country"]].equals(
        TABLE.loc[sheet.index, ["seen", "country"]]
    )
    assert sheet["amount"].dtype == float
    sheet.assign(label=0).to_csv("batch.csv")
    command("tell c batch.csv")
    command("ask c -n 2 --out batch.csv")  # it sees that the sheet holds no other work


def test_a_parquet_time_keeps_its_zone(monkeypatch, capsys):
    seen = pd.to_datetime(TABLE["seen"])
    TABLE.assign(seen=seen).reset_index().to_parquet("t.parquet")
    command("init c t.parquet")
    cells = shown_in_the_terminal(monkeypatch, capsys)
    assert cells["seen"] == str(seen[cells["id"]])


def test_spellings_go_with_an_erased_row():
    def stored():
        with closing(sqlite3.connect("c")) as db:
            query = "SELECT data FROM records WHERE name LIKE '%/written'"
            frames = [pd.read_feather(pa.BufferReader(d)) for (d,) in db.execute(query)]
        return set(pd.concat(frames).stack().dropna())

    TABLE.to_csv("t.csv")
    command("init c t.csv")
    campaign = Campaign.open("c")
    asked = campaign.ask(3).index
    retired = TABLE.index.difference(asked)[:2]
    campaign.retire(retired)
    assert set(TABLE["amount"]) <= stored()
    campaign.erase(gone := [asked[0], retired[0]])
    assert set(TABLE["amount"]) - stored() == set(TABLE["amount"][gone])
