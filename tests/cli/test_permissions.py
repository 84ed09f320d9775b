"""No file is more readable than those it is made from."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from skactiverank import Campaign, datasets
from skactiverank._base._safe_writes import made_from, written_whole

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")

X, Y = datasets.make_credit(200, random_state=0)
LOANS = X[["age", "utilisation"]]


@pytest.fixture(autouse=True)
def _lax_umask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o002)
    yield
    os.umask(before)


def mode(name):
    return Path(name).stat().st_mode & 0o777


def table(name, permissions, rows=LOANS):
    rows.to_csv(name, index=False)
    Path(name).chmod(permissions)
    return Path(name)


def copy_of(source):
    with made_from(source), written_whole("copy", overwrite=True):
        pass
    return mode("copy")


@pytest.mark.parametrize(
    ("given", "expected"),
    [(0o600, 0o600), (0o400, 0o600), (0o640, 0o660), (0o644, 0o664), (0o777, 0o664)],
)
def test_a_campaign_and_its_sheets_follow_the_table(run, given, expected):
    table("pool.csv", given)
    run("init c pool.csv")
    run("ask c -n 5 --out batch.xlsx")
    assert (mode("c"), mode("batch.xlsx")) == (expected, expected)


@pytest.mark.slow
def test_every_output_follows_the_campaign_even_over_an_open_file(run):
    table("pool.csv", 0o644, LOANS.assign(bad=Y.where(Y.index < 150)))
    later = table("later.csv", 0o644)
    run("init c pool.csv --label bad")
    Path("c").chmod(0o600)
    for command, out in [
        ("ask c", "batch.csv"),
        ("labels c", "labels.parquet"),
        ("rank c", "pool-ranked.csv"),
        ("report c", "report.html"),
        ("export c", "model"),
        ("rank model later.csv", "ranked.csv"),
    ]:
        Path(out).touch(0o666)
        run(f"{command} --out {out} --overwrite")
        assert mode(out) == 0o600, command
    run("init next pool.csv --from c")
    Path("model").chmod(0o644)
    later.chmod(0o640)
    run("rank model later.csv --out other.csv")
    assert (mode("next"), mode("other.csv")) == (0o600, 0o660)


def test_appending_a_private_table_closes_the_campaign(run):
    table("pool.csv", 0o644, LOANS[:150])
    table("more.csv", 0o600, LOANS[150:])
    run("init c pool.csv")
    assert "now closed" in run("append c more.csv")
    assert mode("c") == 0o600


def test_from_python_a_campaign_and_its_journal_are_the_owners_alone():
    Campaign.create("c", LOANS)
    with closing(sqlite3.connect("c")) as db:
        db.executescript("BEGIN; CREATE TABLE unfinished (x);")
        assert (mode("c"), mode("c-journal")) == (0o600, 0o600)


def test_a_draft_is_closed_while_it_is_written():
    with written_whole("out", overwrite=False) as draft:
        assert mode(draft.parent) == 0o700
    assert mode("out") == 0o664


def test_a_table_in_a_closed_folder_is_private():
    Path("vault").mkdir(0o700)
    Path("link").symlink_to(table("vault/pool.csv", 0o644))
    assert copy_of(Path("link")) == 0o600


def test_another_groups_rights_do_not_pass_to_ours():
    source = table("pool.csv", 0o640)
    try:
        os.chown(source, -1, source.stat().st_gid + 1)
    except OSError:
        pytest.skip("this user has no second group")
    assert copy_of(source) == 0o600
