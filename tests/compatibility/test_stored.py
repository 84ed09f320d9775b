"""What the release stored opens whole, scores as it did, and survives its upgrade."""

import json
import multiprocessing
import os
import pickle
import runpy
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, upgrade_pickle
from skactiverank._campaign._storage._format import FORMAT_VERSION
from skactiverank._cli import main
from skactiverank._tables._columns import Column
from skactiverank.partitions import QuantileGrid

CAMPAIGNS = [
    "new",
    "training",
    "drawing",
    "two-rounds",
    "own-estimator",
    "many-categories",
    "categories-in-a-grid",
    "sparse",
    "command-line",
]
NEVER_REFITTED = {"new", "own-estimator", "categories-in-a-grid"}
PICKLES = ["many-categories", "own-estimator", "grid", "passive", "uncertainty"]


def version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def assert_same_order(found, expected):
    assert spearmanr(found, expected)[0] > 0.995


def assert_no_worse(found, expected, y):
    assert roc_auc_score(y, found) > roc_auc_score(y, expected) - 0.01


def assert_kept_by_a_refit(found, expected):
    kept = ["labels", "stop_reason", "n_draws", "n_rounds"]
    if expected["n_draws"]:  # the cells are frozen
        kept += ["cells", "cell_sizes"]
    assert [found[name] for name in kept] == [expected[name] for name in kept]


def assert_as_recorded(found, expected):
    # A scorer that is fitted again may differ in its last digits on another processor.
    np.testing.assert_allclose(found.pop("scores"), expected["scores"], atol=1e-3)
    np.testing.assert_allclose(found.pop("ranks"), expected["ranks"], atol=2)
    assert found == {name: expected[name] for name in found}


def change_the_encoding_rules(monkeypatch):
    learn = Column.learn

    def in_another_order(position, name, values):
        column = learn(position, name, values)
        return Column(position, name, column.kind, column.levels[::-1])

    monkeypatch.setattr("skactiverank._tables._schema._MAX_LEVELS", 32)
    monkeypatch.setattr("skactiverank._tables._schema._N_COMPONENTS", 5)
    monkeypatch.setattr(Column, "learn", in_another_order)


@pytest.mark.slow
@pytest.mark.parametrize("name", CAMPAIGNS)
def test_a_campaign_scores_as_recorded_in_both_formats_under_other_encoding_rules(
    name, unpack, writer, loans, recorded, monkeypatch
):
    change_the_encoding_rules(monkeypatch)
    path, expected = unpack(f"campaign-{name}.db"), recorded[f"campaign-{name}"]
    if name == "two-rounds":  # the release certified cells that were not frozen yet
        expected = expected | {"n_draws": 0}
    for format_version in (1, FORMAT_VERSION):
        before = path.read_bytes()
        campaign = Campaign.open(path, estimator=writer.estimator_for(name))
        found = writer.facts(campaign.ranker(), writer.pool_for(name, loans))
        assert_kept_by_a_refit(found, expected)
        if name in NEVER_REFITTED:
            assert_as_recorded(found, expected)
        elif name == "sparse":  # today's scorer orders it a little differently
            y = loans["label"][: writer.N_SCORED]
            assert_no_worse(found["scores"], expected["scores"], y)
        else:
            assert_same_order(found["scores"], expected["scores"])
        assert campaign.pending().index.tolist() == expected["pending"]
        assert len(campaign.log()) == expected["n_log_entries"]
        assert campaign.status().n_labels == len(expected["labels"])
        assert (version(path), path.read_bytes()) == (format_version, before)
        assert campaign.tell({}) == 0  # the first write upgrades it


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["learned", QuantileGrid(3)])
def test_a_new_campaign_keeps_its_encoding_when_the_rules_change(
    partition, loans, tmp_path, monkeypatch
):
    X, y = loans[["branch", "utilisation"]], loans["label"]
    ranker = ActiveBipartiteRanker(partition, budget=90, random_state=0)
    campaign = Campaign.create(tmp_path / "c.db", X, ranker=ranker)
    campaign.tell(y[campaign.ask(90).index])
    before = campaign.ranker().decision_function(X)
    fresh = ranker.fit(X, y).decision_function(X)

    change_the_encoding_rules(monkeypatch)
    assert not np.allclose(ranker.fit(X, y).decision_function(X), fresh)
    assert np.array_equal(
        Campaign.open(campaign.path).ranker().decision_function(X), before
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", PICKLES)
def test_a_pickled_ranker_loads_and_scores_alike(name, unpack, writer, loans, recorded):
    ranker = upgrade_pickle(unpack(f"ranker-{name}.pickle"))
    for loaded in (ranker, pickle.loads(pickle.dumps(ranker))):
        found = writer.facts(loaded, X := writer.pool_for(name, loans))
        assert_as_recorded(found, recorded[f"ranker-{name}"])
    assert ranker.set_params(budget=40).fit(X, loans["label"]).n_labels_ == 40


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    "name", ["re-cut", "finding", "training", "certifying", "fixed"]
)
def test_format_2_opens_as_recorded_and_goes_on(name, unpack, writer):
    folder = Path(__file__).parents[1] / "fixtures" / "format-2"
    expected = json.loads(unpack("recorded.json", folder).read_text())[name]
    X = pd.read_parquet(folder / "claims.parquet")
    y, path = X.pop("label").to_numpy(), unpack(f"campaign-{name}.db", folder)
    campaign = Campaign.open(path)
    pickled = upgrade_pickle(unpack(f"ranker-{name}.pickle", folder))
    assert_as_recorded(writer.facts(pickled, X), expected)
    reopened = campaign.ranker()
    if name == "fixed":
        assert_as_recorded(writer.facts(reopened, X), expected)
    else:  # a refit also reads single words, so outcomes that nobody bought judge it
        assert_kept_by_a_refit(writer.facts(reopened, X), expected)
        fresh = X.drop(pickled.labels_.index)
        now, then = (one.decision_function(fresh) for one in (reopened, pickled))
        assert_no_worse(now, then, y[fresh.index])
    assert (version(path), campaign.pending().index.tolist()) == (
        2,
        expected["pending"],
    )
    campaign.tell({row: y[row] for row in expected["pending"]})
    assert len(campaign.ask(5)) == 5
    assert version(path) == FORMAT_VERSION


@pytest.mark.slow
@pytest.mark.parametrize("job", ["lender", "validator", "team"])
def test_format_2_keeps_prices_judged_scores_and_second_opinions(job, unpack):
    writer = runpy.run_path(str(Path(__file__).with_name("write_format_2_jobs.py")))
    folder = Path(__file__).parents[1] / "fixtures" / "format-2-jobs"
    expected = json.loads(unpack("recorded.json", folder).read_text())[job]
    X = pd.read_parquet(folder / "loans.parquet")
    y, path = X.pop("label").to_numpy(), unpack(f"campaign-{job}.db", folder)
    found = writer["facts"](job, path, X)
    assert found["exact"] == expected["exact"]
    figures, recorded = found["figures"], expected["figures"]
    if (
        job != "validator"
    ):  # the scorer is calibrated anew, and the last figure is the cost
        assert_same_order(figures[:-1], recorded[:-1])
        figures, recorded = figures[-1], recorded[-1]
    np.testing.assert_allclose(figures, recorded, atol=1e-3)
    campaign = Campaign.open(path)
    campaign.tell({row: y[row] for row in expected["exact"]["pending"]})
    assert len(campaign.ask(5)) == 5


def in_a_new_process(code, **names):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["skactiverank._campaign", "pyarrow.parquet"])
    process = context.Process(target=exec, args=(code, names))
    process.start()
    process.join()
    return process.exitcode


KILL_AT_A_STATEMENT = """
import itertools, os, signal, sqlite3
from skactiverank import Campaign

campaign, connect, count = Campaign.open(path), sqlite3.connect, itertools.count()

def watched(*args, **kwargs):
    db = connect(*args, **kwargs)
    db.execute("PRAGMA cache_size = 1")  # so that half-done work reaches the file
    db.set_trace_callback(
        lambda _: next(count) == last and os.kill(os.getpid(), signal.SIGKILL)
    )
    return db

sqlite3.connect = watched
campaign.tell({key: 1})
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
@pytest.mark.parametrize(
    ("name", "folder", "old", "step"),
    [("drawing", "986ae67", 1, 37), ("certifying", "format-2", 2, 5)],
)
def test_a_kill_at_any_point_of_the_upgrade_leaves_a_file_that_opens(
    name, folder, old, step, unpack
):
    path = unpack(
        f"campaign-{name}.db", Path(__file__).parents[1] / "fixtures" / folder
    )
    pending = Campaign.open(path).pending().index.tolist()
    untouched, n_half_done = path.read_bytes(), 0
    for last in range(0, 10_000, step):
        key = pending[0]
        if not (
            code := in_a_new_process(KILL_AT_A_STATEMENT, path=path, last=last, key=key)
        ):
            break
        assert code == -signal.SIGKILL
        n_half_done += path.read_bytes() != untouched
        assert Campaign.open(path).pending().index.tolist() == pending
        assert version(path) == old
    assert n_half_done >= 5
    assert version(path) == FORMAT_VERSION
    assert Campaign.open(path).pending().index.tolist() == pending[1:]


def test_a_read_only_file_of_format_1_can_be_read(unpack, recorded, monkeypatch):
    path = unpack("campaign-drawing.db")
    path.chmod(0o444)
    if os.access(path, os.W_OK):  # root may write to anything
        connect, address = sqlite3.connect, f"{path.as_uri()}?mode=ro"
        monkeypatch.setattr(
            sqlite3, "connect", lambda *_, **__: connect(address, uri=True)
        )
    campaign = Campaign.open(path)
    assert campaign.ranker().n_labels_ == len(recorded["campaign-drawing"]["labels"])
    with pytest.raises(OSError, match="was not saved"):
        campaign.ask()
    assert version(path) == 1


def test_labels_of_format_1_move_and_their_column_is_not_learned_from(
    unpack, loans, tmp_path
):
    old, table = unpack("campaign-command-line.db"), tmp_path / "loans.csv"
    known = np.where(loans["label"], "bad", "good").astype(object)
    rows = loans.drop(columns="label").assign(
        outcome=np.where(loans.index < 40, known, None)
    )
    rows.rename(index="L{:04}".format).to_csv(table, index_label="loan")
    command = ["init", str(tmp_path / "new"), str(table), "--from", str(old)]
    for more, code in [([], "1"), (["--label", "outcome"], "0")]:
        with pytest.raises(SystemExit, match=code):
            main(command + more)
    new = Campaign.open(tmp_path / "new")
    assert new.labels().equals(Campaign.open(old).labels())
    assert not {"outcome", "branch"} & set(new.pending())
