"""Other processes, kills and full disks."""

import multiprocessing
import os
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank.oracles import CachedOracle

pytestmark = pytest.mark.skipif(
    sys.platform == "win32", reason="needs fork and SIGKILL"
)


@pytest.fixture(scope="module")
def processes():
    """New processes that start with the package imported and nothing else in memory."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["skactiverank._campaign", "pyarrow.parquet"])
    return context


def start(processes, code, **names):
    """Run code in a new process, where `send` reports back."""
    here, there = processes.Pipe(duplex=False)
    code = f"from skactiverank import Campaign\nsend = pipe.send\n{code}"
    process = processes.Process(target=exec, args=(code, {"pipe": there, **names}))
    process.start()
    there.close()
    return process, here


def received(process, pipe):
    messages = []
    try:
        while True:
            messages.append(pipe.recv())
    except EOFError:
        process.join()
        pipe.close()
        return messages


@pytest.fixture
def campaign(grades, tmp_path):
    ranker = ActiveBipartiteRanker(
        "segments", budget=None, stop="budget", random_state=0
    )
    return Campaign.create(tmp_path / "c.db", grades[0], ranker=ranker)


@pytest.mark.slow
def test_a_new_process_for_every_round_equals_fit(processes, credit, tmp_path):
    X, y, X_test, _ = credit
    ranker = ActiveBipartiteRanker(budget=200, batch_size=50, random_state=0)
    campaign = Campaign.create(tmp_path / "c.db", X, ranker=ranker)
    one_round = (
        "campaign = Campaign.open(path)\n"
        "ids = campaign.ask().index\n"
        "send(campaign.tell(dict(zip(ids, y[ids]))))"
    )
    while received(*start(processes, one_round, path=campaign.path, y=y)) != [0]:
        pass
    result, fitted = campaign.ranker(), ranker.fit(X, y)
    assert result.labels_.equals(fitted.labels_)
    assert np.array_equal(
        result.decision_function(X_test), fitted.decision_function(X_test)
    )


@pytest.mark.slow
def test_fifty_kills_lose_nothing_that_was_acknowledged(processes, campaign, grades):
    work = (
        "campaign = Campaign.open(path)\n"
        "campaign.pending()\n"
        "send('ready')\n"
        "while True:\n"
        "    ids = campaign.ask(2).index.tolist()\n"
        "    send(('asked', ids))\n"
        "    campaign.tell(dict(zip(ids, y[ids])))\n"
        "    send(('told', ids))"
    )
    rng, y = np.random.default_rng(0), grades[1]
    acknowledged = {"asked": set(), "told": set()}
    for _ in range(50):
        process, pipe = start(processes, work, path=campaign.path, y=y)
        assert pipe.recv() == "ready"
        time.sleep(rng.uniform(0, 0.12))
        os.kill(process.pid, signal.SIGKILL)
        for step, ids in received(process, pipe):
            acknowledged[step].update(ids)
        reopened = Campaign.open(campaign.path)
        log, pending = reopened.log(), set(reopened.pending().index)
        asked, told = (
            set(log.loc[log["action"] == step, "id"]) for step in ("ask", "tell")
        )
        assert acknowledged["told"] <= told
        assert acknowledged["asked"] <= asked == told | pending
        assert not told & pending
    labels = campaign.ranker().labels_
    assert acknowledged["told"]
    assert set(labels.index) == told
    assert np.array_equal(labels, y[labels.index])


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_good_state(processes, campaign, grades):
    ids = campaign.ask(1500).index
    campaign.tell({ids[0]: 1})
    work = (
        "import os, resource, signal\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(path),) * 2)\n"
        "try:\n"
        "    Campaign.open(path).tell(dict.fromkeys(ids, 0))\n"
        "except OSError as error:\n"
        "    send(str(error))"
    )
    (message,) = received(*start(processes, work, path=campaign.path, ids=ids[1:]))
    assert "was not saved" in message
    assert Campaign.open(campaign.path).pending().index.equals(ids[1:])
    assert campaign.tell(dict.fromkeys(ids[1:], 0)) == 1499


@pytest.mark.slow
def test_two_processes_never_get_the_same_row(processes, campaign):
    work = (
        "campaign = Campaign.open(path)\n"
        "gate.wait()\n"
        "for _ in range(20):\n"
        "    send(campaign.ask(5).index.tolist())"
    )
    gate = processes.Barrier(2)
    both = [start(processes, work, path=campaign.path, gate=gate) for _ in range(2)]
    ids = np.concatenate([received(*one) for one in both], axis=None)
    assert len(set(ids)) == len(ids) == len(campaign.pending()) == 200


@pytest.mark.slow
def test_a_held_lock_is_announced_and_ctrl_c_ends_the_wait(processes, campaign):
    work = (
        "import logging\n"
        "handler = logging.Handler()\n"
        "handler.emit = lambda record: send(record.getMessage())\n"
        "logging.getLogger('skactiverank').addHandler(handler)\n"
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try:\n"
        "    Campaign.open(path).ask()\n"
        "except KeyboardInterrupt:\n"
        "    send('interrupted')"
    )
    with closing(sqlite3.connect(campaign.path)) as db:
        db.execute("BEGIN IMMEDIATE")
        process, pipe = start(processes, work, path=campaign.path)
        assert "Waiting for another process" in pipe.recv()
        os.kill(process.pid, signal.SIGINT)
        assert received(process, pipe) == ["interrupted"]


def test_the_next_init_clears_the_draft_of_a_killed_one(processes, grades, tmp_path):
    work = (
        "import os, signal\n"
        "os.link = lambda *_: os.kill(os.getpid(), signal.SIGKILL)\n"
        "Campaign.create(path, X)"
    )
    received(*start(processes, work, path=tmp_path / "c.db", X=grades[0]))
    assert [file.suffix for file in tmp_path.iterdir()] == [".part"]
    Campaign.create(tmp_path / "c.db", grades[0])
    assert [file.name for file in tmp_path.iterdir()] == ["c.db"]


def test_a_path_that_names_a_server_opens(campaign, monkeypatch):
    # On Windows, the URI of a share has a host, which SQLite refuses.
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")
    assert len(Campaign.open(f"/{campaign.path}").ask(3)) == 3


def test_campaigns_and_caches_commit_with_the_same_durability(campaign, monkeypatch):
    statements, connect = [], sqlite3.connect

    def watched(database, **options):  # newer Pythons take the rest by keyword only
        db = connect(database, **options)
        db.set_trace_callback(statements.append)
        return db

    monkeypatch.setattr(sqlite3, "connect", watched)
    for write in (
        campaign.ask,
        lambda: CachedOracle(list, campaign.path.with_name("o"))([1]),
    ):
        statements.clear()
        write()
        assert (
            statements.count("PRAGMA synchronous = EXTRA")
            == statements.count("COMMIT")
            > 0
        )


CHANGING_ROWS = """
campaign = Campaign.open(path)
send('ready')
for step, rows in steps:
    if step == 'append':
        campaign.append(rows, rows.index, budget=1)
    else:
        getattr(campaign, step)(rows.index)
    send(step)
"""


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The new rows were added")
def test_a_hundred_kills_while_rows_change_leave_each_step_done_or_not_begun(
    processes, tmp_path
):
    rng, path = np.random.default_rng(0), tmp_path / "c.db"
    X = pd.DataFrame({"day": np.arange(12_000) // 30, "x": rng.normal(size=12_000)})
    X.index = X.index.map("case-{:05}".format)
    campaign = Campaign.create(
        path, X[:30], sample_ids=X.index[:30], time="day", lifetime=3
    )
    steps = []
    for day in range(1, 400):
        rows = X[30 * day : 30 * day + 30]
        steps += [("append", rows), ("retire", rows[:3]), ("erase", rows[2:5])]
    n_done, labels, killed = 0, {}, set()
    for turn in range(100):
        some = campaign.rows().index[-1:].difference(labels)
        labels |= dict.fromkeys(some, int(rng.integers(2)))
        campaign.tell(labels, unasked=True)
        process, pipe = start(
            processes, CHANGING_ROWS, path=path, steps=steps[n_done:][:20]
        )
        assert pipe.recv() == "ready"
        # Each kind of step gets its turn, or the quickest might never be struck.
        passed = [pipe.recv() for _ in range((turn - n_done) % 3)]
        time.sleep(0.15 * rng.random() ** 2)
        os.kill(process.pid, signal.SIGKILL)
        n_acknowledged = n_done + len(passed) + len(received(process, pipe))
        killed.add(steps[n_acknowledged][0])

        campaign = Campaign.open(path)
        log = campaign.log()
        n_done = (
            log["action"].isin(["append", "erase"]) | log["note"].eq("3 rows")
        ).sum()
        assert n_done - n_acknowledged in (0, 1)
        today = -(-n_done // 3)
        live = X.index[30 * max(today - 2, 0) : 30 * today + 30]
        gone = [
            key
            for step, rows in steps[:n_done]
            if step != "append"
            for key in rows.index
        ]
        assert campaign.rows().index.equals(live.difference(gone).rename("id"))
        assert campaign.daily()["n_rows"].tolist() == [30] * (today + 1)
        assert campaign.labels().to_dict() == labels
        data = path.read_bytes()
        for step, rows in steps[max(n_done - 3, 0) : n_done]:
            assert step != "erase" or not any(
                key.encode() in data for key in rows.index
            )
    assert killed == {"append", "retire", "erase"}
    assert campaign.status().budget == 1000 + today
