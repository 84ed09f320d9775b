"""An error names what went wrong, and not the place where that was found."""

import errno
import gc
import os
import re
import shutil
import sqlite3
import sys
import tracemalloc
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from skactiverank import Campaign, datasets
from skactiverank._cli import main
from skactiverank.oracles import CachedOracle

pytestmark = pytest.mark.slow
FILES = [
    "export c --out new.model",
    "report c --out new.html",
    "backtest m loans.csv --label bad --out new.html",
    *(f"labels c --out new.{end}" for end in ("csv", "csv.gz", "xlsx", "parquet")),
    "rank c --out new.xlsx",
    "rank m loans.csv --out new.csv",
    "init new loans.csv --drop bad",
    "demo",
]
STEPS = [
    "ask c --out new.csv",
    "extend c 5",
    "append c more.csv",
    "erase c ids.csv",
    "retire c ids.csv",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    X, y = datasets.make_credit(600, random_state=0)
    X = X[["utilisation", "late_payments"]]
    X[:500].assign(bad=y).to_csv(folder / "loans.csv", index=False)
    X[500:].to_csv(folder / "more.csv", index=False)
    (folder / "ids.csv").write_text("id\n3\n")
    with pytest.raises(SystemExit, match="0"):
        main(["init", str(folder / "c"), str(folder / "loans.csv"), "--drop", "bad"])
    campaign = Campaign.open(folder / "c")
    campaign.tell(y[:300], unasked=True)
    campaign.ranker().save(folder / "m")
    return folder


@pytest.fixture(autouse=True)
def _files(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)


@contextmanager
def size_limit(n_bytes):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("line", [*FILES, *STEPS])
# XlsxWriter leaves its own temporary file open when it fails.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_limit_on_size_is_named_and_changes_nothing(line, run, monkeypatch):
    # The limit would cut short the caches of whatever is imported under it.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    import_module("matplotlib.font_manager")
    before = Path("c").read_bytes()
    with size_limit(300):
        said = run(line, code=1)
    gc.collect()
    assert "limit on a file's size. Raise that" in said
    assert "Errno" not in said
    assert ".part" not in said
    assert not list(Path().glob("*new*"))
    assert Path("c").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="has no such numbers")
@pytest.mark.parametrize(
    ("code", "cause"), [("ENOSPC", "is full"), ("EDQUOT", "quota")]
)
@pytest.mark.parametrize("line", [FILES[0], FILES[1], FILES[3], FILES[-2]])
def test_a_full_disk_is_named_with_the_file(line, code, cause, run, monkeypatch):
    def refuse(_):
        raise OSError(getattr(errno, code), os.strerror(getattr(errno, code)))

    monkeypatch.setattr(os, "fsync", refuse)
    said = run(line, code=1)
    assert re.match(r"Error: \S*new[.a-z]*: ", said)
    assert cause in said


def test_a_full_disk_is_named_by_campaigns_and_caches(run, monkeypatch):
    oracle, connect = CachedOracle(lambda ids: ids % 2, "cache"), sqlite3.connect

    def with_no_room(database, **options):
        db = connect(database, **options)
        db.execute("PRAGMA max_page_count = 1")
        return db

    monkeypatch.setattr(sqlite3, "connect", with_no_room)
    assert "is full" in run("init new loans.csv", code=1)
    with pytest.raises(OSError, match=r"oracle cache.*is full"):
        oracle(range(5000))


@pytest.mark.parametrize(
    "line", ["rank m loans.csv --out r.csv", "backtest m loans.csv --label bad"]
)
def test_a_bad_model_is_not_taken_for_a_campaign(line, run):
    data = Path("m").read_bytes()
    for spoiled, cause in [
        (b"", "m is empty"),
        (data[:7], "m is damaged"),
        (
            b"S" + data[1:],
            "m is not a campaign or a model, or its first bytes are damaged",
        ),
    ]:
        Path("m").write_bytes(spoiled)
        assert cause in run(line, code=1)
    Path("m").unlink()
    assert "no campaign or model at m" in run(line, code=1)


def test_what_is_given_for_a_campaign_is_named(run):
    assert "is a model, not a campaign" in run("status m", code=1)
    Path("c").write_bytes(b"")
    assert "is empty" in run("status c", code=1)


def test_padding_is_never_held_in_memory(run):
    run("labels c --out before.csv")
    for name in "cm":
        os.truncate(name, 200 * 2**20 + 1)
    tracemalloc.start()
    try:
        said = run("rank m loans.csv --out r.csv", code=1)
        run("labels c --out after.csv")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "m is damaged: it was cut short, padded or changed" in said
    assert pd.read_csv("after.csv").equals(pd.read_csv("before.csv"))
    assert peak < 50 * 2**20


def test_a_lack_of_memory_is_named(run, monkeypatch):
    monkeypatch.setattr(Campaign, "status", lambda _: bytes(2**62))
    assert "not enough memory" in run("status c", code=1)
