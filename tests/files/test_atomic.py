"""A file appears whole or not at all, whatever happens to its writer."""

import errno
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from skactiverank._base import _safe_writes
from skactiverank._base._safe_writes import written_whole

WRITER = """
import runpy, sys
with runpy.run_path(sys.argv[1])["written_whole"](sys.argv[2], True) as draft:
    draft.write_text("theirs")
    print(flush=True)
    sys.stdin.readline()
"""


def write(path, text, overwrite=True):
    with written_whole(path, overwrite) as draft:
        draft.write_text(text)


@pytest.mark.parametrize("killed", [True, False])
def test_the_next_write_clears_a_dead_writers_draft_only(killed, tmp_path):
    path = tmp_path / "rows [1].csv"
    command = [sys.executable, "-c", WRITER, _safe_writes.__file__, path]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        if killed:
            other.kill()
            other.wait()
        assert [left.suffix for left in tmp_path.iterdir()] == [".part"]
        write(path, "ours")
    assert path.read_text() == ("ours" if killed else "theirs")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("has_links", [True, False])
def test_a_name_taken_meanwhile_is_left_alone(has_links, tmp_path, monkeypatch):
    def no_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not has_links:
        monkeypatch.setattr(os, "link", no_link)
    path = tmp_path / ("n" * 250)
    with pytest.raises(FileExistsError), written_whole(path, overwrite=False):
        write(path, "first", overwrite=False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["first"]


@pytest.mark.skipif(sys.platform == "win32", reason="folders cannot be synced")
def test_the_file_is_synced_before_it_appears_and_the_folder_after(
    tmp_path, monkeypatch
):
    path, synced = tmp_path / "rows.csv", []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists()))
    )
    write(path, "whole")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_draft_can_be_a_database(tmp_path):
    path = tmp_path / "loans.db"
    with written_whole(path, False) as draft, closing(sqlite3.connect(draft)) as db:
        db.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (7);")
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT x FROM t").fetchall() == [(7,)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fcntl")
def test_macos_is_told_to_empty_the_drives_cache(tmp_path, monkeypatch):
    path, calls = tmp_path / "rows.csv", []
    with _safe_writes.sqlite_transaction(tmp_path / "c.db", write=True) as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (1,)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        "fcntl.fcntl", lambda _, call: calls.append((call, path.exists()))
    )
    write(path, "whole")
    assert calls == [(51, False), (51, True)]
